"""What gateways owe to other systems. The step that ends a job enters its deliveries here."""

from dataclasses import dataclass
from typing import Any

from redis.asyncio import Redis

from paribus.config.settings import Settings
from paribus.schemas.problems import Problem
from paribus.schemas.records import DeliveryKind, Fields
from paribus.store.scripts import Scripts, as_fields

# A job that expired while a delivery was pending is kept this long after the delivery,
# so that the receiver can still fetch its result.
_GRACE_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Attempt:
    kind: DeliveryKind
    fields: Fields

    @property
    def number(self) -> int:
        return int(self.fields[f"{self.kind}_attempts"])


class Outbox:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self._run = Scripts(redis, "outbox")
        self.lease_seconds = settings.lease_seconds
        self.job_ttl_ms = settings.result_ttl_seconds * 1000
        self._grace = min(_GRACE_SECONDS, settings.result_ttl_seconds) * 1000

    async def claim(self, kind: DeliveryKind) -> Attempt | None:
        reply = await self._run("claim_delivery", kind=kind, lease=self.lease_seconds * 1000)
        return None if reply is None else Attempt(kind, as_fields(reply))

    async def renew(self, attempt: Attempt) -> bool:
        """Extend the lease. Return False if the record is gone or another gateway took over."""
        return await self._settle(attempt, delay=self.lease_seconds * 1000)

    async def postpone(self, attempt: Attempt, problem: Problem, seconds: float) -> None:
        error = problem.model_dump_json()
        await self._settle(attempt, status="pending", error=error, delay=seconds * 1000)

    async def end(self, attempt: Attempt, problem: Problem | None) -> None:
        status, error = ("failed", problem.model_dump_json()) if problem else ("succeeded", None)
        await self._settle(attempt, status=status, error=error, grace=self._grace)

    async def _settle(self, attempt: Attempt, **change: Any) -> bool:
        which = {"id": attempt.fields["id"], "kind": attempt.kind, "attempt": attempt.number}
        return bool(await self._run("settle_delivery", **which, **change))
