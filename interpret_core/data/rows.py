"""Rows aligned to a model, and views of their columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.grids import count_below
from interpret_core.data.times import Timeline, holds_times
from interpret_core.types import Array, Floats, Indices, Mask

# Rows fall at random into this many parts; the spread of the parts' means gives a standard error.
N_PARTS = 32


class Feature:
    """One column. It caches what it derives, so hold it only while working on it."""

    def __init__(self, position: int, values: "pd.Series[Any]", categorical: bool) -> None:
        self.position = position
        self.name = str(values.name)
        self.values = values
        self.categorical = categorical

    @cached_property
    def timeline(self) -> Timeline | None:
        """The axis of a column of dates or durations, and None for any other."""
        return Timeline(self.values) if holds_times(self.values) else None

    def numbers_of(self, points: "pd.Series[Any]") -> Floats:
        """Put values of the column's own type on the scale of `numbers`."""
        if self.timeline:
            return self.timeline.numbers(points)
        if points.dtype == np.float64:  # pandas would look for gaps to fill
            return np.asarray(points.values)
        return points.to_numpy(dtype=float, na_value=np.nan)

    @cached_property
    def numbers(self) -> Array:
        if isinstance(self.values.dtype, np.dtype) and self.values.dtype.kind in "iuf":
            return np.ascontiguousarray(self.values.values)
        return self.numbers_of(self.values)

    @cached_property
    def gaps(self) -> Mask:
        return np.asarray(self.values.array.isna() if self.categorical else np.isnan(self.numbers))

    @cached_property
    def present(self) -> Mask:
        """The rows that a grid can hold: no gap and no infinity."""
        return ~self.gaps if self.categorical else np.isfinite(self.numbers)

    @cached_property
    def ordered(self) -> Array:
        """The numbers that are present, sorted."""
        return np.sort(self.numbers if self.present.all() else self.numbers[self.present])

    @cached_property
    def codes(self) -> Indices:
        """Each row's position among the sorted distinct values; -1 for a gap."""
        try:
            return pd.factorize(self.values, sort=True)[0]
        except TypeError:  # values of several types have no order but that of their text
            return pd.factorize(self.values.astype("str"), sort=True)[0]

    @cached_property
    def levels(self) -> "pd.Series[Any]":
        """The distinct values, in the order of `codes`."""
        rows = np.flatnonzero(self.codes >= 0)
        holders = np.zeros(self.codes.max() + 1, dtype=np.intp)
        holders[self.codes[rows]] = rows
        return self.values.take(holders)

    def holders(self, values: "pd.Series[Any]") -> Indices | None:
        """Find a row that has each value, or return None if some value has no such row."""
        if values.dtype != self.values.dtype:
            return None
        if self.categorical:  # levels are taken from rows, and still have their index
            rows = np.minimum(values.index.to_numpy(), len(self.values) - 1)
            return rows if self.values.array.take(rows).equals(values.array) else None
        if self.timeline:
            numbers = self.timeline.numbers(values)
        else:
            numbers = values.to_numpy(self.numbers.dtype, na_value=np.nan)
        wanted, places = np.unique(numbers, return_inverse=True)
        nearest = count_below(wanted[:-1], self.numbers)
        hits = np.flatnonzero(wanted[nearest] == self.numbers)
        rows = np.full(len(wanted), -1)
        rows[nearest[hits]] = hits
        rows[np.isnan(wanted) & self.gaps.any()] = self.gaps.argmax()
        return rows[places] if rows.min() >= 0 else None

    def like(self, numbers: Array) -> "pd.Series[Any]":
        """Give numbers the column's own type, unless that would cut off a fraction."""
        if self.timeline:
            return self.timeline.values(numbers)
        dtype = self.values.dtype
        if pd.api.types.is_integer_dtype(dtype):
            limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))  # type: ignore[type-var]
            fits = limits.min <= numbers.min() and numbers.max() <= limits.max
            if not fits or (numbers != np.round(numbers)).any():
                return pd.Series(numbers, dtype=float)
        return pd.Series(numbers, dtype=None if numbers.dtype == dtype else dtype, copy=False)


@dataclass(frozen=True)
class Data:
    # The model's columns, under its names and in its order.
    frame: pd.DataFrame
    # Where each row stood in the caller's table.
    rows: Indices
    categorical: frozenset[int]
    seed: int
    # Targets as (rows, outputs) with NaN for none, or positions of classes with -1 for none.
    y: Array | None = None
    weights: Floats | None = None
    # Added to each row's prediction on the link scale.
    offset: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: Indices) -> "Data":
        y, weights, offset = (
            None if own is None else own[places] for own in (self.y, self.weights, self.offset)
        )
        frame = self.frame.take(places).reset_index(drop=True)
        return Data(frame, self.rows[places], self.categorical, self.seed, y, weights, offset)

    def feature(self, position: int) -> Feature:
        if position not in self._columns:
            self._columns[position] = self.frame[self._names[position]]
        return Feature(position, self._columns[position], position in self.categorical)

    @cached_property
    def _names(self) -> list[Any]:
        return self.frame.columns.tolist()

    @cached_property
    def _columns(self) -> "dict[int, pd.Series[Any]]":
        return {}

    @cached_property
    def is_one_array(self) -> bool:
        """Whether all columns share a numeric type."""
        dtype, *others = set(self.frame.dtypes)
        return not others and isinstance(dtype, np.dtype) and dtype.kind in "iuf"

    @cached_property
    def shares(self) -> Floats:
        """The rows' weights, summing to one."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def shuffled(self) -> Indices:
        """All rows in an order that depends on the seed alone."""
        return np.random.default_rng([self.seed, 1]).permutation(len(self))

    def sample(self, most: int) -> Indices:
        return np.sort(self.shuffled[:most])

    @property
    def n_parts(self) -> int:
        return min(N_PARTS, len(self))

    @cached_property
    def part_shares(self) -> Floats:
        return np.bincount(self.parts, self.shares)

    @cached_property
    def parts(self) -> Indices:
        parts = np.empty(len(self), dtype=np.intp)
        parts[self.shuffled] = np.arange(len(self)) % self.n_parts
        return parts
