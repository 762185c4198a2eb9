"""Where results are kept, and how they are served."""

import io
import json
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import interpret_core
from paribus.schemas.tidy_csv import as_csv
from support.samples import uniform
from support.stack import assert_problem, eventually

X = uniform(2000).rename(columns={"a": '=a,"b"'})
MODEL = LinearRegression().fit(X, X.b - X.c)
# With some 5 MB of JSON, and 60 kB of CSV.
LARGE = {"ice": 2000, "grid_size": 45}


@pytest.fixture(scope="module")
def line(api):
    return api.add_model(MODEL), api.add_parquet(X)


def in_redis(api, job):
    return api.redis.execute_command("GET", f"paribus:result:{job}", NEVER_DECODE=True)


def files(api, job):
    entries = api.redis.hgetall(f"paribus:files:{job}").items()
    return {name: api.data_dir / "blobs" / json.loads(entry)["blob"] for name, entry in entries}


def table(text):
    return pd.read_csv(io.StringIO(text))


@contextmanager
def spoilt(file):
    content = file.read_bytes()
    file.write_bytes(content[:-1])
    yield
    file.write_bytes(content)


def test_an_ordinary_result_stays_in_redis_compressed(api, line):
    api.ended(job := api.start(*line, "ale"))
    served, stored = api.get(f"/v1/jobs/{job}/result").content, in_redis(api, job)
    assert pa.decompress(stored, len(served), "zstd", asbytes=True) == served
    assert len(stored) < len(served) / 2
    assert not files(api, job)


def test_a_report_costs_redis_only_its_record(api, shop):
    assert api.result(job := api.start(*shop, "report", "spend"))["findings"]
    assert in_redis(api, job) == b""
    assert "result" in files(api, job)


def test_a_large_result_is_in_the_blob_store_until_its_job_is_deleted(api, line):
    job = api.start(*line, "partial_dependence", **LARGE)
    expected = interpret_core.partial_dependence(MODEL, X, **LARGE)
    assert api.result(job)["effects"] == expected.model_dump(mode="json")["effects"]
    assert in_redis(api, job) == b""
    served = api.get(f"/v1/jobs/{job}/result?format=csv").text
    pd.testing.assert_frame_equal(table(served), table(as_csv(expected)), check_exact=True)
    assert table(served).feature[0] == '\'=a,"b"'
    assert api.get(f"/v1/jobs/{job}/plot").text.startswith("<svg")

    own = files(api, job)
    assert len(own) == 3
    charged = int(api.redis.hget(f"paribus:item:{job}", "bytes"))
    sizes = [len(expected.model_dump_json()), *(file.stat().st_size for file in own.values())]
    assert 0 < charged - sum(sizes) < 1000
    with spoilt(own["result"]):
        assert_problem(api.get(f"/v1/jobs/{job}/result"), 500, "damaged_blob", "Submit the job")
    api.delete(f"/v1/jobs/{job}")
    eventually(lambda: not any(file.exists() for file in own.values()))
    assert not api.redis.keys(f"*{job}*")


def test_a_large_result_of_the_first_release_is_served_from_redis(api, line):
    api.ended(job := api.start(*line, "partial_dependence"))
    large = interpret_core.partial_dependence(MODEL, X, **LARGE)
    api.redis.set(f"paribus:result:{job}", text := large.model_dump_json())
    assert api.get(f"/v1/jobs/{job}/result").text == text
    assert api.get(f"/v1/jobs/{job}/result?format=csv").text == as_csv(large)


def test_a_kept_page_that_is_damaged_is_drawn_again(api, line):
    api.ended(job := api.start(*line, "ale", features=["b"]))
    assert job in api.get(f"/v1/jobs/{job}/report").text
    (kept,) = files(api, job).values()
    kept.write_bytes(b"")
    assert job in api.get(f"/v1/jobs/{job}/report").text
    eventually(lambda: not kept.exists())
    assert all(file.exists() for file in files(api, job).values())
