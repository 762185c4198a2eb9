"""What all routes share: access, bodies, errors and metrics."""
