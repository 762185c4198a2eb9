"""Telling a difference from a rounding error, wherever the values lie and whatever their units."""

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.types import Array, Floats

_OF_SPREAD = {4: 1e-6, 8: 1e-12}
# What a mean of many float64 numbers may lose, in steps of their last bit.
_SUMMING_STEPS = 32
# Sums that are taken in another order differ by up to this share of the predictions' range.
_SHARE_OF_SPREAD = 1e-4
_FLOAT32_STEPS = 2
_FLOAT64_SHARE = 1e-12
_MOST_DIGITS = 15
# So many values show how all were written.
_TELLING_VALUES = 2_000


def rounding(values: Array) -> float:
    """The largest difference among these values that may be no more than a rounding error."""
    size = np.abs(values).max()
    resolution = max(float(np.spacing(size)) / 2, _SUMMING_STEPS * float(np.spacing(float(size))))
    return max(_OF_SPREAD.get(values.itemsize, 1e-3) * float(np.ptp(values)), resolution)


def shared_digits(values: ArrayLike) -> int:
    """How many leading digits are spent before the values start to differ."""
    numbers = np.asarray(values, dtype=float)
    if not numbers.size or np.ptp(numbers) <= rounding(numbers):
        return 0
    return int(np.clip(np.log10(np.abs(numbers).max() / np.ptp(numbers)), 0, 12))


def arithmetic_error(ours: Array, theirs: Floats, size: float) -> float:
    """How far two computations of one output may differ. No value is larger than `size`."""
    is_single = ours.dtype == np.float32 or _were_float32(_some(theirs))
    step = _FLOAT32_STEPS * float(np.spacing(np.float32(size))) if is_single else 0
    return _SHARE_OF_SPREAD * float(np.ptp(ours)) + step + _FLOAT64_SHARE * size


def written_error(values: Floats, n_telling: int = _TELLING_VALUES) -> Floats:
    """How far each value may have been rounded, to decimals or to significant digits."""
    some = _some(values, n_telling)
    if _is_float32(some):  # 0.1 as a float32 is still rounded to one decimal
        some = _as_written(some)
    spelt = [np.format_float_scientific(value, trim="-").partition("e") for value in some if value]
    digits = [sum(map(str.isdigit, mantissa)) for mantissa, _, _ in spelt]
    decimals = [n - 1 - int(power) for n, (_, _, power) in zip(digits, spelt, strict=True)]
    if max(digits, default=0) > _MOST_DIGITS:
        return np.zeros(len(values))
    with np.errstate(divide="ignore"):
        last_digit = np.floor(np.log10(np.abs(values))) + 1 - max(digits, default=1)
    return np.asarray(0.5 * 10.0 ** np.maximum(last_digit, -max([0, *decimals])))


def is_too_coarse(rounding: Floats, ours: Array) -> bool:
    """Whether values that were rounded so could have come from almost any model."""
    return bool(rounding.min() > max(0.25 * np.ptp(ours), 0.01 * np.abs(ours).max()))


def _some(values: Floats, most: int = _TELLING_VALUES) -> Floats:
    return values[:: 1 + len(values) // most]


def _were_float32(values: Floats) -> bool:
    return _is_float32(values) or np.array_equal(_as_written(values), values)


def _is_float32(values: Floats) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(values.astype(np.float32), values)


def _as_written(values: Floats) -> Floats:
    """The numbers that come back when these are written to a text file as float32."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(str).astype(float)
