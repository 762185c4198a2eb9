import numpy as np
import pytest
from sklearn import compose, ensemble, linear_model, model_selection, preprocessing
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from interpret_core import drop_importance
from support.samples import as_task, customers, encoded, fit, means_of, uniform, values_of, warned

FOLDS = KFold(3, shuffle=True, random_state=0)


def by_hand(build, X, y, folds=FOLDS, metric="r2", weights=None, groups=None):
    """`build` makes the unfitted model for a table, so that no pruning is involved."""

    def scores(table):
        found = []
        for train, test in folds.split(table, y, groups):
            part = [None, None] if weights is None else [weights[train], weights[test]]
            model = fit(build(table), table.iloc[train], y.iloc[train], part[0])
            found.append(
                get_scorer(metric)(model, table.iloc[test], y.iloc[test], sample_weight=part[1])
            )
        return np.array(found)

    full = scores(X)
    return full.mean(), np.array([full - scores(X.drop(columns=name)) for name in X])


@pytest.mark.parametrize("engine", ["batched", "auto"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_equals_refitting_by_hand(task, weighted, engine):
    X, y, weights = customers()
    y, weights = as_task(y, task), weights if weighted else None
    is_regression = task == "regression"

    def build(table):
        return encoded(
            table, linear_model.Ridge() if is_regression else linear_model.LogisticRegression()
        )

    folds = (KFold if is_regression else StratifiedKFold)(5, shuffle=True, random_state=3)
    metric = "r2" if is_regression else "neg_log_loss"
    result = drop_importance(build(X).fit(X, y), X, y, weights, seed=3, engine=engine)
    baseline, expected = by_hand(build, X, y, folds, metric, weights)
    assert result.baseline[metric] == pytest.approx(baseline)
    np.testing.assert_allclose(values_of(result, metric), expected, atol=1e-9)


def where(table, names):
    return [i for i, name in enumerate(table) if name in names]


def scale_and_bin(select):
    def build(table):
        columns = compose.make_column_transformer(
            (preprocessing.StandardScaler(), select(table, "ac")),
            (preprocessing.OneHotEncoder(), select(table, "k")),
            ("drop", select(table, "d")),
            remainder=preprocessing.MinMaxScaler(),
        )
        return make_pipeline(columns, linear_model.Lasso(0.01))

    return build


def nested(table):
    inner_names = [name for name in table if name in "abk"]
    inner = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), where(inner_names, "k")), remainder="passthrough"
    )
    outer = compose.make_column_transformer((inner, inner_names), remainder="passthrough")
    return make_pipeline(outer, preprocessing.PolynomialFeatures(), linear_model.Ridge())


def constrained_boosting(table):
    return ensemble.HistGradientBoostingRegressor(
        max_iter=5,
        categorical_features=where(table, "k") or None,
        monotonic_cst=[int(name == "b") for name in table],
        interaction_cst=[where(table, "ak"), where(table, "bc")],
    )


def named_constraints(table):
    return ensemble.HistGradientBoostingRegressor(
        max_iter=5,
        categorical_features=[name for name in table if name == "k"] or None,
        monotonic_cst={name: -1 for name in table if name in "bc"},
    )


def boosting_after_columns(table):
    columns = compose.make_column_transformer(
        (preprocessing.OrdinalEncoder(), where(table, "k")), remainder="passthrough"
    )
    categories = [0] if "k" in table else None
    return make_pipeline(
        columns, ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=categories)
    )


def listed_categories(table):
    names = [name for name in table if name in "dk"]
    levels = {"k": [-1, 0, 1, 2, 3], "d": [0, 1]}
    encoder = preprocessing.OrdinalEncoder(categories=[levels[name] for name in names])
    columns = compose.make_column_transformer((encoder, names), remainder="passthrough")
    return make_pipeline(columns, linear_model.Ridge())


def lightgbm_constraints(table):
    lightgbm = pytest.importorskip("lightgbm")
    signs = [int(name == "b") for name in table]
    return lightgbm.LGBMRegressor(
        n_estimators=5, monotone_constraints=signs, verbose=-1, random_state=0
    )


def xgboost_constraints(table):
    xgboost = pytest.importorskip("xgboost")
    signs = "(" + ",".join(str(-int(name == "b")) for name in table) + ")"
    groups = [[name for name in table if name in group] for group in ("ak", "bcd")]
    return xgboost.XGBRegressor(
        n_estimators=5, monotone_constraints=signs, interaction_constraints=groups, random_state=0
    )


BUILDS = {
    "names": scale_and_bin(lambda table, names: [name for name in table if name in names]),
    "positions": scale_and_bin(where),
    "masks": scale_and_bin(lambda table, names: np.array([name in names for name in table])),
    "selectors": scale_and_bin(lambda table, names: compose.make_column_selector(f"[{names}]")),
    "nested": nested,
    "constraints": constrained_boosting,
    "named constraints": named_constraints,
    "constraints after a transformer": boosting_after_columns,
    "listed categories": listed_categories,
    "max_features": lambda t: ensemble.RandomForestRegressor(
        5, max_features=t.shape[1], random_state=0
    ),
    "components": lambda t: make_pipeline(
        PCA(t.shape[1]), SelectKBest(f_regression, k=t.shape[1]), linear_model.Ridge()
    ),
    "voting": lambda t: ensemble.VotingRegressor(
        [("one", nested(t)), ("two", constrained_boosting(t))]
    ),
    "transformed target": lambda t: compose.TransformedTargetRegressor(
        nested(t), transformer=preprocessing.StandardScaler()
    ),
    "lightgbm": lightgbm_constraints,
    "xgboost": xgboost_constraints,
}


