"""Bringing what an earlier release stored to today's format, once.

To change the format, raise `FORMAT_VERSION` and add an `Upgrade` to `_UPGRADES`. Its functions
read the store and yield Redis commands, and they spell out the keys of their own format, so that
later changes to the scripts cannot alter them.

Any number of processes may upgrade at once, and any may die. Each batch is applied in one atomic
step, and only if the progress in Redis is still what the batch was prepared for. Every other
script refuses to run until the upgrade is complete.
"""

import json
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from paribus.store.scripts import FORMAT_VERSION, Scripts, key

log = logging.getLogger(__name__)

Command: TypeAlias = tuple[str, ...]
RecordStep: TypeAlias = Callable[[Any, dict[str, str]], Iterable[Command]]

_BATCH = 100


@dataclass(frozen=True)
class Upgrade:
    """The way to one format from the format before it."""

    # This runs first, and once. It is given a Redis client.
    store: Callable[[Any], Iterable[Command]] = lambda _: ()
    # These run once for each record of a kind. They are also given its fields before the upgrade.
    records: Mapping[str, Sequence[RecordStep]] = field(default_factory=dict)
    # This runs last, and once.
    after: Callable[[Any], Iterable[Command]] = lambda _: ()


def _forget_processes(redis: Any) -> Iterator[Command]:
    """Drop the old workers, their messages and their lanes. `_queue_in_lane` rebuilds the lanes."""
    lanes = [key("lane", name) for name in redis.smembers(key("lanes"))]
    workers = map(key, ("workers", "worker_pools", "offers", "lanes"))
    for name in (*lanes, *workers, "paribus.quick", "paribus.long"):
        yield "DEL", name


def _queue_in_lane(redis: Any, work: dict[str, str]) -> Iterator[Command]:
    """Format 1 had two queues and no lanes, and all its models were files."""
    if work["status"] not in ("queued", "running"):
        return
    needs = work.get("needs", "files")
    yield "HSET", key("item", work["id"]), "needs", needs
    if work["status"] == "queued" and "postponed" not in work:
        lane = f"{work['queue']}+{needs} {work['tenant']}"
        place = int(work.get("place", work["created"])) - (2**50 if work["kind"] == "model" else 0)
        yield "ZADD", key("lane", lane), str(place), work["id"]
        yield "SADD", key("lanes"), lane


def _disown_units(redis: Any, job: dict[str, str]) -> Iterator[Command]:
    """Have the next claim discard the saved units, even if an editable install reports 0.1.0."""
    if "release" in job:
        yield "HDEL", key("item", job["id"]), "release"


def _name_uploads(redis: Any, job: dict[str, str]) -> Iterator[Command]:
    """A job of format 1 has only the ids of its uploads, and lists find jobs by their names."""
    if "names" in (record := json.loads(job["record"])):
        return
    names = {}
    for role in filter(record.get, ("model", "against", "dataset")):
        name, version = redis.hmget(key("item", record[role]), "name", "version")
        if name:
            names[role] = {"name": name, "version": int(version)}
    yield "HSET", key("item", job["id"]), "record", json.dumps(record | {"names": names})


def _list_report(redis: Any, job: dict[str, str]) -> Iterator[Command]:
    """List each report under its model, or under the version in MLflow that it was made of."""
    record = json.loads(job["record"])
    if record["method"] != "report" or job["status"] != "succeeded":
        return
    version, named = record["model"], record.get("names", {}).get("model", {})
    if named.get("from_registry"):
        version = f"models:/{named['name']}/{named['version']}"
        due = int(job["finished"]) + int(job["ttl"])
        yield "ZADD", key("version_reports"), str(due), f"{job['tenant']} {version}"
    elif not redis.exists(key("item", version)):
        return
    yield "HSET", key("item", job["id"]), "report_of", version
    yield "ZADD", key("reports", job["tenant"], version), job["created"], job["id"]


def _keep_newest_reports(redis: Any) -> Iterator[Command]:
    for reports in redis.scan_iter(key("reports", "*"), count=5000):
        for newest in redis.zrange(reports, -1, -1):
            yield "HSET", key("item", newest), "kept_for_version", "1"
            yield "HDEL", key("item", newest), "expired"
            yield "ZREM", key("expiry"), newest


def _start_polling(redis: Any, subscription: dict[str, str]) -> Iterator[Command]:
    """Format 1 had only webhooks. They told of the versions so far, so polls count from now."""
    seconds, microseconds = redis.time()
    now = seconds * 1000 + microseconds // 1000
    yield "SADD", key("watched"), subscription["watches"]
    yield "HSETNX", key("item", subscription["id"]), "since", str(now)


# Format 2 kept the records of format 1 as they were, so the way to 3 serves both.
_UPGRADES = {
    2: Upgrade(),
    3: Upgrade(
        _forget_processes,
        {
            "model": [_queue_in_lane],
            "job": [_queue_in_lane, _disown_units, _name_uploads, _list_report],
            "subscription": [_start_polling],
        },
        _keep_newest_reports,
    ),
}


class _Progress(NamedTuple):
    """The format that is being written, and the last record done, by its list and its place."""

    format: int
    listed_in: str | None = None
    place: float = float("-inf")


def upgrade_store(redis: Any) -> None:
    """Return once the store has today's format. Usually that takes a single call to Redis."""
    run = Scripts(redis, "upgrades")
    if not (stored := run("advance", is_upgrade=True)):
        return
    log.info("Upgrading the store to format %d", FORMAT_VERSION)
    # Every record is in one list, and nothing else writes, so the lists stay as they are.
    lists = sorted(set(redis.scan_iter(key("list", "*"), count=5000)))
    while stored:
        commands, progress = _next_batch(redis, _Progress(**json.loads(stored)), lists)
        after = json.dumps(progress._asdict()) if progress.format <= FORMAT_VERSION else None
        stored = run("advance", is_upgrade=True, before=stored, after=after, commands=commands)


def _next_batch(redis: Any, done: _Progress, lists: list[str]) -> tuple[list[Command], _Progress]:
    upgrade = _UPGRADES[done.format]
    if done.listed_in is None:
        return list(upgrade.store(redis)), _Progress(done.format, "")
    for name in lists:
        steps = upgrade.records.get(name.rpartition(":")[2])
        if not steps or name < done.listed_in:
            continue
        start = f"({done.place}" if name == done.listed_in else "-inf"
        if batch := redis.zrangebyscore(name, start, "+inf", 0, _BATCH, withscores=True):
            reads = redis.pipeline(transaction=False)
            for record_id, _ in batch:
                reads.hgetall(key("item", record_id))
            # A record is gone only if another process has finished the upgrade meanwhile.
            records = filter(None, reads.execute())
            commands = [one for fields in records for step in steps for one in step(redis, fields)]
            return commands, _Progress(done.format, name, batch[-1][1])
    return list(upgrade.after(redis)), _Progress(done.format + 1)
