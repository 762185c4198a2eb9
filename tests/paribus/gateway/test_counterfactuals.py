"""Counterfactuals through the service, under a model's decision rule."""

import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import interpret_core as core
from paribus import Client, ServiceError
from support.samples import encoded
from support.stack import assert_problem
from tests.interpret_core.methods.counterfactuals.test_method import X, Y

RULE = {
    "positive_class": "bad",
    "threshold": 0.3,
    "favourable": "good",
    "protected": ["sex"],
    "mutable": {"amount": "decrease", "job": ["nurse"]},
}
TABLE = X.assign(sex=["f", "m"] * 200)
MODEL = encoded(X, HistGradientBoostingClassifier(max_iter=20)).fit(X, Y)


@pytest.fixture(scope="module")
def served(api):
    with Client(str(api.base_url)) as client:
        model = client.upload_model(MODEL)
        client.set_decision(model, RULE)
        yield client, model, client.upload_dataset(TABLE)


def test_a_row_gets_at_once_what_the_library_gives_it(served):
    client, model, table = served
    row = X[MODEL.predict(X) == "bad"][:1]
    expected = core.counterfactuals(MODEL, row, reference=TABLE, **RULE)
    found = client.explain_rows(model, row, reference=table, method="counterfactuals")
    assert found.counterfactuals == expected.counterfactuals
    assert found.counterfactuals[0].options[0].prediction < 0.3
    other = client.explain_rows(model, row, reference=X, method="counterfactuals")
    assert other.counterfactuals == expected.counterfactuals
    assert "protected_absent" in {one.code for one in other.warnings}


def test_a_job_gives_recourse_and_tries_earlier_advice(served):
    client, model, table = served
    earlier = encoded(X, LogisticRegression()).fit(X, Y)
    found = client.explain(
        model, table, method="counterfactuals", against=client.upload_model(earlier)
    )
    expected = core.counterfactuals(MODEL, TABLE, against=earlier, **RULE)
    assert (found.recourse, found.earlier_advice) == (expected.recourse, expected.earlier_advice)
    assert [one.level for one in found.recourse] == [None, "f", "m"]
    assert found.against_sha256


def test_bad_parameters_are_refused_by_name(api, served):
    client, model, table = served
    with pytest.raises(ServiceError, match="'job' has levels without an order"):
        client.explain_rows(
            model, X[:1], reference=table, method="counterfactuals", mutable={"job": "increase"}
        )
    request = {"model": model.id, "reference": table.id, "rows": X[:1].to_dict("records")}
    for method, name in [("counterfactuals", "reasons"), ("shapley", "max_changes")]:
        reply = api.post("/v1/explanations", json=request | {"method": method, "params": {name: 2}})
        assert_problem(reply, 422, "invalid_request", f"params/{name}")
