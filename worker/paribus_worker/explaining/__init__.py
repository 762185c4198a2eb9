"""Explainers: processes beside a worker's pool, which answer /v1/explanations and run no job."""
