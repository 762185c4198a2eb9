"""The ways in which a model runs: in the worker, in a sandbox, or on its own server."""
