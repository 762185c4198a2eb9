"""Choosing features by cross-validation."""
