"""What a tenant has used, beside its limits."""

from datetime import date

from pydantic import BaseModel, ConfigDict

from paribus.config.roles import AccessRole


class Usage(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    tenant: str
    actor: str
    """The name of this request's key or person, as the audit log shows it."""
    role: AccessRole
    read_only: bool
    """Whether the key of this request may only read."""
    models: int
    datasets: int
    subscriptions: int
    jobs: int
    """How many jobs are kept, finished or not."""
    unfinished_jobs: int
    max_unfinished_jobs: int
    bytes: int
    """The bytes that your uploads, job requests and results take up."""
    max_bytes: int
    max_upload_bytes: int
    """The size of the largest file that may be uploaded."""
    redis_bytes: int
    """The bytes that your records and small results take up in Redis."""
    max_redis_bytes: int
    worker_seconds: dict[date, float]
    """For each day in UTC that had any, the time of all the processes that worked for you."""
