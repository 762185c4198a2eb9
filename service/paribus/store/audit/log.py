"""A tenant's audit log, from the entries that scripts have added to pages and exports.

An entry is *unsealed* until a gateway gives it its number and hash. Sealed entries stay in Redis as
lines of JSON, and the oldest move to a `Segment` once there are enough.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from anyio import to_thread
from redis import RedisError
from redis.asyncio import Redis

from interpret_core.errors import InputError
from paribus.config.keys_file import NamedKey
from paribus.schemas.audit import NO_HASH, AuditFilter, canonical, hash_of
from paribus.schemas.problems import Unavailable
from paribus.store.audit.segments import SEGMENT_SIZE, Segment, marks_of, milliseconds
from paribus.store.blobs import Blobs
from paribus.store.records import RecordStore
from paribus.store.scripts import key

log = logging.getLogger(__name__)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SEAL_AT_ONCE = 500
_TEND_SECONDS, _PAUSE_AFTER_FAILURE_SECONDS = 1.0, 10.0


class AuditLog:
    def __init__(self, redis: Redis, records: RecordStore, blobs: Blobs) -> None:
        self._redis: Any = redis
        self._records, self._blobs = records, blobs

    async def page(
        self, tenant: str, wanted: AuditFilter, limit: int, cursor: int | None
    ) -> tuple[list[str], int | None]:
        """Return lines, newest first, and the cursor that leads on from them."""
        newest = await self.seal(tenant)
        numbers = range(newest if cursor is None else min(newest, cursor - 1), 0, -1)
        found: list[str] = []
        async for lines in self._read(tenant, numbers, wanted, first_batch=limit + 1):
            found += lines
            if len(found) > limit:
                return found[:limit], json.loads(found[limit - 1])["id"]
        return found, None

    async def export(
        self, tenant: str, wanted: AuditFilter, after: int
    ) -> AsyncIterator[list[str]]:
        """Return batches of lines, oldest first, up to the entry that is now the newest."""
        return self._read(tenant, range(after + 1, await self.seal(tenant) + 1), wanted)

    async def _read(
        self, tenant: str, numbers: range, wanted: AuditFilter, first_batch: int = SEGMENT_SIZE
    ) -> AsyncIterator[list[str]]:
        times = {"since": wanted.since, "before": wanted.before}
        search = {name: time and milliseconds(time) for name, time in times.items()}
        marks, step, most = marks_of(wanted.equal), numbers.step, first_batch
        while numbers:
            walk = {"start": numbers[0], "stop": numbers[-1], "step": step, "most": most}
            start, stop, lines, segment = await self._run(
                "read_entries", tenant, marks=marks, **walk, **search
            )
            if segment:
                lines = await to_thread.run_sync(Segment.parse(segment).read, self._blobs)
                low, high = sorted((number - 1) % SEGMENT_SIZE for number in (start, stop))
                lines = lines[low : high + 1]
            yield wanted.select(lines[::step])
            numbers, most = range(stop + step, numbers.stop, step), SEGMENT_SIZE

    async def seal(self, tenant: str) -> int:
        """Chain the entries that there are so far, and return the number of the newest."""
        number, previous, waiting, unsealed = await self._unsealed(tenant)
        goal = number + waiting
        while unsealed and number < goal:
            entries = list(_chained(tenant, number, previous or NO_HASH, unsealed))
            sealed = {"lines": list(map(canonical, entries)), "hash": entries[-1]["hash"]}
            await self._run("seal", tenant, previous=previous, last=unsealed[-1], **sealed)
            number, previous, _, unsealed = await self._unsealed(tenant)
        return int(number)

    async def archive(self, tenant: str) -> None:
        """Move entries to the blob store, until Redis has fewer than two segments' worth."""
        while lines := await self._run("oldest_entries", tenant):
            segment = await to_thread.run_sync(Segment.write, self._blobs, lines)
            await self._run("add_segment", tenant, segment=str(segment), last=lines[-1])

    async def tend(self) -> None:
        """Keep sealing and archiving. Gateways may do it at the same time, and end at any point."""
        archive_from, clock = 0.0, asyncio.get_running_loop().time
        while True:
            await asyncio.sleep(_TEND_SECONDS)
            with suppress(RedisError, Unavailable):  # Requests and probes report these.
                for tenant in await self._redis.smembers(key("audit", "due")):
                    await self.seal(tenant)
                    try:
                        if clock() >= archive_from:
                            await self.archive(tenant)
                    except (OSError, InputError) as error:
                        log.warning("Old audit entries stay in Redis for now: %s", error)
                        archive_from = clock() + _PAUSE_AFTER_FAILURE_SECONDS

    async def note_keys(self, keys: Iterable[NamedKey]) -> None:
        """Log how the keys file differs from the one that any gateway noted last."""
        described = {
            f"{one.tenant} {one.name}": canonical(
                one.model_dump(mode="json", include={"role", "expires_at"})
                | {"fingerprint": hash_of(one.sha256)[:16]}
            )
            for one in keys
        }
        await self._records.change("note_keys", keys=described)

    async def _unsealed(self, tenant: str) -> Any:
        return await self._run("unsealed_entries", tenant, most=_SEAL_AT_ONCE)

    async def _run(self, script: str, tenant: str, **arguments: Any) -> Any:
        return await self._records.run(script, tenant=tenant, size=SEGMENT_SIZE, **arguments)


def _chained(
    tenant: str, number: int, previous: str, unsealed: list[str]
) -> Iterator[dict[str, Any]]:
    """The outcome depends on the arguments alone, so every gateway arrives at the same hashes."""
    for place, given in enumerate(map(json.loads, unsealed), number + 1):
        at, actor = _EPOCH + timedelta(milliseconds=int(given["at"])), given["actor"]
        entry = {
            "id": place,
            "at": at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "tenant": tenant,
            "actor": actor[0],
            "actor_type": actor[1],
            "actor_id": actor[3] if len(actor) > 3 else None,
            "action": given["action"],
            "subject": given["subject"],
            "details": json.loads(given["details"], parse_constant=str),
            "previous_hash": previous,
        }
        previous = hash_of(entry)
        yield entry | {"hash": previous}
