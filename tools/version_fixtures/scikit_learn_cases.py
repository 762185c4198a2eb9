"""Every estimator of scikit-learn that fits a small table, and options that change its state."""

import inspect
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from tools.version_fixtures.write import Case

KINDS = dict(all_estimators())
del KINDS["BisectingKMeans"]  # The allow-list takes it from no release.
SMALL = {
    "n_estimators": 2,
    "max_depth": 2,
    "min_samples_leaf": 3,
    "random_state": 0,
    "cv": 2,
    "n_components": 2,
    "n_clusters": 2,
    "n_quantiles": 5,
    "hidden_layer_sizes": (3,),
    "n_alphas": 3,
    "Cs": 2,
    "k": 2,
    "n_subsamples": 5,
    "max_subpopulation": 20,
}
ITERATIONS = {"Hist": 3, "MLP": 20, "Dictionary": 3, "MiniBatch": 3, "Sparse": 3}


def make(name: str, *arguments: Any, **params: Any) -> Any:
    accepted = inspect.signature(KINDS[name]).parameters
    small = {key: value for key, value in SMALL.items() if key in accepted}
    for prefix, count in ITERATIONS.items():
        if name.startswith(prefix) and "max_iter" in accepted:
            small["max_iter"] = count
    return KINDS[name](*arguments, **{**small, **params})


def ridge() -> Any:
    return make("Ridge")


def logistic() -> Any:
    return make("LogisticRegression")


def tree() -> Any:
    return make("DecisionTreeClassifier")


def usual(name: str, **params: Any) -> Any:
    """An estimator with the arguments that it cannot do without."""
    required = {
        "Pipeline": lambda: [[("scale", make("StandardScaler")), ("last", ridge())]],
        "FeatureUnion": lambda: [[("pca", make("PCA")), ("same", "passthrough")]],
        "ColumnTransformer": lambda: [[("scale", make("StandardScaler"), ["a", "b"])]],
        "VotingClassifier StackingClassifier": lambda: [[("a", logistic()), ("b", tree())]],
        "VotingRegressor StackingRegressor": lambda: [[("a", ridge()), ("b", make("SVR"))]],
        "GridSearchCV RandomizedSearchCV HalvingGridSearchCV HalvingRandomSearchCV": lambda: [
            ridge(),
            {"alpha": [0.1, 1.0]},
        ],
        "RFE RFECV SelectFromModel SequentialFeatureSelector MultiOutputRegressor "
        "RegressorChain": lambda: [ridge()],
        "OneVsRestClassifier OneVsOneClassifier OutputCodeClassifier MultiOutputClassifier "
        "ClassifierChain SelfTrainingClassifier FixedThresholdClassifier "
        "TunedThresholdClassifierCV": lambda: [logistic()],
        "FrozenEstimator": lambda: [make("FunctionTransformer").fit(np.ones((1, 3)))],
    }
    arguments = next((give() for names, give in required.items() if name in names.split()), [])
    if name.startswith("RadiusNeighbors"):
        params = {"radius": 2.0, **params}
    if name == "QuantileRegressor":
        params = {"solver": "highs", "alpha": 0.01, **params}
    if name == "IsotonicRegression":
        first = make_column_transformer(("passthrough", ["a"]))
        return make_pipeline(first, make(name, **{"out_of_bounds": "clip", **params}))
    return make(name, *arguments, **params)


def case(name: str, model: Any, target: str | None = None, rows: str = "numbers") -> Case:
    """A transformer is judged by a linear model that follows it."""
    if not (hasattr(model, "predict") or is_classifier(model) or is_regressor(model)):
        model = make_pipeline(model, ridge())
    return Case(name, model.fit, target or ("classes" if is_classifier(model) else "number"), rows)


def usual_case(name: str, label: str = "", **params: Any) -> Case:
    target, rows = None, "numbers"
    if name.startswith(("MultiTask", "MultiOutputR", "RegressorChain", "CCA", "PLS")):
        target = "numbers"
    if name in ("MultiOutputClassifier", "ClassifierChain"):
        target = "labels"
    if "ThresholdClassifier" in name or name.startswith(("Select", "Generic", "Neighborhood")):
        target = "binary"
    if name.endswith(("Imputer", "Indicator")):
        rows = "gaps"
    if name.endswith("Encoder") or name == "CategoricalNB":
        rows = "counts"
    if name.endswith("Encoder") and name != "TargetEncoder":
        params = {**UNKNOWN.get(name, {}), **params}
    return case(name + label, usual(name, **params), target, rows)


