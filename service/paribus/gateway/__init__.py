"""The HTTP gateway. It never loads a model."""
