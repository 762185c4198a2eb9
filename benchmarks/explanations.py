"""One row explained over HTTP, against one prediction from `mlflow models serve`.

python -m benchmarks.explanations
"""

import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import mlflow.sklearn
import numpy as np

from benchmarks.service import answers
from benchmarks.workloads import TABLES, workload
from support.stack import eventually, free_port, running, serve

N_ROWS = 300
CASES = [("Friedman", "HistGradientBoosting"), ("Adult pipeline", "classifier")]


def timed(connection, path, body):
    """With the standard library's client, which adds least to either side."""
    content, start = json.dumps(body), time.perf_counter()
    connection.request("POST", path, content, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    text, seconds = reply.read(), time.perf_counter() - start
    assert reply.status == 200, text
    return seconds, json.loads(text)


def compare(api, folder, table, kind):
    work, port = workload(table, kind), free_port()
    mlflow.sklearn.save_model(
        work.model, folder, pip_requirements=[], serialization_format="cloudpickle"
    )
    command = [sys.executable, "-m", "mlflow", "models", "serve", "--model-uri", str(folder)]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "OMP_NUM_THREADS": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}
    request = {"model": api.add_model(work.model), "reference": api.add_parquet(work.X)}
    rows = work.X[:N_ROWS].astype(object).where(work.X.notna(), None).to_dict("records")
    with (
        running(command, env=env, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT),
        closing(http.client.HTTPConnection("127.0.0.1", api.base_url.port)) as ours,
        closing(http.client.HTTPConnection("127.0.0.1", port)) as theirs,
    ):
        eventually(lambda: answers(f"http://127.0.0.1:{port}/ping"), 120)
        first = timed(ours, "/v1/explanations", request | {"rows": rows[:1]})[0]
        pairs = []
        for row in rows:
            explaining, result = timed(ours, "/v1/explanations", request | {"rows": [row]})
            predicting, reply = timed(theirs, "/invocations", {"dataframe_records": [row]})
            pairs.append((explaining, predicting))
            (found,), (predicted,) = result["attributions"], reply["predictions"]
            total = found["base"] + sum(found["values"][0])
            is_same = (total > 0) == (predicted == found["output"])
            assert is_same if found["output"] else np.isclose(total, predicted)
    explained, served = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    print(
        f"{table}, {kind}, {result['background_rows']:,} background rows: {explained:.1f} ms, "
        f"MLflow {served:.1f} ms: {explained / served:.2f}x. The first call: {first:.2f} s",
        flush=True,
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "log").open("w") as log, serve(folder / "data", workers=2, log=log) as api:
            for place, case in enumerate(CASES if TABLES.is_dir() else CASES[:1]):
                compare(api, folder / str(place), *case)


if __name__ == "__main__":
    main()
