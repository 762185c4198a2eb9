"""95% intervals."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from interpret_core.metrics import Scores
from interpret_core.metrics.base import within_range
from interpret_core.planning.results import Importance
from interpret_core.types import Floats

Z_95 = 1.959963984540054
_SHARES_OF_ROWS = ("accuracy", "top_k_accuracy")
# With fewer misses or hits than this, a symmetric interval is too narrow.
_FEW_ROWS = 10


@cache
def critical_value(n_observations: int) -> float:
    return float(stdtrit(max(n_observations - 1, 1), 0.975))


def mean_of_parts(sums: Floats, part_shares: Floats) -> tuple[Floats, Floats]:
    """The mean and its interval's half width, from sums of shape (points, parts, outputs)."""
    n_parts = len(part_shares)
    mean = sums.sum(axis=1)
    deviations = sums - mean[:, None] * part_shares[:, None]
    variance = np.einsum("ijk,ijk->ik", deviations, deviations) * n_parts / (n_parts - 1)
    return mean, critical_value(n_parts) * np.sqrt(variance)


def importance(
    feature: str, columns: list[str], metric: str, drops: ArrayLike, half_width: float | None
) -> Importance:
    values = np.array(drops)
    mean = float(values.mean())
    return Importance(
        feature=feature,
        columns=columns,
        metric=metric,
        mean=mean,
        std=float(values.std()),
        ci=None if half_width is None else (mean - half_width, mean + half_width),
        values=values.tolist(),
    )


def score_interval(
    scores: Scores, shares: Floats, metric: str | None = None
) -> tuple[float, float] | None:
    """95%, around the first set's score, from each row's influence on it.

    It stays within what `metric` can be. A difference of two scores names no metric.
    """
    if scores.influence is None:
        return None
    value, n_effective = float(scores.values[0]), 1 / (shares @ shares)
    if metric in _SHARES_OF_ROWS and min(value, 1 - value) * n_effective < _FEW_ROWS:
        low, high = share_interval(value, n_effective)
        return float(low), float(high)
    n_rows, influence = max(int(np.count_nonzero(shares)), 2), scores.influence[0]
    terms = shares * (influence - influence @ shares)
    half_width = critical_value(n_rows) * float(np.sqrt(terms @ terms * n_rows / (n_rows - 1)))
    ends = value - half_width, value + half_width
    return (within_range(metric, ends[0]), within_range(metric, ends[1])) if metric else ends


def share_interval(share: ArrayLike, n_rows: ArrayLike, z: float = Z_95) -> tuple[Floats, Floats]:
    """Wilson's, which keeps a width at 0 and 1. With weights, give the effective number of rows."""
    share, pull = np.clip(share, 0, 1), z**2 / np.asarray(n_rows)
    middle = (share + pull / 2) / (1 + pull)
    half_width = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(middle - half_width, 0, share), np.clip(middle + half_width, share, 1)
