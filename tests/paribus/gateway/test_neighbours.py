"""One tenant is careless within its quotas, and another still gets its job and explanation."""

import io
import json
import os
import shutil
import socket
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from redis import Redis
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from support.samples import uniform
from support.stack import (
    PARIBUS,
    assert_problem,
    disk_with_only,
    eventually,
    on_small_disk,
    serve,
    start_request,
)
from tests.helpers.scripted import TRUSTED, Script

SHARE = 12 * 2**20
SETTINGS = {
    "api_keys": "hog:secret-of-hog,bob:secret-of-bob",
    "trusted_types": TRUSTED,
    "max_tenant_redis_bytes": SHARE,
    "max_tenant_uploads": 4,
    "max_idle_seconds": 3,
    "max_result_values": 1_600_000,
}
X = uniform(400)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neighbours") / "data"
    program = on_small_disk(folder, 256 * 2**20)
    lake = {"dataset_prefixes": f"hog:{folder.with_name('lake').as_uri()}"}
    with serve(folder, program=program or PARIBUS, **SETTINGS, **lake) as stack:
        stack.has_small_disk = bool(program)
        with stack.with_key("secret-of-bob") as api:
            api.wait_for_explainers()
        yield stack


def tenant(stack, name):
    api = stack.with_key(f"secret-of-{name}")
    api.headers["Connection"] = "close"
    api.line = api.add_model(LinearRegression().fit(X, X.a)), api.add_parquet(X)
    assert api.inspected(api.line[0])["status"] == "ready"
    return api


@pytest.fixture(scope="module")
def hog(shared):
    yield (api := tenant(shared, "hog"))
    api.close()


@pytest.fixture(scope="module")
def bob_is_served(shared):
    bob = tenant(shared, "bob")

    def check():
        assert bob.explain(*bob.line, "ale")["effects"]
        reply = bob.post("/v1/explanations", json=small(bob))
        assert reply.status_code == 200, reply.text

    yield check
    bob.close()


@pytest.fixture
def hogs_script(hog, tmp_path):
    script = Script(hog, tmp_path)
    # A late inspection would add to the bytes in Redis while another test counts them.
    assert hog.inspected(script.model)["status"] == "ready"
    yield script
    script.release()


def redis_of(stack):
    link = Path(f"/proc/{stack.process.pid}/root{stack.data_dir}/redis/socket")
    return Redis(unix_socket_path=str(link.readlink()))


def until_closed(connection):
    with connection, connection.makefile("rb") as file:
        return file.read()


def in_redis(api):
    return api.get("/v1/usage").json()["redis_bytes"]


def test_a_tenant_whose_model_hangs_leaves_an_explainer_to_others(hog, bob_is_served, hogs_script):
    script = hogs_script
    (script.folder / "hold-a").touch()
    rows = [dict.fromkeys("abcdef", 0.5)]
    body = json.dumps({"model": script.model, "reference": script.dataset, "rows": rows})
    with start_request(hog, "/v1/explanations", body), start_request(hog, "/v1/explanations", body):
        eventually(lambda: script.calls("a"))
        bob_is_served()
        assert len(set(script.calls("a"))) == 1


def test_an_explanation_stops_when_its_client_goes(hog, hogs_script):
    script, key = hogs_script, ("POST", "/v1/explanations", "400")
    (script.folder / "hold-a").touch()
    # So many rows and background rows take the model dozens of calls.
    reference = hog.add_parquet(pd.DataFrame({name: np.arange(500.0) for name in "abcdef"}))
    rows = [dict.fromkeys("abcdef", 0.5)] * 100
    body = json.dumps({"model": script.model, "reference": reference, "rows": rows})

    def n_left():
        return hog.metrics().get(("paribus_request_seconds_count", *key), 0)

    before = n_left()
    with start_request(hog, "/v1/explanations", body):
        eventually(lambda: script.calls("a"))
    for _ in range(3):  # The gateway meanwhile notices, and passes it on.
        n_left()
    script.release()
    eventually(lambda: n_left() > before)
    assert len(script.calls("a")) <= 2


def small(api):
    return {"model": api.line[0], "reference": api.line[1], "rows": [X.iloc[0].to_dict()]}


