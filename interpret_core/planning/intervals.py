"""95% intervals."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from interpret_core.metrics import Scores
from interpret_core.planning.results import Importance
from interpret_core.types import Floats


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


def score_interval(scores: Scores, shares: Floats) -> tuple[float, float] | None:
    """95%, around the first set's score, from each row's influence on it."""
    if scores.influence is None:
        return None
    n_rows, influence = max(int(np.count_nonzero(shares)), 2), scores.influence[0]
    terms = shares * (influence - influence @ shares)
    half_width = critical_value(n_rows) * float(np.sqrt(terms @ terms * n_rows / (n_rows - 1)))
    return float(scores.values[0]) - half_width, float(scores.values[0]) + half_width
