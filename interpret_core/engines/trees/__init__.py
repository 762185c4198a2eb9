"""Tree models of every library, in one flat form."""
