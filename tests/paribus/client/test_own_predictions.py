"""The owner's predictions as judge, through the client and the service."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

from interpret_core import InputError
from paribus import Client, ServiceError
from support.samples import as_task, uniform
from support.stack import assert_problem
from tests.helpers.stacks import KEY

X = uniform(300)
Y = 3 * X.a + X.b**2
LINE = LinearRegression().fit(X, Y)
ALE = {"method": "ale", "features": [0], "bins": 2}


@pytest.fixture
def client(keyed):
    with Client(keyed.url, KEY) as client:
        yield client


def codes(task):
    return pd.factorize(as_task(Y, task))[0]


def xgb(target, **params):
    return xgboost.train(params, xgboost.DMatrix(X, target), 3)


def lgb(target, **params):
    return lightgbm.train(params | {"verbose": -1}, lightgbm.Dataset(X, target), 3)


LIVE = {
    "without names": lambda: LinearRegression().fit(X.to_numpy(), Y),
    "two targets": lambda: LinearRegression().fit(X, np.c_[Y, X.c]),
    "three classes": lambda: LogisticRegression().fit(X, as_task(Y, "multiclass")),
    "labels only": lambda: LinearSVC().fit(X, as_task(Y, "binary")),
    "xgboost": lambda: xgb(Y),
    "xgboost, logistic": lambda: xgb(codes("binary"), objective="binary:logistic"),
    "xgboost, margins": lambda: xgb(codes("binary"), objective="binary:logitraw", eta=0.01),
    "xgboost, softmax": lambda: xgb(codes("multiclass"), objective="multi:softmax", num_class=3),
    "xgboost, wrapped": lambda: xgboost.XGBClassifier(n_estimators=3).fit(X, codes("multiclass")),
    "lightgbm": lambda: lgb(Y, objective="poisson"),
    "lightgbm, binary": lambda: lgb(codes("binary"), objective="binary"),
    "lightgbm, one against all": lambda: lgb(codes("multiclass"), objective="ova", num_class=3),
}


@pytest.mark.parametrize("name", LIVE)
def test_a_live_model_is_checked_unasked(client, name):
    (check,) = client.explain(LIVE[name](), X, **ALE).prediction_checks
    assert (check.model, check.source, check.columns, check.n_rows) == (
        "model",
        "sample",
        None,
        200,
    )
    assert check.largest_difference < 1e-6


def test_a_live_model_that_its_file_does_not_hold_is_caught(client):
    booster = lgb(Y)
    saved = booster.predict
    booster.predict = lambda rows: saved(rows, num_iteration=2)
    with pytest.raises(ServiceError, match=r"the object that you passed.* 200 of 200") as error:
        client.explain(booster, X, **ALE)
    assert (error.value.code, error.value.status) == ("prediction_mismatch", 422)
    with pytest.raises(ServiceError, match="The model in 'against', as loaded"):
        client.compare(LINE, booster, X.assign(y=Y), target="y")


def test_the_check_leaves_the_dataset_as_it_is_and_the_page_tells_of_it(client, keyed):
    table = X.assign(y=Y).set_axis(X.index[::-1] * 2)
    job = client.submit(LINE, table, target="y", top=1, pairs=0)
    assert keyed.get(f"/v1/datasets/{job.dataset}").json()["sha256"] == (
        client.upload_dataset(table).sha256
    )
    client.wait(job)
    sentence = "the model reproduces the predictions of its owner&#39;s live object on 200 rows"
    assert sentence in keyed.get(f"/v1/jobs/{job.id}/report").text


def test_what_cannot_judge_is_not_made_to(client):
    random = DummyClassifier(strategy="stratified").fit(X, codes("binary"))
    for model, table in [(client.upload_model(LINE), X), (LINE, client.upload_dataset(X))]:
        result = client.explain(model, table, **ALE)
        assert result.prediction_checks is None
    assert "was not checked" in result.to_html()
    assert client.explain(random, X, **ALE).prediction_checks is None


def test_a_column_of_predictions(client):
    table = X.assign(y=Y, **{"<own>": LINE.predict(X).round(3)})
    other = LinearRegression().fit(X[["a"]], Y)
    job = client.submit(
        LINE, table, method="compare", against=other, target="y", predictions="<own>"
    )
    assert (job.predictions, job.offset) == ("<own>", None)
    result = client.result(job)
    assert [(one.model, one.columns, one.n_rows) for one in result.prediction_checks] == [
        ("model", ["<own>"], 300),
        ("against", None, 200),
    ]
    assert "predictions in &lt;own&gt; on 300 rows" in result.to_html()
    with pytest.raises(ServiceError, match="the column '<own>' has"):
        client.explain(other, table, predictions=["<own>"], **ALE)
    with pytest.raises(ServiceError, match="no column 'mine' to use as 'predictions'"):
        client.submit(LINE, table, predictions="mine", **ALE)
    for role in ("predictions", "offset"):
        with pytest.raises(InputError, match=f"'{role}' takes a column's name"):
            client.submit(LINE, table, **ALE, **{role: Y})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rows": [300]}, "rows that the dataset lacks"),
        ({"model": "against"}, "names no such model"),
        ({"with_offset": True}, "names none"),
        ({"values": [[1], [2]]}, "a list for each of 'rows'"),
    ],
)
def test_a_sample_that_does_not_suit_its_job(keyed, change, cause):
    sample = {"rows": [0], "response": "prediction", "values": [[1]]} | change
    job = {"model": keyed.add_model(LINE), "dataset": keyed.add_table(X), "method": "ale"}
    reply = keyed.post("/v1/jobs", json=job | {"prediction_samples": [sample]})
    assert_problem(reply, 422, "invalid_request", cause)
