"""Models that bring code: a child in their own Python opens them, behind walls."""
