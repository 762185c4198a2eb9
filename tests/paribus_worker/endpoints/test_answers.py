"""What is sent to a model server, and how its answers are read."""

import json

import numpy as np
import pandas as pd
import pytest

from interpret_core import InputError
from paribus_worker.runtimes.endpoints.columns import Feature, with_examples
from support.stack import assert_problem
from tests.helpers.loans import LOANS, assert_advises
from tests.helpers.model_servers import rows_of
from tests.paribus_worker.endpoints.steps import ROWS, X, assert_is_line, registered, started

TWO, THREE = ["no", "yes"], ["x", "y", "z"]


def tensor(name, values):
    return {"name": name, "shape": list(np.shape(values)), "data": np.ravel(values).tolist()}


def chance(rows):
    return 1 / (1 + np.exp(-rows.a.to_numpy()))


def both(rows):
    return np.c_[1 - chance(rows), chance(rows)]


def labels(rows):
    return np.where(rows.a > 0.5, "yes", "no")


PROBABILITIES = {
    "of the second class": lambda rows: {"predictions": chance(rows).tolist()},
    "of both": lambda rows: {"predictions": both(rows).tolist()},
    "bare": lambda rows: both(rows).tolist(),
    "by name": lambda rows: {"predictions": [{"yes": p, "no": 1 - p} for p in chance(rows)]},
    "beside labels": lambda rows: {
        "outputs": [tensor("label", labels(rows)), tensor("probabilities", both(rows))]
    },
}


@pytest.mark.parametrize("form", PROBABILITIES)
def test_probabilities_are_read_in_each_usual_form(served, mock, form):
    mock.answer = PROBABILITIES[form]
    protocol = "open_inference" if form == "beside labels" else "mlflow"
    params = {"features": ["a"], "grid_values": {"a": [0.0, 1.0]}}
    job = started(
        served, mock.url, "partial_dependence", params=params, classes=TWO, protocol=protocol
    )
    (effect,) = served.result(job)["effects"]
    assert (effect["output"], effect["values"]) == ("yes", pytest.approx([0.5, 0.7310585786]))


@pytest.mark.parametrize("spelt", [labels, lambda rows: (rows.a > 0.5).astype(int)])
def test_a_server_that_gives_only_labels_or_their_codes_gets_a_report(served, mock, spelt):
    mock.answer = lambda rows: {"predictions": spelt(rows).tolist()}
    table = X.assign(y=labels(X))
    report = served.result(started(served, mock.url, "report", "y", table, classes=TWO))
    assert {one["metric"]: one["value"] for one in report["scores"]}["accuracy"] == pytest.approx(1)
    means = {one["feature"]: one["mean"] for one in report["permutation_importance"]["importances"]}
    assert means == {"a": pytest.approx(0.5, abs=0.1), "b": 0, "c": 0}


def strict(rows):
    return np.where(rows.a > 0.8, "yes", "no")


def records(**columns):
    return {"predictions": pd.DataFrame(columns).to_dict("records")}


DECISIONS = {
    "text": lambda rows: records(p=chance(rows), decision=strict(rows), version=1),
    "codes": lambda rows: records(p=chance(rows), approved=(rows.a > 0.8).astype(int), version=1),
    "by class": lambda rows: records(no=1 - chance(rows), yes=chance(rows), said=strict(rows)),
    "tensors": lambda rows: {
        "outputs": [tensor("predict_proba", both(rows)), tensor("predict", strict(rows))]
    },
}


@pytest.mark.parametrize("form", DECISIONS)
def test_labels_beside_a_score_are_the_decisions(served, mock, form):
    mock.answer, table = DECISIONS[form], X.assign(y=labels(X))
    fields = {"classes": TWO, "protocol": "open_inference" if form == "tensors" else "mlflow"}
    params = {"metrics": ["accuracy", "neg_brier_score"]}
    result = served.result(started(served, mock.url, "performance", "y", table, params, **fields))
    expected = [np.mean(strict(X) == table.y), -np.mean((chance(X) - (table.y == "yes")) ** 2)]
    assert [one["value"] for one in result["scores"]] == pytest.approx(expected)


