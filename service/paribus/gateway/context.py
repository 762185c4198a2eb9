"""What routes work with, and who is calling."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, NamedTuple, TypeVar

from fastapi import Depends, Request, Response
from fastapi.security import HTTPBearer
from redis import RedisError

from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.config.roles import AccessRole
from paribus.config.settings import Settings
from paribus.gateway.explainers import Explainers
from paribus.gateway.http.access import Access
from paribus.gateway.http.bodies import json_reply
from paribus.gateway.limiters import Limiters, UploadPlaces
from paribus.gateway.mlflow.connection import MlflowConnection
from paribus.gateway.waiting import Endings
from paribus.gateway.web.rendering import Renderer
from paribus.schemas.audit import Actor
from paribus.schemas.records import Job, Model, Page, Record
from paribus.schemas.requests import PageQuery
from paribus.store.actors import acting
from paribus.store.audit.log import AuditLog
from paribus.store.blobs import Blobs
from paribus.store.gate import DecisionStore
from paribus.store.records import RecordStore
from paribus.store.results.reader import ResultReader
from paribus.store.subscriptions import SubscriptionStore
from paribus.store.uploads import UploadStore
from paribus.store.work.queues import Queues

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Services:
    settings: Settings
    records: RecordStore
    uploads: UploadStore
    results: ResultReader
    blobs: Blobs
    queues: Queues
    endings: Endings
    explainers: Explainers
    upload_places: UploadPlaces
    limiters: Limiters
    access: Access
    audit: AuditLog
    renderer: Renderer
    mlflow: MlflowConnection
    decisions: DecisionStore
    subscriptions: SubscriptionStore
    # The versions that this gateway has imported for explanations.
    imports: dict[tuple[str, str, int], asyncio.Task[Model]] = field(default_factory=dict)


class Caller(NamedTuple):
    """The services as one tenant sees them. `prefer` is the request's `Prefer` header."""

    services: Services
    tenant: str

    @property
    def actor(self) -> Actor:
        return acting.get()

    async def require(self, role: AccessRole, attempt: str, subject: str | None = None) -> None:
        """Refuse, and log the refusal, if this request needs a higher role than its route does."""
        await self.services.access.require(self.tenant, role, attempt, subject)

    async def get(self, kind: type[R], reference: str, prefer: str | None = None) -> R:
        record = await self.services.records.get(self.tenant, kind, reference)
        if prefer is None or not record.is_pending:
            return record
        return await self.services.endings.wait(prefer, record.id, partial(self.get, kind))

    async def audit_reading(self, job: Job) -> None:
        """Log the reading of a job's result, if that quotes its dataset's rows."""
        if job.dataset and METHODS[job.method].quotes_rows:
            audit = self.services.records.audit
            await audit(self.tenant, "dataset.rows_read", job.dataset, job=job.id)

    async def page(self, kind: type[R], query: PageQuery, **filters: str) -> Page[R]:
        wanted = partial(query.admits, filters=filters)
        return await self.services.records.page(
            self.tenant, kind, wanted, query.limit, query.cursor
        )

    async def delete(self, kind: type[Record], reference: str) -> None:
        try:
            await self.services.records.delete(self.tenant, kind, reference)
        except InputError as error:
            if error.code == "forbidden":
                record = await self.get(kind, reference)
                why = "is kept or has a decision rule" if kind.kind == "model" else "is kept"
                await self.require("admin", f"Deleting a {kind.kind} that {why}", record.id)
            raise

    async def created(self, record: Record, status: int, prefer: str | None = None) -> Response:
        if prefer is not None:
            with suppress(RedisError):  # The record is stored, whatever happens during the wait.
                record = await self.get(type(record), record.id, prefer)
        return json_reply(record, status, f"{record.route()}/{record.id}")


class _KeyCheck(HTTPBearer):
    """One dependency both checks the key and tells OpenAPI of it, which keeps a poll cheap."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        services: Services = request.app.state.services
        return Caller(services, await services.access.admit(request.scope))


_SCHEME = _KeyCheck(
    scheme_name="ApiKey", description="An API key or a sign-on token, if the service has either."
)
Call = Annotated[Caller, Depends(_SCHEME)]
