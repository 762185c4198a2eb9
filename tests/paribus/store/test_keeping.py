"""Which jobs are kept, held against the rule written plainly. The scripts run on a real Redis."""

import asyncio
import json
import random

import pytest

from paribus.config.settings import Settings
from paribus.gateway.deliveries.sender import _settle
from paribus.schemas.problems import Unavailable
from paribus.schemas.records import Job
from paribus.store.connection import open_async_redis
from paribus.store.outbox import Outbox
from paribus.store.scripts import Scripts
from paribus.store.upgrades import upgrade_store
from tests.helpers.saved_stores import RELEASED_FORMATS, restore, saved_store

pytestmark = pytest.mark.xdist_group("keeping")
DAY = 24 * 3600 * 1000
ADMIN = {"actor": ["ann", "key", "admin"], "tenant": "ann", "max_bytes": 10**9}
ADMIN["max_redis_bytes"] = 10**9


@pytest.fixture
def store(server):
    server.flushall()
    return server


def add_model(store, model, **fields):
    store.hset(f"paribus:item:{model}", mapping=dict(fields, id=model, kind="model", tenant="ann"))


def add_job(store, job, model, method, created, **fields):
    record = {"model": model, "method": method, "params": {}}
    record |= dict.fromkeys(("dataset", "target", "weight"))
    facts = {"needs": "files", "queue": "quick", "ttl": DAY, "fingerprint": "", "max_jobs": 99}
    facts |= {"id": job, "record": json.dumps(record), "method": method, "uses": [model]}
    Scripts(store, "records")("add_job", **ADMIN, **facts, **fields)
    store.hset(f"paribus:item:{job}", "created", created)


def succeed(store, job):
    store.hset(f"paribus:item:{job}", mapping={"status": "running", "attempt": 1, "started": 0})
    ending = {"id": job, "attempt": 1, "status": "succeeded", "size": 0, "engine": "linear"}
    assert Scripts(store, "jobs")("commit", "", **ending, buckets=[], pool="files")


def read(store, job):
    return Job.from_fields(store.hgetall(f"paribus:item:{job}"))


@pytest.mark.parametrize("seed", range(10))
def test_a_job_expires_unless_it_was_asked_for_or_is_a_models_newest_report(store, seed):
    draw, run = random.Random(seed), Scripts(store, "records")
    models, jobs, ended, asked = {"mdl_a", "mdl_b"}, {}, set(), set()
    for model in models:
        add_model(store, model)
    for step in range(60):
        action = draw.choice(["submit", "submit", "end", "end", "keep", "release", "delete"])
        job = draw.choice(sorted(jobs)) if jobs else None
        if action == "submit" or job is None:
            job = f"job_{step:02}"
            jobs[job] = draw.choice(sorted(models)), draw.choice(["report", "report", "ale"])
            add_job(store, job, *jobs[job], created=step)
        elif action == "end" and job not in ended:
            succeed(store, job)
            ended.add(job)
        elif action in ("keep", "release"):
            run("keep", **ADMIN, id=job, keep=action == "keep")
            asked = asked | {job} if action == "keep" else asked - {job}
        elif action == "delete":
            run("delete", **ADMIN, id=job)
            del jobs[job]
        if step == 45:
            for job in [job for job in jobs.keys() - ended if jobs[job][0] == "mdl_b"]:
                succeed(store, job)
                ended.add(job)
            assert run("delete", **ADMIN, id="mdl_b") == []
            models.remove("mdl_b")
        reports = [[j for j in jobs if j in ended and jobs[j] == (m, "report")] for m in models]
        kept = (asked | {max(own) for own in reports if own}) & jobs.keys()
        assert {job for job in jobs if read(store, job).expires_at is None} == kept
        assert set(store.zrange("paribus:expiry", 0, -1)) == (ended & jobs.keys()) - kept


def test_the_report_of_a_temporary_model_expires(store):
    add_model(store, "mdl_a", temporary=1)
    add_job(store, "job_a", "mdl_a", "report", 0)
    succeed(store, "job_a")
    assert store.zscore("paribus:expiry", "job_a")


def test_a_job_that_is_released_after_its_time_gets_that_time_again(store):
    add_model(store, "mdl_a")
    add_job(store, "job_a", "mdl_a", "report", 0)
    succeed(store, "job_a")
    store.hincrby("paribus:item:job_a", "finished", -700 * DAY)
    Scripts(store, "records")("delete", **ADMIN, id="mdl_a")
    expires = read(store, "job_a").expires_at.timestamp() * 1000
    assert expires == pytest.approx(store.zscore("paribus:expiry", "job_a"), abs=1)
    assert expires == pytest.approx(store.time()[0] * 1000 + DAY, abs=60_000)


@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_an_upgrade_keeps_the_newest_report_and_nothing_else(store, version):
    restore(store, saved_store(version))
    upgrade_store(store)
    jobs = [read(store, one) for one in store.zrange("paribus:list:default:job", 0, -1)]
    (report,) = (job for job in jobs if (job.method, job.status) == ("report", "succeeded"))
    assert [job for job in jobs if job.expires_at is None] == [report]
    assert store.zscore("paribus:expiry", report.id) is None


@pytest.mark.parametrize(
    ("kind", "days", "status"),
    [
        ("write_back", 29, "pending"),
        ("write_back", 31, "failed"),
        ("callback", 2, "pending"),
        ("callback", 4, "failed"),
    ],
)
def test_a_delivery_that_is_always_refused_lets_its_job_go(store, kind, days, status):
    add_model(store, "mdl_a")
    add_job(store, "job_a", "mdl_a", "ale", 0, **{kind: True})
    succeed(store, "job_a")
    # This is how the sweeper leaves a job whose time has passed while a delivery is pending.
    store.hincrby("paribus:item:job_a", "finished", -days * DAY)
    store.hset("paribus:item:job_a", "expired", 1)
    store.zrem("paribus:expiry", "job_a")

    async def refuse():
        async with open_async_redis(store.url) as redis:
            outbox = Outbox(redis, Settings())
            await _settle(outbox, await outbox.claim(kind), Unavailable("It refuses."))

    asyncio.run(refuse())
    delivery = getattr(read(store, "job_a"), kind)
    assert (delivery.status, delivery.error.detail) == (status, "It refuses.")
    assert bool(store.zscore("paribus:expiry", "job_a")) == (status == "failed")
