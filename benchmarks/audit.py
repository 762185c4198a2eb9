"""What the audit log costs: Redis's memory, the time of a page, and the time to submit a job.

    python -m benchmarks.audit [--entries 1000000] [--against 800e172]

--against names the commit whose gateway submissions are compared with. The default is release
0.1.0, which has no log.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import redis
from sklearn.linear_model import LinearRegression

from support.audit import unsealed
from support.cluster import gateway, up
from support.samples import uniform
from support.stack import PARIBUS, ROOT, environment, eventually, python_path, redis_server

BATCH, SMALL = 20_000, 1000


def start(stack, folder, checkout):
    """Start a gateway with a Redis of its own. No worker competes with them for the cores."""
    url, server = stack.enter_context(redis_server())
    env = environment(redis_url=url, data_dir=folder / "data", api_keys="large:large,small:small")
    part = gateway(folder, [*PARIBUS, "gateway"], env | {"PYTHONPATH": python_path(checkout)})
    stack.enter_context(up([part]))
    part.store = stack.enter_context(redis.Redis.from_url(url, decode_responses=True))
    part.processes = [psutil.Process(one.pid) for one in (part.process, server)]
    part.tenants = {name: part.api.with_key(name) for name in ("large", "small")}
    return part


def fill(store, tenant, count):
    """Add entries as scripts do, each about another job, and wait for the gateway to file them."""
    draw, due = random.Random(0), "paribus:audit:due"
    uses = {"method": "report", "model": "mdl_" + "a" * 24, "dataset": "ds_" + "b" * 24}
    for first in range(0, count, BATCH):
        entries = [
            unsealed(10**12 + 1000 * n, f"team-{n % 7}", "job.created", subject(n, draw), **uses)
            for n in range(first, min(first + BATCH, count))
        ]
        store.pipeline().rpush(f"paribus:audit:unsealed:{tenant}", *entries).sadd(
            due, tenant
        ).execute()
        eventually(lambda: store.llen(f"paribus:audit:unsealed:{tenant}") < BATCH, 600)
    eventually(lambda: not store.exists(due), 600)


def subject(number, draw):
    return f"job_{draw.getrandbits(96):024x}" if number else "job_oldest"


def seconds_of(request):
    began = time.perf_counter()
    request().raise_for_status()
    return time.perf_counter() - began


def compare_pages(part, count):
    def queries(n):
        return {
            "the newest page": {},
            "a page in the middle": {"cursor": n // 2 + 400},
            "a page of one actor": {"actor": "team-3"},
            "the one entry of the oldest subject": {"subject": "job_oldest"},
        }

    for name in queries(count):
        pair = [
            partial(part.tenants[tenant].get, "/v1/audit", params=queries(n)[name])
            for tenant, n in (("small", SMALL), ("large", count))
        ]
        times = [[seconds_of(request) for request in pair] for _ in range(100)]
        small, large = (1000 * statistics.median(one) for one in zip(*times, strict=True))
        print(f"{name}: {small:.1f} ms with {SMALL:,}, {large:.1f} ms with {count:,}", flush=True)


def compare_submissions(parts):
    """The two take turns, request by request. The CPU time includes sealing and archiving."""
    X, submits = uniform(30), []
    for part in parts:
        api = part.tenants["large"]
        uploads = api.add_model(LinearRegression().fit(X, X.a)), api.add_table(X)
        submits.append(partial(api.submit, *uploads, "ale"))
        submits[-1]()

    def cpu():
        return [sum(sum(one.cpu_times()[:2]) for one in part.processes) for part in parts]

    before = cpu()
    times = [[seconds_of(submit) for submit in submits] for _ in range(2000)]
    time.sleep(1.5)
    old_cpu, new_cpu = (
        (end - began) / len(times) for began, end in zip(before, cpu(), strict=True)
    )
    old, new = (statistics.median(one) for one in zip(*times, strict=True))
    for name, (was, now) in {"median time": (old, new), "CPU time": (old_cpu, new_cpu)}.items():
        print(
            f"submitting, {name}: {was * 1000:.2f} ms, then {now * 1000:.2f} ms, {now / was:.2f}x"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--against", default="800e172")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        old, new = Path(name, "old"), Path(name, "new")
        for folder in (old, new):
            folder.mkdir()
        files = subprocess.check_output(["git", "archive", options.against], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", old], input=files, check=True)
        part = start(stack, new, ROOT)
        fill(part.store, "small", SMALL)
        fill(part.store, "large", options.entries)
        keys = part.store.keys("paribus:audit:*:large")
        in_redis = sum(part.store.memory_usage(key, samples=0) for key in keys)
        in_blobs = sum(file.stat().st_size for file in new.glob("data/blobs/audit/*"))
        print(
            f"{in_redis / 2**20:.1f} MiB in Redis, {in_blobs / 2**20:.1f} MiB in blobs", flush=True
        )
        compare_pages(part, options.entries)
        compare_submissions([start(stack, old, old), part])


if __name__ == "__main__":
    main()
