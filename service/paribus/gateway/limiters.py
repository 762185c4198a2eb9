"""Limits on the gateway's slow work, so that no kind of it and no tenant stalls another."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from anyio import Semaphore, to_thread

from interpret_core.errors import InputError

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


class UploadPlaces:
    """Refuses a tenant's uploads past `most` at once. Waiting would still hold their sockets."""

    def __init__(self, most: int) -> None:
        self._most, self._taken = most, Counter[str]()

    @contextmanager
    def take(self, tenant: str) -> Iterator[None]:
        if self._taken[tenant] >= self._most:
            raise InputError(
                "too_many_uploads",
                f"You are sending {self._most:,} uploads or large requests already, which is the "
                "most allowed. Wait for one, or ask the operator to raise "
                "PARIBUS_MAX_TENANT_UPLOADS.",
            )
        self._taken[tenant] += 1
        try:
            yield
        finally:
            self._taken[tenant] -= 1


@dataclass(frozen=True)
class Limiters:
    """Together they bound the gateway's memory, and leave threads for everything else."""

    small_tables: Limiter = field(default_factory=partial(Limiter, 2))
    large_tables: Limiter = field(default_factory=partial(Limiter, 2))
    imports: Limiter = field(default_factory=partial(Limiter, 8))
    previews: Limiter = field(default_factory=partial(Limiter, 2))
    small_results: Limiter = field(default_factory=partial(Limiter, 1))
    old_results: Limiter = field(default_factory=partial(Limiter, 1))
    evidence: Limiter = field(default_factory=partial(Limiter, 1))
    # A download is admitted for one chunk at a time.
    downloads: Limiter = field(default_factory=partial(Limiter, 2))
