"""Turns at the gateway's slow work, so that neither its kinds nor its tenants stall each other."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from anyio import Semaphore, to_thread

T = TypeVar("T")


class Lane:
    """Lets `width` callers in at once. No tenant has more than that in or next in line."""

    def __init__(self, width: int) -> None:
        self._places = Semaphore(width)
        self._by_tenant = defaultdict[str, Semaphore](partial(Semaphore, width))

    @asynccontextmanager
    async def turn(self, tenant: str) -> AsyncIterator[None]:
        async with self._by_tenant[tenant], self._places:
            yield

    async def run(self, tenant: str, function: Callable[..., T], *arguments: object) -> T:
        async with self.turn(tenant):
            return await to_thread.run_sync(function, *arguments)


@dataclass(frozen=True)
class Lanes:
    """Together they bound the gateway's memory, and leave threads for everything else."""

    small_tables: Lane = field(default_factory=partial(Lane, 2))
    large_tables: Lane = field(default_factory=partial(Lane, 2))
    imports: Lane = field(default_factory=partial(Lane, 8))
    small_results: Lane = field(default_factory=partial(Lane, 1))
    # For one chunk of a download at a time.
    downloads: Lane = field(default_factory=partial(Lane, 2))
