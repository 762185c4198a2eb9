"""Ways of reading a model that the library shares with a sandbox's child.

The child runs in the model's own Python, so this package keeps to Python 3.8, NumPy and pandas, and
imports nothing else of Paribus.
"""
