"""How far a curve moves over the rows that it was drawn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.planning.results import Scale
from interpret_core.types import Floats, Label


def spread(values: ArrayLike, counts: Any) -> float:
    """Give a curve's standard deviation over the rows."""
    return size(np.subtract(values, np.average(np.asarray(values), weights=counts)), counts)


def size(values: Floats, counts: Any) -> float:
    """Give a curve's root mean square over the rows."""
    return float(np.sqrt(np.average(values**2, weights=counts)))


def largest_alike(
    spreads: Sequence[float], outputs: Sequence[Label | None], scale: Scale | None
) -> list[float]:
    """Give each curve the largest spread in its units. Only probabilities share their units."""
    units = [None if scale == "probability" else output for output in outputs]
    largest: dict[Label | None, float] = {}
    for unit, own in zip(units, spreads, strict=True):
        largest[unit] = max(own, largest.get(unit, 0))
    return [largest[unit] for unit in units]
