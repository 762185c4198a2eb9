"""Whatever a tenant can make grow in Redis is bounded, or counts against its share."""

import json

import pytest

from interpret_core.errors import InputError
from interpret_core.planning.rule import DecisionRule
from paribus.config.settings import Settings
from paribus.schemas.records import Dataset
from paribus.schemas.subscriptions import Subscription
from paribus.store.actors import acting, service_actor
from paribus.store.blobs import open_blobs
from paribus.store.connection import open_async_redis
from paribus.store.records import RecordStore
from paribus.store.subscriptions import Sighting, SubscriptionStore
from paribus.store.uploads import UploadStore

pytestmark = [pytest.mark.anyio, pytest.mark.xdist_group("growth")]
RULE = {"registered_model": "*", "jobs": [], "write_back": False}
RULE |= dict.fromkeys(("alias", "dataset", "target", "weight", "against", "callback_url"))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def records(server, tmp_path):
    server.flushall()
    acting.set(service_actor("test"))
    async with open_async_redis(server.url) as redis:
        records = RecordStore(redis, settings := Settings(data_dir=tmp_path))
        records.subscriptions = SubscriptionStore(redis, records, settings)
        records.uploads = UploadStore(redis, records, open_blobs(tmp_path, None))
        yield records


async def charged(records):
    return int((await records.usage("ann"))["redis_bytes"])


async def test_equal_requests_leave_few_keys_and_those_go_with_the_record(server, records):
    requests = [records.keyed("ann", Subscription, f"key {n}", "") for n in range(150)]
    for request in requests:
        saved = await records.subscriptions.save("ann", RULE, [], request=request)
    kept = {one["key"] for one in (requests[0], *requests[-100:])}
    assert set(server.keys("paribus:request:*")) == kept
    assert await charged(records) > sum(map(server.memory_usage, kept))
    await records.delete("ann", Subscription, saved.id)
    assert (server.keys("paribus:request*"), await charged(records)) == ([], 0)


async def test_the_versions_that_a_subscription_has_seen_count(records):
    saved = await records.subscriptions.save("ann", RULE, [])
    fields, before = await records.fields("ann", Subscription, saved.id), await charged(records)
    for version in range(1, 11):
        seen = [Sighting("n" * 200, version)]
        trigger = await records.subscriptions.trigger(fields, "request", seen)
        await records.change("delete", id=trigger.id)
    assert await charged(records) > before + 10 * 200
    await records.delete("ann", Subscription, saved.id)
    assert await charged(records) == 0


async def test_subscriptions_are_bounded_in_bytes_together(records):
    rules = [RULE | {"target": letter * 7 * 2**19} for letter in "abcde"]
    for rule in rules[:4]:
        await records.subscriptions.save("ann", rule, [])
    with pytest.raises(InputError, match="as many bytes"):
        await records.subscriptions.save("ann", rules[4], [])


async def test_a_record_that_is_too_large_leaves_no_blob(server, records, tmp_path):
    (file := tmp_path / "table").write_bytes(b"a\n1\n")
    with pytest.raises(InputError, match="The record would have"):
        await records.uploads.add("ann", Dataset, None, file, file, {"columns": "c" * 2**22})
    assert server.keys() == []
    rule = DecisionRule(protected=["é" * 4000] * 200)
    with pytest.raises(InputError, match="The record would have"):
        await records.uploads.set_decision("ann", "mdl_any", rule)


@pytest.mark.parametrize("field", ["decision", "registry_rule"])
async def test_one_step_of_a_list_copies_few_large_rules(server, records, field):
    for n in range(3):
        server.hset(f"paribus:item:mdl_{n}", field, json.dumps("r" * 2**20))
        server.zadd("paribus:list:ann:model", {f"mdl_{n}": n})
    _, found = await records.run("scan", tenant="ann", kind="model", most=50, equal={}, texts=[])
    assert len(found) == 1
