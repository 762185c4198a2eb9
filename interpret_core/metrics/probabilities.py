"""Metrics of predicted probabilities, and of the order in which scores put the rows."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from interpret_core.metrics.base import (
    Metric,
    Scores,
    Truth,
    average,
    mean_loss,
    share_explained,
    undefined,
)
from interpret_core.types import Array, Floats, Mask

Loss = Callable[[Truth, Array], Floats]
# Takes the shares of positive and of negative rows at each distinct score, ascending. Gives the
# metric, and its derivative by the share of a positive and of a negative row at each score.
Ranking = Callable[[Floats, Floats], tuple[float, Floats, Floats]]


def _of_true_class(truth: Truth, values: Array) -> Array:
    flat = values.reshape(len(values), -1)
    return np.asarray(flat.take(np.arange(len(truth.y)) * values.shape[-1] + truth.y, axis=1))


def _log_loss(truth: Truth, probabilities: Array) -> Floats:
    floor = np.finfo(probabilities.dtype).eps
    own = _of_true_class(truth, probabilities).astype(float, copy=False)
    return np.asarray(-np.log(own.clip(floor, 1 - floor)))


def _brier(truth: Truth, probabilities: Array) -> Floats:
    errors = probabilities - np.eye(truth.n_classes)[truth.y]
    return np.asarray((errors**2).sum(-1) / (2 if truth.n_classes == 2 else 1))


def _mean(loss: Loss) -> Metric:
    return Metric(("probability",), lambda truth, values: mean_loss(truth, loss(truth, values)))


def _d2(loss: Loss) -> Metric:
    def compute(truth: Truth, probabilities: Array) -> Scores:
        priors = np.tile(_class_shares(truth), (1, len(truth.y), 1))
        return share_explained(truth, loss(truth, probabilities), loss(truth, priors)[0])

    return Metric(("probability",), compute)


def _class_shares(truth: Truth) -> Floats:
    return np.bincount(truth.y, truth.shares, truth.n_classes).astype(float)


def _auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    p, n = positives.sum(), negatives.sum()
    beats = (np.cumsum(negatives) - negatives / 2) / n
    beaten = 1 - (np.cumsum(positives) - positives / 2) / p
    area = float(positives @ beats / p)
    return area, (beats - area) / p, (beaten - area) / n


def _average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    flagged = np.cumsum((positives + negatives)[::-1])[::-1].clip(np.finfo(float).tiny)
    precision = np.cumsum(positives[::-1])[::-1] / flagged
    recall_steps = positives / positives.sum()
    value = float(recall_steps @ precision)
    by_negative = -np.cumsum(recall_steps * precision / flagged)
    by_positive = np.cumsum(recall_steps / flagged) + by_negative
    return value, by_positive + (precision - value) / positives.sum(), by_negative


def _rank(ranking: Ranking, truth: Truth, scores: Array, label: int, others: Mask) -> Scores:
    """Score class `label` against the rows in `others`."""
    is_positive = truth.y == label
    positives, negatives = truth.shares * is_positive, truth.shares * others
    if not positives.any() or not negatives.any():
        raise undefined("A ranking metric needs rows both of each class and of the others.")
    # Two classes share one raw score, which favours the second.
    scores = scores[..., label] if scores.shape[-1] > 1 else scores[..., 0] * (2 * label - 1)
    values, influence = np.empty(len(scores)), np.empty(scores.shape)
    for i, one in enumerate(scores):
        rank = np.unique(one, return_inverse=True)[1]
        totals = (np.bincount(rank, shares).astype(float) for shares in (positives, negatives))
        values[i], by_positive, by_negative = ranking(*totals)
        influence[i] = by_positive[rank] * is_positive + by_negative[rank] * others
    return Scores(values, influence)


def _against_rest(ranking: Ranking, truth: Truth, scores: Array, label: int) -> Scores:
    return _rank(ranking, truth, scores, label, truth.y != label)


def _positive_or_each(ranking: Ranking, needs_positive_class: bool) -> Metric:
    def compute(truth: Truth, scores: Array) -> Scores:
        labels = range(truth.n_classes) if truth.positive is None else [truth.positive]
        return average([_against_rest(ranking, truth, scores, label) for label in labels])

    return Metric(("raw", "probability"), compute, needs_positive_class, ranks=True)


def _by_prevalence(truth: Truth, several: list[Scores], members: Floats) -> Scores:
    """Weigh each score by the share of the classes that `members` marks for it."""
    weights = members @ _class_shares(truth)
    values, influence = average(several, weights)
    by_class = (np.array([one.values for one in several]) - values).T @ members / weights.sum()
    return Scores(values, influence + by_class[:, truth.y])


def _auc_one_vs_rest(weighted: bool) -> Metric:
    def compute(truth: Truth, scores: Array) -> Scores:
        several = [_against_rest(_auc, truth, scores, label) for label in range(truth.n_classes)]
        return (
            _by_prevalence(truth, several, np.eye(truth.n_classes))
            if weighted
            else average(several)
        )

    return Metric(("probability",), compute, ranks=True)


def _auc_one_vs_one(weighted: bool) -> Metric:
    def compute(truth: Truth, scores: Array) -> Scores:
        pairs = list(permutations(range(truth.n_classes), 2))
        several = [_rank(_auc, truth, scores, label, truth.y == other) for label, other in pairs]
        members = np.eye(truth.n_classes)[np.array(pairs)].sum(axis=1)
        return _by_prevalence(truth, several, members) if weighted else average(several)

    return Metric(("probability",), compute, ranks=True)


def _top_two(truth: Truth, scores: Array) -> Scores:
    if truth.n_classes == 2:
        raise undefined("With two classes, the true one is always among the top two.")
    best = np.argsort(scores, axis=-1, kind="stable")[..., -2:]
    hits = (best == truth.y[:, None]).any(axis=-1).astype(float)
    return Scores(truth.mean(hits), hits)


PROBABILITY_METRICS = {
    "neg_log_loss": _mean(_log_loss),
    "neg_brier_score": _mean(_brier),
    "roc_auc": _positive_or_each(_auc, needs_positive_class=True),
    "average_precision": _positive_or_each(_average_precision, needs_positive_class=False),
    "roc_auc_ovr": _auc_one_vs_rest(weighted=False),
    "roc_auc_ovr_weighted": _auc_one_vs_rest(weighted=True),
    "roc_auc_ovo": _auc_one_vs_one(weighted=False),
    "roc_auc_ovo_weighted": _auc_one_vs_one(weighted=True),
    "d2_log_loss_score": _d2(_log_loss),
    "d2_brier_score": _d2(_brier),
    "top_k_accuracy": Metric(("raw", "probability"), _top_two, ranks=True),
}
