"""Sealing, archiving and searching the audit log, held against a plain list."""

import asyncio
import json
import random
from datetime import UTC, datetime

import pytest
from redis import Redis

from interpret_core.errors import InputError
from paribus.cli import main
from paribus.config.settings import Settings
from paribus.schemas.audit import AuditFilter, hash_of
from paribus.store.audit.log import AuditLog
from paribus.store.backup import back_up, restore
from paribus.store.blobs import FolderBlobs
from paribus.store.connection import open_async_redis
from paribus.store.records import RecordStore
from paribus.store.subscriptions import SubscriptionStore
from support.audit import breaks_in, unsealed
from support.stack import redis_server

pytestmark = pytest.mark.anyio

UNSEALED, START = "paribus:audit:unsealed:ann", 1_700_000_000


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def redis():
    with redis_server() as (url, _):
        async with open_async_redis(url) as redis:
            yield redis


@pytest.fixture
def log(redis, tmp_path):
    return AuditLog(redis, RecordStore(redis, Settings()), FolderBlobs(tmp_path))


async def fill(redis, count):
    """One entry a second, with rare and common actors, and details that look like fields."""
    draw = random.Random(count)
    entries = [
        unsealed(
            (START + n) * 1000,
            draw.choices(["ann", "zoë", "rare"], [500, 500, 1])[0],
            draw.choice(["job.created", "job.deleted"]),
            f"job_{n // 3}",
            actor="rare",
        )
        for n in range(count)
    ]
    await redis.rpush(UNSEALED, *entries)
    await redis.sadd("paribus:audit:due", "ann")


async def exported(log, after=0, **filters):
    batches = await log.export("ann", AuditFilter(**filters), after)
    return [json.loads(line) async for lines in batches for line in lines]


async def test_gateways_that_race_make_one_chain_and_redis_keeps_its_end(redis, log, tmp_path):
    await fill(redis, 4321)

    async def tend():
        await log.seal("ann")
        await log.archive("ann")

    await asyncio.gather(tend(), tend(), tend())
    entries = await exported(log)
    assert breaks_in(entries) == 0
    assert [one["subject"] for one in entries] == [f"job_{n // 3}" for n in range(4321)]
    assert await redis.llen("paribus:audit:sealed:ann") == 1321
    assert len(list(tmp_path.glob("blobs/audit/*"))) == 3
    assert not await redis.smembers("paribus:audit:due")


async def test_pages_and_exports_equal_the_filtered_list(redis, log):
    await fill(redis, 4321)
    everything, draw = await exported(log), random.Random(0)
    await log.archive("ann")
    edges = [0, 1, 999, 1000, 1001, 2999, 3000, 3001, 4320, 4321, 5000]
    for _ in range(40):
        since, before = sorted(draw.sample(edges, 2))
        choices = {
            "actor": draw.choice(["zoë", "rare", "nobody"]),
            "action": "job.deleted",
            "subject": f"job_{draw.choice(edges) // 3}",
            "since": datetime.fromtimestamp(START + since, UTC),
            "before": datetime.fromtimestamp(START + before, UTC),
        }
        filters = dict(draw.sample(list(choices.items()), draw.randint(0, 3)))
        span = slice(since * ("since" in filters), before if "before" in filters else None)
        equal = {name: value for name, value in filters.items() if isinstance(value, str)}
        expected = [one for one in everything[span] if equal.items() <= one.items()]
        after = draw.choice(edges)
        assert await exported(log, after, **filters) == [e for e in expected if e["id"] > after]
        paged, cursor, limit = [], None, draw.choice([321, 1000])
        while True:
            lines, cursor = await log.page("ann", AuditFilter(**filters), limit, cursor)
            paged += map(json.loads, lines)
            if cursor is None:
                break
            assert len(lines) == limit
        assert paged == expected[::-1], filters


async def test_an_export_is_whole_though_its_entries_move_meanwhile(redis, log):
    await fill(redis, 3500)
    batches = await log.export("ann", AuditFilter(), 250)
    lines = await anext(batches)
    await log.archive("ann")
    lines += [line async for batch in batches for line in batch]
    assert [json.loads(line)["id"] for line in lines] == list(range(251, 3501))


