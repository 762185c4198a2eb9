"""Models with more than ten players."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor

import interpret_core as core
from interpret_core.engines.shapley import base
from support.samples import formula, normal, warned
from tests.interpret_core.methods.shapley.definition import assert_adds_up, by_definition, stacked

X = normal(300, "abcdefghijk")
SIGNAL = np.tanh(X.sum(axis=1) / 2) + X.a * X.b * X.c / 2
SMOOTH = formula(lambda t: np.tanh(t.to_numpy().sum(axis=1) / 2) * t.a, X)


def coverage(result, exact):
    return np.mean(np.abs(stacked(result) - exact) <= 1.96 * stacked(result, "errors") + 1e-12)


@pytest.mark.parametrize(("n_background", "tolerance"), [(100, 0.01), (100, 0.1), (3, 0.03)])
def test_intervals_cover_a_forests_exact_values(n_background, tolerance):
    model = RandomForestRegressor(5, max_depth=8, max_features=3, random_state=0).fit(X, SIGNAL)
    given = {"reference": X[-n_background:], "tolerance": tolerance}
    exact = core.shapley(model, X[:50], **given)
    result = core.shapley(model, X[:50], engine="batched", **given)
    assert (exact.exact, result.exact, result.engine) == (True, False, "sampled")
    assert 0.9 <= coverage(result, stacked(exact)) <= 0.98
    assert_adds_up(result, model.predict(X[:50]))


@pytest.mark.parametrize(
    "model", [SMOOTH, MLPRegressor(hidden_layer_sizes=16, max_iter=50, random_state=0)]
)
def test_intervals_cover_the_definition(model):
    rows, background = X[:25], X[-10:]
    model.fit(X, SIGNAL)
    result = core.shapley(model, rows, reference=background)
    assert 0.9 <= coverage(result, by_definition(model.predict, rows, background)[1]) <= 0.98
    assert_adds_up(result, model.predict(rows))


def test_sampling_ends_at_the_tolerance_or_says_that_it_did_not():
    spread = SMOOTH.predict(X[-100:]).std(ddof=0)
    loose = core.shapley(SMOOTH, X[:5], reference=X[-100:], tolerance=0.02)
    assert 0.005 * spread < stacked(loose, "errors").max() <= 0.02 * spread
    assert not loose.warnings
    tight = core.shapley(SMOOTH, X[:5], reference=X[-100:], tolerance=1e-5)
    assert "For 5 rows of 5" in warned(tight)["tolerance_not_reached"].message
    assert stacked(tight, "errors").mean() < stacked(loose, "errors").mean() / 2


def test_draws_depend_on_the_seed_and_the_row_alone():
    def values(rows, **params):
        return stacked(core.shapley(SMOOTH, rows, reference=X[-20:], **params))

    together = values(X[:6])
    np.testing.assert_allclose(values(X[5:6]), together[5:], atol=1e-12)
    np.testing.assert_allclose(values(X[:6][::-1]), together[::-1], atol=1e-12)
    assert np.abs(values(X[:6], seed=1) - together).max() > 1e-4


def test_a_long_background_goes_in_parts_with_the_same_draws(monkeypatch):
    whole = core.shapley(SMOOTH, X[:2], reference=X[-20:])
    monkeypatch.setattr(base, "_BATCH_CELLS", 20_000)
    in_parts = core.shapley(SMOOTH, X[:2], reference=X[-20:])
    np.testing.assert_allclose(stacked(in_parts), stacked(whole), atol=1e-12)


def test_an_unused_feature_gets_zero_and_a_cut_background_is_declared():
    result = core.shapley(formula(lambda t: t.a * t.b * t.c, X), X[:5], reference=X)
    assert not stacked(result)[:, 3:].any()
    assert result.background_rows == 100
    assert "a random 100 of 300 rows" in warned(result)["background_sampled"].message


def test_groups_bring_a_wide_table_within_enumeration():
    groups = {"rest": list("cdefghijk")}
    result = core.shapley(SMOOTH, X[:3], reference=X[-20:], groups=groups)
    players = [["a"], ["b"], groups["rest"]]
    assert (result.exact, result.features) == (True, ["a", "b", "rest"])
    expected = by_definition(SMOOTH.predict, X[:3], X[-20:], players=players)[1]
    np.testing.assert_allclose(stacked(result), expected, atol=1e-12)
