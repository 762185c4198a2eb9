"""How predictions change with features."""
