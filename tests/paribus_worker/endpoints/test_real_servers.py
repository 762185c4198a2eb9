"""`mlflow models serve` and MLServer, held against the same model in this process."""

import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import interpret_core as core
from support.cluster import bring_up, up
from support.stack import assert_problem, eventually
from tests.helpers.model_servers import mlflow_scoring_server, mlserver
from tests.paribus_worker.endpoints.steps import postponed, registered

CLASSES = ["high", "low", "mid"]


def applicants(n_rows=300):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "age": random.integers(18, 80, n_rows),
            "income": random.normal(50, 15, n_rows).round(1),
            "job": random.choice(["nurse", "smith", "bäcker"], n_rows),
            "zip": random.choice(["01067", "09111", "80331"], n_rows),
        }
    )
    score = rows.age / 20 + rows.income / 15 + (rows.job == "smith") - (rows.zip == "01067")
    score += random.normal(0, 0.5, n_rows)
    for name in ("income", "job"):
        rows[name] = rows[name].mask(random.random(n_rows) < 0.1)
    return rows, score, pd.qcut(score, 3, ["low", "mid", "high"]).astype(str)


def fitted(final, y):
    text = make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), OneHotEncoder())
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((numbers, ["age", "income"]), (text, ["job", "zip"]))
    return make_pipeline(columns, final).fit(X, y)


X, SCORE, RISK = applicants()
MODELS = {
    "risk": fitted(LogisticRegression(), RISK),
    "labels": fitted(RidgeClassifier(), RISK),
    "score": fitted(Ridge(), SCORE),
}
OWN = pd.DataFrame(MODELS["risk"].predict_proba(X), columns=CLASSES)
TABLE = X.assign(risk=RISK, score=SCORE).join(OWN)
TOLD = {"features": list(X), "types": {"zip": "string"}}


@pytest.fixture(scope="module")
def servers(served, tmp_path_factory):
    folders, ports = tmp_path_factory.mktemp, served.ports
    parts = {
        "open_inference": mlserver(folders("mlserver"), ports["mlserver"], MODELS),
        "mlflow": mlflow_scoring_server(folders("mlflow"), ports["mlflow"], MODELS["risk"], X),
    }
    with up(parts.values()):
        yield parts


@pytest.fixture(scope="module")
def table(served):
    return served.add_table(TABLE)


def on_mlserver(served, servers, name, classes=CLASSES, **fields):
    url = f"{servers['open_inference'].url}/{name}/infer"
    return registered(served, url, classes=classes, protocol="open_inference", **TOLD | fields)


def assert_same(result, expected):
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame(), rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("protocol", ["mlflow", "open_inference"])
def test_a_report_on_text_gaps_and_three_classes_is_the_librarys(served, servers, table, protocol):
    url = servers[protocol].url + ("" if protocol == "mlflow" else "/risk/infer")
    model = served.client.register_endpoint(url, protocol=protocol, classes=CLASSES, **TOLD)
    assert model.execution == "endpoint"
    report = served.client.explain(model, table, target="risk", predictions=CLASSES, pairs=0)
    (check,) = report.prediction_checks
    assert (check.n_rows, check.largest_difference) == (len(X), pytest.approx(0, abs=1e-12))
    expected = core.report(MODELS["risk"], X, RISK, pairs=0)
    for part in ("permutation_importance", "partial_dependence", "ale"):
        assert_same(getattr(report, part), getattr(expected, part))
    assert "model_changed" not in [one.code for one in report.warnings]


def test_a_model_without_probabilities_is_scored_by_its_labels(served, servers, table):
    model = on_mlserver(served, servers, "labels")
    result = served.client.explain(model, table, method="permutation_importance", target="risk")
    assert_same(result, core.permutation_importance(MODELS["labels"], X, RISK))


def test_a_regressor_is_compared_with_its_own_file(served, servers, table):
    model = on_mlserver(served, servers, "score", classes=None)
    result = served.client.explain(model, table, method="partial_dependence", features=["income"])
    assert_same(result, core.partial_dependence(MODELS["score"], X, features=["income"]))
    file = served.add_model(MODELS["score"])
    (score,) = served.client.compare(model, file, table, target="score").scores
    assert score.change == pytest.approx(0, abs=1e-12)


def test_what_a_real_server_refuses_is_quoted(served, servers, table):
    model = registered(served, servers["mlflow"].url, ["age", "income", "job"], CLASSES)
    job = served.ended(served.start(model, table, "ale"))
    assert_problem(job["error"], 422, "prediction_failed", r"answered 400: .*missing inputs.*zip")
    job = served.ended(served.start(on_mlserver(served, servers, "rsk"), table, "ale"))
    assert_problem(job["error"], 502, "endpoint_failed", "404: Model rsk not found. Check")


def test_a_job_outlives_the_death_of_its_server(served, servers, table):
    server, model = servers["open_inference"], on_mlserver(served, servers, "risk")
    groups = {f"{one} and {other}": [one, other] for one in X for other in X if one < other}
    params = {"groups": groups, "n_repeats": 100}
    job = served.start(model, table, "permutation_importance", "risk", **params)
    eventually(lambda: served.job(job)["progress"]["done"])
    server.signal(signal.SIGKILL)
    server.process.wait()
    waiting = postponed(served, job)
    assert "cannot be reached" in waiting["waiting"]["detail"]
    assert 0 < waiting["progress"]["done"] < waiting["progress"]["total"]
    bring_up([server])
    result = served.client.result(job)
    assert_same(result, core.permutation_importance(MODELS["risk"], X, RISK, **params))
    assert "model_changed" not in [one.code for one in result.warnings]