def test_long_names_are_refused(hog):
    name = "n" * 4097
    grouped = hog.submit(*hog.line, "permutation_importance", "a", groups={name: ["b"]})
    assert_problem(grouped, 422, "limit_exceeded", "4,097 characters")
    uploaded = hog.post("/v1/datasets", content=f"{name},b\n1,2\n")
    assert_problem(uploaded, 422, "limit_exceeded", "column name")
    pd.DataFrame({f"{n}{'é' * 4000}": [1] for n in range(200)}).to_parquet(file := io.BytesIO())
    assert_problem(
        hog.post("/v1/datasets", content=file.getvalue()), 422, "limit_exceeded", "record"
    )


def test_a_tenant_fills_only_its_share_of_redis_and_pages_stay_small(hog, bob_is_served):
    before, ids = in_redis(hog), []
    table = pd.DataFrame({f"{n}{'é' * 4000}": [1] for n in range(42)}).to_parquet()
    while (reply := hog.post("/v1/datasets", content=table)).is_success:
        ids.append(reply.json()["id"])
        assert len(ids) < 20
    assert_problem(reply, 413, "quota_exceeded", "PARIBUS_MAX_TENANT_REDIS_BYTES")
    assert SHARE - 2**20 < in_redis(hog) <= SHARE
    bob_is_served()

    # Past half of the share, outcomes and results go to files.
    full, job = in_redis(hog), hog.start(*hog.line, "shapley")
    values = np.array(hog.result(job)["attributions"][0]["values"])
    assert values[:, 0] == pytest.approx(X.a - X.a.mean())
    assert in_redis(hog) - full < 8000

    listed, query = [], {"limit": 1000}
    while query.get("cursor", "") is not None:
        page = hog.get("/v1/datasets", params=query)
        assert len(page.content) < 6 * 2**20
        listed += [one["id"] for one in page.json()["items"]]
        query["cursor"] = page.json()["next_cursor"]
    assert listed[: len(ids)] == ids[::-1]
    for path in (f"jobs/{job}", *(f"datasets/{one}" for one in ids)):
        assert hog.delete(f"/v1/{path}").status_code == 204
    assert in_redis(hog) == before


def test_what_a_deleted_upload_leaves_is_paid_for(hog):
    before = in_redis(hog)
    for _ in range(2):
        assert hog.delete(f"/v1/datasets/{hog.add_table(X, name='n' * 200)}").status_code == 204
        assert in_redis(hog) == before + 264


def test_rows_of_long_text_are_cut_short(hog, bob_is_served):
    text = pa.DictionaryArray.from_arrays(np.zeros(200, np.int8), ["x" * 300_000])
    pq.write_table(pa.table({"text": text}), file := io.BytesIO(), compression="zstd")
    dataset = hog.created("/v1/datasets", file.getvalue())["id"]
    found = hog.get(f"/v1/datasets/{dataset}/rows?limit=1000").json()
    assert (len(found["rows"]), found["truncated"]) == (4 * 2**20 // 300_000, True)
    assert not hog.get(f"/v1/datasets/{hog.line[1]}/rows?limit=1000").json()["truncated"]
    bob_is_served()


def test_stalled_uploads_are_capped_and_then_closed(hog, bob_is_served):
    paths = ["/v1/datasets", "/v1/models", "/v1/jobs"] * 10
    stalled = [start_request(hog, path, "a,b", length=10**6) for path in paths]
    silent = socket.create_connection(("127.0.0.1", hog.base_url.port), timeout=30)
    silent.sendall(b"POST /v1/datasets HT")
    bob_is_served()
    replies = list(map(until_closed, stalled))
    assert sorted(int(reply.split()[1]) for reply in replies) == [408] * 4 + [429] * 26
    assert until_closed(silent) == b""
    assert hog.add_table(X)


def test_a_download_that_stalls_is_closed(shared, hog, bob_is_served):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40_000, 20))).add_prefix("x")
    job = hog.start(
        hog.add_model(LinearRegression().fit(X, X.sum(axis=1))), hog.add_parquet(X), "shapley"
    )
    whole = hog.get(path := f"/v1/jobs/{job}/rows?format=csv", headers={"Prefer": "wait=60"})
    with hog.stream("GET", path) as reply:
        own = reply.extensions["network_stream"].get_extra_info("client_addr")
        gateway = next(
            one
            for one in psutil.Process(shared.process.pid).children()
            if "gateway" in one.cmdline()
        )
        bob_is_served()
        eventually(lambda: own not in [one.raddr for one in gateway.net_connections()])
        with pytest.raises(httpx.TransportError):
            reply.read()
    assert whole.text.count("\n") == 1 + len(X)
    hog.delete(f"/v1/jobs/{job}")


