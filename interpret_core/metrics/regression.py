"""Regression metrics, for many sets of predictions at once."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import xlogy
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
    return np.asarray(2 * (xlogy(y, y) - y - y * np.log(predicted) + predicted))


def _gamma(y: Floats, predicted: Floats) -> Floats:
    if y.min() <= 0 or predicted.min() <= 0:
        raise undefined("Gamma deviance needs positive targets and predictions.")
    return np.asarray(2 * (np.log(predicted / y) + y / predicted - 1))


def _mean(loss: Loss) -> Compute:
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
    median = np.quantile(truth.y, 0.5, weights=truth.shares, method="inverted_cdf")
    return share_explained(truth, _absolute(truth.y, predicted), np.abs(truth.y - median))


def _median(truth: Truth, predicted: Array) -> Scores:
    # Whole numbers keep the tie at one half exact, which shares that sum to one would not.
    weights = np.round(truth.shares / truth.shares[truth.shares > 0].min(), 9)
    errors = [median_absolute_error(truth.y, one, sample_weight=weights) for one in predicted]
    return Scores(-np.array(errors), None)


def _largest(truth: Truth, predicted: Array) -> Scores:
    return Scores(-_absolute(truth.y, predicted)[:, truth.shares > 0].max(axis=1), None)


def _over_targets(compute: Compute) -> Metric:
    def each(truth: Truth, predicted: Array) -> Scores:
        predicted = predicted.astype(float, copy=False)
        return average(
            [compute(replace(truth, y=y), predicted[..., i]) for i, y in enumerate(truth.y.T)]
        )

    return Metric(("prediction",), each)


REGRESSION_METRICS = {
    name: _over_targets(compute)
    for name, compute in {
        "r2": _r2,
        "neg_mean_squared_error": _mean(_squared),
        "neg_root_mean_squared_error": _root_mean(_squared),
        "neg_mean_absolute_error": _mean(_absolute),
        "neg_mean_absolute_percentage_error": _mean(_percentage),
        "neg_mean_poisson_deviance": _mean(_poisson),
        "neg_mean_gamma_deviance": _mean(_gamma),
        "neg_mean_squared_log_error": _mean(_squared_log),
        "neg_root_mean_squared_log_error": _root_mean(_squared_log),
        "neg_median_absolute_error": _median,
        "neg_max_error": _largest,
        "explained_variance": _explained_variance,
        "d2_absolute_error_score": _d2_absolute,
    }.items()
}
