"""What would have to change in a row for the model to decide otherwise."""
