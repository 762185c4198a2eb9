"""Whose turn it is, on a real Redis. The tests play the workers, and wind their clocks back."""

import asyncio
import random
from collections import Counter

import pytest
import redis
import redis.asyncio

from paribus.config.settings import Settings
from paribus.schemas.records import Job
from paribus.store.records import RecordStore
from paribus.store.work.jobs import JobStore, Payload
from paribus.store.work.pools import Pool
from support.stack import redis_server

pytestmark = pytest.mark.xdist_group("turns")
SETTINGS = Settings(lease_seconds=3600, max_job_seconds=1000)
RECORD = {"model": "mdl_1", "method": "ale", "params": {}}
RECORD |= dict.fromkeys(("dataset", "target", "weight"))


@pytest.fixture(autouse=True)
def steady_clock(monkeypatch):
    """Each script takes a millisecond, so no tenant is charged for a pause of the machine's."""
    real, steady = "redis.call('TIME')", "{0, 1000 * redis.call('INCR', 'clock')}"
    for client in (redis.Redis, redis.asyncio.Redis):

        def register(self, script, usual=client.register_script):
            assert real in script
            return usual(self, script.replace(real, steady))

        monkeypatch.setattr(client, "register_script", register)


class World:
    def __init__(self, url, store):
        self.url, self.redis = url, store
        store.flushall()
        store.hset("paribus:item:mdl_1", "id", "mdl_1")
        # It starts behind the real clock, by which a change's deadline is set.
        store.set("clock", (store.time()[0] - 600) * 1000)

    def ask(self, call):
        async def run():
            async with redis.asyncio.Redis.from_url(self.url, decode_responses=True) as client:
                return await call(RecordStore(client, SETTINGS))

        return asyncio.run(run())

    def submit(self, tenant, n=1, queue="long", needs=("files",)):
        async def add(records):
            ids = []
            for _ in range(n):
                ids.append((await records.add_job(tenant, RECORD, queue, 60, None, "", needs)).id)
            return ids

        return self.ask(add)

    def job(self, job_id):
        tenant = self.redis.hget(f"paribus:item:{job_id}", "tenant")
        return self.ask(lambda records: records.get(tenant, Job, job_id))

    def process(self, pool="files+long+quick"):
        return Process(self, pool)

    def pass_time(self, seconds):
        """For the turns in progress."""
        for key in self.redis.keys("paribus:turns:*"):
            for process, turn in self.redis.hgetall(key).items():
                rest, _, charged = turn.rpartition(" ")
                self.redis.hset(key, process, f"{rest} {int(charged) - int(seconds * 1000)}")

    def set_pace(self, job_id, seconds):
        """As if its first unit had ended so long ago."""
        then = int(self.redis.get("clock")) - seconds * 1000
        self.redis.hset(f"paribus:item:{job_id}", "pace", f"[[{then},1],[{then},1]]")

    def wind_back(self, job_id, field, seconds):
        self.redis.hincrby(f"paribus:item:{job_id}", field, -1000 * seconds)


class Process:
    """Takes every job for one with endless units."""

    def __init__(self, world, pool):
        self.jobs = JobStore(world.redis, SETTINGS, Pool.named(pool, 1))
        self.jobs.sweep()
        self.assignment = self.tenant = None

    def claim(self, prefer="long"):
        self.assignment, fields = self.jobs.claim(prefer) or (None, {})
        self.tenant = fields.get("tenant")
        return fields.get("id")

    def finish_unit(self, total=10**9, wants_help=False, is_slow=False):
        """Whether its turn goes on."""
        done, wanted = {str(random.random()): 1}, [str(random.random()), "free"]
        reply = self.jobs.exchange(self.assignment, done, wanted, 1, total, True, is_slow)
        return reply is not None and self.jobs.renew(self.assignment, (), wants_help)


@pytest.fixture(scope="module")
def server():
    with redis_server() as (url, _), redis.Redis.from_url(url, decode_responses=True) as store:
        yield url, store


@pytest.fixture
def world(server):
    return World(*server)


