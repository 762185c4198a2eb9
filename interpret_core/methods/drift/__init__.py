"""Drift: one model on two datasets."""
