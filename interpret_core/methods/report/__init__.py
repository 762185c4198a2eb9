"""Several methods at once, with findings in plain words."""