@pytest.mark.parametrize("score", [lambda rows: 1 - chance(rows), lambda rows: abs(rows.a - 0.8)])
def test_a_score_that_does_not_rank_the_labels_is_refused(served, mock, score):
    mock.answer = lambda rows: records(label=strict(rows), confidence=score(rows))
    error = served.ended(started(served, mock.url, classes=TWO))["error"]
    assert_problem(error, 502, "endpoint_failed", "does not rank its labels")


def test_a_server_that_cuts_fractions_off_is_found_out(served, mock):
    mock.answer = lambda rows: {"predictions": (rows.a.astype(int) + rows.b).tolist()}
    result = served.result(started(served, mock.url, table=X * 9))
    cut = [one["features"] for one in result["warnings"] if one["code"] == "fractions_cut"]
    assert cut == [["a"]]


def test_a_few_rows_are_explained_at_once_by_what_the_server_gives_now(served, mock):
    request = {"model": registered(served, mock.url), "reference": served.add_table(X[:20])}
    request["rows"] = [{"a": 2, "b": 3, "c": 4}]
    for slope in (1, 5):
        mock.answer = lambda rows, slope=slope: {"predictions": (slope * rows.a).tolist()}
        (attribution,) = served.post("/v1/explanations", json=request).json()["attributions"]
        assert attribution["values"] == [pytest.approx([slope * (2 - X.a[:20].mean()), 0, 0])]
    mock.answer = lambda rows: (503, b"", {"retry-after": 60})
    assert_problem(served.post("/v1/explanations", json=request), 503, "unavailable", mock.host)


def test_a_served_model_gets_counterfactuals(served, mock):
    mock.answer = lambda rows: {
        "predictions": np.where(rows.amount <= 600 + 300 * (rows.job == "nurse"), 0.9, 0.2).tolist()
    }
    assert_advises(served, registered(served, mock.url, features=list(LOANS), classes=TWO))


def test_several_targets_are_found_from_the_answers(served, mock):
    mock.answer = lambda rows: {"predictions": rows[["a", "b"]].to_numpy().tolist()}
    table = X.assign(p=X.a, q=X.b)
    job = started(served, mock.url, "permutation_importance", ["p", "q"], table)
    assert served.result(job)["baseline"] == {"r2": pytest.approx(1)}


def test_one_of_several_outputs_is_chosen_by_name(served, mock):
    mock.answer = lambda rows: {
        "predictions": rows.assign(y=3 * rows.b + rows.a).to_dict("records")
    }
    assert_is_line(served.result(started(served, mock.url, output="y")))
    for output, cause in ((None, "has the outputs 'a', 'b', 'c', 'y'"), ("z", "no output 'z'")):
        error = served.ended(started(served, mock.url, output=output))["error"]
        assert_problem(error, 502, "endpoint_failed", cause)


def each(value):
    return lambda rows: {"predictions": [value] * len(rows)}


@pytest.mark.parametrize(
    ("answer", "classes", "cause"),
    [
        (lambda rows: {"predictions": [1.0]}, None, r"shape \(1,\) for 64 rows"),
        (lambda rows: {"predictions": [1.0] * min(len(rows), 64)}, None, r"\(64,\) for 200 rows"),
        (lambda rows: each([1.0] * (1 + (len(rows) > 64)))(rows), None, "2 values .* 1 earlier"),
        (lambda rows: (200, b"<html>", {}), None, "other than MLflow's JSON"),
        (lambda rows: (200, bytes(2**21), {}), None, "far more than the rows call for"),
        (each(None), None, "None where a number was due"),
        (each(float("nan")), None, "NaN"),
        (each("yes"), None, "register it with its 'classes'"),
        (each("maybe"), TWO, "'maybe', which is none of the classes"),
        (each([0.5, 0.5]), THREE, "2 values for each row, and 'classes' lists 3"),
        (each([0.5, 0.6, 0.7]), THREE, "no probabilities"),
        (each(2.5), TWO, "no probabilities"),
    ],
)
def test_a_wrong_answer_fails_the_job_and_says_how(served, mock, answer, classes, cause):
    mock.answer = answer
    error = served.ended(started(served, mock.url, classes=classes))["error"]
    assert_problem(error, 502, "endpoint_failed", cause)