UNKNOWN: dict[str, dict[str, Any]] = {
    "OneHotEncoder": {"handle_unknown": "ignore"},
    "OrdinalEncoder": {"handle_unknown": "use_encoded_value", "unknown_value": -1},
}
# (estimator, options, target, rows)
OPTIONS: list[tuple[str, dict[str, Any], str, str]] = [
    ("DecisionTreeClassifier", {"class_weight": "balanced"}, "binary", "gaps"),
    ("DecisionTreeClassifier", {}, "labels", "numbers"),
    ("DecisionTreeRegressor", {"criterion": "friedman_mse"}, "numbers", "gaps"),
    ("RandomForestClassifier", {"oob_score": True}, "binary", "numbers"),
    ("RandomForestClassifier", {"monotonic_cst": [1, 0, 0]}, "binary", "numbers"),
    ("RandomForestRegressor", {}, "number", "gaps"),
    ("ExtraTreesRegressor", {}, "number", "gaps"),
    *(
        (name, {"categorical_features": "from_dtype", "max_depth": 6}, "number", "categories")
        for name in ("DecisionTreeRegressor", "ExtraTreesRegressor")
    ),
    ("AdaBoostClassifier", {}, "binary", "numbers"),
    ("AdaBoostClassifier", {"algorithm": "SAMME"}, "classes", "numbers"),
    ("GradientBoostingClassifier", {}, "binary", "numbers"),
    ("GradientBoostingClassifier", {"loss": "exponential"}, "binary", "numbers"),
    ("GradientBoostingClassifier", {"init": "zero", "subsample": 0.8}, "classes", "numbers"),
    ("GradientBoostingRegressor", {"loss": "huber"}, "number", "numbers"),
    ("GradientBoostingRegressor", {"loss": "absolute_error"}, "number", "numbers"),
    ("GradientBoostingRegressor", {"loss": "quantile", "alpha": 0.8}, "number", "numbers"),
    ("HistGradientBoostingClassifier", {}, "binary", "gaps"),
    ("HistGradientBoostingRegressor", {"loss": "poisson"}, "number", "gaps"),
    ("HistGradientBoostingRegressor", {"loss": "gamma"}, "number", "numbers"),
    ("HistGradientBoostingRegressor", {"loss": "absolute_error"}, "number", "numbers"),
    ("HistGradientBoostingRegressor", {"loss": "quantile", "quantile": 0.8}, "number", "numbers"),
    *(
        ("HistGradientBoostingRegressor", {"categorical_features": which, "max_depth": 6}, *table)
        for which, *table in (([2], "number", "codes"), ("from_dtype", "number", "categories"))
    ),
    ("LogisticRegression", {}, "binary", "numbers"),
    ("LogisticRegression", {"solver": "liblinear"}, "classes", "numbers"),
    ("LogisticRegression", {"solver": "liblinear", "penalty": "l1"}, "binary", "numbers"),
    ("LogisticRegression", {"multi_class": "ovr"}, "classes", "numbers"),
    ("LogisticRegression", {"multi_class": "multinomial"}, "binary", "numbers"),
    ("LogisticRegression", {"solver": "newton-cholesky"}, "classes", "numbers"),
    ("LogisticRegressionCV", {"multi_class": "ovr"}, "classes", "numbers"),
    ("LogisticRegressionCV", {"solver": "liblinear"}, "classes", "numbers"),
    ("LogisticRegressionCV", {}, "binary", "numbers"),
    ("SGDClassifier", {"loss": "log_loss", "alpha": 0.1}, "classes", "numbers"),
    ("SGDClassifier", {"loss": "modified_huber", "average": True}, "binary", "numbers"),
    ("TweedieRegressor", {"power": 1.5}, "number", "numbers"),
    ("SVC", {"probability": True}, "binary", "numbers"),
    ("SVC", {"probability": True, "kernel": "linear"}, "classes", "numbers"),
    ("MLPClassifier", {}, "binary", "numbers"),
    ("KNeighborsRegressor", {"algorithm": "brute", "weights": "distance"}, "number", "numbers"),
    ("KNeighborsClassifier", {"algorithm": "ball_tree", "p": 1}, "binary", "numbers"),
    *(
        ("CalibratedClassifierCV", {"method": method, "ensemble": ensemble}, target, "numbers")
        for method in ("sigmoid", "isotonic", "temperature")
        for ensemble, target in ((True, "binary"), (False, "classes"))
    ),
    ("PowerTransformer", {"method": "box-cox"}, "number", "numbers"),
    ("QuantileTransformer", {"output_distribution": "normal"}, "number", "numbers"),
    ("SplineTransformer", {"extrapolation": "periodic"}, "number", "numbers"),
    ("KBinsDiscretizer", {"encode": "ordinal", "strategy": "uniform"}, "number", "numbers"),
    ("SimpleImputer", {"strategy": "constant", "add_indicator": True}, "number", "gaps"),
    ("PCA", {"whiten": True}, "number", "numbers"),
    ("FunctionTransformer", {"func": np.log1p}, "number", "numbers"),
    ("TransformedTargetRegressor", {"func": np.log, "inverse_func": np.exp}, "number", "numbers"),
    ("GridSearchCV", {"scoring": "neg_mean_absolute_error"}, "number", "numbers"),
    ("VotingClassifier", {"voting": "soft"}, "binary", "numbers"),
]


