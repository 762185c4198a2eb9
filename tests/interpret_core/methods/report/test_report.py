import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import accuracy_score, log_loss
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import interpret_core
from interpret_core import InputError, Result, from_function, report
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.plan import Report
from interpret_core.models.model import Model
from interpret_core.planning.scope import WorkLimits
from support.public_data import public_table
from support.samples import as_task, customers, encoded, formula, uniform, warned


def found(result):
    assert {one.code for one in result.findings} <= set(METHODS[result.method].finding_codes)
    return {one.code: one for one in reversed(result.findings)}


def report_on(function, X, noise=0.3, **params):
    y = function(X) + np.random.default_rng(1).normal(0, noise, len(X))
    return report(formula(function, X), X, y, **params)


def twins(n_rows, spread):
    X = uniform(n_rows, "abcd")
    return X.assign(b=X.a + spread * (X.b - 0.5))


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_each_part_is_what_its_method_gives(task):
    X, y, weights = customers(320)
    X, y = X.assign(months=X.age * 12), as_task(y, task)
    model = encoded(X, Ridge() if task == "regression" else LogisticRegression()).fit(X, y)
    result = report(model, X, y, weights, top=3, pairs=1, n_repeats=2, include=["drop_importance"])
    parts = {name: part for name, part in result if isinstance(part, Result)}
    assert {"ungrouped_importance", "ale", "interaction_strength", "drop_importance"} <= set(parts)
    assert "feature_selection" not in parts
    for part in parts.values():
        alone = getattr(interpret_core, part.method)(model, X, y, weights, **dict(part.params))
        pd.testing.assert_frame_equal(part.to_frame(), alone.to_frame())
    assert {name.partition(".")[0] for name in result.to_frame().part} == {"scores", *parts}


def test_units_need_nothing_but_the_request():
    X = uniform(60)
    model, y = formula(lambda X: X.a * X.b + X.c, X), X.a * X.b

    def start():
        sources = {"dataset": Source.of_arrays(X, y, None)}
        return Report.start({"model": Model(model)}, sources, ReportParams(), WorkLimits())

    done = {}
    while pending := start().pending(done):
        assert start().total(done) > len(done)
        done[pending[-1]] = json.loads(json.dumps(start().compute(pending[-1])))
    assert start().total(done) == len(done)
    assert start().combine(done) == report(model, X, y)


def test_scores_are_scikit_learns_and_their_intervals_students():
    X, y, weights = customers()
    y = as_task(y, "binary")
    model, constant = (
        encoded(X, LogisticRegression()).fit(X, y),
        DummyClassifier().fit(X, y, weights),
    )
    loss, accuracy = report(model, X, y, weights, top=0).scores
    assert [loss.value, loss.constant] == pytest.approx(
        [-log_loss(y, m.predict_proba(X), sample_weight=weights) for m in (model, constant)]
    )
    assert accuracy.constant == pytest.approx(
        accuracy_score(y, constant.predict(X), sample_weight=weights)
    )
    hits = (model.predict(X) == y).astype(float)
    expected = stats.ttest_1samp(hits, 0).confidence_interval()
    assert report(model, X, y, top=0).scores[1].ci == pytest.approx(tuple(expected))


def test_findings_on_a_known_sum():
    # Shuffling costs twice a term's variance, so the shares are 9 : 4 : 1 : 0.
    result = report_on(lambda X: 3 * X.a + 2 * X.b + X.c, uniform(3000, "abcd"))
    findings = found(result)
    assert set(findings) == {"quality", "main_features", "direction", "unused_features"}
    assert findings["main_features"].features == ["a", "b"]
    share = float(findings["main_features"].message.split(": ")[1].split("%")[0])
    assert share == pytest.approx(100 * 13 / 14, abs=1)
    assert findings["unused_features"].features == ["d"]
    assert [one.features for one in result.ale.effects] == [["a"], ["b"], ["c"]]
    assert result.pair_ale is None


def test_an_interaction_is_found_and_drawn():
    result = report_on(lambda X: 9 * (X.a - 0.5) * (X.c - 0.5) + X.b, uniform(500))
    assert sorted(found(result)["interaction"].features) == ["a", "c"]
    assert [sorted(one.features) for one in result.pair_ale.effects] == [["a", "c"]]


def test_a_link_function_is_no_interaction():
    X = uniform(300)
    y = np.exp(2 * X.a + 2 * X.b + 8 * (X.a - 0.5) * (X.c - 0.5))
    model = make_pipeline(PolynomialFeatures(), PoissonRegressor(alpha=0)).fit(X, y)
    surfaces = report(model, X, y).pair_ale
    assert (surfaces.scale, [sorted(e.features) for e in surfaces.effects]) == ("raw", [["a", "c"]])


def test_ale_is_not_believed_where_it_is_no_probability():
    # Every row lies on the boundary, so each of ALE's steps takes the whole jump.
    X = twins(1500, 0.01)
    y = X.a > X.b
    model = LogisticRegression(C=1e6).fit(X, y)
    assert "effects_disagree" not in found(report(model, X, y, pairs=0))  # it has a link
    opaque = from_function(model.predict_proba, list(X), [False, True])
    findings = report(opaque, X, y, pairs=0).findings
    verdicts = [one.message for one in findings if one.code == "effects_disagree"]
    assert ["Rely on neither" in verdict for verdict in verdicts] == [True, True]


