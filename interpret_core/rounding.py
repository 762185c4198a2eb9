"""Telling a difference from a rounding error, wherever the values lie and whatever their units."""

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.types import Array

_OF_SPREAD = {4: 1e-6, 8: 1e-12}
# What a mean of many float64 numbers may lose, in steps of their last bit.
_SUMMING_STEPS = 32


def rounding(values: Array) -> float:
    """A share of the values' range, but no less than their type can resolve where they lie."""
    size = np.abs(values).max()
    resolution = max(float(np.spacing(size)) / 2, _SUMMING_STEPS * float(np.spacing(float(size))))
    return max(_OF_SPREAD.get(values.itemsize, 1e-3) * float(np.ptp(values)), resolution)


def shared_digits(values: ArrayLike) -> int:
    """How many leading digits are spent before the values start to differ."""
    numbers = np.asarray(values, dtype=float)
    if not numbers.size or np.ptp(numbers) <= rounding(numbers):
        return 0
    return int(np.clip(np.log10(np.abs(numbers).max() / np.ptp(numbers)), 0, 12))
