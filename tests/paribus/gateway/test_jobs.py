import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

import interpret_core
from interpret_core.methods import METHODS
from support.samples import customers, encoded, uniform
from support.stack import assert_problem, eventually


# A comparison takes two models, and drift two datasets; other tests hold them against the library.
@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("compare", "drift")])
def test_a_job_gives_what_the_library_gives(api, shop, method):
    X, y, weights = customers()
    estimator = encoded(X, RandomForestRegressor(3, max_depth=4, random_state=0)).fit(X, y)
    model, params = api.add_model(estimator), {"features": ["income", "city"], "max_rows": 100}
    params["to"] = {"low": float(y.mean())}
    params = {key: params[key] for key in params.keys() & METHODS[method].params_type.model_fields}
    job = api.start(model, shop[1], method, "spend", "weight", **params)
    expected = getattr(interpret_core, method)(
        estimator, X, y, pd.Series(weights, name="weight"), **params
    )
    hashes = {
        "model_sha256": api.get(f"/v1/models/{model}").json()["sha256"],
        "dataset_sha256": api.get(f"/v1/datasets/{shop[1]}").json()["sha256"],
    }
    assert api.result(job) == expected.model_dump(mode="json") | hashes
    header, *rows = csv.reader(io.StringIO(api.get(f"/v1/jobs/{job}/result?format=csv").text))
    assert (len(rows), header) == (len(expected.to_frame()), list(expected.to_frame()))


def test_trees_need_no_dataset(api):
    X = uniform(50)
    model = api.add_model(RandomForestRegressor(2).fit(X, X.a))
    assert api.explain(model, None, "tree_importance")["importances"][0]["mean"] > 0.9
    result = api.explain(model, None, "partial_dependence", background="training")
    assert (len(result["effects"]), result["n_rows"], result["dataset_sha256"]) == (3, None, None)


def test_the_life_of_a_job(api, script):
    job_id = script.start(hold="f")
    eventually(lambda: script.calls("f"))
    job = eventually(lambda: (job := api.job(job_id))["status"] == "running" and job)
    assert (job["model"], job["dataset"]) == (script.model, script.dataset)
    assert 0 < job["progress"]["done"] < job["progress"]["total"] == 6
    waited = api.get(f"/v1/jobs/{job_id}/result", headers={"Prefer": "wait=0.2"})
    assert_problem(waited, 409, "result_not_ready", "Prefer")
    assert waited.headers["retry-after"] == "1"
    for used in (f"models/{script.model}", f"datasets/{script.dataset}"):
        assert_problem(api.delete(f"/v1/{used}"), 409, "in_use", job_id)

    script.release()
    job = api.ended(job_id)
    assert (job["status"], job["progress"], job["error"]) == (
        "succeeded",
        {"done": 6, "total": 6},
        None,
    )
    finished, expires = (
        datetime.fromisoformat(job[name]) for name in ("finished_at", "expires_at")
    )
    assert expires - finished == timedelta(days=30)
    assert api.post(f"/v1/jobs/{job_id}/cancel").json() == job
    assert api.delete(f"/v1/models/{script.model}").status_code == 204
    assert api.result(job_id)["importances"]
    assert api.delete(f"/v1/jobs/{job_id}").status_code == 204
    assert_problem(api.get(f"/v1/jobs/{job_id}/result"), 404, "not_found", "no job")
    assert not api.redis.keys(f"*{job_id}*")


def test_a_post_can_wait_and_names_resolve_at_submission(api, shop):
    X = customers()[0][["age"]]
    first, second = (
        api.add_model(LinearRegression().fit(X, X.age * k), name="slope") for k in (1, 2)
    )
    for name, model in [("slope", second), ("slope:1", first)]:
        reply = api.submit(name, shop[1], "ale", headers={"Prefer": "respond-async, wait=60"})
        job = reply.json()
        assert (reply.status_code, job["status"], job["model"]) == (202, "succeeded", model)
        assert reply.headers["location"] == f"/v1/jobs/{job['id']}"
    listed = api.get("/v1/jobs", params={"model": first, "status": "succeeded", "method": "ale"})
    assert listed.json() == {"items": [job], "next_cursor": None}
    assert api.get("/v1/jobs", params={"model": first, "status": "failed"}).json()["items"] == []


