"""The gateway's side of the store. Every call is confined to one tenant."""

import hashlib
import json
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import Any, TypedDict, TypeVar

from redis import ResponseError
from redis.asyncio import Redis

from interpret_core.errors import InputError, listing
from paribus.config.settings import Settings
from paribus.schemas.audit import as_details
from paribus.schemas.problems import Unavailable
from paribus.schemas.records import ID_PREFIXES, Fields, Job, Page, Record
from paribus.schemas.subscriptions import Subscription
from paribus.store.actors import acting
from paribus.store.connection import TIMEOUTS
from paribus.store.room import require_room_for_redis, require_small_record
from paribus.store.scripts import Scripts, as_fields, key, refusal
from paribus.store.sieve import Sieve
from paribus.store.statistics import Statistics
from paribus.store.work.pools import Pool, joined
from paribus.store.work.queues import QUEUES, Queue

R = TypeVar("R", bound=Record)

_SCAN_SIZE = 200
# A page ends with the record that takes it past this size.
_PAGE_BYTES = 4 * 2**20
_ROLES = ("model", "against", "dataset", "reference")
_SHORTEST_KEY_SECONDS = 3600
_EPOCH = date(1970, 1, 1)
_DEADLINE_MS = TIMEOUTS["socket_timeout"] * 1000 - 500
# Each gives the code and the message for a script's refusal that is no fault of the request.
_OUTAGES = {
    "too_late": (
        "unavailable",
        "The store took too long, and nothing was changed. Try again shortly.",
    ),
    "upgrade_pending": (
        "unavailable",
        "The store is being upgraded, which needs a live worker. Try again shortly.",
    ),
    "newer_store_format": (
        "newer_store_format",
        "A later release of Paribus has written to the store. The operator must upgrade this one.",
    ),
}
_REFUSALS = {
    "too_many_jobs": "You have {0.max_tenant_jobs:,} unfinished jobs, which is the most allowed. "
    "Wait or cancel some, or ask the operator to raise PARIBUS_MAX_TENANT_JOBS.",
    "idempotency_key_reused": "This Idempotency-Key came with a different request before. Use a "
    "new key for a new request.",
    "duplicate_subscription": "Another subscription of yours has this rule. Delete one of them.",
    "forbidden": "Only an admin may delete what is kept.",
    "changed_meanwhile": "The subscription has just been changed or deleted. Try again.",
    "limit_exceeded": "You have as many subscriptions as a tenant may, or as many bytes of them. "
    "Delete some.",
    "quota_exceeded": "Your models, datasets and results may take {0.max_tenant_bytes:,} bytes in "
    "all, and their records {0.max_tenant_redis_bytes:,} in Redis. Your usage shows which is "
    "used up. Delete some, or ask the operator to raise PARIBUS_MAX_TENANT_BYTES or "
    "PARIBUS_MAX_TENANT_REDIS_BYTES.",
}


class KeyedRequest(TypedDict):
    """A request for an upload or a subscription that has an `Idempotency-Key`."""

    key: str
    fingerprint: str
    ttl: int


