import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, inspection, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from interpret_core import InputError, partial_dependence, tree_importance
from support.samples import customers, encoded, means_of, uniform, warned


def from_training(model, **options):
    return partial_dependence(model, background="training", **options)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(max_depth=5),
        ensemble.RandomForestRegressor(5, max_depth=5),
        ensemble.GradientBoostingRegressor(n_estimators=10),
        ensemble.HistGradientBoostingRegressor(max_iter=10),
    ],
    ids=lambda model: type(model).__name__,
)
def test_equals_scikit_learns_recursion_plus_the_initial_estimate(model):
    X = uniform(300).assign(b=lambda X: X.a + X.b / 3)
    y = 10 + X.a * X.b + X.c
    model.fit(X, y)
    start = y.mean() if "Boosting" in type(model).__name__ else 0
    for effect in from_training(model, features=["a", ("b", "c")], grid_size=6).effects:
        grid = dict(zip(effect.features, effect.grid, strict=True))
        expected = inspection.partial_dependence(
            model, X, effect.features, custom_values=grid, method="recursion"
        )
        np.testing.assert_allclose(effect.values, expected["average"][0] + start, atol=1e-9)
        assert effect.band is effect.counts is None


def full_factorial():
    """Columns so independent that training shares and the training rows must give the same."""
    index = pd.MultiIndex.from_product([np.arange(1, 9), ["p", "q", "r"], np.arange(1, 6) / 4])
    X = pd.concat([index.to_frame(index=False, name=list("abc"))] * 4, ignore_index=True)
    return X, X.a * (X.b == "q") + np.sin(X.a) + 1 + 3 * X.c


def booster(library, name, **options):
    return getattr(pytest.importorskip(library), name)(n_estimators=8, **options)


def behind(number_step, model):
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(), ["b"]), (number_step, ["a", "c"])
    )
    return make_pipeline(columns, model)


MODELS = {
    "scaled": lambda: behind(
        preprocessing.StandardScaler(), ensemble.GradientBoostingRegressor(n_estimators=8)
    ),
    "logarithm": lambda: behind(preprocessing.FunctionTransformer(np.log), DecisionTreeRegressor()),
    "binned": lambda: behind(
        preprocessing.KBinsDiscretizer(4, strategy="uniform"), DecisionTreeRegressor()
    ),
    "categories": lambda: ensemble.HistGradientBoostingRegressor(max_iter=8),
    "poisson": lambda: ensemble.HistGradientBoostingRegressor(max_iter=8, loss="poisson"),
    "tree classifier": lambda: behind("passthrough", DecisionTreeClassifier(max_depth=4)),
    "boosted classifier": lambda: ensemble.HistGradientBoostingClassifier(max_iter=8),
    "lightgbm": lambda: booster("lightgbm", "LGBMRegressor", verbose=-1, min_data_per_group=5),
    "xgboost": lambda: booster("xgboost", "XGBRegressor", enable_categorical=True),
}


@pytest.mark.parametrize("name", MODELS)
def test_equals_the_dataset_background_where_columns_are_independent(name):
    X, y = full_factorial()
    X["b"] = X.b.astype("category")
    model = MODELS[name]().fit(X, pd.qcut(y, 3, labels=False) if "classifier" in name else y)
    result = from_training(model)
    assert result.n_rows is None
    assert (
        (result.scale == "raw")
        == (name in ("poisson", "boosted classifier"))
        == ("link_scale" in warned(result))
    )
    grids = {effect.features[0]: effect.grid[0] for effect in result.effects}
    assert grids["b"] == ["p", "q", "r"]
    assert 0 < min(grids["a"]) < max(grids["a"]) < 10
    response = "raw" if result.scale == "raw" else "auto"
    expected = partial_dependence(model, X, grid_values=grids, response=response, engine="batched")
    for own, other in zip(result.effects, expected.effects, strict=True):
        np.testing.assert_allclose(own.values, other.values, atol=1e-5)


def test_the_grid_lies_between_the_splits():
    X, y = full_factorial()
    X = X[["a", "c"]].assign(unused=0.0)
    result = from_training(DecisionTreeRegressor().fit(X, y))
    assert result.effects[0].grid == [[1, 2, 3, 4, 5, 6, 7, 8]]
    assert result.effects[2].values == pytest.approx([y.mean()])
    assert warned(result)["unused_feature"].features == ["unused"]


def test_encoded_columns_are_added_back_to_their_source():
    X, y, _ = customers()
    model = encoded(X, ensemble.RandomForestRegressor(5, random_state=0)).fit(X, y)
    age, income, noise, *city = model[-1].feature_importances_
    result = tree_importance(model)
    assert means_of(result) == pytest.approx(
        {"age": age, "income": income, "city": sum(city), "noise": noise}
    )
    assert result.importances[0].metric == "impurity"


@pytest.mark.parametrize("name", ["categories", "lightgbm", "xgboost"])
def test_boosters_report_their_total_gain(name):
    X, _ = full_factorial()
    X["b"] = X.b.astype("category")
    terms = {"a": 1.0 * (X.a > 4), "b": 2.0 * (X.b == "q")}
    shares = means_of(tree_importance(MODELS[name]().fit(X, sum(terms.values()))))
    # Each term of an additive target gains in proportion to its variance.
    total = sum(term.var() for term in terms.values())
    assert shares == pytest.approx(
        {"a": terms["a"].var() / total, "b": terms["b"].var() / total, "c": 0}, abs=0.01
    )
    assert sum(shares.values()) == pytest.approx(1)


def test_a_pipeline_that_mixes_columns_is_refused():
    X = uniform(50)
    model = make_pipeline(PCA(), DecisionTreeRegressor()).fit(X, X.a)
    with pytest.raises(InputError, match="mixes 'a', 'b', 'c'"):
        tree_importance(model)
    with pytest.raises(InputError, match="cannot be traced back"):
        from_training(model)
    with pytest.raises(InputError, match="mixes it with other features"):
        from_training(model, features=["a"], grid_values={"a": [0.5]})
