"""What a pickle costs: converted, against the same model as skops; and in a sandbox, against the
library's batched engine in this process.

Jobs are timed over HTTP from submission to the parsed result, on one worker, taking turns with
their rival. Everything shares one core. Run it from the repository's root:
python -m benchmarks.pickles
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import cloudpickle
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

from interpret_core import permutation_importance
from paribus import Client
from support.samples import as_task, customers, encoded
from support.stack import serve

RUNS = 5
ROWS = 20_000
MOST = {"converted": 1.2, "sandbox": 1.5}
REQUEST = {"n_repeats": 10, "engine": "batched"}


def side_by_side(*works: Callable[[], object]) -> list[float]:
    """The median seconds of each, after a round that warms up."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(RUNS + 1):
        for work, own in zip(works, times, strict=True):
            start = time.perf_counter()
            work()
            own.append(time.perf_counter() - start)
    return [median(own[1:]) for own in times]


def main() -> None:
    if hasattr(os, "sched_setaffinity"):  # the stack inherits it
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    X, spend, _ = customers(ROWS)
    y, missed = as_task(spend, "binary"), False
    with (
        threadpool_limits(1),
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder) / "data", log_level="WARNING", pickle_tenants="*") as api,
        Client(str(api.base_url)) as client,
    ):
        dataset = client.upload_dataset(X.assign(y=y))
        job = partial(client.explain, dataset=dataset, target="y")

        def pickled(model: object, execution: str) -> str:
            start = time.perf_counter()
            record = api.inspected(api.created("/v1/models", cloudpickle.dumps(model))["id"])
            assert record["execution"] == execution, record
            print(f"  {time.perf_counter() - start:5.2f} s to inspect it: {execution}")
            return str(record["id"])

        print(f"{ROWS:,} rows with text and gaps, one core; the median of {RUNS} runs")
        trees = HistGradientBoostingClassifier(max_iter=50, early_stopping=False)
        for final in (trees, LogisticRegression()):
            print(type(final).__name__)
            model = encoded(X, final).fit(X, y)
            # A function of its own keeps the model in the sandbox.
            own = make_pipeline(FunctionTransformer(lambda rows: rows).fit(X), *model)
            rivals = {
                "converted": (
                    partial(job, pickled(model, "converted")),
                    partial(job, client.upload_model(model)),
                ),
                "sandbox": (
                    partial(
                        job, pickled(own, "sandbox"), method="permutation_importance", **REQUEST
                    ),
                    partial(permutation_importance, own, X, y, **REQUEST),
                ),
            }
            for execution, pair in rivals.items():
                ours, rival = side_by_side(*pair)
                print(f"  {ours:5.2f} s {execution}, against {rival:.2f} s: {ours / rival:.2f}x")
                missed |= ours / rival > MOST[execution]
    if missed:
        sys.exit(f"A ratio is above its bound in {MOST}.")


if __name__ == "__main__":
    main()
