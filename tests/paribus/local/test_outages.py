"""Redis frozen or full, the disk full, and parts that die under `paribus serve`."""

import asyncio
import errno
import json
import resource
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from redis import TimeoutError as RedisTimeoutError
from redis.asyncio import Redis

from paribus.config.settings import Settings
from paribus.local.supervisor import end_orphans, write_pids
from paribus.store.blobs import FolderBlobs
from paribus.store.connection import TIMEOUTS
from paribus.store.records import RecordStore
from paribus.store.work.jobs import JobStore
from paribus.store.work.pools import Pool
from support.stack import assert_problem, eventually
from tests.helpers.stacks import SETTINGS

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prctl or prlimit")


def listed(api):
    return [
        [item["id"] for item in api.get(f"/v1/{kind}?limit=1000").json()["items"]]
        for kind in ("models", "datasets", "jobs")
    ]


def retries(api):
    return Counter({key[1]: n for key, n in api.metrics().items() if "retries" in key[0]})


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def thawed_after(process):
    try:
        yield
    finally:
        process.resume()


def test_a_frozen_redis_gives_503_writes_nothing_late_and_costs_no_attempt(
    service, ann, anns_script
):
    server = service.processes()["redis"]

    class FreezesAtTheWrite(Redis):
        async def evalsha(self, *arguments):
            server.suspend()
            return await super().evalsha(*arguments)

    async def submit():
        record = {"model": anns_script.model, "method": "tree_importance"}
        async with FreezesAtTheWrite.from_url(
            f"unix://{service.socket}", decode_responses=True, **TIMEOUTS
        ) as redis:
            await RecordStore(redis, Settings()).add_job("ann", record, "quick", 60, None, "")

    with ThreadPoolExecutor(1) as pool, thawed_after(server):
        waiting = pool.submit(anns_script.start, hold="a", headers={"Prefer": "wait=60"})
        eventually(anns_script.calls)
        before, lapses = listed(ann), retries(ann)["lease_lapsed"]
        with pytest.raises(RedisTimeoutError):
            asyncio.run(submit())
        assert_problem(ann.post("/v1/datasets", content="a\n1\n"), 503, "unavailable", "Try again")
        job = waiting.result()  # accepted before the freeze, so it gets its 202
    anns_script.release()
    assert ann.ended(job)["status"] == "succeeded"
    assert listed(ann) == before
    assert retries(ann)["lease_lapsed"] == lapses


def test_leases_outlast_a_gap_in_the_sweeps(service, ann, anns_script):
    job = anns_script.start(hold="a")
    eventually(anns_script.calls)
    swept = service.redis.get("paribus:swept")
    # In one step: the store as an hour's outage leaves it, then the first sweep after it.
    steps = service.redis.pipeline()
    steps.set("paribus:swept", int(swept) - 3_600_000).zadd("paribus:leases", {job: 1}, xx=True)
    steps.hincrby(f"paribus:item:{job}", "claimed", -3_600_000)
    jobs = JobStore(steps, Settings(**SETTINGS), Pool.named("quick", 1))
    jobs.sweep()
    jobs.sign_off()
    steps.hmget(f"paribus:item:{job}", "status", "lapses")
    assert steps.execute()[-1] == ["running", None]
    anns_script.release()
    assert ann.ended(job)["status"] == "succeeded"


def test_a_full_redis_gives_507_and_lets_accepted_work_end(service, ann, line, anns_script):
    job = anns_script.start(hold="a")
    eventually(anns_script.lasting_calls)  # A job that is queued again would wait for room.
    before = listed(ann)
    service.redis.config_set("maxmemory", 1)
    try:
        assert_problem(ann.submit(*line, "ale"), 507, "storage_full", "Delete")
        assert_problem(ann.post("/v1/datasets", content="a\n2\n"), 507, "storage_full", "Delete")
        anns_script.release()
        assert ann.result(job)["importances"]
        assert listed(ann) == before
        assert ann.delete(f"/v1/jobs/{job}").status_code == 204
    finally:
        service.redis.config_set("maxmemory", 0)
    assert ann.explain(*line, "ale")["effects"]


