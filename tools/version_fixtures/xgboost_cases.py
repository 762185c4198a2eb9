"""XGBoost's objectives and boosting modes, as bare boosters and in its wrappers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import xgboost as xgb
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tools.version_fixtures.write import Case

DART = {"booster": "dart", "rate_drop": 0.5}
VECTOR_LEAVES = {"multi_strategy": "multi_output_tree", "tree_method": "hist"}
REGRESSIONS = (
    "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror reg:gamma "
    "reg:tweedie count:poisson survival:cox"
)
# name: (parameters, target, rows)
SETTINGS: dict[str, tuple[dict[str, Any], str, str]] = {
    **{name: ({"objective": name}, "number", "numbers") for name in REGRESSIONS.split()},
    **{
        name: ({"objective": name}, "binary", "numbers")
        for name in ("binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic")
    },
    **{
        name: ({"objective": name, "num_class": 3}, "classes", "numbers")
        for name in ("multi:softprob", "multi:softmax")
    },
    **{
        f"{kind}{len(alphas)}": (
            {"objective": f"reg:{kind}error", f"{kind}_alpha": alphas},
            "number",
            "numbers",
        )
        for kind in ("quantile", "expectile")
        for alphas in ([0.8], [0.45, 0.5, 0.55])
    },
    "gaps": ({}, "number", "gaps"),
    "categories": ({"tree_method": "hist", "max_cat_to_onehot": 1}, "number", "categories"),
    "exact": ({"tree_method": "exact", "gamma": 8}, "number", "numbers"),
    "intercept": ({"objective": "binary:logistic", "base_score": 0.2}, "binary", "numbers"),
    "forest": ({"num_parallel_tree": 2, "subsample": 0.7}, "number", "numbers"),
    "dart": (DART, "number", "numbers"),
    "dart-binary": ({**DART, "objective": "binary:logistic"}, "binary", "numbers"),
    "dart-classes": ({**DART, "objective": "multi:softprob", "num_class": 3}, "classes", "gaps"),
    "dart-categories": ({**DART, "tree_method": "hist"}, "number", "categories"),
    "dropout": ({"rate_drop": 0.5}, "number", "numbers"),
    "linear": ({"booster": "gblinear"}, "number", "numbers"),
    "linear-classes": (
        {"booster": "gblinear", "objective": "multi:softprob", "num_class": 3},
        "classes",
        "numbers",
    ),
    "targets": ({"tree_method": "hist"}, "numbers", "numbers"),
    "vector-leaves": (VECTOR_LEAVES, "numbers", "gaps"),
    "vector-leaves-classes": (
        {**VECTOR_LEAVES, "objective": "multi:softprob", "num_class": 3},
        "classes",
        "numbers",
    ),
    "vector-leaves-dart": ({**VECTOR_LEAVES, **DART}, "numbers", "numbers"),
    "vector-leaves-categories": (VECTOR_LEAVES, "numbers", "categories"),
}
SMALL = {"max_depth": 2, "verbosity": 0}
ROUNDS = 4


def train(params: dict[str, Any], X: Any, y: Any) -> Any:
    data = xgb.DMatrix(X, y, enable_categorical=True)
    if params.get("objective", "").startswith("rank:"):
        data.set_group([20, 20, 20])
    if params.get("objective") == "survival:aft":
        data.set_info(label_lower_bound=y, label_upper_bound=y + 1)
    return xgb.train({**SMALL, "nthread": 1, **params}, data, ROUNDS)


def predict(booster: Any, X: Any) -> Any:
    return booster.predict(xgb.DMatrix(X, enable_categorical=True))


def wrapper(kind: Any, **params: Any) -> Any:
    return kind(**{**SMALL, "n_estimators": ROUNDS, "n_jobs": 1, **params})


def stopped_early(X: Any, y: Any) -> Any:
    model = wrapper(xgb.XGBRegressor, n_estimators=40, learning_rate=1, early_stopping_rounds=2)
    return model.fit(X[:40], y[:40], eval_set=[(X[40:], y[40:])], verbose=False)


def cases() -> Iterator[Case]:
    bare = dict(SETTINGS)
    for name in ("rank:pairwise", "rank:ndcg", "rank:map"):
        bare[name] = ({"objective": name}, "binary", "numbers")
    bare["survival:aft"] = ({"objective": "survival:aft"}, "number", "numbers")
    for name, (params, target, rows) in bare.items():
        name = name.replace(":", "-")
        yield Case(name, partial(train, params), target, rows, ("json", "ubj"), predict)
    yield Case("bare-dart", partial(train, DART), predict=predict)

    for name, (params, target, rows) in SETTINGS.items():
        is_classifier = params.get("objective", "").startswith(("binary:", "multi:"))
        kind = xgb.XGBClassifier if is_classifier else xgb.XGBRegressor
        model = wrapper(kind, enable_categorical=rows == "categories", **params)
        yield Case(f"wrapper-{name.replace(':', '-')}", model.fit, target, rows)
    yield Case("wrapper-rf", wrapper(xgb.XGBRFRegressor).fit)
    yield Case("wrapper-rf-classes", wrapper(xgb.XGBRFClassifier).fit, "classes")
    yield Case("wrapper-marker", wrapper(xgb.XGBRegressor, missing=3).fit, rows="codes")
    yield Case("wrapper-stopped", stopped_early)
    yield Case("wrapper-saved", wrapper(xgb.XGBRegressor).fit, formats=("json", "ubj"))
    pipeline = make_pipeline(StandardScaler(), wrapper(xgb.XGBClassifier, **DART))
    yield Case("pipeline", pipeline.fit, "binary")