def test_an_idempotency_key_starts_one_job(api, shop):
    key, quoted = {"Idempotency-Key": "nightly-42"}, {"Idempotency-Key": '"nightly-42"'}
    with ThreadPoolExecutor(8) as pool:
        ids = set(pool.map(lambda _: api.start(*shop, "ale", headers=key), range(8)))
    assert len(ids) == 1
    assert api.start(*shop, "ale", headers=key, bins=None) in ids
    assert api.start(*shop, "ale", headers=quoted) in ids
    assert_problem(
        api.submit(*shop, "ale", headers=key, bins=5), 422, "idempotency_key_reused", "new key"
    )
    api.delete(f"/v1/jobs/{ids.pop()}")
    assert api.ended(api.start(*shop, "ale", headers=key, bins=5))["status"] == "succeeded"


@pytest.mark.parametrize(
    ("change", "status", "code", "cause"),
    [
        ({"method": "alee"}, 422, "invalid_request", "method: .*Did you mean 'ale'"),
        ({"method": ["ale"]}, 422, "invalid_request", "method"),
        ({"model": None}, 422, "invalid_request", "^model: "),
        ({"priority": 1}, 422, "invalid_request", "^priority: There is no such field"),
        ({"params": {"n_repeats": 0}}, 422, "invalid_request", "^params/n_repeats: "),
        ({"params": {"features": ["age", 1.5]}}, 422, "invalid_request", "^params/features/1: "),
        ({"model": "nobody"}, 404, "not_found", "no model 'nobody'"),
        ({"dataset": "nothing:3"}, 404, "not_found", "no dataset"),
        ({"dataset": None}, 422, "dataset_required", "dataset"),
        ({"target": None}, 422, "target_required", "'target'"),
        ({"target": "spent"}, 422, "unknown_column", "Did you mean 'spend'"),
        ({"weight": "w"}, 422, "unknown_column", "'weight'"),
        ({"params": {"features": ["agee"]}}, 422, "unknown_feature", "Did you mean 'age'"),
        ({"params": {"metrics": ["roc_auc"]}}, 422, "invalid_metric", "model is a regressor"),
        ({"params": {"n_repeats": 10**6}}, 422, "limit_exceeded", "PARIBUS_MAX_REPEATS"),
        ({"method": "tree_importance"}, 422, "unsupported_method", "Ridge"),
    ],
    ids=str,
)
def test_what_the_records_rule_out_is_refused_at_once(api, shop, change, status, code, cause):
    request = {
        "model": shop[0],
        "dataset": shop[1],
        "method": "permutation_importance",
        "target": "spend",
    }
    assert_problem(api.post("/v1/jobs", json=request | change), status, code, cause)


@pytest.mark.parametrize(
    "body", ["", "{", "[]", "null", "{}", '{"seed": NaN}', '"\\ud800"', "[" * 5000]
)
def test_a_body_that_is_no_request(api, body):
    assert_problem(api.post("/v1/jobs", content=body), 422, "invalid_request", ".")


def test_the_frameworks_errors_are_problems_too(api):
    assert_problem(api.get("/v1/nothing"), 404, "not_found", "/docs")
    assert_problem(reply := api.put("/v1/jobs"), 405, "method_not_allowed", "GET or POST")
    assert reply.headers["allow"] == "GET, POST"
    assert_problem(api.get("/v1/jobs?cursor=x"), 422, "invalid_request", "cursor")
    assert_problem(
        api.post("/v1/jobs", content=bytes(5 * 2**20)), 413, "too_large", "MAX_REQUEST_BYTES"
    )


def test_what_only_the_rows_show_fails_the_job_and_the_next_one_runs(api, shop):
    X = uniform(30)
    model = api.add_model(LogisticRegression().fit(X, [">50K", "<=50K"] * 15))
    job = api.ended(
        api.start(model, api.add_table(X.assign(y=">50K.")), "permutation_importance", "y")
    )
    assert job["status"] == "failed"
    assert_problem(job["error"], 422, "unknown_labels", r"'>50K\.'")
    reply = api.get(f"/v1/jobs/{job['id']}/result")
    assert_problem(reply, 409, "no_result", r"'>50K\.'")
    assert "retry-after" not in reply.headers
    assert api.explain(*shop, "ale")["effects"]


def test_text_cannot_become_a_formula_in_csv(api):
    X = uniform(30, "ab").rename(columns={"a": "=1+1"}).assign(b=["@home", "-x", "ok"] * 10)
    model = api.add_model(encoded(X, LinearRegression()).fit(X, -X["=1+1"]))
    api.ended(job := api.start(model, api.add_parquet(X), "partial_dependence", grid_size=2))
    reply = api.get(f"/v1/jobs/{job}/result?format=csv")
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert reply.headers["content-type"].startswith("text/csv")
    assert rows[0]["feature"] == "'=1+1"
    assert [row["at"] for row in rows[2:]] == ["'-x", "'@home", "ok"]
    assert float(rows[1]["value"]) == pytest.approx(-X["=1+1"].max())
