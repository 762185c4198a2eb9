"""Requests just under every limit, and each process's peak memory beside the capacity plan.

    python -m benchmarks.limits [MIB]

With 2048, every limit has its default, and the run needs about 20 GiB of memory. Otherwise the
limits on a file's size and rows are scaled down to MIB (64 by default), and a tenant's share of
Redis to half of that. The run is seeded, and it ends the service if all its processes together pass
a cap on memory. It needs Linux.
"""

import gzip
import io
import json
import sys
import tempfile
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import skops.io
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.memory import peak_bytes
from paribus.config.settings import Settings
from support.stack import serve

MIB = 2**20
# The run ends before the machine runs out of memory.
CAP = 0.7 * psutil.virtual_memory().total
DEFAULTS = Settings()
LARGEST_RESULT = 20 * DEFAULTS.max_result_values
RANDOM = np.random.default_rng(0)


def share_of_redis(size):
    return min(size // 2, DEFAULTS.max_tenant_redis_bytes)


def plan(size):
    """The capacity plan of docs/operations.md, in bytes."""
    return {
        "gateway": (370 + 800) * MIB + 6 * size,
        "gateway's child": 410 * MIB + 4 * LARGEST_RESULT,
        "worker": 600 * MIB,
        "worker's process": 290 * MIB + DEFAULTS.cache_bytes + max(1024 * MIB, 2 * size),
        "redis": 2 * share_of_redis(size) + 64 * MIB,
    }


class Peaks(threading.Thread):
    def __init__(self, stack):
        super().__init__(daemon=True)
        self.serve, self.found = psutil.Process(stack.process.pid), defaultdict(int)
        self.stop = threading.Event()

    def run(self):
        while not self.stop.wait(0.5):
            with suppress(psutil.Error, OSError, IndexError):
                if self.look() > CAP:
                    self.serve.kill()

    def look(self):
        total = 0
        for part in self.serve.children():
            name = next((word for word in ("gateway", "worker") if word in part.cmdline()), "redis")
            child = {"gateway": "gateway's child", "worker": "worker's process"}.get(name, name)
            for kind, one in [(name, part), *((child, c) for c in part.children(recursive=True))]:
                self.found[kind] = max(self.found[kind], peak_bytes(one.pid))
                total += one.memory_info().rss
        return total


def parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO(), compression="zstd")
    return file.getvalue()


