"""The way from a fitted tree model of any library to its flat form."""

import numpy as np

from interpret_core.engines.trees.boosters import read_lightgbm, read_xgboost, used_rounds
from interpret_core.engines.trees.forest import Forest
from interpret_core.engines.trees.scikit_learn import (
    join_records,
    read_averaged,
    read_gradient_boosting,
    read_histogram_boosting,
)
from interpret_core.estimators.categories import booster_of
from interpret_core.estimators.lineage import Origin, conform, follow, table_origins
from interpret_core.estimators.model import Model, quiet
from interpret_core.estimators.structure import kind_of, library_of
from interpret_core.types import Estimator, Floats


def read_forest(final: Estimator) -> Forest:
    """Raises `Unsupported` for a tree model that is more than a sum of constant leaves."""
    if library_of(final) == "lightgbm":
        return read_lightgbm(final)
    if library_of(final) == "xgboost":
        return read_xgboost(final)
    if kind_of(final).startswith("Hist"):
        return read_histogram_boosting(final)
    if kind_of(final).startswith("GradientBoosting"):
        with quiet():
            return read_gradient_boosting(final)
    return read_averaged(final)


def steps_before_splits(model: Model) -> list[Estimator]:
    """HistGradientBoosting has a step of its own, which codes categories and moves them first."""
    own = model.final._preprocessor if kind_of(model.final).startswith("Hist") else None
    return model.steps if own is None else [*model.steps, own]


def input_origins(model: Model) -> list[Origin]:
    """Where each of the features that the splits name comes from."""
    origins = follow(steps_before_splits(model), table_origins(model.info.n_features))
    return conform(origins, model.final.n_features_in_)


def split_gains(final: Estimator) -> Floats:
    """The gain of all splits on each of those features."""
    if library_of(final) == "lightgbm":
        return np.asarray(booster_of(final).feature_importance("gain"), dtype=float)
    if library_of(final) == "xgboost":
        booster = used_rounds(final)
        gains = booster.get_score(importance_type="total_gain")
        names = booster.feature_names or [f"f{i}" for i in range(booster.num_features())]
        return np.array([gains.get(name, 0.0) for name in names])
    if kind_of(final).startswith("Hist"):
        records = join_records(
            [tree.nodes for one_round in final._predictors for tree in one_round]
        )
        splits = records[records["is_leaf"] == 0]
        return np.bincount(splits["feature_idx"], splits["gain"], final.n_features_in_).astype(
            float
        )
    return np.asarray(np.nan_to_num(final.feature_importances_))
