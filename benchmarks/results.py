"""What results cost Redis and the gateway, and what waits behind them.

python -m benchmarks.results
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import pandas as pd
import psutil
import redis
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.service import seconds
from benchmarks.workloads import friedman
from paribus.store.results.packing import pack
from support.stack import eventually, serve

MIB = 2**20
# With these, 990 pairs have just under PARIBUS_MAX_RESULT_VALUES numbers.
N_FEATURES, GRID_SIZE = 45, 50


def reports():
    X, y = friedman(2000, 10)
    boosting = partial(HistGradientBoostingClassifier, max_iter=20)
    yield "Ridge, 3 features", Ridge(), X.iloc[:200, :3], y[:200]
    yield "Boosting, regression", HistGradientBoostingRegressor(max_iter=20), X, y
    for n_classes, model in [(2, boosting()), (5, boosting()), (50, LogisticRegression())]:
        classes = pd.qcut(y, n_classes, labels=False)
        yield f"{type(model).__name__}, {n_classes} classes", model, X, classes


def report_costs(api, store):
    for name, model, X, y in reports():
        model.fit(X, y)
        ids = api.add_model(model), api.add_parquet(X.assign(y=y))
        api.inspected(ids[0])
        before = set(store.keys("paribus:*"))
        text = api.get(f"/v1/jobs/{finished(api, *ids, 'report', 'y')}/result").content
        served = f"{len(text):,} bytes of JSON, {len(pack(text)):,} compressed"
        added = set(store.keys("paribus:*")) - before
        own = [key for key in added if b"job_" in key or b"results/" in key]
        cost = sum(store.memory_usage(key, samples=0) or 0 for key in own)
        print(f"{name}: {served}, {cost:,} in Redis", flush=True)


def finished(api, *request, **params):
    job = api.start(*request, **params)
    eventually(lambda: api.job(job)["finished_at"], 600)
    assert api.job(job)["status"] == "succeeded", api.job(job)["error"]
    return job


def resident(gateway):
    """Counts the memory of its children too."""
    total = 0
    for process in (gateway, *gateway.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def download(api, path):
    with api.stream("GET", path) as reply:
        assert reply.status_code == 200, reply.read()
        return sum(map(len, reply.iter_raw()))


def tiny_upload(api):
    return seconds(lambda: api.created("/v1/datasets", "a,b\n1,2\n3,4\n"))


def beside(api, gateway, calls):
    """Gives their results, and what a small upload and the gateway's memory do meanwhile."""
    before, peak, waits, start = resident(gateway), 0, [], time.perf_counter()
    with ThreadPoolExecutor(len(calls)) as pool:
        running = [pool.submit(call) for call in calls]
        while wait(running, timeout=0.05).not_done:
            peak = max(peak, resident(gateway))
            waits.append(tiny_upload(api))
    took = time.perf_counter() - start
    said = (
        f"{took:.1f} s; the gateway grew by {(peak - before) / MIB:.0f} MiB; "
        f"a 12-byte upload took at most {max(waits, default=0):.2f} s"
    )
    return [one.result() for one in running], said


def downloads(api, gateway):
    X, y = friedman(100, N_FEATURES)
    pairs = [[a, b] for a in X for b in X if a < b]
    ids = api.add_model(Ridge().fit(X, y)), api.add_parquet(X)
    job = finished(api, *ids, "partial_dependence", features=pairs, grid_size=GRID_SIZE)
    print(f"A 12-byte upload alone: {min(tiny_upload(api) for _ in range(5)):.3f} s")
    for format in ("json", "csv"):
        one = partial(download, api, f"/v1/jobs/{job}/result?format={format}")
        sizes, said = beside(api, gateway, [one] * 8)
        assert len(set(sizes)) == 1
        print(f"Eight downloads of {sizes[0] / MIB:.0f} MiB of {format}: {said}", flush=True)


def uploads(api, gateway):
    header, _, rows = friedman(10_000)[0].to_csv(index=False).encode().partition(b"\n")
    large = header + b"\n" + rows * 15
    _, said = beside(api, gateway, [partial(api.created, "/v1/datasets", large)] * 6)
    print(f"Six uploads of {len(large) / MIB:.0f} MiB: {said}", flush=True)


def pages(api):
    X, y = friedman(500, 10)
    ids = api.add_model(Ridge().fit(X, y)), api.add_parquet(X)
    warm, alone, *abandoned, last = (
        f"/v1/jobs/{finished(api, *ids, 'ale')}/report" for _ in range(43)
    )
    download(api, warm)
    first, again = (seconds(partial(download, api, alone)) for _ in range(2))

    def abandon(path):
        with suppress(httpx.ReadTimeout):
            api.get(path, timeout=httpx.Timeout(5, read=0.05))

    with ThreadPoolExecutor(len(abandoned)) as pool:
        list(pool.map(abandon, abandoned))
    after = seconds(partial(download, api, last))
    print(f"A page: {first:.2f} s, again {again:.3f} s; after 40 abandoned ones {after:.2f} s")


def main():
    with (
        tempfile.TemporaryDirectory() as name,
        serve(Path(name, "data"), workers=2, log_level="warning") as api,
        redis.Redis(unix_socket_path=str(Path(name, "data/redis/socket").resolve())) as store,
    ):
        parts = psutil.Process(api.process.pid).children()
        gateway = next(part for part in parts if "gateway" in part.cmdline())
        downloads(api, gateway)
        uploads(api, gateway)
        pages(api)
        report_costs(api, store)


if __name__ == "__main__":
    main()