@linux_only
@pytest.mark.parametrize("how", ["content", "files"])
def test_a_disk_that_takes_no_more_gives_507_and_keeps_nothing(service, ann, how):
    gateway, before, table = service.processes()["gateway"], listed(ann), "a\n" + "1\n" * 3_000_000
    usual = gateway.rlimit(resource.RLIMIT_FSIZE)
    gateway.rlimit(resource.RLIMIT_FSIZE, (4_000_000, usual[1]))
    try:
        reply = ann.post(
            "/v1/datasets", **{how: table if how == "content" else {"file": table.encode()}}
        )
    finally:
        gateway.rlimit(resource.RLIMIT_FSIZE, usual)
    assert_problem(reply, 507, "storage_full", "Delete")
    assert listed(ann) == before
    assert not list(service.data_dir.glob("incoming/*"))


def test_uploads_leave_room_on_the_disk_for_redis(tmp_path, monkeypatch):
    (file := tmp_path / "file").write_text("x")
    monkeypatch.setattr("paribus.store.room._RESERVE_BYTES", shutil.disk_usage(tmp_path).total + 1)
    with pytest.raises(OSError, match="nearly full") as caught:
        FolderBlobs(tmp_path).put("blob", file)
    assert caught.value.errno == errno.ENOSPC
    assert not list(tmp_path.glob("blobs/*"))


def test_serve_restarts_every_part_and_sigterm_hands_work_back(service, ann, anns_script):
    before = retries(ann)
    old = service.processes()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(anns_script.start, hold="f", headers={"Prefer": "wait=60"})
        eventually(lambda: anns_script.calls("f"))
        stopped = [old[name] for name in ("worker", "--quick-only", "gateway")]
        for process in stopped:
            process.terminate()
        job = waiting.result()  # a gateway that stops answers those who wait
    eventually(lambda: all(map(is_gone, stopped)))
    anns_script.release()
    old["redis"].kill()
    eventually(lambda: ann.status("/readyz") == 200)
    assert ann.ended(job)["status"] == "succeeded"
    assert len(anns_script.calls("a")) == 1
    assert set(retries(ann) - before) == {"handed_back"}
    eventually(lambda: ann.metrics()["paribus_workers",] == 2)
    assert not {*service.processes().values()} & {*old.values()}


@linux_only
def test_serve_comes_up_cleanly_after_kill_9(service, ann, anns_script):
    job, socket = anns_script.start(hold="f"), service.socket
    eventually(lambda: anns_script.calls("f"))
    parts = psutil.Process(service.api.process.pid).children(recursive=True)
    (service.data_dir / "incoming/cut-short").mkdir()
    service.api.process.kill()
    eventually(lambda: all(map(is_gone, parts)))
    anns_script.release()
    service.start(service.data_dir)
    assert service.tenant("ann").ended(job)["status"] == "succeeded"
    assert len(anns_script.calls("a")) == 1
    assert not list(service.data_dir.glob("incoming/*"))
    assert not Path(socket).parent.exists()


def test_only_the_orphans_of_a_dead_supervisor_are_ended(tmp_path):
    parent, orphan, stranger = processes = [
        subprocess.Popen(["sleep", "60"], start_new_session=True) for _ in range(3)
    ]
    try:
        write_pids(roll := tmp_path / "roll", [process.pid for process in processes])
        entries = json.loads(roll.read_text())
        entries[2][1] -= 1000  # its id was another process's
        roll.write_text(json.dumps(entries))
        end_orphans(roll)
        assert orphan.poll() is None
        parent.kill()
        parent.wait()
        end_orphans(roll)
        assert (orphan.wait(60), stranger.poll()) == (-9, None)
    finally:
        for process in processes:
            process.kill()
            process.wait()
