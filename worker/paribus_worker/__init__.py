"""The Celery worker, which inspects models and computes jobs."""
