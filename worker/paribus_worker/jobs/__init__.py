"""Computing a job: loading it, working through its units, and storing its result."""
