"""A decision rule that is stated once: on a model, on a subscription and in a version's tag."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from paribus import Client
from paribus.client import ServiceError
from support.samples import uniform
from support.stack import assert_problem
from tests.helpers.steps import listed
from tests.helpers.subscribing import asked, started, subscribed

X = uniform(200, [*"abc"])
Y = np.where(X.sum(axis=1) + np.random.default_rng(1).normal(0, 0.3, 200) > 1.8, "bad", "good")
TABLE = X.assign(y=Y, sex=np.where(X.a > 0.5, "f", "m"))
FULL, LEAN = (LogisticRegression().fit(X[[*names]], Y) for names in ("abc", "ab"))
RISK = FULL.predict_proba(X)[:, 0]
RULE = {
    "positive_class": "bad",
    "threshold": 0.2,
    "favourable": "good",
    "protected": ["sex"],
    "reason_codes": [
        {"code": "R1", "text": "First", "features": ["a"]},
        {"code": "R2", "text": "Second", "features": ["b", "c"]},
    ],
}


@pytest.fixture(scope="module")
def table(world):
    return world.ann.add_table(TABLE)


@pytest.fixture
def client(world):
    with Client(world.url, "key-of-ann") as client:
        yield client


def test_jobs_and_explanations_follow_the_rule_on_the_record(world, ann, client, table):
    model = ann.add_model(FULL)
    assert client.set_decision(model, RULE).decision.as_json() == RULE
    job = client.submit(model, table, method="shapley", rows=0)
    assert job.decision.threshold == client.result(job).params.threshold == 0.2
    assert list(client.rows(job).decision == "bad") == list(RISK >= 0.2)
    (live,) = client.explain_rows(model, X.head(50), reference=table).attributions
    assert live.predicted_classes == list(client.rows(job).decision[:50])
    assert {one.code for row in live.reasons for one in row} == {"R1", "R2"}

    def used(**params):
        found = client.explain(model, table, method="performance", target="y", **params).params
        return found.positive_class, found.threshold, found.protected

    assert used() == ("bad", 0.2, ["sex"])
    assert used(threshold=0.3, protected=[]) == ("bad", 0.3, [])
    assert used(positive_class="good") == ("good", pytest.approx(0.8), ["sex"])
    assert used(decision={}) == ("good", None, [])

    path = f"/v1/models/{model}/decision"
    assert_problem(ann.put(path, json={"threshold": 2}).json(), 422, "invalid_params", "0 to 1")
    assert ann.put(path, json={"favourable": "fine"}).json()["option"] == "favourable"
    assert world.bob.put(path, json={}).status_code == 404
    assert ann.inspected(model)["decision"]["threshold"] == 0.2
    assert client.set_decision(model, None).decision is None
    assert used() == ("good", None, [])


def test_the_callers_own_prediction_is_checked_for_a_single_row(ann, client, table):
    model = client.set_decision(ann.add_model(FULL), RULE)

    def explain(own):
        row = X.head(1).assign(own=own)
        return client.explain_rows(model, row, reference=table, predictions="own")

    for own in (RISK[0], round(RISK[0], 3), float(np.float32(RISK[0]))):
        assert explain(own).prediction_checks[0].n_rows == 1
    for own, cause in [(RISK[0] + 0.002, "1 of 1 rows"), (1 - RISK[0], "'good'"), (0, "differ")]:
        with pytest.raises(ServiceError, match=cause) as refusal:
            explain(own)
        assert refusal.value.code == "prediction_mismatch"
    with pytest.raises(ServiceError, match="Every row must hold"):
        client.explain_rows(model, X.head(1), reference=table, predictions="own")


def test_versions_follow_the_subscription_and_their_tag(ann, client, registry, table):
    for wrong, cause in [({"threshold": 7}, "0 to 1"), ({"mutable": {"d": "any"}}, "column 'd'")]:
        assert cause in asked(ann, "ruled", table, decision=RULE | wrong).json()["detail"]
    params = {"top": 0, "pairs": 0, "expect": {"a": "increasing", "c": "increasing"}}
    jobs = [{"method": "report", "params": params}]
    subscription = subscribed(ann, "ruled", table, decision=RULE, jobs=jobs, write_back=False)

    def report(number):
        (check,) = client.gate(f"models:/ruled/{number}", fail_on=["unequal_selection"]).checks
        assert check.status == "rejected", check
        return client.result(check.job)

    def live():
        result = client.explain_rows("models:/ruled@champion", X.head(1), reference=table)
        return result.params.threshold, result.attributions[0].probabilities[0]

    registry.log(FULL, "ruled")
    registry.client.set_registered_model_alias("ruled", "champion", 1)
    assert report(1).params.threshold == 0.2
    assert live() == (0.2, pytest.approx(RISK[0]))

    registry.client.set_model_version_tag("ruled", 1, "paribus.decision", '{"threshold": 0.25}')
    assert (report(1).params.threshold, live()[0]) == (0.25, 0.25)
    assert client.import_model("models:/ruled/1").decision.as_json() == {"threshold": 0.25}
    (record,) = listed(ann, "models", f"paribus.subscription={subscription}")
    client.set_decision(record["id"], RULE | {"threshold": 0.3})
    assert (report(1).params.threshold, live()[0]) == (0.3, 0.3)
    assert len(started(ann, subscription)) == 3

    registry.log(LEAN, "ruled")
    registry.client.set_registered_model_alias("ruled", "champion", 2)
    assert live() == (0.2, pytest.approx(LEAN.predict_proba(X[[*"ab"]])[0, 0]))
    lean = report(2)
    assert [one.feature for one in lean.monotonicity] == ["a"]
    assert [f.features for f in lean.findings if f.code == "dropped_features"] == [["c"], ["c"]]

    registry.client.set_model_version_tag("ruled", 2, "paribus.decision", "threshold=0.1")
    with pytest.raises(ServiceError, match=r"paribus.decision of models:/ruled/2"):
        live()
    client.unsubscribe(subscription)
    with pytest.raises(ServiceError, match="No subscription"):
        live()
