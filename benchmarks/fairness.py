"""What one tenant's work costs another: a backlog of jobs, and a job that would run for hours.

python -m benchmarks.fairness [--workers 2] [--jobs 2000] [--repeats 5] [backlog] [long]
"""

import argparse
import json
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor

from support.stack import eventually, serve

# Between two requests of the tenant that is measured.
PAUSE_SECONDS = 0.5


def add_case(api, n_rows, n_features):
    values, y = make_friedman1(n_rows, n_features, noise=1, random_state=0)
    X = pd.DataFrame(values).add_prefix("x")
    estimator = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(X, y)
    model = api.add_model(estimator)
    assert api.inspected(model)["status"] == "ready"
    return estimator, (model, api.add_parquet(X.assign(y=y)))


def timed(work, repeats):
    seconds = []
    for _ in range(repeats):
        time.sleep(PAUSE_SECONDS)
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return seconds


@contextmanager
def backlog(busy, n_jobs):
    _, ids = add_case(busy, 5000, 20)
    with ThreadPoolExecutor(4) as pool:
        # More, since some end while the rest are sent and measured against.
        seeds = range(int(n_jobs * 1.15))
        list(pool.map(lambda seed: busy.start(*ids, "report", "y", seed=seed), seeds))
    facts = {"queued_at_start": waiting(busy)}
    yield facts
    facts |= {"queued_at_end": waiting(busy), "list_by_model_ms": list_time(busy)}


def waiting(api):
    return int(sum(n for sample, n in api.metrics().items() if sample[0] == "paribus_queue_depth"))


def list_time(api):
    """A filter that nothing passes has to look at every job."""
    return round(1000 * median(timed(lambda: api.get("/v1/jobs?model=none"), 3)))


@contextmanager
def long_job(busy, ids):
    job = busy.start(*ids, "feature_selection", "y", direction="backward", cv=2)
    eventually(lambda: (seen := busy.job(job))["progress"]["done"] >= 6 or seen["error"])
    seen, started = busy.job(job), time.monotonic()
    assert seen["status"] == "running", seen
    length = pd.Timestamp(seen["expected_finish_at"]) - pd.Timestamp(seen["started_at"])
    facts = {"expected_hours": round(length.total_seconds() / 3600, 1)}
    yield facts
    after = busy.post(f"/v1/jobs/{job}/cancel").json()
    assert after["status"] == "cancelled", after
    done = after["progress"]["done"] - seen["progress"]["done"]
    facts["its_units_per_second"] = round(done / (time.monotonic() - started), 1)


def compare(works, load, rounds, repeats):
    """Idle and loaded rounds take turns, as the machine's pace varies."""
    idle, loaded = ({name: [] for name in works} for _ in range(2))
    for work in works.values():
        timed(work, 1)  # fills the caches
    for _ in range(rounds):
        for name, work in works.items():
            idle[name] += timed(work, repeats)
        with load() as facts:
            for name, work in works.items():
                loaded[name] += timed(work, repeats)
    idle = {name: median(seconds) for name, seconds in idle.items()}
    return facts | {
        name: {
            "idle": round(idle[name], 3),
            "loaded": round(median(seconds), 3),
            "slowest": round(max(seconds), 3),
            "ratio": round(median(seconds) / idle[name], 2),
        }
        for name, seconds in loaded.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", default=["backlog", "long"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the service ends with it
    settings = {"api_keys": "busy:busy,other:other", "log_level": "warning"}
    settings["max_job_seconds"] = 7 * 86400  # or a slow machine would stop the long job early
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder, "data"), options.workers, **settings) as service,
        service.with_key("busy") as busy,
        service.with_key("other") as other,
    ):
        estimator, ids = add_case(other, 2000, 10)
        small = {
            "small_job": lambda: other.explain(*ids, "permutation_importance", "y", n_repeats=30),
            "upload_to_ready": lambda: other.inspected(other.add_model(estimator)),
        }
        refit = {"refit_job": lambda: other.explain(*ids, "drop_importance", "y", cv=2)}
        if "long" in options.loads:
            load = partial(long_job, busy, add_case(busy, 400, 200)[1])
            print(json.dumps(compare(refit, load, options.repeats, 1)), flush=True)
        if "backlog" in options.loads:  # too slow to set up more than once
            load = partial(backlog, busy, options.jobs)
            print(json.dumps(compare(small, load, 1, options.repeats)), flush=True)


if __name__ == "__main__":
    main()
