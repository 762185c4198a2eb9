"""MLflow: importing models, acting on subscriptions, and writing results back."""
