"""Metrics of predicted classes. Each is a function of three shares per class."""

from collections.abc import Callable

import numpy as np

from interpret_core.metrics.base import Metric, Scores, Truth, undefined
from interpret_core.types import Array

# The shares of rows that are correct, actual and predicted, each as (..., classes).
PerClass = Callable[[Array, Array, Array], Array]
Overall = Callable[[Array, Array, Array, Truth], Array]

_STEP = 1e-30


def _ratio(top: Array, bottom: Array) -> Array:
    defined = bottom.real > 0
    return np.where(defined, top / np.where(defined, bottom, 1), 0)


_PER_CLASS: dict[str, PerClass] = {
    "precision": lambda hit, actual, predicted: _ratio(hit, predicted),
    "recall": lambda hit, actual, predicted: _ratio(hit, actual),
    "f1": lambda hit, actual, predicted: _ratio(2 * hit, actual + predicted),
    "jaccard": lambda hit, actual, predicted: _ratio(hit, actual + predicted - hit),
}


def _averages(score: PerClass) -> dict[str, Overall]:
    return {
        "": lambda h, a, p, truth: score(h, a, p)[..., truth.positive],
        "_micro": lambda h, a, p, _: score(h.sum(-1), a.sum(-1), p.sum(-1)),
        "_macro": lambda h, a, p, _: score(h, a, p).sum(-1) / ((a + p).real > 0).sum(-1),
        "_weighted": lambda h, a, p, _: (score(h, a, p) * a).sum(-1),
    }


def _balanced(hit: Array, actual: Array, predicted: Array, truth: Truth) -> Array:
    return np.asarray(_ratio(hit, actual).sum(-1) / (actual.real > 0).sum(-1))


def _matthews(hit: Array, actual: Array, predicted: Array, truth: Truth) -> Array:
    def spread(shares: Array) -> Array:
        return np.asarray(shares.sum(-1) ** 2 - (shares**2).sum(-1))

    agreement = hit.sum(-1) * actual.sum(-1) - (actual * predicted).sum(-1)
    return _ratio(agreement, np.sqrt(spread(actual) * spread(predicted)))


def _likelihood_ratio(sign: int) -> Overall:
    def ratio(hit: Array, actual: Array, predicted: Array, truth: Truth) -> Array:
        h, a, p = (shares[..., truth.positive] for shares in (hit, actual, predicted))
        sensitivity, false_alarms = _ratio(h, a), _ratio(p - h, actual.sum(-1) - a)
        top, bottom = (
            (sensitivity, false_alarms) if sign > 0 else (1 - sensitivity, 1 - false_alarms)
        )
        if (bottom.real < 1e-12).any():
            raise undefined("A likelihood ratio divides by zero on these rows.")
        return np.asarray(sign * top / bottom)

    return ratio


def _from_shares(overall: Overall, needs_positive_class: bool = False) -> Metric:
    def one(truth: Truth, labels: Array) -> tuple[float, Array]:
        k, correct = truth.n_classes, labels == truth.y
        shares = np.concatenate(
            [
                np.bincount(truth.y, truth.shares * correct, k),
                np.bincount(truth.y, truth.shares, k),
                np.bincount(labels, truth.shares, k),
            ]
        )
        # A tiny imaginary step in each share gives its derivative without any cancellation.
        stepped = shares + 1j * _STEP * np.eye(3 * k)
        scores = overall(stepped[:, :k], stepped[:, k : 2 * k], stepped[:, 2 * k :], truth)
        by_hit, by_actual, by_predicted = (scores.imag / _STEP).reshape(3, k)
        return scores[0].real, by_hit[truth.y] * correct + by_actual[truth.y] + by_predicted[labels]

    def compute(truth: Truth, predicted: Array) -> Scores:
        values, influence = zip(*(one(truth, labels) for labels in predicted[..., 0]), strict=True)
        return Scores(np.array(values), np.array(influence))

    return Metric(("label",), compute, needs_positive_class)


def _accuracy(truth: Truth, predicted: Array) -> Scores:
    correct = (predicted[..., 0] == truth.y).astype(float)
    return Scores(truth.mean(correct), correct)


LABEL_METRICS = {
    "accuracy": Metric(("label",), _accuracy),
    "balanced_accuracy": _from_shares(_balanced),
    "matthews_corrcoef": _from_shares(_matthews),
    **{
        name + suffix: _from_shares(overall, needs_positive_class=not suffix)
        for name, score in _PER_CLASS.items()
        for suffix, overall in _averages(score).items()
    },
    "positive_likelihood_ratio": _from_shares(_likelihood_ratio(1), True),
    "neg_negative_likelihood_ratio": _from_shares(_likelihood_ratio(-1), True),
}