def test_rounded_probabilities_add_up_to_one_again(served, mock):
    mock.answer = each([0.33, 0.33, 0.33])
    result = served.result(started(served, mock.url, "partial_dependence", classes=THREE))
    assert result["effects"][0]["values"][0] == pytest.approx(1 / 3)


def test_a_server_that_declares_one_matrix_gets_one(served, mock):
    def answer(rows):
        a, b, _ = rows.x.to_numpy().reshape(-1, 3).T
        return {"outputs": [tensor("y", 3 * b + a)]}

    mock.answer = answer
    mock.metadata = {"inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 3]}]}
    url = f"{mock.url}/v2/models/line/infer"
    assert_is_line(served.result(started(served, url, protocol="open_inference")))
    assert mock.requests[0].path == "/v2/models/line"
    (sent,) = json.loads(mock.requests[1].body)["inputs"]
    assert (sent["datatype"], sent["shape"]) == ("FP32", [64, 3])


def test_a_marker_takes_the_place_of_gaps(served, mock):
    model = served.client.register_endpoint(
        mock.url, protocol="mlflow", features=list(X), missing_value=-999
    )
    served.explain(model.id, served.add_table(X.assign(c=X.c.mask(X.c > 0.5))), "ale")
    sent = pd.concat(rows_of(one.body) for one in mock.requests)
    assert (sent.c.min(), sent.c.hasnans) == (-999, False)


def test_a_declared_type_that_would_change_a_value_is_refused(served, mock):
    model = registered(served, mock.url, types={"a": "long"})
    error = served.ended(served.start(model, served.add_table(ROWS), "ale"))["error"]
    assert_problem(error, 422, "column_mismatch", "'a' as INT64, which cannot hold fractions")
    assert not mock.requests


@pytest.mark.parametrize(
    ("column", "datatype", "values"),
    [
        (pd.Series([1, 2**60 + 1]), "INT64", [1, 2**60 + 1]),
        (pd.Series([1, None], dtype="Int64"), "FP64", [1.0, None]),
        (pd.Series([True, False]), "BOOL", [True, False]),
        (pd.Series([True, None]), "BOOL", [True, None]),
        (pd.Series(["a", None], dtype="category"), "BYTES", ["a", None]),
        (pd.Series([3, 4], dtype="category"), "INT64", [3, 4]),
        (
            pd.Series(pd.to_datetime(["2020-01-02", None])),
            "DATETIME",
            ["2020-01-02T00:00:00", None],
        ),
        (pd.Series([np.nan, np.nan]), "FP64", [None, None]),
    ],
)
def test_each_type_of_column_becomes_json(column, datatype, values):
    sent = Feature.of(column, None, has_null_booleans=True).encode(column)
    assert (sent.datatype, json.dumps(sent.values)) == (datatype, json.dumps(values))


def test_numbers_are_not_passed_off_as_text_nor_infinity_as_a_gap():
    with pytest.raises(InputError, match="takes 'zip' as text"):
        Feature.of(pd.Series([1067], name="zip"), "BYTES", True)
    with pytest.raises(InputError, match="infinity"):
        Feature.of(column := pd.Series([1, np.inf]), None, True).encode(column)


def test_a_batch_in_which_a_column_has_only_gaps_gets_a_row_that_shows_its_type():
    feature = Feature.of(column := pd.Series([None, "smith"]), None, True)
    (sent,) = with_examples([feature.encode(column[:1])], [feature])
    assert sent.values == [None, "smith"]
