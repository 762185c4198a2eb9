"""The order of deliveries, on a real Redis."""

import asyncio
import json

from paribus.config.settings import Settings
from paribus.schemas.problems import Problem
from paribus.schemas.subscriptions import Subscription
from paribus.store.connection import open_async_redis
from paribus.store.outbox import Outbox
from paribus.store.records import RecordStore
from paribus.store.subscriptions import Sighting, SubscriptionStore
from support.stack import redis_server

SETTINGS = Settings(lease_seconds=3600)
RULE = {"registered_model": "*", "jobs": [], "write_back": False}
RULE |= dict.fromkeys(("alias", "dataset", "target", "weight", "against", "callback_url"))


async def names_in_order(url):
    async with open_async_redis(url) as redis:
        records, outbox = RecordStore(redis, SETTINGS), Outbox(redis, SETTINGS)
        store = SubscriptionStore(redis, records, SETTINGS)
        rule = await records.fields("ann", Subscription, (await store.save("ann", RULE, [])).id)
        await store.trigger(rule, "poll", [Sighting("old", n, is_old=True) for n in (1, 2)])
        await store.trigger(rule, "webhook", [Sighting("new", 1)])
        attempts = [await outbox.claim("start")]
        await asyncio.sleep(0.005)
        await outbox.postpone(attempts[0], Problem.of("awaiting_tags", "Not yet."), 0)
        while attempt := await outbox.claim("start"):
            attempts.append(attempt)
    return [json.loads(one.fields["record"])["registered_model"] for one in attempts]


def test_a_new_version_that_waited_for_its_tags_still_goes_before_a_backfill():
    with redis_server() as (url, _):
        assert asyncio.run(names_in_order(url)) == ["new", "new", "old", "old"]
