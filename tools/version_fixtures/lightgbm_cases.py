"""LightGBM's objectives and boosting modes, as bare boosters and in its wrappers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import lightgbm as lgb
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tools.version_fixtures.write import Case

REGRESSIONS = "regression regression_l1 huber fair poisson quantile mape gamma tweedie"
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}
# name: (parameters, target, rows)
SETTINGS: dict[str, tuple[dict[str, Any], str, str]] = {
    **{name: ({"objective": name}, "number", "numbers") for name in REGRESSIONS.split()},
    **{
        name: ({"objective": name}, "binary", "numbers")
        for name in ("binary", "cross_entropy", "cross_entropy_lambda")
    },
    **{
        name: ({"objective": name, "num_class": 3}, "classes", "numbers")
        for name in ("multiclass", "multiclassova")
    },
    "sigmoid": ({"objective": "binary", "sigmoid": 0.5}, "binary", "numbers"),
    "sqrt": ({"reg_sqrt": True}, "number", "numbers"),
    "gaps": ({}, "number", "gaps"),
    "zeros": ({"zero_as_missing": True}, "number", "counts"),
    "categories": ({"min_data_per_group": 2, "num_leaves": 12}, "number", "categories"),
    "dart": ({"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}, "number", "numbers"),
    "goss": ({"boosting_type": "goss"}, "number", "numbers"),
    "forest": (FOREST, "number", "numbers"),
    "forest-binary": ({**FOREST, "objective": "binary"}, "binary", "numbers"),
    "linear-leaves": ({"linear_tree": True}, "number", "gaps"),
    "one-leaf": ({"min_child_samples": 50}, "number", "numbers"),
}
SMALL = {"num_leaves": 4, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
ROUNDS = 3


def train(params: dict[str, Any], X: Any, y: Any) -> Any:
    group = [20, 20, 20] if "rank" in params.get("objective", "") else None
    return lgb.train({**SMALL, **params}, lgb.Dataset(X, y, group=group), ROUNDS)


def predict(booster: Any, X: Any) -> Any:
    return booster.predict(X)


def wrapper(kind: Any, **params: Any) -> Any:
    return kind(**{**SMALL, "n_estimators": ROUNDS, **params})


def stopped_early(X: Any, y: Any) -> Any:
    model = wrapper(lgb.LGBMRegressor, n_estimators=40, learning_rate=1)
    stop = lgb.early_stopping(2, verbose=False)
    return model.fit(X[:40], y[:40], eval_set=[(X[40:], y[40:])], callbacks=[stop])


def cases() -> Iterator[Case]:
    bare = dict(SETTINGS)
    for name in ("lambdarank", "rank_xendcg"):
        bare[name] = ({"objective": name}, "classes", "numbers")
    for name, (params, target, rows) in bare.items():
        yield Case(name, partial(train, params), target, rows, ("txt",), predict)
    yield Case("bare", partial(train, {}), predict=predict)

    for name, (params, target, rows) in SETTINGS.items():
        is_classifier = params.get("objective", "").startswith(("binary", "multi"))
        kind = lgb.LGBMClassifier if is_classifier else lgb.LGBMRegressor
        yield Case(f"wrapper-{name}", wrapper(kind, **params).fit, target, rows)
    yield Case("wrapper-plain", wrapper(lgb.LGBMClassifier).fit, "classes")
    yield Case("wrapper-stopped", stopped_early)
    pipeline = make_pipeline(StandardScaler(), wrapper(lgb.LGBMClassifier))
    yield Case("pipeline", pipeline.fit, "binary")
