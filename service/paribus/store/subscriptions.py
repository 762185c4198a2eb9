"""Storing subscriptions and their triggers. `RecordStore` reads, lists and deletes them."""

import json
from typing import Any

from redis.asyncio import Redis

from paribus.config.settings import Settings
from paribus.schemas.records import Subscription, Trigger
from paribus.store.records import RecordStore
from paribus.store.scripts import as_fields, key

_MOST_PER_TENANT = 1000
# A trigger is what makes a repeated delivery harmless, so it must outlive the signature.
_SHORTEST_TTL_SECONDS = 3600


class SubscriptionStore:
    def __init__(self, redis: Redis, records: RecordStore, settings: Settings) -> None:
        self._redis: Any = redis
        self._records = records
        self._ttl = max(settings.result_ttl_seconds, _SHORTEST_TTL_SECONDS) * 1000

    async def add(self, tenant: str, rule: dict[str, Any]) -> Subscription:
        """An equal rule gives the first subscription again."""
        record = json.dumps(rule)
        reply = await self._records.change(
            "add_subscription",
            needs_room=True,
            most=_MOST_PER_TENANT,
            tenant=tenant,
            id=Subscription.id_for(tenant, record),
            record=record,
            watches=rule["registered_model"],
        )
        return Subscription.from_fields(as_fields(reply))

    async def watching(self, registered_model: str) -> list[tuple[str, Subscription]]:
        """Those of every tenant, each with its tenant."""
        pipeline = self._redis.pipeline(transaction=False)
        for subscription_id in await self._redis.smembers(key("watchers", registered_model)):
            pipeline.hgetall(key("item", subscription_id))
        found = filter(None, await pipeline.execute())
        return [(fields["tenant"], Subscription.from_fields(fields)) for fields in found]

    async def trigger(
        self, tenant: str, subscription: Subscription, version: int, occasion: str
    ) -> Trigger:
        """The same occasion gives the first trigger again."""
        record = {"subscription": subscription.id, "version": version}
        reply = await self._records.change(
            "add_trigger",
            needs_room=True,
            tenant=tenant,
            id=Trigger.id_for(subscription.id, str(version), occasion),
            record=json.dumps(record | {"labels": subscription.labels}),
            ttl=self._ttl,
        )
        return Trigger.from_fields(as_fields(reply))
