import numpy as np
import pytest
from scipy.special import logit
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from interpret_core import partial_dependence
from support.samples import as_task, customers, encoded, formula, uniform, warned


def brute(model, X, effect, **options):
    # scikit-learn refuses integer columns.
    X = X.astype(dict.fromkeys(X.select_dtypes("integer"), float))
    grid = {
        name: np.array(values, dtype=object if isinstance(values[0], str) else float)
        for name, values in zip(effect.features, effect.grid, strict=True)
    }
    return inspection.partial_dependence(
        model, X, effect.features, custom_values=grid, method="brute", **options
    )


@pytest.mark.parametrize("engine", ["batched", "auto"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_equals_scikit_learns_brute_force(task, weighted, engine):
    X, y, weights = customers(150)
    y, weights = as_task(y, task), weights if weighted else None
    booster = (
        HistGradientBoostingRegressor if task == "regression" else HistGradientBoostingClassifier
    )
    model = encoded(X, booster(max_iter=10)).fit(X, y)
    for feature in ["age", "income", "city", ("age", "income"), ("city", "age")]:
        effects = partial_dependence(
            model, X, None, weights, features=[feature], grid_size=4, engine=engine
        ).effects
        expected = brute(model, X, effects[0], sample_weight=weights)["average"]
        np.testing.assert_allclose([effect.values for effect in effects], expected, atol=1e-12)


def test_ice_curves_are_the_rows_own():
    X, y, _ = customers(100)
    model = encoded(X, HistGradientBoostingRegressor(max_iter=10)).fit(X, y)
    options = {"features": ["income"], "grid_size": 5, "ice": 7}
    effect = partial_dependence(model, X, **options).effects[0]
    expected = brute(model, X, effect, kind="individual")["individual"][0]
    assert len(effect.ice.rows) == 7
    np.testing.assert_allclose(effect.ice.values, expected[effect.ice.rows], atol=1e-12)

    centred = partial_dependence(model, X, centered=True, **options).effects[0]
    expected -= expected[:, :1]
    np.testing.assert_allclose(centred.ice.values, expected[effect.ice.rows], atol=1e-12)
    np.testing.assert_allclose(centred.values, expected.mean(axis=0), atol=1e-12)


def test_ice_rows_are_positions_in_the_whole_table():
    X = uniform(200)
    effect = partial_dependence(
        formula(lambda X: X.b, X), X, features=["a"], ice=5, max_rows=20
    ).effects[0]
    np.testing.assert_allclose(np.array(effect.ice.values)[:, 0], X.b[effect.ice.rows])


def test_the_default_grid_has_fifty_points_from_end_to_end():
    X = uniform(1000).assign(a=lambda X: np.exp(10 * X.a))
    effect = partial_dependence(formula(lambda X: X.a, X), X, features=["a"]).effects[0]
    grid = effect.grid[0]
    assert (len(set(grid)), grid[0], grid[-1]) == (50, X.a.min(), X.a.max())
    nearest = np.abs(X.a.to_numpy()[:, None] - grid).argmin(axis=1)
    assert effect.counts == np.bincount(nearest).tolist()


def test_a_custom_grid_keeps_its_order_and_its_fractions():
    X, *_ = customers()
    model = formula(lambda X: X.age * 2 + (X.city == "Oslo"), X)
    grids = {"age": [200, 30.5], "city": ["Porto", "Oslo"]}
    result = partial_dependence(model, X, features=[("age", "city")], grid_values=grids)
    assert result.effects[0].grid == list(grids.values())
    np.testing.assert_allclose(result.effects[0].values, [[400, 401], [61, 62]])
    assert "outside the range" in result.warnings[0].message


def test_the_counts_of_a_pair_show_its_empty_cells():
    X = uniform(400).assign(b=lambda X: X.a)
    result = partial_dependence(formula(lambda X: X.a, X), X, features=[("a", "b")], grid_size=4)
    counts = np.array(result.effects[0].counts)
    assert counts.trace() == counts.sum() == 400
    assert "75%" in next(w.message for w in result.warnings if w.code == "extrapolation")


def test_the_link_scale_of_a_linear_model_is_its_coefficient():
    X = uniform(300)
    grid = {"features": ["a"], "grid_values": {"a": [0.25, 0.75]}, "response": "raw"}
    classifier = LogisticRegression().fit(X, np.where(X.a > X.b, "yes", "no"))
    counts = PoissonRegressor().fit(X, np.exp(2 * X.a))
    for model, options, sign in [
        (classifier, {}, 1),
        (classifier, {"positive_class": "no"}, -1),
        (counts, {}, 1),
    ]:
        result = partial_dependence(model, X, **grid, **options)
        assert result.scale == "raw"
        assert np.diff(result.effects[0].values)[0] == pytest.approx(sign * model.coef_.flat[0] / 2)


def test_the_link_scale_of_a_network_is_its_log_odds():
    X = uniform(50)
    model = MLPClassifier((4,), max_iter=20, random_state=0).fit(X, X.a > 0.5)
    raw, probability = (
        partial_dependence(model, X, features=["a"], ice=3, response=response).effects[0].ice.values
        for response in ("raw", "auto")
    )
    np.testing.assert_allclose(raw, logit(probability), atol=1e-9)


def test_a_classifier_without_probabilities_says_that_it_gives_scores():
    X = uniform(100)
    result = partial_dependence(LinearSVC().fit(X, X.a > 0.5), X, features=["a"])
    assert (result.scale, result.params.response) == ("raw", "raw")


def test_several_targets_get_an_effect_each():
    X = uniform(100)
    model = Ridge(1e-9).fit(X, np.column_stack([X.a, -2 * X.a]))
    effects = partial_dependence(model, X, features=["a"], grid_values={"a": [0.5]}).effects
    assert {e.output: e.values[0] for e in effects} == pytest.approx({0: 0.5, 1: -1})
    assert [
        e.output for e in partial_dependence(model, X, features=["a"], outputs=[1]).effects
    ] == [1]


def test_one_feature_that_cannot_be_explained_leaves_the_others():
    X = uniform(1500).assign(b=lambda X: X.b.astype("str"), c=np.nan)
    result = partial_dependence(formula(lambda X: X.a, X), X)
    assert [effect.features for effect in result.effects] == [["a"]]
    assert [w.features for w in result.warnings if w.code == "feature_skipped"] == [["b"], ["c"]]
    assert "only gaps" in warned(result)["feature_skipped"].message
