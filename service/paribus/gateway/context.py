"""The parts that routes work with, and who is calling."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from anyio import CapacityLimiter
from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from paribus.config.settings import Settings
from paribus.gateway.http.access import Keys
from paribus.gateway.mlflow.connection import Registry
from paribus.gateway.waiting import Endings
from paribus.gateway.web.rendering import Renderer
from paribus.store.blobs import Blobs
from paribus.store.queues import Queues
from paribus.store.subscriptions import Subscriptions
from paribus.store.uploads import Catalogue


@dataclass(frozen=True)
class Parts:
    settings: Settings
    catalogue: Catalogue
    blobs: Blobs
    queues: Queues
    endings: Endings
    # Bounds the memory of parsing, and leaves threads for everything else.
    heavy_work: CapacityLimiter
    keys: Keys
    renderer: Renderer
    registry: Registry
    subscriptions: Subscriptions


class Caller(NamedTuple):
    parts: Parts
    tenant: str


class _KeyCheck(HTTPBearer):
    """One dependency both checks the key and tells OpenAPI of it, which keeps a poll cheap."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        parts: Parts = request.app.state.parts
        return Caller(parts, parts.keys.tenant_of(request.scope))


_SCHEME = _KeyCheck(scheme_name="ApiKey", description="Needed once PARIBUS_API_KEYS is set.")
Call = Annotated[Caller, Depends(_SCHEME)]
