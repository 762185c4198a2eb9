"""What a careless tenant does to another's small job and single explanation, at default settings.

    python -m benchmarks.neighbours [TREES]

The forest is fitted to 50,000 rows. The service runs on a tmpfs of its own, which needs Linux.
"""

import io
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.linear_model import LinearRegression

from benchmarks.forests import default_forest
from support.samples import uniform
from support.stack import (
    PARIBUS,
    disk_with_only,
    eventually,
    free_port,
    on_small_disk,
    serve,
    start_request,
)

SECONDS = 3
ABSENT = f"127.0.0.1:{free_port()}"
SETTINGS = {"api_keys": "hog:secret-of-hog,bob:secret-of-bob", "endpoint_hosts": f"hog:{ABSENT}"}
WAIT = {"Prefer": "wait=60"}


class Bob:
    def __init__(self, api):
        X = uniform(400)
        self.api, self.ids = (
            api,
            (api.add_model(LinearRegression().fit(X, X.a)), api.add_parquet(X)),
        )
        self.request = request(*self.ids, X[:1])

    def times(self):
        """The medians for a job and an explanation, and the slowest of either."""
        jobs, explanations, end = [], [], time.monotonic() + SECONDS
        while (start := time.monotonic()) < end:
            self.api.explain(*self.ids, "ale")
            jobs.append((middle := time.monotonic()) - start)
            self.api.post("/v1/explanations", json=self.request).raise_for_status()
            explanations.append(time.monotonic() - middle)
        return statistics.median(jobs), statistics.median(explanations), max(jobs + explanations)


def request(model, reference, rows):
    return {"model": model, "reference": reference, "rows": rows.to_dict("records")}


@contextmanager
def again_and_again(call):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            call()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        repeating.result()


@contextmanager
def job_running(hog, model, dataset, method, **fields):
    asked = {"model": model, "dataset": dataset, "method": method, **fields}
    job, start = hog.post("/v1/jobs", json=asked).raise_for_status().json()["id"], time.monotonic()
    eventually(lambda: hog.job(job)["expected_finish_at"] or hog.job(job)["finished_at"])
    print(f"  an estimate after {time.monotonic() - start:.0f} s: {hog.job(job)['progress']}")
    yield
    print(f"  {until_ended(hog, job)}")
    hog.delete(f"/v1/jobs/{job}")


def until_ended(api, job):
    while not (ended := api.get(f"/v1/jobs/{job}", headers=WAIT).json())["finished_at"]:
        pass
    start, end = (datetime.fromisoformat(ended[name]) for name in ("created_at", "finished_at"))
    return f"{ended['status']} after {(end - start).total_seconds():.0f} s: {ended['progress']}"


def back_up(stack):
    """The service's folder is on a tmpfs that only its own processes have mounted."""
    inside = ["nsenter", f"--target={stack.process.pid}", "--user", "--mount"]
    with tempfile.TemporaryDirectory() as place:
        command = [*inside, "--preserve-credentials", *PARIBUS, "backup", place]
        subprocess.run([*command, "--data-dir", stack.data_dir], check=True, capture_output=True)


def troubles(stack, hog, forest, X):
    """Yields the name of each kind of carelessness while it lasts."""
    ids = hog.add_model(forest), hog.add_parquet(X)
    hog.inspected(ids[0])
    for n_rows in (1, 1, 100):
        start = time.monotonic()
        hog.post("/v1/explanations", json=request(*ids, X[:n_rows])).raise_for_status()
        print(f"  {n_rows} rows of the forest: {time.monotonic() - start:.2f} s", flush=True)
    with again_and_again(lambda: hog.post("/v1/explanations", json=request(*ids, X[:100]))):
        yield "Explanations of the forest"
    slow = json.dumps(request(*ids, X[:100]) | {"params": {"background_rows": len(X)}})
    with start_request(hog, "/v1/explanations", slow), start_request(hog, "/v1/explanations", slow):
        yield "Two slow explanations"
    yield "Two slow explanations, abandoned"
    with job_running(hog, *ids, "shapley"):
        yield "A shapley job on the forest"
    with job_running(hog, ids[0], hog.add_parquet(X * 0.95), "drift", reference=ids[1]):
        yield "A drift job on the forest"
    with again_and_again(partial(back_up, stack)):
        yield "Backups, one after another"
    endpoint = {"url": f"http://{ABSENT}/invocations", "protocol": "mlflow"}
    absent = hog.post("/v1/models", json={"endpoint": endpoint, "features": list(X)}).json()["id"]
    job = hog.start(absent, ids[1], "ale")
    yield "A job for a server that was never there"
    print(f"  {until_ended(hog, job)}")

    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 100))).add_prefix("x")
    ids = hog.add_model(LinearRegression().fit(wide, wide.sum(axis=1))), hog.add_parquet(wide)
    with disk_with_only(stack, 80 * 2**20):
        jobs = [hog.start(*ids, "partial_dependence", ice=1000) for _ in range(4)]
        yield "Four jobs with ICE on a nearly full disk"
        for job in jobs:
            hog.delete(f"/v1/jobs/{job}").raise_for_status()

    def long_name():
        assert hog.submit(*ids, "shapley", groups={"n" * 4_000_000: ["x0"]}).status_code == 422

    with again_and_again(long_name):
        yield "Jobs with a name of 4 MB"
    text = pa.DictionaryArray.from_arrays(np.zeros(1000, np.int8), ["x" * 300_000])
    pq.write_table(pa.table({"text": text}), file := io.BytesIO(), compression="zstd")
    dataset = hog.created("/v1/datasets", file.getvalue())["id"]
    with again_and_again(lambda: hog.get(f"/v1/datasets/{dataset}/rows?limit=1000")):
        yield "Rows of long text"
    with ExitStack() as stalled:
        for _ in range(520):
            stalled.enter_context(start_request(hog, "/v1/datasets", "a,b", length=10**6))
        yield "520 stalled uploads"


def measure(forest, X):
    with tempfile.TemporaryDirectory() as name, (Path(name) / "log").open("w") as log:
        folder = Path(name) / "data"
        with serve(folder, 2, on_small_disk(folder, 2**31), log=log, **SETTINGS) as stack:
            hog, bob = stack.with_key("secret-of-hog"), Bob(stack.with_key("secret-of-bob"))
            bob.times()
            idle = bob.times()
            print(f"Idle: a job {1000 * idle[0]:.0f} ms, an explanation {1000 * idle[1]:.0f} ms")
            for trouble in troubles(stack, hog, forest, X):
                job, explanation, slowest = bob.times()
                ratios = f"{job / idle[0]:.1f} | {explanation / idle[1]:.1f}"
                print(f"| {trouble} | {ratios} | {slowest:.2f} s |", flush=True)


if __name__ == "__main__":
    forest, X, _, seconds = default_forest(50_000, int(sys.argv[1] if sys.argv[1:] else 100))
    print(f"The forest's fit: {seconds:.0f} s")
    measure(forest, X)