def shares(world, processes, steps, seconds, wants_help=False):
    """Each tenant's part of the time, and how many turns there were."""
    served, n_turns = Counter(), 0
    for _ in range(steps):
        for process in processes:
            if not (process.assignment and process.finish_unit(wants_help=wants_help)):
                n_turns += bool(process.claim())
            served[process.tenant] += 1
        world.pass_time(seconds)
    return {tenant: n / served.total() for tenant, n in served.items()}, n_turns


def test_a_backlog_does_not_hold_up_another_tenant_and_keeps_its_own_order(world):
    backlog, process = world.submit("busy", 30), world.process()
    assert process.claim() == backlog[0]
    (small,) = world.submit("ann")
    assert [world.job(job).waiting.position for job in (small, *backlog[1::14])] == [1, 1, 15, 29]
    taken = []
    for _ in range(4):
        world.pass_time(0.1)
        process.jobs.succeed(process.assignment, Payload("{}"), "batched")
        taken.append(process.claim())
    assert taken == [small, *backlog[1:4]]


def test_a_slow_job_on_a_small_table_leaves_the_quick_worker_to_another_tenant(world):
    (slow,), quick = world.submit("busy", queue="quick"), world.process("files+quick")
    assert quick.claim("quick") == slow
    assert quick.finish_unit(is_slow=True)
    (small,) = world.submit("ann", queue="quick")
    assert quick.finish_unit(is_slow=False)
    assert not quick.finish_unit(is_slow=True)
    assert quick.claim("quick") == small
    quick.jobs.succeed(quick.assignment, Payload("{}"), "batched")
    assert (quick.claim("quick"), world.process().claim()) == (None, slow)


def test_tenants_get_equal_time_however_long_their_jobs_are(world):
    lengths, served, process = {"a": 0.2, "b": 1, "c": 5}, Counter(), world.process()
    for tenant, seconds in lengths.items():
        world.submit(tenant, int(40 / seconds))
    while served.total() < 75:
        process.claim()
        world.pass_time(lengths[process.tenant])
        served[process.tenant] += lengths[process.tenant]
        process.jobs.succeed(process.assignment, Payload("{}"), "batched")
    assert max(served.values()) - min(served.values()) <= 8


def test_a_long_job_gives_way_at_its_next_unit_and_keeps_what_it_has(world):
    (long,), process = world.submit("busy"), world.process()
    assert shares(world, [process], 5, 600) == ({"busy": 1}, 1)
    process.jobs.renew(process.assignment, ())
    (small,) = world.submit("ann")
    assert not process.finish_unit()
    paused = world.job(long)
    assert (paused.status, paused.progress.done, paused.waiting.reason) == ("queued", 5, "turn")
    assert process.claim() == small
    # The hour that it had to itself is not held against it.
    assert shares(world, [process], 100, 0.5)[0]["busy"] == pytest.approx(0.5, abs=0.1)


def test_helpers_are_shared_too_and_then_stay_where_they_are(world):
    processes = [world.process() for _ in range(6)]
    world.submit("busy")
    shares(world, processes, 10, 0.25, wants_help=True)
    assert [process.tenant for process in processes] == ["busy"] * 6
    world.submit("ann")
    shares(world, processes, 20, 0.25, wants_help=True)
    assert shares(world, processes, 20, 0.25, wants_help=True) == ({"busy": 0.5, "ann": 0.5}, 0)


def test_one_tenants_jobs_share_its_helpers(world):
    processes = [world.process() for _ in range(4)]
    for _ in range(2):
        world.submit("ann")
        shares(world, processes, 10, 0.25, wants_help=True)
    assert list(Counter(process.assignment.id for process in processes).values()) == [2, 2]


@pytest.mark.parametrize(("total", "goes_on"), [(3, True), (10**9, False)])
def test_only_a_job_that_is_far_from_its_end_lets_its_own_tenant_by(world, total, goes_on):
    (first, second), process = world.submit("ann", 2), world.process()
    process.claim()
    assert process.finish_unit(total)
    world.set_pace(first, 1)
    world.wind_back(first, "claimed", 11)
    assert process.finish_unit(total) == goes_on
    assert process.claim() == second


def test_time_on_other_workers_does_not_count(world):
    elsewhere, process = world.process("long+sandboxes"), world.process()
    world.submit("ann", needs=["sandboxes"])
    world.submit("ann")
    world.submit("bob")
    found, _ = shares(world, [elsewhere, process], 100, 0.5)
    assert found["bob"] == pytest.approx(0.25, abs=0.05)


