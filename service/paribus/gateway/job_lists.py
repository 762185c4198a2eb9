"""Filtering a tenant's jobs."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from paribus.gateway.context import Caller
from paribus.schemas.labels import as_labels
from paribus.schemas.records import Job, JobStatus, Page
from paribus.schemas.requests import PageQuery
from paribus.store.sieve import Sieve, entry


class JobPageQuery(PageQuery):
    status: JobStatus | None = None
    method: str | None = None
    model: str | None = None
    """An id, `name` for all its versions, or `name:version`. The model may have been deleted."""
    dataset: str | None = None
    """An id, `name` for all its versions, or `name:version`. The dataset may have been deleted."""
    since: datetime | None = Field(default=None, examples=["2026-03-01T00:00:00Z"])
    """Created at this time or later. A date means its start, and a time without a zone is UTC."""
    before: datetime | None = None
    """Created before this time."""


@dataclass(frozen=True)
class _Uses:
    """Tests whether a job has a certain upload in a role."""

    role: str
    reference: str

    @property
    def texts(self) -> list[str]:
        return [entry("name", self.reference.partition(":")[0]), self.reference]

    def __call__(self, job: Job) -> bool:
        named = job.names.get(self.role)
        spellings = (named.name, f"{named.name}:{named.version}") if named else ()
        return self.reference in (*spellings, getattr(job, self.role))


async def find_jobs(call: Caller, query: JobPageQuery) -> Page[Job]:
    records, labels = call.services.records, as_labels(query.label)
    given = {"model": query.model, "dataset": query.dataset}
    uses = [_Uses(role, reference) for role, reference in given.items() if reference is not None]

    def wanted(job: Job) -> bool:
        return query.finds(job) and all(test(job) for test in uses)

    texts = [*(one.texts for one in uses), *([entry(*label)] for label in labels.items())]
    equal = {"status": query.status, "method": query.method}
    sieve = Sieve(equal, texts, query.since, query.before)
    return await records.page(call.tenant, Job, wanted, query.limit, query.cursor, sieve)
