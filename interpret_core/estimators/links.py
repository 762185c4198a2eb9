"""A predictor's loss and its link scale."""

import copy
import json
from typing import Any

import numpy as np

from interpret_core.estimators.categories import booster_of
from interpret_core.estimators.structure import kind_of, library_of
from interpret_core.types import Array, Estimator

_LOG_OBJECTIVES = {"poisson", "gamma", "tweedie"}


def xgboost_learner(final: Estimator) -> Any:
    return json.loads(booster_of(final).save_config())["learner"]


def objective_of(final: Estimator) -> str:
    """The loss that the last step was trained on, in its library's words but without a prefix."""
    library, kind = library_of(final), kind_of(final)
    if library == "lightgbm":
        header = booster_of(final).model_to_string(num_iteration=1)
        return str(header.partition("\nobjective=")[2].partition("\n")[0].partition(" ")[0])
    if library == "xgboost":
        return str(xgboost_learner(final)["objective"]["name"].partition(":")[2])
    if kind == "TweedieRegressor":
        return {1: "poisson", 2: "gamma"}.get(final.power, "tweedie")
    if kind in ("PoissonRegressor", "GammaRegressor"):
        return kind.removesuffix("Regressor").lower()
    loss = getattr(final, "loss", None) or getattr(final, "criterion", None)
    return loss if isinstance(loss, str) else ""


def has_log_link(final: Estimator) -> bool:
    """For a regressor. A tree that splits by Poisson deviance still predicts plain means."""
    if kind_of(final) == "TweedieRegressor":
        return bool(final.link == "log" or (final.link == "auto" and final.power > 0))
    return not hasattr(final, "criterion") and objective_of(final) in _LOG_OBJECTIVES


def has_raw_scores(final: Estimator, n_classes: int) -> bool:
    """For a classifier: whether it has one unbounded score per class (or one for two classes)."""
    if getattr(final, "decision_function_shape", None) == "ovo" and n_classes > 2:
        return False
    return (
        hasattr(final, "decision_function")
        or library_of(final) in ("lightgbm", "xgboost")
        or kind_of(final) == "MLPClassifier"
    )


def raw_scores(final: Estimator, inputs: Any) -> Array:
    """The output of the last step before its link function."""
    library = library_of(final)
    if hasattr(final, "predict_raw"):
        return np.asarray(final.predict_raw(inputs))
    if library == "lightgbm":
        return np.asarray(final.predict(inputs, raw_score=True))
    if library == "xgboost":
        return np.asarray(final.predict(inputs, output_margin=True))
    if kind_of(final) == "MLPClassifier":
        linear = copy.copy(final)
        linear.out_activation_ = "identity"
        return np.asarray(linear._forward_pass_fast(inputs))
    if hasattr(final, "decision_function"):
        return np.asarray(final.decision_function(inputs))
    predictions = np.asarray(final.predict(inputs))
    return np.log(predictions) if has_log_link(final) else predictions
