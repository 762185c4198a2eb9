"""Shapley values: what each feature adds to each row's prediction."""
