"""Many clients submit jobs at once to `paribus serve`, then wait for their results.

python -m benchmarks.burst [--jobs 1000] [--clients 50] [--bursts 3]
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import redis
from sklearn.ensemble import RandomForestRegressor

from support.samples import customers, encoded
from support.stack import serve

METHODS = ("permutation_importance", "partial_dependence", "ale")


def client(api, ids, numbers):
    statuses, jobs, seconds = [], [], []
    for number in numbers:
        started = time.perf_counter()
        reply = api.submit(*ids, METHODS[number % len(METHODS)], "y", seed=number)
        seconds.append(time.perf_counter() - started)
        statuses.append(reply.status_code)
        jobs += [reply.headers["location"]] if reply.status_code == 202 else []
    for job in jobs:
        while True:
            reply = api.get(f"{job}/result", headers={"Prefer": "wait=30"})
            statuses.append(reply.status_code)
            if "retry-after" not in reply.headers:
                break
    return statuses, seconds


def memory(pid):
    """Resident MiB of the largest process of each kind."""
    found = Counter()
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            kind = next((word for word in ("gateway", "worker") if word in process.cmdline()), None)
            kind = (kind or "redis") if process.ppid() == pid else f"{kind or 'redis'} child"
            found[kind] = max(found[kind], round(process.memory_info().rss / 2**20))
    return found


def burst(api, clients, ids, n_jobs):
    started, peak = time.perf_counter(), Counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        calls = [
            pool.submit(client, one, ids, range(place, n_jobs, len(clients)))
            for place, one in enumerate(clients)
        ]
        while wait(calls, timeout=0.5).not_done:
            peak |= memory(api.process.pid)
    statuses, seconds = (
        np.concatenate(part) for part in zip(*(c.result() for c in calls), strict=True)
    )
    with redis.Redis(unix_socket_path=str((api.data_dir / "redis/socket").resolve())) as store:
        stored = store.info("memory")["used_memory"]
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "statuses": Counter(statuses.tolist()),
        "submit_ms_p50_p99": np.percentile(seconds * 1000, [50, 99]).round().tolist(),
        "peak_mib": peak | memory(api.process.pid),
        "redis_data_mib": round(stored / 2**20, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"jobs": 1000, "clients": 50, "bursts": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, has_failed = parser.parse_args(), False
    X, y, _ = customers(300)
    forest = encoded(X, RandomForestRegressor(20, max_depth=8, random_state=0)).fit(X, y)
    with (
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w") as log,
        serve(Path(folder, "data"), workers=2, log=log, api_keys="burst:key") as api,
    ):
        clients = [api.with_key("key") for _ in range(options.clients)]
        ids = clients[0].add_model(forest), clients[0].add_table(X.assign(y=y))
        print("idle", json.dumps(memory(api.process.pid)))
        for _ in range(options.bursts):
            figures = burst(api, clients, ids, options.jobs)
            print(json.dumps(figures), flush=True)
            has_failed |= (
                figures["statuses"][200] != options.jobs or max(figures["statuses"]) >= 500
            )
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
