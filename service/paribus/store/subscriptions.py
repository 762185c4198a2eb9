"""Storing subscriptions and their triggers. `RecordStore` reads, lists and deletes them."""

import json
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from redis.asyncio import Redis

from interpret_core.errors import InputError
from paribus.config.settings import Settings
from paribus.schemas.audit import as_details
from paribus.schemas.records import Fields
from paribus.schemas.subscriptions import Subscription, Trigger
from paribus.store.records import KeyedRequest, RecordStore
from paribus.store.scripts import as_fields, key

_MOST_PER_TENANT = 1000
# Every poll and every deletion of a dataset reads all of a tenant's subscriptions.
_MOST_BYTES_PER_TENANT = 16 * 2**20
_BATCH, _CONFIRMED = 200, 20
# A trigger is what makes a repeated delivery harmless, so it must outlive the signature.
_SHORTEST_TTL_SECONDS = 3600


class Sighting(NamedTuple):
    """A version that a subscription may have to act on."""

    name: str
    version: int
    alias: str | None = None
    time: int | None = None
    """When it was known to exist, in milliseconds on MLflow's clock."""
    is_old: bool = False
    """Whether it was there before the subscription."""
    event: str | None = None
    """The same event gives the first trigger again."""


class SubscriptionStore:
    def __init__(self, redis: Redis, records: RecordStore, settings: Settings) -> None:
        self._redis: Any = redis
        self._records, self._settings = records, settings
        self._ttl = max(settings.result_ttl_seconds, _SHORTEST_TTL_SECONDS) * 1000

    async def save(
        self,
        tenant: str,
        rule: dict[str, Any],
        datasets: list[str],
        replaces: Fields | None = None,
        request: KeyedRequest | None = None,
    ) -> Subscription:
        """Add or change a subscription. An equal rule returns the first subscription again."""
        reply = await self._records.change(
            "save_subscription",
            needs_room=True,
            most=_MOST_PER_TENANT,
            most_bytes=_MOST_BYTES_PER_TENANT,
            tenant=tenant,
            id=replaces["id"] if replaces else Subscription.new_id(),
            replaces=replaces and replaces["record"],
            record=json.dumps(rule),
            watches=rule["registered_model"],
            uses=datasets,
            details=_changes(json.loads(replaces["record"]) if replaces else {}, rule),
            request=request,
        )
        if reply is None:
            raise InputError("not_found", "The dataset has just been deleted. Upload it again.")
        return Subscription.from_fields(as_fields(reply))

    async def watching(self, wanted: Callable[[str], bool] = bool) -> list[Fields]:
        """Return every tenant's subscriptions whose model name or pattern is wanted."""
        pipeline = self._redis.pipeline(transaction=False)
        for pattern in filter(wanted, await self._redis.smembers(key("watched"))):
            pipeline.smembers(key("watchers", pattern))
        for subscription_id in chain.from_iterable(await pipeline.execute()):
            pipeline.hgetall(key("item", subscription_id))
        return list(filter(None, await pipeline.execute()))

    async def claim_poll(self, seconds: float) -> int | None:
        """Return Redis's time in milliseconds to one gateway per interval, and None to others."""
        if not await self._redis.set(key("poll"), 1, nx=True, px=max(int(seconds * 1000), 1)):
            return None
        whole, microseconds = await self._redis.time()
        return int(whole * 1000 + microseconds // 1000)

    async def annotate(self, record: Fields, first: Fields | None = None, **fields: str) -> None:
        """Set fields, unless the record has gone or changed. `first` overwrites no value."""
        await self._records.run(
            "annotate", id=record["id"], record=record["record"], first=first, fields=fields
        )

    async def trigger(
        self,
        subscription: Fields,
        cause: Literal["request", "webhook", "poll", "gate"],
        sightings: Sequence[Sighting],
        **conditions: Any,
    ) -> Trigger | None:
        """Store a trigger for each sighting that is news, and return the last one's, if any.

        A request is always news. `add_triggers.lua` has the other conditions.
        """
        reply, labels = [], json.loads(subscription["record"]).get("labels", {})
        for start in range(0, len(sightings), _BATCH):
            batch = sightings[start : start + _BATCH]
            reply = await self._records.change(
                "add_triggers",
                needs_room=True,
                tenant=subscription["tenant"],
                subscription=subscription["id"],
                cause=cause,
                versions=[_with_trigger(subscription["id"], labels, one) for one in batch],
                ttl=self._ttl,
                **conditions,
            )
        return Trigger.from_fields(as_fields(reply)) if reply else None

    async def versions_to_confirm(self, now: int) -> list[list[str]]:
        """Give the tenant and URI of some versions whose reports are kept past their time."""
        due = await self._redis.zrangebyscore(key("version_reports"), "-inf", now, 0, _CONFIRMED)
        return [one.split(" ", 1) for one in due]

    async def settle_version(self, tenant: str, uri: str, is_deleted: bool) -> None:
        delay = self._settings.result_ttl_seconds * 1000
        which = {"tenant": tenant, "version": uri}
        await self._records.change("settle_version", **which, is_deleted=is_deleted, delay=delay)

    async def latest_trigger(
        self, subscription_id: str, name: str, version: int
    ) -> tuple[str | None, Fields]:
        """Return the trigger's id if there ever was one, and its fields unless it has expired."""
        entry = await self._redis.hget(key("seen", subscription_id), f"version:{version}:{name}")
        found = entry and json.loads(entry)["trigger"]
        return found, await self._redis.hgetall(key("item", found)) if found else {}


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    """Describe each field that differs, for the audit log."""

    def shown(rule: dict[str, Any], field: str) -> Any:
        value = rule.get(field)
        # The rest of a callback's URL may be a secret.
        return urlsplit(value).hostname if field == "callback_url" and value else value

    changed = [field for field in old | new if old.get(field) != new.get(field)]
    return as_details({one: {"old": shown(old, one), "new": shown(new, one)} for one in changed})


def _with_trigger(subscription_id: str, labels: dict[str, str], one: Sighting) -> dict[str, Any]:
    record = {"subscription": subscription_id, "registered_model": one.name, "version": one.version}
    facts = (subscription_id, str(one.version), one.event or "")
    return {name: value for name, value in one._asdict().items() if value is not None} | {
        "id": Trigger.id_for(*facts) if one.event else Trigger.new_id(),
        "record": json.dumps(record | {"labels": labels}),
    }