def test_ale_is_believed_where_the_model_misbehaves_off_the_data():
    X = twins(2000, 0.05)
    result = report_on(lambda X: X.a + X.c + 8 * (X.a - X.b) ** 2, X)
    disagreements = [one for one in result.findings if one.code == "effects_disagree"]
    assert sorted(one.features for one in disagreements) == [["a"], ["b"]]
    assert all("Believe ALE" in one.message for one in disagreements)
    local = next(one for one in result.ale.effects if one.features == ["a"])
    assert np.ptp(np.subtract(local.values, local.grid[0])) < 0.1  # and the advice is right
    assert found(result)["associated_features"].features == ["a", "b"]
    assert "effects_disagree" not in found(report_on(lambda X: X.a + X.b + X.c, X))


def test_ale_is_not_believed_for_its_own_noise():
    # The columns are independent, so partial dependence is the truth, and any gap is ALE's error.
    # Where no row with a large `b` takes a step, not even ALE's band shows that error.
    verdicts = []
    for seed in range(6):
        X = uniform(1500, seed=seed).assign(a=lambda X: np.maximum(X.a - 0.92, 0))
        result = report_on(lambda X: 1000 * X.a * (X.b > 0.99) + X.c, X, pairs=0, budget=None)
        about_a = [one for one in result.findings if one.features == ["a"]]
        verdicts += [one.message for one in about_a if one.code == "effects_disagree"]
    assert verdicts
    assert all("Prefer partial dependence" in verdict for verdict in verdicts)


def test_a_moderate_tie_gets_a_milder_finding():
    X = uniform(3000).assign(b=lambda X: X.a + 1.5 * X.b)
    findings = found(report_on(lambda X: 4 * (X.a - 0.5) * (X.b - 1.25) + X.c, X, pairs=0))
    assert "associated_features" not in findings
    milder = findings["effects_disagree"]
    assert (milder.severity, "Prefer ALE" in milder.message) == ("info", True)


@pytest.mark.parametrize(
    ("function", "noise", "suspects"),
    [
        (lambda X: 9 * X.a + X.b, 0.5, ["a"]),
        (lambda X: 2 * X.a + X.b, 0.01, ["a", "b"]),
        (lambda X: 9 * X.a + X.b, 9, None),
        (lambda X: X.a + X.b + X.c + X.d, 0.01, None),
    ],
)
def test_a_leak_takes_dominance_and_skill(function, noise, suspects):
    leak = found(report_on(function, uniform(800, "abcde"), noise, top=0)).get("possible_leak")
    assert (leak and leak.features) == suspects


def test_a_feature_that_flips_no_label_is_not_called_unused():
    X = uniform(200).assign(a=lambda X: X.a.round())
    model = LogisticRegression().fit(X, X.a)
    findings = found(report(model, X, X.a, metrics=["accuracy"], top=0))
    assert "unused_features" not in findings
    assert findings["unclear_importance"].features == ["b", "c"]


def test_models_with_little_to_draw_still_get_a_page():
    X = uniform(60)
    constant = report(DummyRegressor().fit(X, X.a), X, X.a)
    assert constant.findings[0].code == "no_better_than_constant"
    assert found(constant)["unused_features"].features == ["a", "b", "c"]
    labels = (X.a * 3).astype(int)
    coded = OutputCodeClassifier(LogisticRegression(), random_state=0).fit(X, labels)
    labels_only = report(coded, X, labels)
    assert "no_effects" in warned(labels_only)
    X = uniform(1100, "a").assign(id=[f"{i}x" for i in range(1100)])
    skipped = report(formula(lambda X: X.id.str.len(), X), X, X.id.str.len(), budget=None)
    assert warned(skipped)["feature_skipped"].features == ["id"]
    for result in (constant, labels_only, skipped):
        assert result.partial_dependence is None
        assert "<svg" in result.to_html()


def test_several_targets_and_unnamed_columns():
    X = uniform(80).to_numpy()
    result = report(LinearRegression().fit(X, X[:, :2]), X, X[:, :2], np.ones(80), top=1)
    assert (result.target, result.weight) == (["y", "y"], "sample_weight")
    assert [one.output for one in result.ale.effects] == [0, 1]


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"features": ["z"]}, "no feature 'z'"),
        ({"include": ["ale"]}, "include/0"),
        ({"include": ["drop_importance"], "max_rows": 3}, "folds"),
        ({"outputs": [4]}, "no output 4"),
    ],
)
def test_refusals(params, cause):
    X = uniform(20)
    with pytest.raises(InputError, match=cause):
        report(LinearRegression().fit(X, X.a), X, X.a, **params)


def test_the_bike_report_points_at_the_leak():
    table = public_table("hour.csv").sample(3000, random_state=0)
    X, y = table.drop(columns=["cnt", "dteday"]), table.cnt
    model = HistGradientBoostingRegressor(max_iter=40).fit(X, y)
    first = report(model, X, y, max_rows=1000, n_repeats=3, top=0).findings[0]
    assert (first.code, sorted(first.features)) == ("possible_leak", ["casual", "registered"])


def test_the_adult_report_ties_education_to_its_number():
    table = public_table("adult.csv")[:4000]
    X, y = table.drop(columns="income"), table.income
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(max_iter=15).fit(X, y)
    result = report(model, X, y, max_rows=1000, n_repeats=2, top=0)
    tied = [one.features for one in result.findings if one.code == "associated_features"]
    assert ["education", "education_num"] in tied
    assert "possible_leak" not in found(result)
