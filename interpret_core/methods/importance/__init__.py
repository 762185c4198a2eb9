"""How much a model relies on each feature."""
