"""LightGBM: its boosters, and its scikit-learn wrappers."""
