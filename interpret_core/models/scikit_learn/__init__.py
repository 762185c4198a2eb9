"""scikit-learn: its estimators, and the pipelines and wrappers that may hold any other."""