async def test_a_damaged_or_missing_segment_is_named_and_spares_other_entries(redis, log, tmp_path):
    await fill(redis, 2000)
    await log.seal("ann")
    await log.archive("ann")
    (segment,) = tmp_path.glob("blobs/audit/*")
    for damage, cause in (
        (lambda: segment.write_bytes(b"x"), "damaged"),
        (segment.unlink, "missing"),
    ):
        damage()
        with pytest.raises(InputError, match=f"{segment.name} is {cause}"):
            await exported(log)
        assert len(await exported(log, subject="job_500")) == 3


async def test_entries_stay_in_redis_while_the_blob_store_fails(redis, log, tmp_path):
    await fill(redis, 2000)
    await log.seal("ann")
    (tmp_path / "blobs").write_text("not a folder")
    with pytest.raises(OSError, match="directory"):
        await log.archive("ann")
    assert len(await exported(log)) == 2000


async def test_a_callbacks_secret_and_a_huge_rule_stay_out(redis, log):
    store = SubscriptionStore(redis, RecordStore(redis, Settings()), Settings())
    rule = dict.fromkeys(("alias", "dataset", "target", "weight", "against"))
    rule |= {"registered_model": "m", "write_back": True}
    rule |= {"callback_url": "https://me:hunter2@example.com/hunter2?token=hunter2"}
    await store.save("ann", rule | {"jobs": [{"method": "ale", "params": {"a": "x" * 10**5}}]}, [])
    (entry,) = await exported(log)
    assert entry["details"]["callback_url"]["new"] == "example.com"
    assert list(entry["details"]["jobs"]) == ["sha256"]


async def test_a_restored_log_is_whole_and_its_chain_goes_on(redis, log, tmp_path):
    await fill(redis, 2500)
    await log.seal("ann")
    await log.archive("ann")
    await fill(redis, 3)  # These are still unsealed.
    backup, blobs = FolderBlobs(tmp_path / "backup"), FolderBlobs(tmp_path / "restored")
    with Redis(port=redis.connection_pool.connection_kwargs["port"]) as live:
        back_up(live, FolderBlobs(tmp_path), backup)
    with redis_server() as (url, _), Redis.from_url(url) as empty:
        restore(empty, blobs, backup)
        async with open_async_redis(url) as other:
            await (records := RecordStore(other, Settings())).audit("ann", "job.kept", "job_1")
            entries = await exported(AuditLog(other, records, blobs))
    assert (len(entries), breaks_in(entries)) == (2504, 0)
    assert entries[:-1] == await exported(log)


def rehashed(entry):
    fields = {name: value for name, value in entry.items() if name != "hash"} | {"actor": "eve"}
    return fields | {"hash": hash_of(fields)}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a, b, c: [a, b | {"actor": "eve"}, c], "Entry 2 does not match its hash"),
        (lambda a, b, c: [a, b | {"added": 1}, c], "Entry 2 does not match its hash"),
        (lambda a, b, c: [a, rehashed(b), c], "Entry 3 was written after another entry 2"),
        (lambda a, b, c: [a, c], "Entry 3 follows entry 1"),
        (lambda a, b, c: [b, a, c], "Entry 1 follows entry 2"),
        (lambda a, b, c: [a, [], c], "Line 2 is not an entry"),
        (lambda a, b, c: [], "no entries"),
    ],
)
async def test_verify_finds_any_change_to_an_export(redis, log, tmp_path, change, cause):
    await fill(redis, 3)
    entries, file = await exported(log), tmp_path / "log.jsonl"

    def verify(entries):
        lines = (json.dumps(one, ensure_ascii=False) + "\r\n" for one in entries)
        file.write_text("".join(lines), "utf-8-sig")
        main(["audit", "verify", str(file)])

    verify(entries)
    with pytest.raises(SystemExit, match=cause):
        verify(change(*entries))
