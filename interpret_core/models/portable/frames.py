"""Calling a model with the kind of frame that its code was written for: pandas or polars."""

from __future__ import annotations

import sys
from typing import Any, Callable, Iterable, Iterator, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")

# A longer list holds the members of an ensemble, which are alike, or data.
_MOST_PARTS = 100


def is_polars(table: Any) -> bool:
    return type(table).__module__.startswith("polars.")


class Frames:
    """No model records its kind of frame, so the first kind that works is kept.

    pandas is tried first, unless `like` is given: a polars frame of the model's owner.
    """

    def __init__(self, model: Any, like: Any = None) -> None:
        self._like, self._know_none = like, set(_columns_that_know_none(model, set()))
        self._kinds = [self._as_pandas, self._as_polars][:: 1 if like is None else -1]

    @property
    def is_settled(self) -> bool:
        return len(self._kinds) == 1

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
                if "polars" not in sys.modules:  # Code that is written for polars imports it.
                    raise
                errors.append(error)
            else:
                self._kinds = [convert]
                return answer
        # The wrong kind of frame lacks a method, so the other error says what is amiss.
        raise min(errors, key=lambda error: isinstance(error.__cause__ or error, AttributeError))

    def _as_pandas(self, frame: pd.DataFrame) -> Any:
        """Code that runs on both kinds of frame must still hand on the gaps of training."""
        if not self._know_none:
            return frame
        return with_none(frame, np.flatnonzero(frame.columns.isin(self._know_none)).tolist())

    def _as_polars(self, frame: pd.DataFrame) -> Any:
        own = {} if self._like is None else {one.name: one for one in self._like.get_columns()}
        columns = [_series(str(name), column, own.get(name)) for name, column in frame.items()]
        return sys.modules["polars"].DataFrame(columns)


def with_none(frame: pd.DataFrame, positions: Iterable[int]) -> pd.DataFrame:
    """Turn gaps into None, except among objects, where None and NaN may both be meant."""
    frame = frame.copy(deep=False)
    for position in positions:
        if (column := frame.iloc[:, position]).dtype != object and column.hasnans:
            frame[column.name] = pd.Series(_objects(column), frame.index, dtype=object)
    return frame


def _objects(column: pd.Series[Any]) -> list[Any]:
    return list(np.where(column.isna(), np.array(None), column.astype(object)))


def _columns_that_know_none(part: Any, seen: set[int]) -> Iterator[str]:
    """Name the columns whose gaps an encoder, at any depth, learnt as the level None."""
    if isinstance(part, (list, tuple)):
        inside = part[:_MOST_PARTS]
    elif id(part) not in seen and (hasattr(type(part), "predict") or hasattr(type(part), "fit")):
        seen.add(id(part))
        own = getattr(part, "__dict__", {})
        inside = list(own.values())
        if type(part).__module__.startswith("sklearn."):
            for name, levels in zip(own.get("feature_names_in_", ()), own.get("categories_", ())):
                if len(levels) and levels[-1] is None:
                    yield name
    else:
        return
    for inner in inside:
        yield from _columns_that_know_none(inner, seen)


def _series(name: str, column: pd.Series[Any], like: Any) -> Any:
    """A gap becomes a null, unless the owner's column `like` has only NaN for gaps."""
    polars = sys.modules["polars"]
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        times = polars.Series(name, column.dt.tz_convert(None).to_numpy())
        return times.dt.replace_time_zone("UTC").dt.convert_time_zone(str(column.dtype.tz))
    if (values := column.to_numpy()).dtype != object:
        has_nan = like is not None and like.dtype.is_float() and like.is_nan().any()
        series = polars.Series(name, values, nan_to_null=not has_nan or like.null_count() > 0)
    else:
        series = polars.Series(name, _objects(column), strict=False)
    if like is not None:
        # A point of a grid may lie between two whole numbers.
        is_lossy = like.dtype.is_integer() and (column.dropna() % 1 != 0).any()
        return series if is_lossy else series.cast(like.dtype)
    if not isinstance(column.dtype, pd.CategoricalDtype) or series.dtype.is_numeric():
        return series
    levels = [str(level) for level in column.dtype.categories]
    return series.cast(polars.Enum(levels) if column.dtype.ordered else polars.Categorical)