def uploads(size, n_rows):
    """Yields the name and content of files that are 2% under one limit each."""
    size, n_rows = int(0.98 * size), int(0.98 * n_rows)
    lines = pd.DataFrame(RANDOM.normal(size=(1000, 10))).to_csv(index=False, header=False).encode()
    header, n_blocks = b"a,b,c,d,e,f,g,h,i,j\n", min(size // len(lines), n_rows // 1000)
    yield "CSV of the largest size", header + lines * n_blocks
    yield (
        "CSV that unpacks to the largest size",
        gzip.compress(header) + gzip.compress(lines) * n_blocks,
    )
    yield "CSV of the most rows", b"a\n" + b"1\n2\n" * (n_rows // 2)
    yield "CSV of the longest line", b"a,b\n1,x\n2," + b"x" * min(15 * MIB, size) + b"\n"
    yield "Parquet of the most columns", parquet({f"x{n}": [1.0, 2.0] for n in range(20_000)})
    yield "Parquet of the most cells", parquet({f"x{n}": np.zeros(size // 160) for n in range(20)})
    text = pa.DictionaryArray.from_arrays(np.zeros(size // 300_000, np.int8), ["x" * 300_000])
    yield "Parquet of long text", parquet({"text": text})
    yield "JSON of the most strings", json.dumps({c: ["ab"] * (size // 192) for c in "ab"}).encode()
    yield "JSON of the deepest nesting", b"[" + b'{"a":' * 31 + b"1" + b"}" * 31 + b"]"


def largest_model(size):
    """Nearest neighbours keep their rows."""
    X = RANDOM.normal(size=(int(0.98 * size) // (8 * 101), 100))
    return skops.io.dumps(KNeighborsRegressor(algorithm="brute").fit(X, X[:, 0].copy()))


def upload(api, kind, content):
    """httpx would copy the rest of a large body after each part that it sends."""
    return api.created(f"/v1/{kind}", io.BytesIO(content))["id"]


def requests(api, size, n_rows):
    """Yields the name of each kind of request once it has been answered."""
    with ThreadPoolExecutor(32) as pool:
        for name, content in uploads(size, n_rows):
            ids = list(pool.map(partial(upload, api, "datasets"), [content] * 2))
            for reply in pool.map(api.get, [f"/v1/datasets/{one}/rows?limit=1000" for one in ids]):
                reply.raise_for_status()
            yield f"Two at once, and their rows: {name}"

        assert api.inspected(upload(api, "models", largest_model(size)))["status"] == "ready"
        yield "A model of the largest size"

        X = pd.DataFrame(RANDOM.normal(size=(1000, 99))).add_prefix("x")
        model, dataset = api.add_model(LinearRegression().fit(X, X.x0)), api.add_parquet(X)
        rows = X[:100].assign(note="x" * 38_000).to_dict("records")
        body = json.dumps({"model": model, "reference": dataset, "rows": rows})
        replies = list(pool.map(lambda _: api.post("/v1/explanations", content=body), range(32)))
        assert {reply.status_code for reply in replies} <= {200, 503}
        yield "32 explanations of the most rows and bytes at once"

    levels = pd.DataFrame({"a": np.arange(1000.0), "b": RANDOM.normal(size=1000)})
    line = api.add_model(LinearRegression().fit(levels, levels.b)), api.add_parquet(levels)
    for name, ids, method, params in [
        ("levels", line, "partial_dependence", {"categorical": ["a"], "features": ["a"]}),
        ("grid", line, "partial_dependence", {"features": [["a", "b"]], "grid_size": 316}),
        ("repeats", line, "permutation_importance", {"target": "b", "n_repeats": 1000}),
        ("result", (model, dataset), "partial_dependence", {"ice": 1000, "grid_size": 99}),
    ]:
        if target := params.pop("target", None):
            ids = ids[0], api.add_parquet(levels.assign(y=levels[target]))
        job = api.start(*ids, method, target and "y", **params)
        with api.stream("GET", f"/v1/jobs/{job}/result", headers={"Prefer": "wait=60"}) as reply:
            n_bytes = sum(map(len, reply.raise_for_status().iter_bytes()))
        api.get(f"/v1/jobs/{job}/report").raise_for_status()
        yield f"A job at the limit of its {name}, of {n_bytes:,} bytes, and its page"

    names = parquet({f"{n}{'é' * 4000}": [1] for n in range(170)})
    while (reply := api.post("/v1/datasets", content=names)).is_success:
        api.get("/v1/datasets?limit=1000").raise_for_status()
    assert reply.status_code == 413, reply.text
    yield "The largest records, and pages of them, until the share of Redis is used"


def main(size):
    n_rows = DEFAULTS.max_rows * size // DEFAULTS.max_upload_bytes
    limits = {"max_upload_bytes": size, "max_unpacked_bytes": size, "max_rows": n_rows}
    limits["max_tenant_redis_bytes"] = share_of_redis(size)
    with (
        tempfile.TemporaryDirectory() as name,
        (Path(name) / "log").open("w") as log,
        serve(Path(name) / "data", log=log, **limits) as api,
    ):
        api.timeout = 900
        (peaks := Peaks(api)).start()
        for done in requests(api, size, n_rows):
            peaks.look()
            print(done, {kind: peak // MIB for kind, peak in peaks.found.items()}, flush=True)
        peaks.stop.set()
    allowed = plan(size)
    for kind, peak in peaks.found.items():
        print(f"| {kind} | {peak // MIB:,} MiB | {allowed[kind] // MIB:,} MiB |")
    assert all(peak <= allowed[kind] for kind, peak in peaks.found.items())


if __name__ == "__main__":
    main(int(sys.argv[1] if sys.argv[1:] else 64) * MIB)
