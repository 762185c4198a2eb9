"""What an MLflow model's folder says of itself."""
