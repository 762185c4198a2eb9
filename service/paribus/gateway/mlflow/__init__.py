"""Calling MLflow's model registry and artifact stores."""
