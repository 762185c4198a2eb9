"""Loading a skops file without running anything that it brings along."""
