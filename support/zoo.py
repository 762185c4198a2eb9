"""Ordinary fitted models on small synthetic tables, each built when its name is called."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import (
    calibration,
    compose,
    cross_decomposition,
    decomposition,
    discriminant_analysis,
    dummy,
    ensemble,
    feature_selection,
    gaussian_process,
    impute,
    kernel_ridge,
    linear_model,
    model_selection,
    multiclass,
    multioutput,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline, make_union

ROWS = 120
NUMBERS = ["age", "income", "score", "visits"]
WORDS = ["city", "plan"]


class Case(NamedTuple):
    model: Any
    X: pd.DataFrame
    y: pd.Series | pd.DataFrame


def _data(features, target):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, ROWS),
            "income": rng.lognormal(1, 0.4, ROWS),
            "score": rng.normal(size=ROWS),
            "visits": rng.poisson(3, ROWS),
            "city": rng.choice(["Lyon", "Oslo", "São Paulo"], ROWS),
            "plan": rng.choice(["basic", "plus"], ROWS),
        }
    )
    signal = X.age / 30 + X.score + X.income / 2 + (X.city == "Oslo") + rng.normal(0, 0.4, ROWS)
    y = {
        "number": signal,
        "positive": np.exp(signal / 3),
        "binary": (signal > signal.median()).astype("int64"),
        "words": pd.qcut(signal, 2, labels=["leaves", "stays"]).astype("str"),
        "three": pd.qcut(signal, 3, labels=["low", "mid", "high"]).astype("str"),
        "codes": pd.qcut(signal, 3, labels=False),
    }
    if features in ("mixed", "categories", "gaps"):
        X.loc[::11, "income"] = np.nan
        X.loc[5::17, "city"] = np.nan
    if features == "categories":
        X = X.astype(dict.fromkeys(WORDS, "category"))
    if features in ("numbers", "gaps"):
        X = X[NUMBERS]
    if target == "pair":
        return X, pd.DataFrame({"y1": signal, "y2": X.visits - signal})
    return X, y[target].rename("y")


def _encoded(model, encoder=None):
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    words = make_pipeline(
        impute.SimpleImputer(strategy="most_frequent"),
        encoder or preprocessing.OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(compose.make_column_transformer((numbers, NUMBERS), (words, WORDS)), model)


def _scaled(*steps):
    return make_pipeline(preprocessing.StandardScaler(), *steps)


def _by_dtype():
    columns = compose.make_column_transformer(
        (impute.SimpleImputer(), compose.make_column_selector(dtype_include=np.number)),
        (
            preprocessing.OneHotEncoder(handle_unknown="ignore"),
            compose.make_column_selector(dtype_include=[object, "str", "category"]),
        ),
    )
    return make_pipeline(columns, linear_model.Ridge())


def _pandas_output():
    columns = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(sparse_output=False, handle_unknown="ignore"), WORDS),
        (preprocessing.FunctionTransformer(np.log1p, feature_names_out="one-to-one"), ["visits"]),
        remainder="passthrough",
    )
    steps = (columns, impute.SimpleImputer(add_indicator=True), _forest("Classifier"))
    return make_pipeline(*steps).set_output(transform="pandas")


def _forest(task, kind="RandomForest"):
    return getattr(ensemble, kind + task)(n_estimators=5, max_depth=4, random_state=0)


def _hist(task):
    return getattr(ensemble, f"HistGradientBoosting{task}")(max_iter=8, min_samples_leaf=5)


def _lightgbm(task):
    estimator = getattr(pytest.importorskip("lightgbm"), f"LGBM{task}")
    return estimator(
        n_estimators=8, min_child_samples=5, min_data_per_group=5, n_jobs=1, verbose=-1
    )


def _xgboost(task):
    estimator = getattr(pytest.importorskip("xgboost"), f"XGB{task}")
    return estimator(n_estimators=8, max_depth=3, enable_categorical=True, n_jobs=1)


def _members():
    return [
        ("linear", _scaled(linear_model.LogisticRegression())),
        ("tree", tree.DecisionTreeClassifier(max_depth=3, random_state=0)),
    ]


def _mlp(task, solver):
    network = getattr(neural_network, f"MLP{task}")
    return _scaled(
        network(
            hidden_layer_sizes=(6,),
            solver=solver,
            max_iter=25,
            learning_rate_init=0.03,
            random_state=0,
        )
    )


# fmt: off
_RECIPES = {
    "linear": ("numbers", "number", linear_model.LinearRegression),
    "ridge_pipeline": ("mixed", "number", lambda: _encoded(linear_model.Ridge())),
    "lasso_cv": ("numbers", "number", lambda: linear_model.LassoCV(cv=3, alphas=5)),
    "logistic_pipeline": ("mixed", "words", lambda: _encoded(linear_model.LogisticRegression())),
    "logistic_multiclass": ("numbers", "three", lambda: _scaled(linear_model.LogisticRegression())),
    "ridge_classifier": ("numbers", "binary", linear_model.RidgeClassifier),
    "sgd": ("numbers", "binary", lambda: _scaled(
        linear_model.SGDClassifier("log_loss", alpha=0.05, random_state=0))),
    "poisson": ("mixed", "positive", lambda: _encoded(linear_model.PoissonRegressor(alpha=0.01))),
    "tweedie": ("numbers", "positive", lambda: _scaled(linear_model.TweedieRegressor(power=1.5))),
    "lda": ("numbers", "three", discriminant_analysis.LinearDiscriminantAnalysis),
    "tree": ("gaps", "three", lambda: tree.DecisionTreeClassifier(max_depth=4, random_state=0)),
    "random_forest": ("mixed", "words", lambda: _encoded(_forest("Classifier"))),
    "extra_trees": ("numbers", "number", lambda: _forest("Regressor", "ExtraTrees")),
    "gradient_boosting": ("numbers", "number", lambda: _forest("Regressor", "GradientBoosting")),
    "gradient_boosting_multiclass": ("numbers", "three", lambda: _forest(
        "Classifier", "GradientBoosting")),
    "hist_boosting": ("gaps", "binary", lambda: _hist("Classifier")),
    "hist_boosting_categories": ("categories", "number", lambda: _hist("Regressor")),
    "hist_boosting_ordinal": ("mixed", "three", lambda: _encoded(
        _hist("Classifier"), preprocessing.OrdinalEncoder())),
    "adaboost": ("numbers", "binary", lambda: ensemble.AdaBoostClassifier(
        n_estimators=5, random_state=0)),
    "bagging": ("numbers", "number", lambda: ensemble.BaggingRegressor(
        n_estimators=4, max_features=3, random_state=0)),
    "svc": ("numbers", "three", lambda: _scaled(svm.SVC())),
    "svr": ("mixed", "number", lambda: _encoded(svm.SVR())),
    "linear_svc": ("numbers", "words", lambda: _scaled(svm.LinearSVC(random_state=0))),
    "kernel_ridge": ("numbers", "number", lambda: _scaled(kernel_ridge.KernelRidge(kernel="rbf"))),
    "gaussian_process": ("numbers", "number", lambda: _scaled(
        gaussian_process.GaussianProcessRegressor(alpha=0.2, optimizer=None))),
    "neighbours": ("numbers", "words", lambda: _scaled(neighbors.KNeighborsClassifier())),
    "neighbours_ball_tree": ("numbers", "number", lambda: neighbors.KNeighborsRegressor(
        algorithm="ball_tree", weights="distance", p=1)),
    "mlp_classifier": ("numbers", "three", lambda: _mlp("Classifier", "adam")),
    "mlp_regressor": ("numbers", "number", lambda: _mlp("Regressor", "sgd")),
    "naive_bayes": ("numbers", "three", naive_bayes.GaussianNB),
    "grid_search": ("mixed", "binary", lambda: model_selection.GridSearchCV(
        _encoded(linear_model.LogisticRegression()), {"logisticregression__C": [0.1, 1]},
        scoring="roc_auc", cv=model_selection.StratifiedKFold(2))),
    "random_search": ("numbers", "number", lambda: model_selection.RandomizedSearchCV(
        linear_model.Ridge(), {"alpha": stats.loguniform(0.01, 10)}, n_iter=2, cv=2,
        random_state=0)),
    "calibrated_sigmoid": ("numbers", "words", lambda: calibration.CalibratedClassifierCV(
        _scaled(svm.SVC()), cv=2)),
    "calibrated_isotonic": ("numbers", "three", lambda: calibration.CalibratedClassifierCV(
        naive_bayes.GaussianNB(), method="isotonic", cv=2)),
    "tuned_threshold": ("numbers", "binary", lambda: model_selection.TunedThresholdClassifierCV(
        _scaled(linear_model.LogisticRegression()), cv=2, thresholds=10)),
    "stacking": ("numbers", "words", lambda: ensemble.StackingClassifier(_members(), cv=2)),
    "voting": ("numbers", "three", lambda: ensemble.VotingClassifier(_members(), voting="soft")),
    "one_vs_rest": ("numbers", "three", lambda: multiclass.OneVsRestClassifier(
        _scaled(linear_model.LogisticRegression()))),
    "transformed_target": ("mixed", "positive", lambda: compose.TransformedTargetRegressor(
        _encoded(linear_model.Ridge()), func=np.log1p, inverse_func=np.expm1)),
    "splines": ("numbers", "number", lambda: make_pipeline(
        preprocessing.SplineTransformer(n_knots=4), linear_model.Ridge())),
    "pca_and_selector": ("numbers", "binary", lambda: _scaled(
        make_union(decomposition.PCA(2), feature_selection.SelectKBest(k=2)),
        linear_model.LogisticRegression())),
    "polynomial": ("gaps", "number", lambda: make_pipeline(
        impute.KNNImputer(), preprocessing.PolynomialFeatures(), _scaled(linear_model.Ridge()))),
    "target_encoder": ("mixed", "number", lambda: _encoded(
        linear_model.Ridge(), preprocessing.TargetEncoder(cv=model_selection.KFold(3)))),
    "selector_by_dtype": ("mixed", "number", _by_dtype),
    "selector_with_categories": ("categories", "number", _by_dtype),
    "pandas_output": ("mixed", "words", _pandas_output),
    "multi_output_forest": ("numbers", "pair", lambda: _forest("Regressor")),
    "multi_output_wrapper": ("mixed", "pair", lambda: _encoded(
        multioutput.MultiOutputRegressor(linear_model.Ridge()))),
    "pls": ("numbers", "pair", cross_decomposition.PLSRegression),
    "constant": ("numbers", "number", dummy.DummyRegressor),
    "lightgbm_classifier": ("categories", "words", lambda: _lightgbm("Classifier")),
    "lightgbm_regressor": ("gaps", "number", lambda: _lightgbm("Regressor")),
    "xgboost_classifier": ("mixed", "codes", lambda: _encoded(_xgboost("Classifier"))),
    "xgboost_regressor": ("categories", "number", lambda: _xgboost("Regressor")),
}
# fmt: on


def _fit(features, target, build):
    X, y = _data(features, target)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return Case(build().fit(X, y), X, y)


ZOO: dict[str, Callable[[], Case]] = {
    name: partial(_fit, *recipe) for name, recipe in _RECIPES.items()
}
