"""Models and datasets: records that have bytes in the blob store."""

import asyncio
import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from anyio import to_thread
from redis import RedisError
from redis.asyncio import Redis

from interpret_core.errors import InputError
from interpret_core.planning.rule import DecisionRule
from paribus.schemas.problems import Unavailable
from paribus.schemas.records import Model, Upload
from paribus.store.blobs import Blobs, blob_address, sha256_of
from paribus.store.records import KeyedRequest, RecordStore
from paribus.store.room import require_small_record
from paribus.store.scripts import as_fields, key
from paribus.store.work.pools import joined, recorded_needs
from paribus.store.work.queues import Queue

log = logging.getLogger(__name__)

U = TypeVar("U", bound=Upload)

_RESERVATION_MS = 3600 * 1000
# A temporary upload that gets no job is deleted after this long.
_AWAIT_JOB_MS = 24 * 3600 * 1000
_COLLECT_SECONDS, _PAUSE_AFTER_FAILURE_SECONDS = 1.0, 10.0


class UploadStore:
    def __init__(self, redis: Redis, records: RecordStore, blobs: Blobs) -> None:
        self._redis, self._records, self._blobs = redis, records, blobs

    async def add(
        self,
        tenant: str,
        kind: type[U],
        name: str | None,
        uploaded: Path,
        stored: Path,
        facts: dict[str, Any],
        queue: Queue | None = None,
        *,
        request: KeyedRequest | None = None,
        origin: object = None,
        keep_seconds: float | None = None,
        temporary: bool = False,
    ) -> U:
        """Keep `stored`, then record it. In that order, no record ever lacks its bytes.

        The same bytes from the same `origin` give the first record again. With `keep_seconds`,
        the record expires once nothing has used it for so long. A `temporary` one goes with its
        last job, and so is never shared with another upload.
        """
        if temporary and name:
            raise InputError(
                "invalid_request",
                "An upload with a name is kept until you delete it, so it cannot be temporary. "
                "Leave out 'name' or 'temporary'.",
            )
        sha256 = await to_thread.run_sync(sha256_of, uploaded)
        content = sha256 if stored == uploaded else await to_thread.run_sync(sha256_of, stored)
        sizes = await to_thread.run_sync(lambda: [one.stat().st_size for one in (uploaded, stored)])
        record = json.dumps(facts | {"sha256": sha256, "size": sizes[0]})
        require_small_record(record)  # A later refusal would leave a blob that nobody pays for.
        upload = {"tenant": tenant, "id": kind.new_id(), "bytes": max(sizes)}
        address = blob_address(tenant, content)  # One tenant's equal files share a blob.
        blob = await self._records.change(
            "reserve_blob", **upload, needs_room=True, address=address, hold=_RESERVATION_MS
        )
        await to_thread.run_sync(self._blobs.put, blob, stored)
        work = {"queue": queue, "needs": joined(recorded_needs(facts))} if queue else {}
        identity = json.dumps([kind.kind, name, sha256, origin], sort_keys=True).encode()
        reply = await self._records.change(
            "add_upload",
            **upload,
            kind=kind.kind,
            name=name,
            blob=blob,
            record=record,
            sha256=sha256,
            **work,
            request=request,
            origin=hashlib.sha256(identity).hexdigest() if origin and not temporary else None,
            keep=keep_seconds and int(keep_seconds * 1000),
            await_job=_AWAIT_JOB_MS if temporary else None,
        )
        return kind.from_fields(as_fields(reply))

    async def set_decision(
        self, tenant: str, model_id: str, rule: DecisionRule | None, *, of_registry: bool = False
    ) -> Model:
        """The registry's rule is kept apart, so that no import replaces one that was set here."""
        text = None if rule is None else json.dumps(rule.as_json())
        require_small_record(text or "")
        reply = await self._records.change(
            "set_decision",
            needs_room=rule is not None,
            tenant=tenant,
            id=model_id,
            field="registry_rule" if of_registry else "decision",
            rule=text,
        )
        if reply is None:
            raise InputError("not_found", "The model has just been deleted. Upload it again.")
        return Model.from_fields(as_fields(reply))

    async def collect_blobs(self) -> None:
        """Keep deleting the blobs that nothing holds. Gateways do it, so that workers need not."""
        while True:
            await asyncio.sleep(_COLLECT_SECONDS)
            try:
                unheld = []
                with suppress(RedisError, Unavailable):  # Requests and probes report these.
                    unheld = await self._records.run("unheld_blobs")
                with suppress(RedisError):
                    for blob in unheld:  # Each is returned again until it is struck off.
                        await to_thread.run_sync(self._blobs.delete, blob)
                        await self._redis.zrem(key("blob_checks"), blob)
                await to_thread.run_sync(self._blobs.clear_abandoned)
            except (OSError, InputError) as error:
                log.warning("Could not delete a blob: %s", error)
                await asyncio.sleep(_PAUSE_AFTER_FAILURE_SECONDS)
