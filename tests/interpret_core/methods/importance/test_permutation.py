import numpy as np
import pytest
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

from interpret_core import permutation_importance
from interpret_core.engines import base, batched
from interpret_core.methods.importance import permutation
from support.samples import (
    as_task,
    customers,
    encoded,
    fit,
    formula,
    means_of,
    uniform,
    values_of,
    warned,
)

METRICS = {
    "regression": ["r2", "neg_mean_absolute_error"],
    "binary": ["neg_log_loss", "accuracy", "roc_auc"],
    "multiclass": ["neg_log_loss", "f1_macro"],
}


@pytest.mark.parametrize("engine", ["batched", "auto"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", METRICS)
def test_equals_scikit_learn_for_the_same_seed(task, weighted, engine):
    X, y, weights = customers()
    y, weights = as_task(y, task), weights if weighted else None
    booster = (
        HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    )
    model = fit(encoded(X, booster(max_iter=10)), X, y, weights)
    result = permutation_importance(
        model, X, y, weights, metrics=METRICS[task], n_repeats=3, seed=7, engine=engine
    )
    expected = inspection.permutation_importance(
        model, X, y, sample_weight=weights, scoring=METRICS[task], n_repeats=3, random_state=7
    )
    for metric in METRICS[task]:
        np.testing.assert_allclose(
            values_of(result, metric), expected[metric].importances, atol=1e-12
        )
    first = result.importances[0]
    assert first.std == pytest.approx(expected[first.metric].importances_std[0])


def test_arrays_and_small_batches_give_the_same(monkeypatch):
    X = uniform(101).to_numpy()
    y = X @ [1, 2, 3]
    model = LinearRegression().fit(X, y)
    monkeypatch.setattr(batched, "BATCH_ROWS", 37)
    monkeypatch.setattr(base, "_BLOCK_VALUES", 250)
    monkeypatch.setattr(permutation, "_MOST_KEPT_DONORS", 0)
    result = permutation_importance(model, X, y, n_repeats=5, engine="batched")
    expected = inspection.permutation_importance(model, X, y, n_repeats=5, random_state=0)
    assert list(means_of(result)) == ["x0", "x1", "x2"]
    np.testing.assert_allclose(values_of(result), expected.importances, atol=1e-12)


def test_all_metrics_and_repeats_of_a_feature_share_one_call():
    X, calls = uniform(200), []
    model = formula(lambda X: calls.append(len(X)) or X.a + X.b, X)
    permutation_importance(model, X, X.a, metrics=METRICS["regression"], features=["a"])
    unchanged, shuffled = calls[-2:]
    assert unchanged == 200
    assert 1900 < shuffled <= 2000


def test_a_tuned_threshold_decides_the_labels():
    X, y, _ = customers()
    y = as_task(y, "binary")
    model = FixedThresholdClassifier(encoded(X, LogisticRegression()), threshold=0.8).fit(X, y)
    result = permutation_importance(model, X, y, n_repeats=2)
    expected = inspection.permutation_importance(model, X, y, n_repeats=2, random_state=0)
    np.testing.assert_allclose(values_of(result, "accuracy"), expected.importances, atol=1e-12)


def twins(n_rows=2000):
    X = uniform(n_rows)
    X["b"] = X.a + np.random.default_rng(1).normal(0, 0.01, n_rows)
    return X


def test_a_group_is_shuffled_as_one():
    X = twins()
    model = formula(lambda X: X.a - X.b + X.c, X)
    y, options = model.predict(X), {"metrics": ["neg_mean_squared_error"]}
    apart = permutation_importance(model, X, y, **options)
    named = permutation_importance(model, X, y, groups={"twins": ["a", "b"]}, **options)
    automatic = permutation_importance(model, X, y, groups="auto", **options)
    # Shuffling a term raises the squared error by twice its variance.
    assert means_of(apart)["a"] == pytest.approx(2 / 12, rel=0.05)
    assert means_of(named) == pytest.approx({"c": 2 / 12, "twins": 2 * 0.01**2}, rel=0.1)
    assert means_of(automatic)["a + b"] == means_of(named)["twins"]
    assert automatic.importances[-1].columns == ["a", "b"]
    assert "associated_features" in warned(apart)
    assert not named.warnings


def test_conditional_shuffling_measures_what_the_others_do_not_tell():
    random = np.random.default_rng(0)
    X = uniform(6000)
    X["b"] = random.choice(["x", "y", "z"], len(X))
    X["a"] = X.b.map({"x": 0, "y": 5, "z": 10}) + random.normal(size=len(X))
    model = formula(lambda X: X.a + 3 * X.c, X)
    result = permutation_importance(
        model, X, model.predict(X), metrics=["neg_mean_squared_error"], conditional=True
    )
    assert means_of(result) == pytest.approx({"a": 2, "b": 0, "c": 2 * 9 / 12}, rel=0.1)
    assert not result.warnings


def test_max_rows_takes_a_sample_that_the_seed_decides():
    X = uniform(500)
    model = formula(lambda X: X.a, X)
    first, again, other = (
        permutation_importance(model, X, X.a, max_rows=50, seed=s) for s in (1, 1, 2)
    )
    assert first.n_rows == 50
    assert first == again
    assert first.importances != other.importances
