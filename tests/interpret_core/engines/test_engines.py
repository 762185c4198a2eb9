"""Every fast engine against the batched one, which only calls the model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble, impute, linear_model, preprocessing, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

import interpret_core as core
from interpret_core.engines import encoding
from interpret_core.engines.trees import sums
from support.samples import customers, encoded, numbers_in, uniform

seeded = settings(
    max_examples=4, derandomize=True, deadline=None, database=None, phases=["generate"]
)
NUMBERS, WORDS = ["a", "b", "c"], ["d", "e"]


def draw_table(random, n_rows, n_levels):
    X = pd.DataFrame(
        {
            "a": random.normal(size=n_rows),
            "b": random.integers(-3, 6, n_rows),
            "c": random.integers(0, 8, n_rows) / 10,
            "d": random.choice([f"level {i}" for i in range(n_levels)], n_rows),
            "e": random.choice(["x", "y"], n_rows),
        }
    )
    y = (
        X.a * X.b
        + 5 * X.c
        + X.d.str[-1].astype(int) % 3
        + (X.e == "x")
        + random.normal(size=n_rows)
    )
    return X, y


def with_gaps(random, X, names):
    return X.assign(**{name: X[name].mask(random.uniform(size=len(X)) < 0.1) for name in names})


def columns(numbers="passthrough", words=None):
    words = words or preprocessing.OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((numbers, NUMBERS), (words, WORDS), sparse_threshold=0)


def filled(*steps):
    return make_pipeline(impute.SimpleImputer(add_indicator=True), *steps)


def ordinal():
    return preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


def lightgbm(task, **options):
    kind = getattr(pytest.importorskip("lightgbm"), f"LGBM{task}")
    return kind(n_estimators=4, min_child_samples=1, min_data_per_group=3, verbose=-1, **options)


def xgboost(task, **options):
    kind = getattr(pytest.importorskip("xgboost"), f"XGB{task}")
    return kind(n_estimators=4, enable_categorical=True, min_child_weight=0, **options)


def sparse_columns():
    return columns(filled()).set_params(sparse_threshold=1)


def of(module, name):
    return lambda task, **options: getattr(module, name + task)(random_state=0, **options)


forest, boosting = of(ensemble, "RandomForest"), of(ensemble, "GradientBoosting")
histogram = of(ensemble, "HistGradientBoosting")

# Each takes the task and the most leaves. One that is no pipeline gets `category` columns.
TREES = {
    "tree": lambda t, n: make_pipeline(columns(), of(tree, "DecisionTree")(t, max_leaf_nodes=n)),
    "forest": lambda t, n: make_pipeline(columns(), forest(t, n_estimators=4, max_leaf_nodes=n)),
    "extra trees": lambda t, n: make_pipeline(
        columns(words=ordinal()), of(ensemble, "ExtraTrees")(t, n_estimators=3, max_leaf_nodes=n)
    ),
    "boosting": lambda t, n: make_pipeline(
        sparse_columns(), boosting(t, n_estimators=3, max_depth=None, max_leaf_nodes=n)
    ),
    "histogram": lambda t, n: histogram(t, max_iter=3, max_leaf_nodes=n, min_samples_leaf=1),
    "lightgbm": lambda t, n: lightgbm(t, num_leaves=n),
    "xgboost": lambda t, n: xgboost(t, max_leaves=n, max_depth=12),
    "xgboost, sparse": lambda t, n: make_pipeline(sparse_columns(), xgboost(t, max_leaves=n)),
}


def linear(task):
    return linear_model.Ridge() if task == "Regressor" else linear_model.LogisticRegression()


def network(task, sizes, activation):
    kind = MLPRegressor if task == "Regressor" else MLPClassifier
    return kind(hidden_layer_sizes=sizes, activation=activation, max_iter=5, random_state=0)


OTHERS = {
    "network": lambda t: make_pipeline(columns(filled()), network(t, (700,), "relu")),
    "network, deep": lambda t: make_pipeline(sparse_columns(), network(t, (6, 4), "tanh")),
    "linear": lambda t: make_pipeline(columns(filled(preprocessing.StandardScaler())), linear(t)),
    "linear, sparse": lambda t: make_pipeline(sparse_columns(), linear(t)),
    "linear, splines": lambda t: make_pipeline(
        columns(filled(preprocessing.SplineTransformer(n_knots=3))), linear(t)
    ),
    "pipeline": lambda t: make_pipeline(
        columns(filled(preprocessing.RobustScaler())),
        PCA(4),
        KNeighborsRegressor() if t == "Regressor" else network(t, (5,), "relu"),
    ),
}


def assert_agree(method, engine, *arguments, tolerance=1e-9, **options):
    fast, batched = (method(*arguments, engine=name, **options) for name in ("auto", "batched"))
    assert batched.engine == "batched"
    assert fast.engine == engine, fast.engine_fallback
    ours, theirs = numbers_in(fast.model_dump()), numbers_in(batched.model_dump())
    np.testing.assert_allclose(
        ours, theirs, rtol=tolerance, atol=tolerance, err_msg=method.__name__
    )
    return fast


def assert_every_method_agrees(engine, model, X, y, weights, tolerance=1e-9):
    def check(method, **options):
        assert_agree(method, engine, model, X, y, weights, tolerance=tolerance, **options)

    is_classifier, is_exact = hasattr(model, "classes_"), tolerance == 1e-9
    check(core.permutation_importance, n_repeats=3, groups={"two": ["a", "d"]})
    if is_classifier and is_exact:
        check(core.permutation_importance, n_repeats=2, metrics=["roc_auc_ovr"])
    # Halves are where trees split integers, and tenths are not exact in float32.
    grids = {"b": [-0.5, 2.5, 0.5, 1, 9], "c": [0.05, 0.1, 0.15, 0.25, 0.3]}
    features = [*X, ("b", "d"), ("a", "c")]
    check(core.partial_dependence, features=features, grid_size=7, grid_values=grids, ice=3)
    check(core.ale, features=features, bins=4)
    check(core.conditional_dependence, bins=4)
    if is_exact:
        check(core.interaction_strength, max_rows=40, top=1)


def random_case(seed, n_classes, as_categories):
    """Rows to fit on, then rows with levels and gaps that those did not have, and their weights."""
    random = np.random.default_rng(seed)
    (train, y_train), (X, y) = draw_table(random, 400, 6), draw_table(random, 90, 8)
    train, X = with_gaps(random, train, "ad"), with_gaps(random, X, "acde")
    if n_classes:
        edges = np.quantile(y_train, np.arange(1, n_classes) / n_classes)
        y_train, y = np.digitize(y_train, edges), np.digitize(y, edges)
    train = train.astype(dict.fromkeys(WORDS, "category")) if as_categories else train
    return (train, y_train), (X, y, random.uniform(0.1, 2, len(X)) if seed % 2 else None)


@pytest.mark.parametrize("name", TREES)
@seeded
@given(st.integers(0, 999), st.sampled_from([3, 2, 0]), st.sampled_from([150, 2, 32, 33, 64]))
def test_the_tree_engine(name, seed, n_classes, n_leaves):
    model = TREES[name]("Classifier" if n_classes else "Regressor", n_leaves)
    training, rows = random_case(seed, n_classes, not hasattr(model, "steps"))
    tolerance = 2e-5 if "xgboost" in name else 1e-9
    assert_every_method_agrees("trees", model.fit(*training), *rows, tolerance)


@pytest.mark.parametrize("name", OTHERS)
@settings(seeded, max_examples=3)
@given(st.integers(0, 999), st.sampled_from([3, 2, 0]))
def test_the_other_engines(name, seed, n_classes):
    training, rows = random_case(seed, n_classes, False)
    model = OTHERS[name]("Classifier" if n_classes else "Regressor").fit(*training)
    assert_every_method_agrees(name.partition(",")[0], model, *rows)


@pytest.mark.parametrize(
    ("name", "seed", "n_classes", "n_leaves"),
    [("histogram", 9258, 3, 32), ("boosting", 8763, 2, 64), ("lightgbm", 7114, 3, 33)],
)
def test_a_ranking_counts_ties_as_the_model_rounds_them(name, seed, n_classes, n_leaves):
    model = TREES[name]("Classifier", n_leaves)
    training, rows = random_case(seed, n_classes, not hasattr(model, "steps"))
    metrics = ["roc_auc_ovr", "average_precision", "accuracy"]
    assert_agree(core.permutation_importance, "trees", model.fit(*training), *rows, metrics=metrics)


@pytest.mark.parametrize(
    ("options", "dtype"),
    [({"loss": "poisson"}, float), ({"hidden_layer_sizes": ()}, float), ({}, np.float32)],
)
def test_networks_of_other_kinds_on_two_targets(options, dtype):
    X = uniform(200).astype(dtype)
    y, tolerance = X[["a", "b"]] + 1, 1e-9 if dtype is float else 2e-5
    model = MLPRegressor(max_iter=3, random_state=0, **options).fit(X, y)
    for method in (core.permutation_importance, core.partial_dependence):
        assert_agree(method, "network", model, X, y, tolerance=tolerance)


def stopped_early():
    model = xgboost("Regressor", early_stopping_rounds=1, learning_rate=1.5)
    X = uniform(60, seed=1)
    model.set_params(n_estimators=20).fit(
        uniform(200), uniform(200).a, eval_set=[(X, X.b)], verbose=False
    )
    assert model.best_iteration < model.get_booster().num_boosted_rounds() - 1
    return model


SUMS = {
    "one leaf": lambda: histogram("Regressor", max_iter=2, min_samples_leaf=500),
    "one leaf, classic": lambda: forest("Classifier", n_estimators=2, min_samples_leaf=500),
    "one leaf, lightgbm": lambda: lightgbm("Regressor", min_gain_to_split=1e9),
    "one leaf, xgboost": lambda: xgboost("Regressor", gamma=1e9),
    "poisson": lambda: histogram("Regressor", max_iter=3, loss="poisson"),
    "exponential": lambda: boosting("Classifier", n_estimators=3, loss="exponential"),
    "zero start": lambda: boosting("Regressor", n_estimators=3, init="zero", loss="huber"),
    "lightgbm dart": lambda: lightgbm(
        "Classifier", boosting_type="dart", drop_rate=0.8, sigmoid=0.7
    ),
    "lightgbm forest": lambda: lightgbm(
        "Regressor", boosting_type="rf", subsample=0.5, subsample_freq=1
    ),
    "lightgbm tweedie": lambda: lightgbm("Regressor", objective="tweedie"),
    "xgboost dart": lambda: xgboost("Classifier", booster="dart", rate_drop=0.8),
    "xgboost gamma": lambda: xgboost("Regressor", objective="reg:gamma", num_parallel_tree=2),
    "search": lambda: GridSearchCV(of(tree, "DecisionTree")("Regressor"), {"max_depth": [1, 3]}),
}


@pytest.mark.parametrize("name", [*SUMS, "stopped early", "native"])
def test_whatever_changes_the_sum_of_the_trees(name):
    X = uniform(200)
    y = 1 + X.a + X.b * X.c
    if name == "stopped early":
        model = stopped_early()
    elif name == "native":
        model = lightgbm("Regressor").fit(X, y).booster_
    else:
        model = SUMS[name]()
        y = (y > 1.7).astype(int) if "Classifier" in type(model).__name__ else y
        model.fit(X, y)
    tolerance = 2e-5 if "XGB" in type(model).__name__ else 1e-9
    assert_agree(
        core.permutation_importance, "trees", model, X, y, tolerance=tolerance, n_repeats=2
    )
    assert_agree(core.partial_dependence, "trees", model, X, tolerance=tolerance, grid_size=4)


@pytest.mark.parametrize("n_leaves", [8, 200])
def test_many_rows_repeats_and_points_in_several_chunks(n_leaves, monkeypatch):
    monkeypatch.setattr(sums, "_CHUNK_ROWS", 2048)
    monkeypatch.setattr(encoding, "_BATCH_CELLS", 5000)
    X, y, weights = customers(4500)
    model = encoded(X, forest("Regressor", n_estimators=2, max_leaf_nodes=n_leaves)).fit(X, y)
    assert_agree(core.permutation_importance, "trees", model, X, y, n_repeats=40, features=["age"])
    assert_agree(core.ale, "trees", model, X)
    for rows in (None, weights):
        assert_agree(core.partial_dependence, "trees", model, X, None, rows, grid_size=64, ice=2100)


def test_values_exactly_on_every_threshold():
    X = uniform(300)
    for model in (boosting("Regressor", n_estimators=3), histogram("Regressor", max_iter=3)):
        model.fit(X, np.sin(9 * X.a))
        first = (
            model.estimators_[0, 0].tree_.threshold
            if hasattr(model, "estimators_")
            else model._predictors[0][0].nodes["num_threshold"]
        )
        on = [np.nextafter(t, side).item() for t in first[first > 0] for side in (-1, t, 2)]
        assert_agree(
            core.partial_dependence, "trees", model, X, features=["a"], grid_values={"a": on}
        )
        table = X.assign(a=np.resize(on, len(X)))
        assert_agree(core.permutation_importance, "trees", model, table, X.a, n_repeats=2)


class Doubled(tree.DecisionTreeRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


def patched():
    model = tree.DecisionTreeRegressor()
    # Right on the real rows, where b > a, and wrong on changed ones.
    model.predict = lambda X: tree.DecisionTreeRegressor.predict(model, X) + (X.a > X.b)
    return model


@pytest.mark.parametrize(
    ("build", "engine", "reason"),
    [
        (Doubled, "batched", "no fast engine reads this Doubled"),
        (patched, "batched", "trees engine did not reproduce"),
        (
            lambda: boosting("Regressor", init=linear_model.Ridge()),
            "batched",
            "estimator of its own",
        ),
        (lambda: lightgbm("Regressor", linear_tree=True), "batched", "constant leaves"),
        (lambda: lightgbm("Regressor", zero_as_missing=True), "batched", "zero as missing"),
        (lambda: make_pipeline(PCA(), linear_model.Ridge()), "batched", "PCA may mix columns"),
        (
            lambda: make_pipeline(
                preprocessing.StandardScaler(),
                preprocessing.PolynomialFeatures(),
                linear_model.Ridge(),
            ),
            "pipeline",
            "PolynomialFeatures may mix columns",
        ),
    ],
)
def test_a_model_that_is_not_understood_falls_back_and_says_why(build, engine, reason):
    X = uniform(100).assign(b=lambda X: X.a + X.b / 10)
    result = assert_agree(core.permutation_importance, engine, build().fit(X, X.a), X, X.a)
    assert reason in result.engine_fallback


def test_what_the_model_refuses_no_engine_takes():
    X = uniform(500) + 1
    model = make_pipeline(preprocessing.FunctionTransformer(np.log), boosting("Regressor")).fit(
        X, X.a
    )
    with pytest.raises(core.InputError, match="NaN"):
        core.ale(model, X.assign(b=X.b.mask(X.index == 77)))
    with pytest.raises(core.InputError, match="NaN"):
        core.partial_dependence(model, X, features=["a"], grid_values={"a": [-1.0]})


@seeded
@given(st.integers(0, 999), st.booleans(), st.booleans(), st.booleans())
def test_gram_refits(seed, is_ridge, fit_intercept, two_targets):
    _, (X, y, weights) = random_case(seed, 0, False)
    X, y = X.fillna({"e": "x"}), np.column_stack([y, y**2]) if two_targets else y
    words = (
        preprocessing.OneHotEncoder(sparse_output=False)
        if is_ridge
        else ordinal().set_params(encoded_missing_value=-2)
    )
    kind = linear_model.Ridge if is_ridge else linear_model.LinearRegression
    model = make_pipeline(columns(filled(), words), kind(fit_intercept=fit_intercept)).fit(X, y)
    options = {"cv": 2, "metrics": ["r2", "neg_mean_absolute_error"]}
    assert_agree(
        core.drop_importance,
        "linear",
        model,
        X,
        y,
        weights,
        groups={"all": list(X), "one": ["a"]},
        **options,
    )
    assert_agree(
        core.feature_selection, "linear", model, X, y, weights, n_features=2, holdout=0.2, **options
    )


def test_collinear_least_squares_is_refitted_by_the_model():
    X = uniform(100).assign(b=lambda X: 2 * X.a)
    result = assert_agree(
        core.drop_importance, "batched", linear_model.LinearRegression().fit(X, X.c), X, X.a
    )
    assert "collinear" in result.engine_fallback