def test_the_two_queues_alternate(world):
    (long, _), (quick,) = world.submit("ann", 2), world.submit("ann", queue="quick")
    assert [world.process().claim(prefer) for prefer in ("quick", "quick")] == [quick, long]


def test_work_waits_for_a_worker_with_all_that_it_needs_and_says_so(world):
    (job,) = world.submit("ann", needs=["endpoints", "sandboxes", "runtime=risk"])
    for pool in (
        "endpoints+files+long+quick+sandboxes",
        "long+runtime=risk+sandboxes",
        "endpoints+long+runtime=risk2+sandboxes",
        "endpoints+quick+runtime=risk+sandboxes",
    ):
        process = world.process(pool)
        assert (process.claim(), process.jobs.unwoken_pools()) == (None, [])
    waiting = world.job(job).waiting
    assert waiting.reason == "no_worker"
    assert "endpoints and sandboxes and the runtime 'risk'" in waiting.detail
    able = world.process(name := "endpoints+long+runtime=risk+sandboxes")
    assert (world.job(job).waiting.reason, able.jobs.unwoken_pools()) == ("turn", [name])
    able.jobs.sign_off()
    assert world.job(job).waiting.reason == "no_worker"
    assert able.claim() == job
    assert world.job(job).waiting is None


def test_postponed_work_says_why_keeps_its_units_and_fails_only_at_the_time_limit(world):
    (job,), process = world.submit("ann"), world.process()
    process.claim()
    process.finish_unit()
    for _ in range(2 * SETTINGS.max_attempts):
        assert process.jobs.postpone(process.assignment, "The server is away.", 500)
        process.jobs.sweep()
        assert process.claim() is None
        seen = world.job(job)
        assert (seen.status, seen.progress.done) == ("queued", 1)
        assert (seen.waiting.reason, seen.waiting.detail) == ("postponed", "The server is away.")
        assert (seen.waiting.next_attempt_at - seen.created_at).total_seconds() >= 500
        world.redis.zadd("paribus:postponed", {job: 0})
        process.jobs.sweep()
        assert process.claim() == job
    world.wind_back(job, "stalled", 1000)
    process.jobs.postpone(process.assignment, "The server is away.", 0)
    error = world.job(job).error
    assert (error.code, "The server is away." in error.detail) == ("time_limit", True)


def test_the_time_limit_is_on_all_turns_together(world):
    (job,), process = world.submit("ann"), world.process()
    for status in ("running", "failed"):
        process.claim()
        world.wind_back(job, "claimed", 600)
        process.jobs.sweep()
        assert world.job(job).status == status
        process.jobs.hand_back(process.assignment, "long")


def test_a_job_expects_to_end_at_its_pace(world):
    (job,), process = world.submit("ann"), world.process()
    process.claim()
    process.finish_unit(102)
    assert world.job(job).expected_finish_at is None
    world.set_pace(job, 30)
    process.finish_unit(102)
    seen = world.job(job)
    assert (seen.expected_finish_at - seen.started_at).total_seconds() == pytest.approx(3000, 0.3)


def test_ended_work_leaves_nothing_in_the_queues(world):
    jobs, process = world.submit("ann", 3), world.process()
    process.claim()
    process.jobs.postpone(process.assignment, "Away.", 5)
    process.claim()
    process.finish_unit(wants_help=True)
    for job in jobs:
        assert world.ask(lambda records, job=job: records.cancel("ann", job)).waiting is None
    assert process.claim() is None
    kinds = {key.split(":")[1] for key in world.redis.scan_iter("paribus:*")}
    assert not kinds & {"lane", "lanes", "waiting", "postponed", "offers", "leases", "turns"}


def test_units_of_two_releases_are_never_mixed(world):
    (job,), owner, helper = world.submit("ann"), world.process(), world.process()
    owner.claim()
    owner.finish_unit(wants_help=True)
    world.redis.hset(f"paribus:item:{job}", "release", "another")
    assert (helper.jobs.unwoken_pools(), helper.claim()) == ([], None)
    owner.jobs.hand_back(owner.assignment, "long")
    assert helper.claim() == job
    helper.finish_unit()
    assert world.job(job).progress.done == 1
