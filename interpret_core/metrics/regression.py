"""Regression metrics, for many sets of predictions at once."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

import numpy as np
from sklearn.metrics import median_absolute_error

from interpret_core.metrics.base import (
    Compute,
    Metric,
    Scores,
    Truth,
    average,
    mean_loss,
    share_explained,
    undefined,
)
from interpret_core.types import Array, Floats

Loss = Callable[[Floats, Floats], Floats]


def _squared(y: Floats, predicted: Floats) -> Floats:
    errors = predicted - y
    errors *= errors
    return errors


def _absolute(y: Floats, predicted: Floats) -> Floats:
    return np.asarray(np.abs(predicted - y))


def _percentage(y: Floats, predicted: Floats) -> Floats:
    return np.asarray(_absolute(y, predicted) / np.maximum(np.abs(y), np.finfo(float).eps))


def _squared_log(y: Floats, predicted: Floats) -> Floats:
    if y.min() <= -1 or predicted.min() <= -1:
        raise undefined("A logarithmic error needs targets and predictions above -1.")
    return _squared(np.log1p(y), np.log1p(predicted))


def _poisson(y: Floats, predicted: Floats) -> Floats:
    if y.min() < 0 or predicted.min() <= 0:
        raise undefined("Poisson deviance needs positive predictions and no negative target.")
    return np.asarray(2 * (y * np.log(np.where(y > 0, y, 1) / predicted) + (predicted - y)))


def _gamma(y: Floats, predicted: Floats) -> Floats:
    if y.min() <= 0 or predicted.min() <= 0:
        raise undefined("Gamma deviance needs positive targets and predictions.")
    return np.asarray(2 * (np.log(predicted / y) + y / predicted - 1))


def tweedie(y: Floats, predicted: Floats, power: float) -> Floats:
    if power in (0, 1, 2):
        return (_squared, _poisson, _gamma)[int(power)](y, predicted)
    if predicted.min() <= 0 or (power > 1 and y.min() < 0) or (power > 2 and y.min() == 0):
        targets = " and targets" if power > 2 else " and no negative target" if power > 1 else ""
        raise undefined(f"Tweedie deviance of power {power:g} needs positive predictions{targets}.")
    # In terms of y / predicted - 1: the usual three terms cancel when y is large beside its spread.
    excess, exponent = (y - predicted) / predicted, 2 - power
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(excess > -0.5, np.log1p(excess), np.log(np.maximum(y, 0) / predicted))
    curvature = (np.expm1(exponent * logs) / exponent - excess) / (1 - power)
    return np.asarray(2 * predicted**exponent * curvature)


def pinball(y: Floats, predicted: Floats, quantile: float) -> Floats:
    errors = y - predicted
    return np.asarray(np.maximum(quantile * errors, (quantile - 1) * errors))


def mean_of(loss: Loss) -> Compute:
    return lambda truth, predicted: mean_loss(truth, loss(truth.y, predicted))


def _root_mean(loss: Loss) -> Compute:
    def compute(truth: Truth, predicted: Array) -> Scores:
        losses = loss(truth.y, predicted)
        root = np.sqrt(truth.mean(losses))
        return Scores(-root, -losses / np.where(root > 0, 2 * root, 1)[:, None])

    return compute


def _r2(truth: Truth, predicted: Array) -> Scores:
    spread = _squared(truth.y, truth.mean(truth.y))
    return share_explained(truth, _squared(truth.y, predicted), spread)


def _explained_variance(truth: Truth, predicted: Array) -> Scores:
    bias = truth.mean(predicted - truth.y)
    return _r2(truth, predicted - bias[:, None])


def _d2_absolute(truth: Truth, predicted: Array) -> Scores:
    median = truth.quantile(truth.y, 0.5)
    return share_explained(truth, _absolute(truth.y, predicted), np.abs(truth.y - median))


def _median(truth: Truth, predicted: Array) -> Scores:
    # Whole numbers keep the tie at one half exact, which shares that sum to one would not.
    weights = np.round(truth.shares / truth.shares[truth.shares > 0].min(), 9)
    errors = [median_absolute_error(truth.y, one, sample_weight=weights) for one in predicted]
    return Scores(-np.array(errors), None)


def _largest(truth: Truth, predicted: Array) -> Scores:
    return Scores(-_absolute(truth.y, predicted)[:, truth.shares > 0].max(axis=1), None)


def over_targets(*computes: Compute) -> Metric:
    """Average a metric over the targets. Give one way to compute it, or one for each target."""

    def each(truth: Truth, predicted: Array) -> Scores:
        predicted = predicted.astype(float, copy=False)
        targets = enumerate(zip(truth.y.T, cycle(computes)))
        return average([own(replace(truth, y=y), predicted[..., i]) for i, (y, own) in targets])

    return Metric(("prediction",), each)


# These are not smooth enough to have a standard error.
WITHOUT_INTERVAL = {"neg_median_absolute_error", "neg_max_error"}

REGRESSION_METRICS = {
    name: over_targets(compute)
    for name, compute in {
        "r2": _r2,
        "neg_mean_squared_error": mean_of(_squared),
        "neg_root_mean_squared_error": _root_mean(_squared),
        "neg_mean_absolute_error": mean_of(_absolute),
        "neg_mean_absolute_percentage_error": mean_of(_percentage),
        "neg_mean_poisson_deviance": mean_of(_poisson),
        "neg_mean_gamma_deviance": mean_of(_gamma),
        "neg_mean_squared_log_error": mean_of(_squared_log),
        "neg_root_mean_squared_log_error": _root_mean(_squared_log),
        "neg_median_absolute_error": _median,
        "neg_max_error": _largest,
        "explained_variance": _explained_variance,
        "d2_absolute_error_score": _d2_absolute,
    }.items()
}