def composites() -> Iterator[Case]:
    encoders = {
        "one-hot": make("OneHotEncoder", drop="first"),
        "infrequent": make("OneHotEncoder", max_categories=2, handle_unknown="infrequent_if_exist"),
        "ordinal": make("OrdinalEncoder"),
        "target": make("TargetEncoder"),
        "imputed": make_pipeline(
            make("SimpleImputer", strategy="most_frequent"), make("OneHotEncoder")
        ),
    }
    for name, encoder in encoders.items():
        columns = make_column_transformer((encoder, ["c"]), remainder="passthrough")
        yield case(f"columns-{name}", columns, rows="words")
    for name, steps, remainder in (
        ("passed", [("passthrough", ["a"]), ("drop", ["b"])], make("StandardScaler")),
        ("positions", [(make("MinMaxScaler"), [1]), ("passthrough", slice(2, 3))], "passthrough"),
        ("selector", [(make("RobustScaler"), make_column_selector("a|b"))], "drop"),
    ):
        yield case(f"columns-{name}", make_column_transformer(*steps, remainder=remainder))
    framed = make_column_transformer((make("StandardScaler"), ["b"]), remainder="passthrough")
    yield case("columns-frames", framed.set_output(transform="pandas"))
    for name in ("TfidfVectorizer", "CountVectorizer"):
        columns = make_column_transformer((make(name), "c"), remainder="passthrough")
        yield case(f"columns-{name}", columns, rows="words")
    hashed = make_pipeline(make("HashingVectorizer", n_features=8), make("TfidfTransformer"))
    columns = make_column_transformer((hashed, "c"), remainder="passthrough")
    yield case("columns-hashed", columns, rows="words")
    for name in ("RandomForestClassifier", "GaussianNB", "GradientBoostingClassifier"):
        for target in ("binary", "classes"):
            calibrated = make("CalibratedClassifierCV", make(name))
            yield case(f"calibrated-{name}-{target}", calibrated, target)
    yield case("forest-of-columns", make_pipeline(clone(framed), make("RandomForestClassifier")))


def every_option(name: str) -> Iterator[Case]:
    plain = usual(name).get_params(deep=False)
    for option in sorted(plain.keys() - {"verbose", "warm_start", "copy", "copy_X"}):
        for constraint in getattr(KINDS[name], "_parameter_constraints", {}).get(option, ()):
            values = {True, False} if constraint == "boolean" else set()
            for value in values | getattr(constraint, "options", set()):
                if isinstance(value, str | bool) and value != plain[option]:
                    yield usual_case(name, f"-{option}-{value}", **{option: value})


def cases() -> Iterator[Case]:
    for name, kind in KINDS.items():
        if not hasattr(kind, "predict") and not hasattr(kind, "transform"):
            continue
        try:
            yield usual_case(name)
            if "--every-option" in sys.argv:
                yield from every_option(name)
        except TypeError:  # It needs arguments that `usual` does not know.
            continue
    for name, params, target, rows in OPTIONS:
        if params.keys() <= inspect.signature(KINDS[name]).parameters.keys():
            label = "-".join(str(getattr(value, "__name__", value)) for value in params.values())
            yield case(f"{name}-{label}-{target}-{rows}", usual(name, **params), target, rows)
    yield from composites()
