"""A whole warm report job, against scikit-learn's brute force for one partial dependence curve.

The job is timed over HTTP from submission to the parsed result, on one worker.
Everything shares one core. Run it from the repository's root: python -m benchmarks.report
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.inspection import partial_dependence
from threadpoolctl import threadpool_limits

from paribus import Client
from support.stack import serve

RUNS = 5


def seconds(work: Callable[[], object]) -> float:
    """The median of several runs, after one that warms up."""
    times = []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def main() -> None:
    if hasattr(os, "sched_setaffinity"):  # the stack inherits it
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    values, y = make_friedman1(10_000, 20, noise=1, random_state=0)
    X = pd.DataFrame(values).add_prefix("x")
    with threadpool_limits(1):
        model = HistGradientBoostingRegressor(max_iter=100, early_stopping=False).fit(X, y)
        brute = seconds(lambda: partial_dependence(model, X, ["x0"], method="brute"))
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder) / "data", log_level="WARNING") as api,
        Client(str(api.base_url)) as client,
    ):
        uploads = client.upload_model(model), client.upload_dataset(X.assign(y=y))
        job = seconds(lambda: client.explain(*uploads, target="y"))
        jobs = list(client.jobs())
        finished = jobs[0]
        # A page is drawn only once, so each run takes another job's.
        page = seconds(lambda: api.get(f"/v1/jobs/{jobs.pop().id}/report").raise_for_status())
        engine = client.result(finished).engine
    print(f"100 trees, 10,000 rows of 20 features, one core; the median of {RUNS} runs")
    print(f"{brute:6.2f} s  scikit-learn, one curve of 100 points by brute force")
    print(f"{job:6.2f} s  a whole report job of {finished.progress.total} units, engine {engine}")
    print(f"{page:6.2f} s  drawing its page")
    if job >= brute / 5:
        sys.exit("The report job takes a fifth of the curve's time, or more.")


if __name__ == "__main__":
    main()
