"""A worker's time and memory from 100,000 to 1,000,000 rows of 50 columns. Linux only.

python -m benchmarks.scaling
"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import psutil

from benchmarks.memory import peak_bytes
from benchmarks.service import PERSISTENT, seconds, worker
from benchmarks.workloads import MODELS, N_ROWS, friedman
from support.stack import PARIBUS, Api, environment, free_port, redis_server, running

METHODS = ("permutation_importance", "partial_dependence", "ale")
N_COLUMNS, N_RUNS = 50, 5


def peak_megabytes(process):
    """Of the largest child, which is the one that ran the jobs."""
    return max(peak_bytes(child.pid) for child in psutil.Process(process.pid).children()) / 1e6


def run_job(api, *request):
    job = api.start(*request)
    while not api.get(f"/v1/jobs/{job}", headers={"Prefer": "wait=60"}).json()["finished_at"]:
        pass
    return api.result(job)


def upload(api, model, n_rows):
    X, y = friedman(n_rows, N_COLUMNS, seed=1)
    dataset = api.add_parquet(X.assign(y=y))
    api.explain(model, dataset, "ale", features=["x0"])  # loads the table
    return dataset


def measure(api, model, datasets, method):
    """The median time on each. They take turns, which evens out a machine whose pace drifts."""
    runs = [
        [seconds(partial(run_job, api, model, dataset, method, "y")) for dataset in datasets]
        for _ in range(N_RUNS)
    ]
    return map(statistics.median, zip(*runs, strict=True))


def main():
    port, estimator = (
        free_port(),
        MODELS["HistGradientBoosting"]().fit(*friedman(N_ROWS, N_COLUMNS)),
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        redis_server(*PERSISTENT) as (url, _),
        Api(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False) as api,
    ):
        env = environment(redis_url=url, data_dir=Path(folder), log_level="warning")
        with (
            running([*PARIBUS, "gateway", "--port", str(port)], env=env),
            worker(env, api) as process,
        ):
            model = api.add_model(estimator)
            datasets = [upload(api, model, n_rows) for n_rows in (100_000, 1_000_000)]
            for method in METHODS:
                small, large = measure(api, model, datasets, method)
                print(f"{method}: {small:.2f} s, then {large:.2f} s: {large / small:.1f}x")
            peak = peak_megabytes(process)
    table = 1_000_000 * N_COLUMNS * 8 / 1e6
    print(f"Peak memory: {peak:,.0f} MB; 3 x the table + 500 MB is {3 * table + 500:,.0f} MB")


if __name__ == "__main__":
    main()
