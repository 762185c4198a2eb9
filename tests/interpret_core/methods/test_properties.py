"""What must hold for any table and model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import interpret_core as core
from support.samples import encoded, formula, means_of

seeded = settings(max_examples=15, derandomize=True, deadline=None, database=None)


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    n_rows, shared = draw(st.integers(30, 150)), draw(st.floats(0, 3))
    common = shared * random.normal(size=n_rows)
    a, b, c, d = common + random.normal(size=(4, n_rows))
    X = pd.DataFrame(
        {"a": a, "b": (2 * b).astype(int), "c": np.array(list("pqrs"))[c.astype(int) % 4], "d": d}
    )
    X["e"] = np.where(random.uniform(size=n_rows) < 0.5, "yes", "no")
    if draw(st.booleans()):
        X.loc[::7, "a"] = np.nan
    weights = random.uniform(0, 2, n_rows) if draw(st.booleans()) else None
    return X, a + b * d + (X.c == "p"), weights


@seeded
@given(tables(), st.sampled_from(["a", "b", "c"]), st.sampled_from(["auto", "batched"]))
def test_an_unused_feature_has_zero_importance_and_a_flat_effect(table, unused, engine):
    X, y, weights = table
    columns = make_column_transformer(
        ("drop", [unused]),
        (OneHotEncoder(sparse_output=False), [name for name in "ce" if name != unused]),
        remainder="passthrough",
    )
    model = make_pipeline(
        columns, HistGradientBoostingRegressor(max_iter=5, min_samples_leaf=3)
    ).fit(X, y)
    options = {"features": [unused], "engine": engine}
    importance = core.permutation_importance(model, X, y, weights, **options).importances[0]
    assert importance.values == [0] * 10
    assert importance.ci == (0, 0)
    assert means_of(core.drop_importance(model, X, y, weights, cv=2, **options))[unused] == 0
    assert means_of(core.tree_importance(model))[unused] == 0
    assert (
        np.ptp(core.partial_dependence(model, X, None, weights, **options).effects[0].values)
        < 1e-12
    )
    assert not np.any(core.ale(model, X, None, weights, **options).effects[0].values)


@seeded
@given(tables())
def test_an_additive_model_has_no_interaction(table):
    X, _, weights = table
    model = formula(lambda X: np.sin(X.a.fillna(2)) + X.b**2 + 3 * (X.c == "q") - (X.e == "no"), X)
    pairs = [("a", "b"), ("c", "a"), ("b", "c"), ("c", "e")]
    for effect in core.ale(model, X, None, weights, features=pairs, bins=6).effects:
        np.testing.assert_allclose(effect.values, 0, atol=1e-10)
    assert {one.h2 for one in core.interaction_strength(model, X, None, weights).interactions} == {
        0
    }


CALLS = [
    (core.permutation_importance, {"groups": "auto"}),
    (core.permutation_importance, {"conditional": True}),
    (core.drop_importance, {"cv": 2}),
    (core.partial_dependence, {"grid_size": 5}),
    (core.conditional_dependence, {"bins": 5}),
    (core.ale, {"bins": 5}),
    (core.interaction_strength, {"top": 0}),
]


@settings(seeded, max_examples=6)
@given(tables(), st.permutations(list("abcde")))
def test_the_order_of_columns_changes_nothing(table, order):
    X, y, weights = table
    model, reordered_model = (encoded(t, Ridge()).fit(t, y) for t in (X, X[order]))
    for method, options in CALLS:
        result = method(model, X, y, weights, **options)
        assert method(model, X[order], y, weights, **options) == result
        own, other = (
            one.to_frame().sort_values("feature", kind="stable", ignore_index=True)
            for one in (result, method(reordered_model, X[order], y, weights, **options))
        )
        pd.testing.assert_frame_equal(own, other, atol=1e-7)


@pytest.mark.parametrize(("method", "options"), CALLS)
def test_the_callers_table_is_left_as_it_was(method, options):
    X = pd.DataFrame({"a": np.arange(20.0), "b": list("xy") * 10}, index=np.arange(20)[::-1] % 7)
    before = X.copy()
    result = method(encoded(X, Ridge()).fit(X, X.a), X, X.a, **options)
    pd.testing.assert_frame_equal(X, before)
    assert (
        type(result)
        .model_validate_json(result.model_dump_json())
        .to_frame()
        .equals(result.to_frame())
    )
