"""Metrics that depend on what a model was trained to predict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import isfinite, nan

import numpy as np

from interpret_core.errors import InputError
from interpret_core.metrics.base import Metric, Scores, Truth
from interpret_core.metrics.concordance import concordance
from interpret_core.metrics.regression import mean_of, over_targets, pinball, tweedie
from interpret_core.models.info import ModelInfo
from interpret_core.types import Array

TWEEDIE, PINBALL = "neg_mean_tweedie_deviance", "neg_mean_pinball_loss"
CONCORDANCE, HAZARD_CONCORDANCE = "concordance_index", "hazard_concordance_index"
NAMES = (TWEEDIE, PINBALL, CONCORDANCE, HAZARD_CONCORDANCE)

# What the value after a colon is, an example of it, and its range.
_PARAMETERS = {
    TWEEDIE: ("power", 1.5, "at most 0 or at least 1"),
    PINBALL: ("quantile", 0.9, "from 0 to 1"),
}


def is_own_loss(name: str) -> bool:
    return name in NAMES or name.partition(":")[0] in _PARAMETERS


def own_loss(name: str, info: ModelInfo) -> Metric:
    if name == CONCORDANCE:
        by_order = partial(concordance, censored=info.statistic == "survival")
        return replace(over_targets(by_order), ranks=True)
    if name == HAZARD_CONCORDANCE:
        return replace(over_targets(_by_hazard), ranks=True)
    kind, colon, text = name.partition(":")
    values = [_parse(kind, text)] * info.n_outputs if colon else own_values(name, info)
    if not values:
        what = _PARAMETERS[kind][0]
        raise InputError(
            "invalid_metric",
            f"{name!r} needs a {what}, and this {info.estimator} was not trained on one. "
            + how_to_give(name),
        )
    if kind == TWEEDIE:
        return over_targets(mean_of(partial(tweedie, power=values[0])))
    losses = [mean_of(partial(pinball, quantile=value)) for value in values]
    return replace(over_targets(*losses), quantiles=values)


def own_values(name: str, info: ModelInfo) -> Sequence[float] | None:
    """The power or the quantiles that a metric without a colon takes from the model."""
    if name == TWEEDIE and info.tweedie_power is not None:
        return [info.tweedie_power]
    return info.quantiles if name == PINBALL and info.statistic == "quantile" else None


def judged_as(info: ModelInfo, metrics: Sequence[str] | None) -> ModelInfo:
    """The facts about a regressor, as a model of the quantile whose loss a request names.

    A file such as ONNX's does not say what its model was trained to predict.
    """
    named = [name for name in metrics or () if name.partition(":")[0] == PINBALL]
    if not named or PINBALL in named or info.classes or info.n_targets != info.n_outputs:
        return info
    quantiles = [_parse(PINBALL, name.partition(":")[2]) for name in named]
    if set(quantiles) & set(own_values(PINBALL, info) or ()):
        return info
    facts = {"quantiles": quantiles[:1] * info.n_outputs, "default_metrics": named[:1]}
    return info.model_copy(update=facts | {"statistic": "quantile"})


def how_to_give(name: str) -> str:
    what, example, _ = _PARAMETERS[name]
    return f"Give the {what} in the metric's name, as in '{name}:{example}'."


def metric_advice(info: ModelInfo) -> str:
    """Say which metric to name for a model that has no default one."""
    if info.statistic == "survival":
        return (
            f"Set 'metrics' to ['{HAZARD_CONCORDANCE}'] if it predicts a hazard (Cox), or to "
            f"['{CONCORDANCE}'] if it predicts a time. Give a censored row's time a minus sign."
        )
    example = CONCORDANCE if info.statistic == "rank" else "neg_mean_absolute_error"
    return f"Name one in 'metrics', such as ['{example if info.classes is None else 'accuracy'}']."


def _by_hazard(truth: Truth, hazards: Array) -> Scores:
    return concordance(truth, np.negative(hazards), censored=True)


def _parse(kind: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = nan
    if isfinite(value) and (0 <= value <= 1 if kind == PINBALL else not 0 < value < 1):
        return value
    what, _, allowed = _PARAMETERS[kind]
    raise InputError(
        "invalid_metric",
        f"The {what} of {kind!r} must be a number {allowed}, not {text[:40]!r}. "
        + how_to_give(kind),
    )
