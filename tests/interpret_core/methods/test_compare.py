import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import get_scorer

from interpret_core import InputError, compare
from support.samples import as_task, customers, encoded, formula, uniform, warned
from tests.interpret_core.methods.report.test_report import found


@pytest.fixture(scope="module")
def pair():
    X, y, weights = customers()
    y = as_task(y, "binary")
    tables = X.drop(columns="noise"), X.drop(columns="age").iloc[:, ::-1]
    models = [encoded(own, LogisticRegression()).fit(own, y) for own in tables]
    return models, tables, X, y, weights


def test_each_side_is_what_scikit_learn_gives(pair):
    models, tables, X, y, weights = pair
    result = compare(*models, X, y, weights, n_repeats=3, seed=4, grid_size=5)
    assert (result.added, result.removed) == (["age"], ["noise"])
    for side, model, table in zip(("model", "against"), models, tables, strict=True):
        for score in result.scores:
            expected = get_scorer(score.metric)(model, table, y, sample_weight=weights)
            assert getattr(score, side) == pytest.approx(expected)
        means = permutation_importance(
            model,
            table,
            y,
            scoring="neg_log_loss",
            n_repeats=3,
            random_state=4,
            sample_weight=weights,
        ).importances_mean
        own = {one.feature: getattr(one, side) for one in result.importances[:4]}
        assert own == pytest.approx(dict.fromkeys(X, 0) | dict(zip(table, means, strict=True)))
        for effect in result.effects:
            expected = [
                np.average(
                    model.predict_proba(X.assign(**{effect.feature: at})[list(table)])[:, 1],
                    weights=weights,
                )
                for at in effect.grid
            ]
            assert getattr(effect, side) == pytest.approx(expected)
            assert effect.change == pytest.approx(np.subtract(effect.model, effect.against))
    differ = models[0].predict(tables[0]) != models[1].predict(tables[1])
    assert result.flipped.share == pytest.approx(np.average(differ, weights=weights))


def test_intervals_are_scipys_paired_t_and_wilson(pair):
    models, tables, X, y, _ = pair
    result = compare(*models, X, y, features=["age"])
    labels = [model.predict(table) for model, table in zip(models, tables, strict=True)]
    paired = stats.ttest_rel(*[(own == y).astype(float) for own in labels])
    assert result.scores[1].ci == pytest.approx(tuple(paired.confidence_interval()))
    flips = stats.binomtest(int((labels[0] != labels[1]).sum()), len(X))
    assert result.flipped.rows == flips.k
    assert result.flipped.ci == pytest.approx(tuple(flips.proportion_ci(method="wilson")))


def test_paired_intervals_cover_the_truth_and_are_no_wider_than_they_need_be():
    """With y = a + ab + noise, the models differ by 0.1ab, and every change has a closed form."""
    template = uniform(2, "ab")
    new = formula(lambda X: X.a + X.a * X.b, template)
    old = formula(lambda X: X.a + 0.9 * X.a * X.b, template)
    # Shuffling a costs 2 Var(a) E[(1 + b)(1 + kb)], for k = 1 and 0.9.
    truths = np.array([0.01 / 9, 2 / 12 * 0.1 * (1 / 2 + 1 / 3), 0.1 / 2])
    changes, intervals = [], []
    for seed in range(200):
        X = uniform(200, "ab", seed + 1000)
        y = new.predict(X) + np.random.default_rng(seed + 5000).normal(0, 0.3, len(X))
        X.loc[0, "a"], y[0] = 1, 1 + X.b[0]
        params = {"metrics": ["neg_mean_squared_error"], "features": ["a"], "grid_size": 2}
        result = compare(new, old, X, y, seed=seed, n_repeats=5, **params)
        score, importance, effect = result.scores[0], result.importances[0], result.effects[0]
        changes.append([score.change, importance.change, effect.change[-1]])
        intervals.append([score.ci, importance.ci, effect.ci[-1]])
    low, high = np.moveaxis(np.array(intervals), -1, 0)
    assert (((low < truths) & (truths < high)).mean(axis=0) > 0.9).all()
    needed = 2 * 1.96 * np.std(changes, axis=0)
    assert (high - low).mean(axis=0) == pytest.approx(needed, rel=0.15)


def test_a_model_does_not_differ_from_itself(pair):
    (model, _), _, X, y, weights = pair
    result = compare(model, model, X, y, weights, max_rows=100)
    assert set(found(result)) == {"score_unclear"}
    assert {one.ci for one in [*result.scores, *result.importances]} == {(0, 0)}
    assert not np.any([point for effect in result.effects for point in effect.ci])


def test_findings_have_a_direction_that_a_gate_can_use():
    X = uniform(500)
    good, poor = formula(lambda X: X.a + X.b, X), formula(lambda X: X.a + 0.5, X[["a", "c"]])
    forward, backward = (found(compare(*p, X, X.a + X.b)) for p in ((good, poor), (poor, good)))
    assert set(forward) == {
        "score_better",
        "features_added",
        "importance_changed",
        "effect_changed",
    }
    assert forward["importance_changed"].features == forward["effect_changed"].features == ["b"]
    assert "more on 'b'" in forward["importance_changed"].message
    assert "less on 'b'" in backward["importance_changed"].message
    assert backward["score_worse"].severity == "warning"
    assert backward["features_removed"].features == ["b"]


def test_a_useless_old_model_is_not_held_against_the_new_one():
    X = uniform(100)
    result = compare(formula(lambda X: X.a, X), formula(lambda X: X.b, X), X, X.a)
    assert {one.severity for one in result.findings} == {"info"}
    assert "against_no_better_than_constant" in warned(result)


def test_each_model_reads_levels_in_its_own_way():
    X = pd.DataFrame({"kind": ["a", "b", "c"] * 50})
    y = X.kind.map({"a": 0.0, "b": 1.0, "c": 5.0})
    known = X.kind != "a"
    old = HistGradientBoostingRegressor(max_iter=5).fit(X[known].astype("category"), y[known])
    new = encoded(X, LinearRegression()).fit(X, y)
    for effect, side, other in [
        (compare(new, old, X, y).effects[0], "against", "model"),
        (compare(old, new, X, y).effects[0], "model", "against"),
    ]:
        assert (effect.grid, getattr(effect, other)) == (list("abc"), pytest.approx([0, 1, 5]))
        assert getattr(effect, side) == pytest.approx(old.predict(X[:3].astype("category")))


def test_models_without_a_common_scale_have_no_curves():
    X = uniform(80)
    y = X.a > 0.5
    result = compare(LogisticRegression().fit(X, y), RidgeClassifier().fit(X, y), X, y)
    assert ([one.metric for one in result.scores], result.effects) == (["accuracy"], [])
    assert "no_effects" in warned(result)


def test_refusals_say_which_model():
    X = uniform(40)
    model = LinearRegression().fit(X[["a"]], X.a)
    with pytest.raises(InputError, match=r"predicts 1 number.*classes False, True"):
        compare(model, LogisticRegression().fit(X, X.a > 0.5), X, X.a)
    with pytest.raises(InputError, match=r"in 'against'.*needs 'c'"):
        compare(model, LinearRegression().fit(X, X.a), X[["a", "b"]], X.a)
    with pytest.raises(InputError, match=r"in 'against'.*could not predict"):
        compare(model, LinearRegression().fit(X, X.a), X.assign(b=np.nan), X.a)
