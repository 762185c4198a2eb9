"""Rows matched to a model: names, levels, types, targets, grids and associations."""
