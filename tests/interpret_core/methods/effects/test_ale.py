import numpy as np
import pandas as pd
import pytest

from interpret_core import ale, conditional_dependence
from support.samples import formula, uniform, warned
from tests.interpret_core.methods.effects.ale_reference import (
    assert_matches,
    params_of,
    rebuild,
    reference_cases,
)


def test_matches_the_authors_package():
    cases = reference_cases()
    assert len(cases) > 20
    for case in cases:
        model, X = rebuild(case)
        for engine in ("batched", "auto"):
            effect = ale(model, X, engine=engine, **params_of(case)).effects[0]
            assert_matches(case, effect.grid, effect.values)


def plain_ale(function, X, weights, n_intervals):
    ordered, n = np.sort(X.a), len(X)
    edges = [ordered[0]] + [
        ordered[-(-k * n // n_intervals) - 1] for k in range(1, n_intervals + 1)
    ]
    values, totals = [0.0], []
    for k in range(n_intervals):
        inside = ((X.a > edges[k]) | (k == 0)) & (X.a <= edges[k + 1])
        change = function(X[inside].assign(a=edges[k + 1])) - function(X[inside].assign(a=edges[k]))
        values.append(values[-1] + np.average(change, weights=weights[inside]))
        totals.append(weights[inside].sum())
    values = np.array(values)
    return edges, values - np.average((values[1:] + values[:-1]) / 2, weights=totals)


def test_equals_the_definition_with_weights():
    X, weights = uniform(203), np.random.default_rng(1).uniform(0.1, 3, 203)

    def function(X):
        return np.sin(4 * X.a) * X.b + X.a * X.c

    effect = ale(formula(function, X), X, None, weights, features=["a"], bins=7).effects[0]
    edges, expected = plain_ale(function, X, weights, 7)
    assert effect.grid == [edges]
    assert effect.counts == [29] * 7
    np.testing.assert_allclose(effect.values, expected, atol=1e-12)


def test_levels_are_ordered_by_what_goes_with_them():
    X = uniform(600)
    X["b"] = np.array(["c", "a", "d", "b"])[(3 * X.a + X.c).astype(int)]
    X["c"] = 0.0
    heights = {"a": 1.0, "b": 5.0, "c": -2.0, "d": 0.5}
    effect = ale(formula(lambda X: X.b.map(heights), X), X, features=["b"]).effects[0]
    assert effect.grid == [["b", "d", "a", "c"]]
    assert effect.counts == [int((X.b == level).sum()) for level in "bdac"]
    expected = [heights[level] - X.b.map(heights).mean() for level in "bdac"]
    np.testing.assert_allclose(effect.values, expected, atol=1e-12)


def test_two_categories_give_the_interaction_of_a_balanced_table():
    table = np.random.default_rng(0).normal(size=(3, 4))
    X = pd.DataFrame([(i, j) for i in range(3) for j in range(4)] * 5, columns=["a", "b"])
    model = formula(lambda X: table[X.a, X.b], X)
    effect = ale(model, X, features=[("a", "b")], categorical=["a", "b"]).effects[0]
    expected = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    np.testing.assert_allclose(effect.values, expected[np.ix_(*effect.grid)], atol=1e-12)
    assert effect.counts == [[5] * 4] * 3


def test_a_product_of_independent_numbers():
    X = uniform(20_000)
    effect = ale(
        formula(lambda X: X.a * X.b + X.a**2, X), X, features=[("a", "b")], bins=10
    ).effects[0]
    expected = np.outer(np.array(effect.grid[0]) - 0.5, np.array(effect.grid[1]) - 0.5)
    np.testing.assert_allclose(effect.values, expected, atol=0.006)


def test_number_by_category_is_the_transpose():
    X = uniform(60).assign(b=lambda X: (3 * X.a + X.b).astype(int).astype("str"))
    model = formula(lambda X: X.a**2 * X.b.astype(int) ** 2, X)
    result = ale(model, X, features=[("a", "b"), ("b", "a")], bins=5)
    one, other = result.effects
    np.testing.assert_allclose(one.values, np.transpose(other.values), atol=1e-12)
    assert np.min(one.counts) == 0
    assert "hold none" in warned(result)["sparse_bins"].message


@pytest.mark.parametrize("categorical", [[], ["a"]])
def test_the_band_is_that_of_a_bootstrap_over_rows(categorical):
    X = uniform(600).assign(a=lambda X: (X.a * 2).round() if categorical else X.a)
    model, random = formula(lambda X: X.a * (1 + 4 * X.b), X), np.random.default_rng(0)
    options = {"features": ["a"], "bins": 4, "categorical": categorical}
    effect = ale(model, X, **options).effects[0]
    # Weights resample the rows and leave the edges and the order of levels where they are.
    draws = [
        ale(model, X, None, random.exponential(size=600), **options).effects[0].values
        for _ in range(300)
    ]
    half_width = np.subtract(effect.band.high, effect.values)
    np.testing.assert_allclose(half_width, 1.96 * np.std(draws, axis=0), rtol=0.12)


def test_the_m_plot_equals_its_definition():
    X, weights = uniform(200), np.random.default_rng(1).uniform(0.1, 3, 200)
    model = formula(lambda X: X.a**2 + X.b, X)
    edges = np.array(ale(model, X, features=["a"], bins=5).effects[0].grid[0])
    effect = conditional_dependence(model, X, None, weights, features=["a"], bins=5).effects[0]
    middles, interval = (
        (edges[1:] + edges[:-1]) / 2,
        pd.cut(X.a, edges, include_lowest=True, labels=False),
    )
    expected = [
        m**2 + np.average(X.b[interval == k], weights=weights[interval == k])
        for k, m in enumerate(middles)
    ]
    np.testing.assert_allclose(effect.grid[0], middles)
    np.testing.assert_allclose(effect.values, expected)


def test_the_m_plot_gives_levels_few_values_and_mass_points_their_own_rows():
    X = uniform(1000, "abcd")
    X = X.assign(
        a=np.where(X.a < 0.5, 40, (X.d * 80).astype(int)),
        b=(X.b * 4).astype(int),
        c=(X.c > 0.3).map(str),
    )
    model = formula(lambda X: X.a + X.b + X.d, X)
    predictions = pd.Series(model.predict(X))
    mass, few, levels, _ = conditional_dependence(model, X, bins=10).effects
    np.testing.assert_allclose(few.values, predictions.groupby(X.b).mean())
    np.testing.assert_allclose(levels.values, predictions.groupby(X.c).mean())
    assert all(type(point) is int for point in mass.grid[0])
    assert mass.values[mass.grid[0].index(40)] == pytest.approx(predictions[X.a == 40].mean())


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("values", [[0, 1], [0, 1, 5]], ids=["flag", "count"])
def test_the_curve_of_a_few_values_is_centred_on_the_rows(values, is_weighted):
    X = uniform(400, "a").assign(n=np.resize([values[0]] * 18 + values[-2:], 400))
    weights = 1 + X.n * is_weighted
    result = ale(formula(lambda X: 3 * X.n + X.a, X), X, sample_weight=weights, features=["n"])
    (effect,) = result.effects
    mean = np.average(X.n, weights=weights)
    np.testing.assert_allclose(effect.values, 3 * (np.array(values) - mean), atol=1e-9)
    error = 3 * np.sqrt(np.sum((weights / weights.sum() * (X.n - mean)) ** 2))
    np.testing.assert_allclose(np.subtract(effect.band.high, effect.values), 1.97 * error, rtol=0.1)


def test_a_pair_with_a_rare_flag_shows_its_interaction_where_the_flag_is_set():
    X = pd.DataFrame({"a": np.repeat(np.arange(5), 20), "flag": ([1] + [0] * 19) * 5})
    (effect,) = ale(
        formula(lambda X: X.a * X.flag, X), X, features=[("a", "flag")], bins=20
    ).effects
    np.testing.assert_allclose(effect.values, np.outer(np.arange(5) - 2, [-0.05, 0.95]), atol=1e-9)
