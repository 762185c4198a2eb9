"""The upgrade of a store happens once, whoever runs it and whatever interrupts it."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from redis import Redis, ResponseError

from paribus.config.settings import Settings
from paribus.store import upgrades
from paribus.store.scripts import FORMAT_VERSION, Scripts
from paribus.store.upgrades import Upgrade, upgrade_store
from paribus.store.work.jobs import JobStore
from paribus.store.work.pools import Pool
from support.stack import redis_server
from tests.helpers.saved_stores import RELEASED_FORMATS, restore, saved_store

pytestmark = pytest.mark.xdist_group("upgrades")
KINDS = ("model", "dataset", "job", "subscription", "trigger")


@pytest.fixture(scope="module")
def server():
    with redis_server() as (url, _), Redis.from_url(url, decode_responses=True) as client:
        yield client


@pytest.fixture(params=RELEASED_FORMATS)
def store(server, request):
    restore(server, saved_store(request.param))
    assert server.get("paribus:format") == str(request.param)
    return server


@pytest.fixture
def counting(monkeypatch):
    """An upgrade in small batches, whose steps count how often they take effect."""

    def step(redis, fields):
        yield "HINCRBY", f"paribus:item:{fields['id']}", "upgraded", "1"

    upgrade = Upgrade(lambda _: [("INCR", "prepared")], dict.fromkeys(KINDS, (step,)))
    monkeypatch.setitem(upgrades._UPGRADES, FORMAT_VERSION, upgrade)
    monkeypatch.setattr(upgrades, "_BATCH", 3)


def records(store):
    return [store.hgetall(key) for key in sorted(store.keys("paribus:item:*"))]


def assert_upgraded_once(store):
    assert {record.get("upgraded") for record in records(store)} == {"1"}
    assert store.mget("prepared", "paribus:format") == ["1", str(FORMAT_VERSION)]
    assert not store.exists("paribus:upgrade")


def test_processes_that_start_together_upgrade_each_record_once(store, counting):
    with ThreadPoolExecutor(8) as processes:
        list(processes.map(upgrade_store, [store] * 8))
    assert_upgraded_once(store)
    upgrade_store(store)
    assert_upgraded_once(store)


def test_nothing_runs_until_another_process_has_ended_an_interrupted_upgrade(
    store, counting, monkeypatch
):
    next_batch, calls = upgrades._next_batch, count(1)

    def dying(*arguments):
        if next(calls) % 2 == 0:
            raise InterruptedError
        return next_batch(*arguments)

    monkeypatch.setattr(upgrades, "_next_batch", dying)
    read = Scripts(store, "records")
    for n_starts in count(1):
        with pytest.raises(ResponseError, match="upgrade_pending"):
            read("pools")
        with suppress(InterruptedError):
            upgrade_store(store)
            break
        # Earlier releases stop at a format above their own.
        assert store.get("paribus:format") == str(FORMAT_VERSION)
        assert n_starts < 100
    assert n_starts > 10
    assert_upgraded_once(store)
    assert read("pools")


def test_a_full_redis_is_upgraded(store, counting):
    store.config_set("maxmemory", 1)
    try:
        upgrade_store(store)
    finally:
        store.config_set("maxmemory", 0)
    assert_upgraded_once(store)


def test_records_keep_what_they_held(store):
    before = records(store)
    upgrade_store(store)
    for old, new in zip(before, records(store), strict=True):
        assert json.loads(old.pop("record")).items() <= json.loads(new["record"]).items()
        old.pop("release", None)
        assert old.items() <= new.items()


def test_waiting_work_is_claimed_in_its_order_whatever_the_lanes_held(store):
    """Both formats could be at work on one store, and only format 2 kept the lanes."""
    queued = [record for record in records(store) if record.get("status") == "queued"]
    queued.sort(
        key=lambda record: (record["kind"] != "model", int(record["created"]), record["id"])
    )
    assert Counter(record["kind"] for record in queued)["job"] > 10
    store.zadd("paribus:lane:quick+files default", {"job_deleted": 1})
    store.sadd("paribus:lanes", "quick+files default", "long+files nobody")
    upgrade_store(store)
    jobs = JobStore(store, Settings(), Pool.named("files+long+quick", 1))
    claims = iter(lambda: jobs.claim("quick"), None)
    assert [assignment.id for assignment, _ in claims] == [record["id"] for record in queued]


def test_an_empty_store_is_left_empty(server):
    server.flushall()
    upgrade_store(server)
    assert not server.keys()
