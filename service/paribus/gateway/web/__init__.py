"""What a browser shows: the home page, and results as pages and charts."""