def test_long_texts_do_not_make_a_result_of_any_size(hog):
    rows = pd.DataFrame({"text": ["x" * 200_000, "y" * 200_000] * 200})
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(rows[:2], [0, 1])
    ids = hog.add_model(model), hog.add_parquet(rows)
    error = hog.ended(hog.start(*ids, "shapley"))["error"]
    assert_problem(error, 422, "limit_exceeded", "result's size.*fewer 'rows'")
    assert hog.explain(*ids, "shapley", rows=2)["importances"][0]["mean"] == pytest.approx(0.5)


def test_a_nearly_full_disk_fails_large_jobs_and_spares_redis(shared, hog, bob_is_served):
    if not shared.has_small_disk:
        assert not os.environ.get("CI"), "CI must allow user namespaces"
        pytest.skip("a small disk needs `unshare` and user namespaces")
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 30))).add_prefix("x")
    ids = hog.add_model(LinearRegression().fit(wide, wide.sum(axis=1))), hog.add_parquet(wide)
    parts = psutil.Process(shared.process.pid).children()
    with redis_of(shared) as redis:
        # The files of deleted jobs go a little later, which would make room on the filled disk.
        eventually(lambda: not redis.zcount("paribus:blob_checks", 0, time.time() * 1000))
    with disk_with_only(shared, 66 * 2**20) as folder:
        jobs = [hog.start(*ids, "partial_dependence", ice=1000) for _ in range(4)]
        for job in jobs:
            assert_problem(hog.ended(job)["error"], 507, "storage_full", "disk is full")
        assert shutil.disk_usage(folder).free > 62 * 2**20
        bob_is_served()
    with disk_with_only(shared, 8 * 2**20):
        assert_problem(hog.submit(*hog.line, "ale"), 507, "storage_full", "Delete")
        for how in ({"content": "a\n1\n"}, {"files": {"file": b"a\n1\n"}}):
            assert_problem(hog.post("/v1/datasets", **how), 507, "storage_full", "Delete")
        (lake := shared.data_dir.with_name("lake") / "day=1").mkdir(parents=True)
        X.to_parquet(lake / "part.parquet")
        X.to_csv(lake.with_name("table.csv"))
        for place in (lake, lake.with_name("table.csv")):
            refusal = hog.post("/v1/datasets", json={"uri": place.as_uri()})
            assert_problem(refusal, 507, "storage_full", "Delete")
        with redis_of(shared) as redis:
            eventually(lambda: [*redis.config_get("auto-aof-rewrite-percentage").values()] == ["0"])
        assert {hog.delete(f"/v1/jobs/{job}").status_code for job in jobs} == {204}
    assert psutil.Process(shared.process.pid).children() == parts


def test_outcomes_in_files_are_read_by_the_next_attempt(hog, hogs_script):
    script = hogs_script
    (script.folder / "hold-f").touch()
    # Each feature's lines take more than Redis is given.
    rows = hog.add_parquet(pd.DataFrame(dict.fromkeys("abcdef", np.arange(1000) / 7)))
    job = hog.start(script.model, rows, "partial_dependence", ice=1000)
    eventually(lambda: script.calls("f") and hog.job(job)["progress"]["done"])
    assert in_redis(hog) < 2**17
    n_first = len(script.calls("a"))
    psutil.Process(script.calls("f")[-1]).kill()
    script.release()
    effects = hog.result(job)["effects"]
    assert [len(one["ice"]) > 0 for one in effects] == [True] * 6
    assert len(script.calls("a")) == n_first
