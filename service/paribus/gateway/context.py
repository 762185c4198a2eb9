"""The parts that routes work with, and who is calling."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from anyio import CapacityLimiter
from fastapi import Depends, Request

from paribus.gateway.waiting import Endings
from paribus.store.blobs import Blobs
from paribus.store.catalogue import Catalogue
from paribus.store.queues import Queues
from paribus.store.settings import Settings

DEFAULT_TENANT = "default"


@dataclass(frozen=True)
class Parts:
    settings: Settings
    catalogue: Catalogue
    blobs: Blobs
    queues: Queues
    endings: Endings
    # Bounds the memory of parsing, and leaves threads for everything else.
    heavy_work: CapacityLimiter


class _Call(NamedTuple):
    parts: Parts
    tenant: str


async def _call(request: Request) -> _Call:
    return _Call(request.app.state.parts, DEFAULT_TENANT)


Call = Annotated[_Call, Depends(_call)]
