"""Limits on the gateway's slow work, so that no kind of it and no tenant stalls another."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from anyio import Semaphore, to_thread

T = TypeVar("T")


class Limiter:
    """Admits `width` callers at once. A tenant's further callers wait behind other tenants'."""

    def __init__(self, width: int) -> None:
        self._places = Semaphore(width)
        self._by_tenant = defaultdict[str, Semaphore](partial(Semaphore, width))

    @asynccontextmanager
    async def admit(self, tenant: str) -> AsyncIterator[None]:
        async with self._by_tenant[tenant], self._places:
            yield

    async def run(self, tenant: str, function: Callable[..., T], *arguments: object) -> T:
        async with self.admit(tenant):
            return await to_thread.run_sync(function, *arguments)


@dataclass(frozen=True)
class Limiters:
    """Together they bound the gateway's memory, and leave threads for everything else."""

    small_tables: Limiter = field(default_factory=partial(Limiter, 2))
    large_tables: Limiter = field(default_factory=partial(Limiter, 2))
    imports: Limiter = field(default_factory=partial(Limiter, 8))
    small_results: Limiter = field(default_factory=partial(Limiter, 1))
    old_results: Limiter = field(default_factory=partial(Limiter, 1))
    # A download is admitted for one chunk at a time.
    downloads: Limiter = field(default_factory=partial(Limiter, 2))
