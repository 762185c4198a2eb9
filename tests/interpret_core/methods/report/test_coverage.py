"""A report covers all rows and classes, or says what it left out and did not look for."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression

from interpret_core import InputError, from_function, report
from interpret_core.methods.gating import FailOn, GatedJob
from support.samples import normal, warned

X = normal(400, "abcd")
LINEAR = LinearRegression().fit(X, X.a + X.b)
Y = X.a + X.b + normal(400, "n", 1).n


def verdict(result):
    return dict(result.opening().verdict)


def of_code(result, code):
    return [one for one in result.findings if one.code == code]


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"pairs": 0}, "interactions ('pairs' is 0)"),
        ({"top": 1}, "interactions ('top' is under 2)"),
        ({"top": 0}, "curves ('top' is 0)"),
        ({"features": ["a", "b"]}, "'c' and 'd' (not in 'features')"),
        ({"protected": ()}, "fairness"),
        ({"expect": None}, "each row's direction"),
        ({"reference": None, "reference_y": None}, "drift"),
        ({"reference_y": None}, "a drop in score"),
        ({"metrics": ["neg_max_error"]}, "(no interval)"),
        ({}, None),
    ],
)
def test_the_verdict_says_what_was_not_looked_for(params, words):
    full = {"protected": ["d"], "expect": {"a": "increasing"}, "reference": X, "reference_y": Y}
    said = verdict(report(LINEAR, X, Y, n_repeats=2, **full | params)).get("Not checked")
    assert words in said.lower() if words else said is None


@pytest.mark.parametrize(("n_rows", "words"), [(50, "not looked for"), (400, "None was found")])
def test_no_weak_spot_differs_from_no_search(n_rows, words):
    result = report(LINEAR, X[:n_rows], Y[:n_rows], n_repeats=2, top=0)
    assert words in next(one.note for one in result.sections() if one.heading == "Weak spots")
    assert ("weak spots" in verdict(result)["Not checked"]) == (n_rows == 50)


def test_a_model_of_labels_is_not_checked_for_what_needs_numbers():
    model = from_function(lambda X: np.where(X.b > 0, "yes", "no"), list(X), ["no", "yes"])
    y = np.where(Y > 0, "yes", "no")
    said = verdict(report(model, X, y, n_repeats=2))["Not checked"].lower()
    assert all(word in said for word in ("curves", "interactions", "calibration"))
    assert "leaks" not in said
    assert "Leaks" in verdict(report(model, X, n_repeats=2))["Not checked"]


@pytest.mark.parametrize(
    ("code", "name"), [("interaction", "pairs"), ("effects_disagree", "top"), ("direction", "top")]
)
def test_a_gate_on_what_is_not_looked_for_is_refused(code, name):
    FailOn([code]).check([GatedJob("report", {}, False)], "job", "")
    with pytest.raises(InputError, match=f"looked for only with the parameter '{name}'"):
        FailOn([code]).check([GatedJob("report", {name: 0}, False)], "job", "")


def test_a_gate_asks_the_very_job_that_finds_the_code_for_its_reference():
    jobs = [GatedJob("report", {}, False), GatedJob("shapley", {}, True)]
    with pytest.raises(InputError, match="against earlier rows"):
        FailOn(["drift"]).check(jobs, "job", "")


def test_a_sorted_table_gets_the_findings_of_a_shuffled_one():
    income = np.random.default_rng(2).lognormal(15, 0.6, 400).round()
    rows = X.assign(income=income)
    y = Y + income / 2e6
    model, order = LinearRegression().fit(rows, y), np.argsort(income)
    results = [report(model, rows.iloc[o], y.iloc[o], n_repeats=3) for o in (order, slice(None))]
    warnings = [[f.code for f in one.findings if f.severity == "warning"] for one in results]
    assert warnings[0] == warnings[1]
    assert "identifier" not in warnings[0]
    drawn = np.array([row[-1] for row in results[0].shapley.data])
    assert 0.4 < np.mean(drawn > np.median(income)) < 0.6
    serial = rows.assign(income=np.sort(np.random.default_rng(2).choice(10**7, 400, replace=False)))
    assert of_code(report(model, serial, y, top=0), "identifier")[0].features == ["income"]


def test_a_sample_is_called_one():
    assert "on 100 random rows" in verdict(report(LINEAR, X, Y, max_rows=100, top=0))["Model"]
    slow = report(from_function(LINEAR.predict, list(X)), X, Y, budget=5000, pairs=0)
    notes = {one.heading: one.note for one in slow.sections()}
    assert (
        f"at least {slow.partial_dependence.n_rows} rows"
        in notes["Effects of the leading features"]
    )
    assert "at random" in warned(slow)["budget_reached"].message


def test_six_classes_are_all_covered():
    y = pd.qcut(Y, [0, 0.02, 0.04, 0.3, 0.6, 0.8, 1], labels=list("uvwxyz")).astype(str)
    result = report(LogisticRegression().fit(X, y), X, y, n_repeats=2, top=2)
    for entries in (result.shapley.attributions, result.ale.effects):
        assert {one.output for one in entries} == set("uvwxyz")
    assert "class" not in verdict(result)["Not checked"]
    assert "the largest effect among 6 classes" in verdict(result)["Which way"]


def test_a_feature_of_the_classes_left_out_is_still_ranked():
    def predict(X):
        """`a` moves six classes a little more than `b` moves the other two."""
        first = softmax(np.outer(X.a, [-9, -9, -9, 9, 9, 9]), axis=1) * 0.75
        return np.hstack([first, softmax(np.outer(X.b, [-4, 4]), axis=1) * 0.25])

    result = report(from_function(predict, list(X), list("stuvwxyz")), X, pairs=0)
    assert of_code(result, "main_features")[0].features == ["a", "b"]
    assert result.ale.params.outputs == list("stuvwx")
    assert "the curves of the classes 'y' and 'z'" in verdict(result)["Not checked"]
    assert not [one for one in of_code(result, "direction") if "little either way." in one.message]


def test_targets_left_out_are_named():
    y = np.column_stack([X.a + k * X.b for k in range(8)])
    result = report(LinearRegression().fit(X, y), X, y, n_repeats=2, top=2, pairs=0)
    assert "targets after the first 6" in verdict(result)["Not checked"]
    assert sum("targets after the first 6" in one.note for one in result.sections()) == 3


def test_a_target_in_small_units_counts_as_much():
    model = LinearRegression().fit(X, np.column_stack([1e6 * (X.a + 0.1 * X.c), X.b]))
    result = report(model, X, top=2, pairs=0)
    assert {one.features[0] for one in result.ale.effects} == {"a", "b"}


def test_a_leak_of_the_second_target_is_found():
    amount = np.maximum(X.c, 0)
    rows, y = X.assign(paid=(amount > 0) * 1.0), np.column_stack([Y, amount * 3])
    rows = rows.drop(columns="c")
    result = report(LinearRegression().fit(rows, y), rows, y, n_repeats=3, top=0)
    assert of_code(result, "possible_leak")[0].features == ["paid"]
