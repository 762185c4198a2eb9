"""The parts that routes work with, and who is calling."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from anyio import CapacityLimiter
from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from paribus.gateway.access import Keys
from paribus.gateway.waiting import Endings
from paribus.store.blobs import Blobs
from paribus.store.catalogue import Catalogue
from paribus.store.queues import Queues
from paribus.store.settings import Settings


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


class _Call(NamedTuple):
    parts: Parts
    tenant: str


class _Caller(HTTPBearer):
    """One dependency both checks the key and tells OpenAPI of it, which keeps a poll cheap."""

    async def __call__(self, request: Request) -> _Call:  # type: ignore[override]
        parts: Parts = request.app.state.parts
        return _Call(parts, parts.keys.tenant_of(request.scope))


_SCHEME = _Caller(scheme_name="ApiKey", description="Needed once PARIBUS_API_KEYS is set.")
Call = Annotated[_Call, Depends(_SCHEME)]
