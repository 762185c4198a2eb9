"""What the service adds to the library, and what it gains from a second worker.

python -m benchmarks.service
"""

import asyncio
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
from fastapi import FastAPI
from redis.asyncio import Redis
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks.workloads import workload
from interpret_core import permutation_importance
from support.stack import PARIBUS, Api, environment, eventually, free_port, redis_server, running

PERSISTENT = ("--appendonly", "yes", "--appendfsync", "always")
N_CONNECTIONS, POLL_SECONDS = 64, 3


def bare_app():
    app, redis = FastAPI(), Redis.from_url(os.environ["PARIBUS_REDIS_URL"], decode_responses=True)

    @app.get("/bare/{name}")
    async def read(name: str):
        return {"value": await redis.get(name)}

    return app


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success


@contextmanager
def worker(env, api):
    """One process on one thread."""
    with running([*PARIBUS, "worker", "--workers", "1", "--threads", "1"], env=env) as process:
        eventually(lambda: answers(f"{api.base_url}/readyz"), 120)
        yield process


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def overhead(api, ids, work):
    def library(n_repeats):
        return seconds(lambda: permutation_importance(*work, n_repeats=n_repeats))

    def service(n_repeats):
        return seconds(
            lambda: api.explain(*ids, "permutation_importance", "y", n_repeats=n_repeats)
        )

    library(10), service(10)
    n_repeats = min(range(5, 31, 5), key=lambda n: abs(library(n) - 0.2))
    pairs = [(library(n_repeats), service(n_repeats)) for _ in range(15)]
    alone, served = map(statistics.median, zip(*pairs, strict=True))
    print(f"Submit to result: {served:.3f} s, the library {alone:.3f} s: {served / alone:.2f}x")


async def poll_rate(port, path):
    """Replies per second. A bare client, since httpx would be the slower side."""
    request, deadline = (
        f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode(),
        time.monotonic() + POLL_SECONDS,
    )

    async def connection():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        count = 0
        while time.monotonic() < deadline:
            writer.write(request)
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert head.startswith(b"http/1.1 200"), head
            await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            count += 1
        writer.close()
        return count

    return sum(await asyncio.gather(*(connection() for _ in range(N_CONNECTIONS)))) / POLL_SECONDS


def polling(api, env):
    port, job = free_port(), api.get("/v1/jobs").json()["items"][0]["id"]
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "--factory",
        "benchmarks.service:bare_app",
        "--port",
        str(port),
    ]
    with running([*command, "--log-level", "warning", "--no-access-log"], env=env):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/bare/x"))
        routes = [(api.base_url.port, f"/v1/jobs/{job}"), (port, "/bare/x")]
        rates = [[asyncio.run(poll_rate(*route)) for route in routes] for _ in range(7)]
    ours, bare = map(statistics.median, zip(*rates, strict=True))
    print(f"Polling: {ours:,.0f} a second, a bare route {bare:,.0f}: {ours / bare:.2f}x")


def spreading(api, ids, env):
    results = []
    api.explain(*ids, "drop_importance", "y", cv=2, features=["x0"])  # the first fit is slower

    def drop_column():
        results.append(api.explain(*ids, "drop_importance", "y", cv=2))

    with_one = seconds(drop_column)
    with worker(env, api):
        eventually(lambda: api.metrics()[("paribus_workers",)] == 2)
        with_two = seconds(drop_column)
    assert results[0] == results[1]
    print(f"Drop-column: {with_one:.1f} s, on two {with_two:.1f} s: {with_one / with_two:.2f}x")


def fit_seconds(_):
    work = workload("Friedman", "HistGradientBoosting")
    with threadpool_limits(1):
        return seconds(lambda: [clone(work.model).fit(work.X, work.y) for _ in range(10)])


def ceiling():
    """What a second core gives at all: two virtual ones may share much of one real core."""
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(fit_seconds, range(2), 1)
        alone, together = pool.apply(fit_seconds, [0]), max(pool.map(fit_seconds, range(2), 1))
    print(f"Bare fits in two processes, against one: {2 * alone / together:.2f}x")


def main():
    port, work = free_port(), workload("Friedman", "HistGradientBoosting")
    with (
        threadpool_limits(1),
        tempfile.TemporaryDirectory() as folder,
        redis_server(*PERSISTENT) as (url, _),
        Api(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as api,
    ):
        env = environment(redis_url=url, data_dir=Path(folder), log_level="warning")
        with running([*PARIBUS, "gateway", "--port", str(port)], env=env), worker(env, api):
            ids = api.add_model(work.model), api.add_parquet(work.X.assign(y=work.y))
            overhead(api, ids, work)
            polling(api, env)
            spreading(api, ids, env)
    ceiling()


if __name__ == "__main__":
    main()
