"""95% intervals."""

from functools import cache

import numpy as np
from scipy.special import stdtrit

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
    feature: str, columns: list[str], metric: str, values: Floats, half_width: float | None
) -> Importance:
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
