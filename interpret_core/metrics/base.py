"""What every metric takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from interpret_core.errors import InputError
from interpret_core.types import Array, Floats, Response


@dataclass(frozen=True)
class Truth:
    # Targets as (rows, outputs), or the position of each row's class.
    y: Array
    # The rows' weights, which sum to one.
    shares: Floats
    n_classes: int = 0
    positive: int | None = None

    def mean(self, values: Floats) -> Floats:
        """Over the last axis. Unlike `@`, it rounds alike however many sets there are."""
        return np.asarray(np.vecdot(values, self.shares))

    def quantile(self, values: Floats, share: float) -> float:
        return float(np.quantile(values, share, weights=self.shares, method="inverted_cdf"))

    @property
    def outcomes(self) -> Floats:
        """The targets, or an indicator for each class, as (rows, outputs)."""
        return np.eye(self.n_classes)[self.y] if self.n_classes else self.y


class Scores(NamedTuple):
    """Scores of several sets of predictions for the same rows; greater is better."""

    values: Floats
    # (sets, rows): how a score moves with each row's share, up to a constant per set.
    # None for a metric that is not smooth enough to have a standard error.
    influence: Floats | None


Compute = Callable[[Truth, Array], Scores]


@dataclass(frozen=True)
class Metric:
    # The responses that it can score, the preferred one first.
    responses: tuple[Response, ...]
    compute: Compute
    needs_positive_class: bool = False
    # Whether it depends on the order of the scores, so that the last bit may matter.
    ranks: bool = False
    # For each target, the quantile that is its best constant, where the mean is not.
    quantiles: Sequence[float] | None = None


def undefined(reason: str) -> InputError:
    return InputError("undefined_metric", f"{reason} Choose another metric in 'metrics'.")


def skill(metric: str, value: float, constant: float | None) -> float:
    """How far a score is on the way from a constant's to a perfect one, whatever its units."""
    perfect = 0 if metric.startswith("neg_") else 1
    if constant is None or constant >= perfect:
        return 0
    return (value - constant) / (perfect - constant)


def within_range(metric: str, score: float) -> float:
    """Clip a score to what its metric can be. Rounding alone can take an accuracy beyond 1."""
    least, most = _range(metric)
    return float(min(max(score, least), most))


def _range(metric: str) -> tuple[float, float]:
    if metric.startswith("neg_"):
        return -np.inf, 0.0
    if metric in ("r2", "explained_variance") or metric.startswith("d2_"):
        return -np.inf, 1.0
    special = {"matthews_corrcoef": (-1.0, 1.0), "positive_likelihood_ratio": (0.0, np.inf)}
    return special.get(metric, (0.0, 1.0))


def mean_loss(truth: Truth, losses: Floats) -> Scores:
    return Scores(-truth.mean(losses), -losses)


def share_explained(truth: Truth, losses: Floats, null_losses: Floats) -> Scores:
    """One minus the ratio of the loss to that of the best constant. It overwrites `losses`."""
    null = truth.mean(null_losses)
    if np.ptp(truth.y) == 0 or null == 0:
        raise undefined(
            "The target is constant on the scored rows, so no share of it is explained."
        )
    ratio = truth.mean(losses) / null
    influence = np.multiply(losses, -1 / null, out=losses)
    for own, share in zip(influence, ratio / null, strict=True):
        own += share * null_losses
    return Scores(1 - ratio, influence)


def average(several: list[Scores], weights: Floats | None = None) -> Scores:
    if len(several) == 1:
        return several[0]
    values = np.average([one.values for one in several], axis=0, weights=weights)
    influences = [one.influence for one in several if one.influence is not None]
    return Scores(values, np.average(influences, axis=0, weights=weights) if influences else None)