def five_columns():
    X = uniform(200, "akbcd")
    X = X.assign(k=(X.k * 4).astype(int), d=(X.d > 0.5).astype(int))
    return X, X.a + X.k % 2 + X.b * X.c + X.d / 3


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_the_clone_really_loses_the_column(build):
    X, y = five_columns()
    result = drop_importance(build(X).fit(X, y), X, y, cv=3)
    # scikit-learn 1.10 scores XGBoost's float32 predictions in float32.
    atol = 1e-6 if build is BUILDS["xgboost"] else 1e-9
    np.testing.assert_allclose(values_of(result), by_hand(build, X, y)[1], atol=atol)


def test_a_model_fitted_on_an_array():
    X, y = five_columns()
    result = drop_importance(BUILDS["positions"](X).fit(X.to_numpy(), y), X.to_numpy(), y, cv=3)
    np.testing.assert_allclose(values_of(result), by_hand(BUILDS["positions"], X, y)[1], atol=1e-9)


def test_a_text_column_that_is_named_alone():
    X = uniform(90, "a").assign(note=["very good", "rather bad", "good enough"] * 30)
    y = X.a + X.note.str.contains("good")

    def build(table):
        parts = [(CountVectorizer(), "note")] if "note" in table else []
        return make_pipeline(
            compose.make_column_transformer(*parts, ("passthrough", where(table, "a"))),
            linear_model.Lasso(0.01),
        )

    result = drop_importance(build(X).fit(X, y), X, y, cv=3)
    np.testing.assert_allclose(values_of(result), by_hand(build, X, y)[1], atol=1e-9)


def test_a_clone_without_a_random_state_gets_the_seed():
    X, y = five_columns()
    result = drop_importance(ensemble.RandomForestRegressor(3).fit(X, y), X, y, cv=3)
    expected = by_hand(lambda _: ensemble.RandomForestRegressor(3, random_state=0), X, y)[1]
    np.testing.assert_allclose(values_of(result), expected, atol=1e-12)


def test_unshuffled_folds_and_the_loss_of_the_only_column():
    X, y = five_columns()
    model = linear_model.Ridge().fit(X[["a"]], y)
    result = drop_importance(model, X, y, shuffle=False)
    expected = cross_val_score(model, X[["a"]], y) - cross_val_score(DummyRegressor(), X, y)
    np.testing.assert_allclose(values_of(result)[0], expected, atol=1e-12)


def test_grouped_folds():
    X, y = five_columns()
    site = np.arange(len(X)) % 7
    model = linear_model.Ridge().fit(X, y)
    result = drop_importance(model, X.assign(site=site), y, cv=3, cv_group="site", shuffle=False)
    expected = by_hand(lambda _: linear_model.Ridge(), X, y, GroupKFold(3), groups=site)[1]
    np.testing.assert_allclose(values_of(result), expected, atol=1e-9)


def test_a_search_or_a_frozen_model_is_refitted_as_it_was_chosen():
    X, y = five_columns()
    search = model_selection.GridSearchCV(linear_model.Ridge(), {"alpha": [5, 500]}).fit(X, y)
    expected = by_hand(lambda _: linear_model.Ridge(5), X, y)[1]
    for model in (FrozenEstimator(search.best_estimator_), search):
        result = drop_importance(model, X, y, cv=3)
        np.testing.assert_allclose(values_of(result), expected, atol=1e-9)
    assert "search_not_repeated" in warned(result)


def test_a_level_that_only_a_test_fold_has():
    X, y = five_columns()
    X.loc[0, "k"] = 9
    model = nested(X).fit(X, y)
    assert means_of(drop_importance(model, X, y))["k"] > 0.3


def test_twins_cover_for_each_other_until_they_are_grouped():
    X = uniform(300).assign(b=lambda X: 2 * X.a)
    y = X.a + X.c
    model = linear_model.Ridge(1e-6).fit(X, y)
    apart, together = (drop_importance(model, X, y, groups=groups) for groups in (None, "auto"))
    assert means_of(apart)["a"] == pytest.approx(0, abs=1e-6)
    assert means_of(together)["a + b"] == pytest.approx(0.5, abs=0.07)
    assert warned(apart)["associated_features"].features == ["a", "b"]


def test_a_class_that_the_rows_lack():
    X, y, _ = customers()
    y = as_task(y, "multiclass")
    model = encoded(X, linear_model.LogisticRegression()).fit(X, y)
    X, y = X[y != "low"], y[y != "low"]
    result = drop_importance(model, X, y, shuffle=False)
    for metric, found in result.baseline.items():
        assert found == pytest.approx(cross_val_score(model, X, y, scoring=metric).mean())
