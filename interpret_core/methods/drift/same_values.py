"""Values that differ only by rounding are one value, however each table stored them."""

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.data.rows import Feature
from interpret_core.rounding import written_error
from interpret_core.types import Floats

# Rounding that moves values by more than this share of their spread loses what a model may need.
_OF_SPREAD = 0.01
# A constant has no spread, so this share of its size stands in.
_OF_CONSTANT = 0.1
# Arithmetic leaves this share of the spread where it should leave zero.
_DUST = 1e-10
# A number that ends in zeros counts as rounded by at most this share of itself.
_OF_ROUND_NUMBER = 5e-5
# This many values show how a column was written.
_TELLING_VALUES = 100
_FRACTIONS = ("floating", "mixed-integer-float")


def without_rounding(both: Feature, n_reference: int) -> Feature:
    """Spell each number one way. `both` has the reference's rows and then the dataset's."""
    column = both.values
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "f":
        column = column.astype(float)
    if infer_dtype(column) not in _FRACTIONS:
        return both
    numbers = column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    finite = np.isfinite(numbers)
    n_theirs = np.count_nonzero(finite[:n_reference])
    are_codes = both.categorical and not (numbers[finite] % 1).any()
    if are_codes or not 0 < n_theirs < finite.sum():
        return both
    values = numbers[finite]
    spread = _spread(values[:n_theirs])
    values[np.abs(values) < _DUST * spread] = 0
    values[n_theirs:] = _snapped(values[n_theirs:], values[:n_theirs], _OF_SPREAD * spread)
    numbers[finite] = _one_for_each_float32(values, _OF_SPREAD * spread) + 0.0
    return Feature(both.position, pd.Series(numbers, name=both.name), both.categorical)


def _spread(values: Floats) -> float:
    """The range of most values, or of all if most are equal. It is 0 only for zeros."""
    low, high = np.quantile(values, [0.05, 0.95])
    # A constant that some rows hold in single precision has two values.
    noise = _single_step(high) if len(pd.unique(values)) == 2 else _DUST * abs(high)
    for spread in (high - low, np.ptp(values)):
        if spread > noise:
            return float(spread)
    return float(_OF_CONSTANT * abs(high))


def _single_step(values: Floats) -> Floats:
    """The distance between neighbouring float32 numbers of this size."""
    return np.asarray(np.ldexp(1.0, np.frexp(values)[1] - 24))


def _one_for_each_float32(values: Floats, most: float) -> Floats:
    """Join values that are equal in single precision, where that is fine enough."""
    step = _single_step(values)
    keys = np.where(step <= most, (values / step).round() * step, values)
    return pd.Series(values).groupby(keys, sort=False).transform("first").to_numpy()


def _snapped(ours: Floats, theirs: Floats, most: float) -> Floats:
    """Replace each of our values by the nearest of theirs, if rounding explains the gap."""
    known, (own, places) = np.unique(theirs), np.unique(ours, return_inverse=True)
    nearest = np.searchsorted(known[:-1] / 2 + known[1:] / 2, own)
    errors = np.maximum(_error(own), _error(known)[nearest])
    is_same = np.abs(own - known[nearest]) <= np.minimum(errors, most)
    return np.where(is_same, known[nearest], own)[places]


def _error(values: Floats) -> Floats:
    """How far each value may be from the one that was stored. Round numbers may be exact."""
    most = np.maximum(0.5, _OF_ROUND_NUMBER * np.abs(values))
    written = np.minimum(written_error(values, _TELLING_VALUES), most)
    return np.asarray(written + _single_step(values) / 2)
