"""Calling a model with the kind of frame that its code was written for: pandas or polars."""

from __future__ import annotations

import sys
from typing import Any, Callable, TypeVar

import pandas as pd

T = TypeVar("T")


def is_polars(table: Any) -> bool:
    return type(table).__module__.startswith("polars.")


class Frames:
    """No model records its kind of frame, so the first kind that works is kept.

    pandas is tried first, unless `like` is given: a polars frame of the model's owner.
    """

    def __init__(self, like: Any = None) -> None:
        self._like = like
        self._kinds = [_unchanged, self._as_polars][:: 1 if like is None else -1]

    @property
    def is_settled(self) -> bool:
        # Code that is written for polars has imported it.
        return len(self._kinds) == 1 or "polars" not in sys.modules

    def call(self, function: Callable[[Any], T], inputs: Any) -> T:
        if not isinstance(inputs, pd.DataFrame):
            return function(inputs)
        if self.is_settled:
            return function(self._kinds[0](inputs))
        errors = []
        for convert in self._kinds:
            try:
                answer = function(convert(inputs))
            except MemoryError:
                raise
            except Exception as error:
                errors.append(error)
            else:
                self._kinds = [convert]
                return answer
        # The wrong kind of frame lacks a method, so the other error says what is amiss.
        raise min(errors, key=lambda error: isinstance(error.__cause__ or error, AttributeError))

    def _as_polars(self, frame: pd.DataFrame) -> Any:
        own = {} if self._like is None else {one.name: one for one in self._like.get_columns()}
        columns = [_series(str(name), column, own.get(name)) for name, column in frame.items()]
        return sys.modules["polars"].DataFrame(columns)


def _unchanged(frame: pd.DataFrame) -> Any:
    return frame


def _series(name: str, column: pd.Series[Any], like: Any) -> Any:
    """A gap becomes a null, unless the owner's column `like` has only NaN for gaps."""
    polars = sys.modules["polars"]
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        times = polars.Series(name, column.dt.tz_convert(None).to_numpy())
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(str(column.dtype.tz))
    if (values := column.to_numpy()).dtype != object:
        series = polars.Series(name, values, nan_to_null=like is None or like.null_count() > 0)
    else:
        series = polars.Series(name, column.to_numpy(object, na_value=None).tolist(), strict=False)
    if like is not None:
        # A point of a grid may lie between two whole numbers.
        is_lossy = like.dtype.is_integer() and (column.dropna() % 1 != 0).any()
        return series if is_lossy else series.cast(like.dtype)
    if not isinstance(column.dtype, pd.CategoricalDtype) or series.dtype.is_numeric():
        return series
    levels = [str(level) for level in column.dtype.categories]
    return series.cast(polars.Enum(levels) if column.dtype.ordered else polars.Categorical)