class RecordStore:
    def __init__(self, redis: Redis, settings: Settings) -> None:
        self._redis: Any = redis
        self._run = Scripts(redis, "records")
        self._settings = settings

    async def run(self, script: str, **arguments: Any) -> Any:
        try:
            return await self._run(script, **arguments)
        except ResponseError as error:
            code = refusal(error)
            if code in _OUTAGES:
                code, message = _OUTAGES[code]
                raise Unavailable(message, code) from None
            if code not in _REFUSALS:
                raise
            raise InputError(code, _REFUSALS[code].format(self._settings)) from None

    async def change(self, script: str, **arguments: Any) -> Any:
        """Run a script, which does nothing if Redis gets to it after the caller has given up."""
        require_small_record(arguments.get("record", ""))
        if arguments.get("needs_room"):
            require_room_for_redis(self._settings.data_dir)
        arguments["max_redis_bytes"] = self._settings.max_tenant_redis_bytes
        seconds, microseconds = await self._redis.time()
        deadline = seconds * 1000 + microseconds // 1000 + _DEADLINE_MS
        most, actor = self._settings.max_tenant_bytes, acting.get()
        return await self.run(script, deadline=deadline, max_bytes=most, actor=actor, **arguments)

    async def audit(self, tenant: str, action: str, subject: str, **details: Any) -> None:
        """Log what changes no record. A change is logged by its own script."""
        await self.change(
            "add_entry", tenant=tenant, action=action, subject=subject, details=as_details(details)
        )

    async def fields(self, tenant: str, kind: type[Record], reference: str) -> Fields:
        """Find a record by id, by `name` for its latest version, or by `name:version`."""
        found = await self._id_of(tenant, kind, reference)
        fields: Fields = await self._redis.hgetall(key("item", found)) if found else {}
        if fields.get("tenant") != tenant or fields["kind"] != kind.kind:
            gone = "have expired or been deleted" if kind is Job else "have been deleted"
            gone = "be another tenant's" if kind.kind == "decision" else gone
            raise InputError(
                "not_found",
                f"There is no {kind.kind} {reference[:200]!r}. It may {gone}.",
            )
        return fields

    async def get(self, tenant: str, kind: type[R], reference: str) -> R:
        fields = await self.fields(tenant, kind, reference)
        if fields.get("status") == "queued":  # Only a script can say what it waits for.
            fields = as_fields(await self.run("read", id=fields["id"])) or fields
        return kind.from_fields(fields)

    async def _id_of(self, tenant: str, kind: type[Record], reference: str) -> str | None:
        """Return the id that a reference means. An id is returned as it is, unchecked."""
        if reference.startswith((*ID_PREFIXES, kind.prefix)):
            return reference
        name, colon, version = reference.partition(":")
        if colon and not (version.isascii() and version.isdigit()):
            return None
        bounds = (version[:20], version[:20]) if colon else ("+inf", "-inf")
        named = key("name", tenant, kind.kind, name)
        return next(iter(await self._redis.zrevrangebyscore(named, *bounds, 0, 1)), None)

    async def page(
        self,
        tenant: str,
        kind: type[R],
        wanted: Callable[[R], bool],
        limit: int,
        cursor: str | None,
        sieve: Sieve | None = None,
    ) -> Page[R]:
        """List newest first. A cursor is a place in the order of creation, so no item repeats."""
        found: list[tuple[R, str]] = []
        scan = {"tenant": tenant, "kind": kind.kind} | (sieve or Sieve()).arguments
        most, size = min(limit + 1, _SCAN_SIZE), 0
        while len(found) <= limit and cursor != "":
            cursor, entries = await self.run("scan", cursor=cursor, most=most, **scan)
            for place, flat in entries:
                if len(found) <= limit and wanted(record := kind.from_fields(as_fields(flat))):
                    found.append((record, place))
                    if (size := size + sum(map(len, flat))) > _PAGE_BYTES:
                        limit = min(limit, len(found))
            most = _SCAN_SIZE
        next_cursor = found[limit - 1][1] if len(found) > limit else None
        return Page(items=[record for record, _ in found[:limit]], next_cursor=next_cursor)

    def keyed(
        self, tenant: str, kind: type[Record], idempotency_key: str, fingerprint: str
    ) -> KeyedRequest:
        return KeyedRequest(
            key=key("request", tenant, kind.kind, _digest(idempotency_key)),
            fingerprint=_digest(fingerprint),
            ttl=int(max(self._settings.result_ttl_seconds, _SHORTEST_KEY_SECONDS) * 1000),
        )

    async def earlier(self, kind: type[R], request: KeyedRequest | None) -> R | None:
        reply = await self.run("earlier_record", request=request) if request else None
        return kind.from_fields(as_fields(reply)) if reply else None

    async def earlier_job(self, tenant: str, idempotency_key: str, fingerprint: str) -> Job | None:
        # Format 1 kept the digest of a key with its quotes, and a digest cannot be upgraded.
        spellings = [_digest(one) for one in (idempotency_key, f'"{idempotency_key}"')]
        bare, quoted = await self._redis.hmget(key("idempotency", tenant), spellings)
        job_id = bare or quoted
        fields = await self._redis.hgetall(key("item", job_id)) if job_id else None
        return _same_request(fields, fingerprint) if fields else None

    async def job_for(self, tenant: str, idempotency_key: str) -> str | None:
        found = await self._redis.hget(key("idempotency", tenant), _digest(idempotency_key))
        return str(found) if found else None

    async def add_job(
        self,
        tenant: str,
        record: dict[str, Any],
        queue: Queue,
        ttl_seconds: float,
        idempotency_key: str | None,
        fingerprint: str,
        needs: Iterable[str] = ("files",),
    ) -> Job:
        uses = {role: record[role] for role in _ROLES if record.get(role)}
        reply = await self.change(
            "add_job",
            needs_room=True,
            max_jobs=self._settings.max_tenant_jobs,
            method=record["method"],
            tenant=tenant,
            id=Job.new_id(),
            record=json.dumps(record),
            uses=list(uses.values()),
            details=as_details(uses | {"method": record["method"]}),
            callback=bool(record.get("callback_url")),
            write_back=bool(record.get("write_back")),
            is_subscribed="paribus.subscription" in record.get("labels", ()),
            queue=queue,
            needs=joined(needs),
            ttl=int(ttl_seconds * 1000),
            idempotency=idempotency_key and _digest(idempotency_key),
            fingerprint=_digest(fingerprint),
        )
        if reply is None:
            raise InputError(
                "not_found", "The model or dataset has just been deleted. Upload it again."
            )
        return _same_request(as_fields(reply), fingerprint)

    async def cancel(self, tenant: str, job_id: str) -> Job:
        await self.change("cancel", id=(await self.fields(tenant, Job, job_id))["id"])
        return await self.get(tenant, Job, job_id)

    async def keep(self, tenant: str, job_id: str, is_kept: bool) -> Job:
        await self.change("keep", id=(await self.fields(tenant, Job, job_id))["id"], keep=is_kept)
        return await self.get(tenant, Job, job_id)

    async def delete(self, tenant: str, kind: type[Record], reference: str) -> None:
        record_id = (await self.fields(tenant, kind, reference))["id"]
        if reference != record_id and ":" not in reference:
            raise InputError(
                "invalid_request", "A name alone is not enough. Delete by id or name:version."
            )
        users = await self.change("delete", id=record_id)
        if users and users[0].startswith(Subscription.prefix):
            raise InputError(
                "in_use",
                f"Subscriptions need this dataset: {listing(users)}. Change or delete them first.",
            )
        if users:
            raise InputError(
                "in_use",
                f"Unfinished jobs need this {kind.kind}: {listing(users)}. Cancel them or wait.",
            )

    async def usage(self, tenant: str) -> dict[str, Any]:
        kinds = ("model", "dataset", "subscription", "job")
        pipeline = self._redis.pipeline(transaction=False)
        for kind in kinds:
            pipeline.zcard(key("list", tenant, kind))
        pipeline.scard(key("unfinished", tenant)).hget(key("counters", tenant), "bytes")
        pipeline.hget(key("counters", tenant), "redis_bytes").hgetall(key("worked", tenant))
        *counts, unfinished, size, in_redis, worked = await pipeline.execute()
        days = {_EPOCH + timedelta(int(day)): int(ms) / 1000 for day, ms in worked.items()}
        return {f"{kind}s": count for kind, count in zip(kinds, counts, strict=True)} | {
            "unfinished_jobs": unfinished,
            "max_unfinished_jobs": self._settings.max_tenant_jobs,
            "bytes": size or 0,
            "max_bytes": self._settings.max_tenant_bytes,
            "max_upload_bytes": self._settings.max_upload_bytes,
            "redis_bytes": in_redis or 0,
            "max_redis_bytes": self._settings.max_tenant_redis_bytes,
            "worker_seconds": dict(sorted(days.items())),
        }

    async def pools(self) -> list[Pool]:
        """Return the live workers, grouped by what they serve."""
        return [Pool.named(*pool) for pool in json.loads(await self.run("pools")).items()]

    async def statistics(self) -> Statistics:
        """Return the figures of the whole service. They name no tenant."""
        return Statistics.model_validate_json(await self.run("statistics", queues=QUEUES))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _same_request(fields: Fields, fingerprint: str) -> Job:
    if fields["fingerprint"] != _digest(fingerprint):
        raise InputError(
            "idempotency_key_reused",
            f"This Idempotency-Key started {fields['id']}, whose request was different. "
            "Use a new key for a new request.",
        )
    return Job.from_fields(fields)
