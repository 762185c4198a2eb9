"""What a model's record holds besides its file: the upload's options, and what a worker found."""

import json

import pytest
from sklearn.linear_model import LogisticRegression

from support.samples import uniform
from support.stack import assert_problem

X = uniform(60)
MODEL = LogisticRegression().fit(X, (X.a > 0.5).astype(int))


@pytest.mark.parametrize(
    ("spelt", "classes"),
    [
        (["no", "yes"], ["no", "yes"]),
        (["0", "1"], [0, 1]),
        (["false", "true"], [False, True]),
        (["007", "8"], ["007", "8"]),
        (["NaN", "1"], ["NaN", "1"]),
    ],
)
def test_options_in_a_query(api, spelt, classes):
    model = api.add_model(MODEL, classes=spelt, features=[*"abc"], missing_value="-999")
    expected = {"features": [*"abc"], "classes": classes, "missing_value": -999.0, "runtime": None}
    assert json.dumps(api.get(f"/v1/models/{model}").json()["options"]) == json.dumps(expected)


@pytest.mark.parametrize("query", ["classes=one", "missing_value=nan", "classes=1&classes=1e999"])
def test_options_that_make_no_sense(api, query):
    reply = api.post(f"/v1/models?{query}", content="unread")
    assert_problem(reply, 422, "invalid_request", query.partition("=")[0])


def test_facts_that_another_release_recorded_neither_refuse_a_job_nor_set_its_defaults(api):
    model, dataset = api.add_model(MODEL), api.add_table(X.assign(y=MODEL.predict(X)))
    info = api.inspected(model)["info"]
    kept = ("estimator", "task", "features", "n_features", "classes", "n_outputs")
    stale = {name: info[name] for name in kept} | {"abilities": [], "default_metrics": ["f1"]}
    api.redis.hset(
        f"paribus:item:{model}", mapping={"info": json.dumps(stale), "release": "another"}
    )
    assert api.explain(model, dataset, "ale", response="raw")["scale"] == "raw"
    baseline = api.explain(model, dataset, "permutation_importance", "y")["baseline"]
    assert list(baseline) == ["neg_log_loss", "accuracy"]
    assert_problem(api.submit(model, dataset, "ale", features=["d"]), 422, "unknown_feature", "'d'")
    job = api.ended(api.start(model, dataset, "tree_importance"))
    assert_problem(job["error"], 422, "unsupported_method", "permutation_importance")


def test_a_file_in_a_safe_format_runs_in_the_worker(api):
    assert api.inspected(api.add_model(MODEL))["execution"] == "native"


@pytest.mark.parametrize("execution", ["sandbox", "converted"])
def test_a_pickle_is_refused_once_its_tenant_may_run_none(api, execution):
    model, dataset = api.inspected(api.add_model(MODEL))["id"], api.add_table(X)
    api.redis.hset(f"paribus:item:{model}", "execution", execution)  # as from when it could
    request = {"model": model, "reference": dataset, "rows": X[:1].to_dict("records")}
    for reply in (api.submit(model, dataset, "ale"), api.post("/v1/explanations", json=request)):
        assert_problem(reply, 422, "pickled_model", "PARIBUS_PICKLE_TENANTS")
