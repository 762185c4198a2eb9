"""Forests whose leaves are too many for kept tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

import interpret_core as core
from interpret_core.engines.shapley import costs, means, trees


def table(n_rows, n_columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return pd.DataFrame(values).add_prefix("x")


def values(result):
    return np.asarray(result.attributions[0].values)


@pytest.mark.parametrize("n_columns", [5, 20, 60])
def test_pairs_agree_with_tables_across_words_and_tiles(monkeypatch, n_columns):
    X = table(600, n_columns).mask(table(600, n_columns, 1) > 1.5)
    model = RandomForestRegressor(2, max_depth=8, random_state=0).fit(X, X.sum(axis=1))
    given = {"reference": X[:150], "reference_weight": np.arange(1, 151), "background_rows": 150}
    expected = values(core.shapley(model, X, **given))
    monkeypatch.setattr(trees, "KEPT_ENTRIES", 0)
    monkeypatch.setattr(costs.Costs, "most_passing_slots", lambda *sizes: 0)
    for n_rows in (1, 64, 65, 600):
        found = values(core.shapley(model, X[:n_rows], **given))
        np.testing.assert_allclose(found, expected[:n_rows], rtol=0, atol=1e-11)


def test_the_default_background_follows_the_cost_and_not_the_rows_asked_about(monkeypatch):
    monkeypatch.setattr(trees, "KEPT_ENTRIES", 2**12)
    X = table(1500, 8)
    deep = RandomForestRegressor(30, random_state=0).fit(X, X.sum(axis=1))
    one, many = (core.shapley(deep, X[:n], reference=X) for n in (1, 70))
    assert 32 < one.background_rows == many.background_rows < 500
    (notice,) = [w for w in one.warnings if w.code == "background_sampled"]
    assert f"{one.background_rows} of 1,500 rows, to bound the cost" in notice.message
    named = core.shapley(deep, X[:1], reference=X, background_rows=one.background_rows)
    np.testing.assert_allclose(
        [values(many)[0], values(named)[0]], [values(one)[0]] * 2, atol=1e-12
    )
    assert core.shapley(deep, X[:1], reference=X, background_rows=1500).background_rows == 1500
    shallow = RandomForestRegressor(30, max_depth=3, random_state=0).fit(X, X.sum(axis=1))
    assert core.shapley(shallow, X[:1], reference=X).background_rows == 1500


def test_units_shrink_as_a_forest_grows():
    def unit_rows(n_trees):
        at_seven = np.arange(64) == 7
        return costs.Costs(30_000 * n_trees * at_seven, 30.0 * n_trees * at_seven, 0).unit_rows(80)

    assert 32 <= unit_rows(1000) < unit_rows(100) <= 1024


def test_drift_in_slices_adds_up_and_agrees_with_whole_pairings(monkeypatch):
    X, later = table(300, 11), table(200, 11, 1) + 0.3
    model = KNeighborsRegressor().fit(X, X.x0 * X.x1 + X.x2)
    whole = core.drift(model, later, reference=X)
    monkeypatch.setattr(means, "unit_predictions", lambda engine: 4000)
    sliced = core.drift(model, later, reference=X)
    assert sliced.change == pytest.approx(model.predict(later).mean() - model.predict(X).mean())
    for ours, theirs in zip(sliced.features, whole.features, strict=True):
        assert 0 < abs(ours.contribution - theirs.contribution) < 4 * ours.error
        assert 0.4 < ours.error / theirs.error < 2.5
