"""Dates, times and durations as numbers along an axis, and back in their column's own type."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.errors import InputError
from interpret_core.types import Array, Floats, Label, as_point

_STEPS = ("D", "h", "m", "s", "ms", "us", "ns")
_MOST_TICKS = np.nextafter(2.0**63, 0)
_DATE = re.compile(r"\d{4}-\d\d.*")
# Without months and years, which have no one length. The second form is how pandas prints them.
_DURATION = re.compile(
    r"-?P(?=.*\d)(\d+W)?(\d+D)?(T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?|-?\d+ days?( \+?[\d:.]+)?"
)


def holds_times(values: "pd.Series[Any]") -> bool:
    if values.dtype != object:
        return values.dtype.kind in "Mm"
    # pandas also says "date" of dates mixed with times, which no one type could give back.
    return infer_dtype(values) == "date" and all(type(one) is date for one in values.dropna())


class Timeline:
    """Counts from a column's first value, in the longest unit that all its values are whole in.

    So a column of days gets a grid of days, and the counts fit a float without loss.
    """

    def __init__(self, values: "pd.Series[Any]") -> None:
        self._dtype = values.dtype
        self._are_dates = values.dtype == object or str(values.dtype).startswith("date3")
        index = _as_index(values)
        self._zone, ticks = getattr(index, "tz", None), _ticks(index.dropna())
        # Nanoseconds overflow beyond 292 years, which stand-ins for "never" can span.
        fits = len(ticks) and np.ptp(ticks.view(np.int64).astype(float)) < _MOST_TICKS
        self._origin = ticks.min() if fits else np.zeros(1, ticks.dtype)[0]
        steps = (np.timedelta64(1, unit) for unit in _STEPS)  # type: ignore[call-overload]
        self._step = next(step for step in steps if not ((ticks - self._origin) % step).any())

    def numbers(self, values: "pd.Series[Any]") -> Floats:
        """Place the values on the axis, with NaN for a gap."""
        return np.asarray((_ticks(_as_index(values)) - self._origin) / self._step)

    def values(self, numbers: Array) -> "pd.Series[Any]":
        counts = np.round(numbers).clip(-_MOST_TICKS, _MOST_TICKS).astype(np.int64)
        index: Any = pd.Index(self._origin + counts * self._step)
        return self._typed(index.tz_localize("UTC").tz_convert(self._zone) if self._zone else index)

    def parse(self, given: Sequence[Label]) -> "pd.Series[Any]":
        """Read ISO 8601 text. A time without an offset is in the column's own zone."""
        return pd.concat([self._parse(text) for text in given], ignore_index=True)

    def _parse(self, text: Label) -> "pd.Series[Any]":
        is_duration = self._dtype.kind == "m"
        with suppress(ValueError, OverflowError):
            if isinstance(text, str) and (_DURATION if is_duration else _DATE).fullmatch(text):
                point = pd.Timedelta(text) if is_duration else self._in_zone(text)
                typed = self._typed(pd.Index([point]))
                if _as_index(typed)[0] == point:  # the column's type has not cut it short
                    return typed
        example = as_point(self.values(np.zeros(1)).iloc[0])
        raise InputError(
            "invalid_params",
            f"It holds {'durations' if is_duration else 'dates'}, but 'grid_values' has {text!r}. "
            f"Give ISO 8601 text in the form of its own values, such as {example!r}.",
        )

    def _in_zone(self, text: str) -> pd.Timestamp:
        stamp = pd.to_datetime(text, format="ISO8601")
        if stamp.tz is None:
            return stamp.tz_localize(self._zone)
        if self._zone is None:
            raise ValueError("A column without a zone cannot place a time that has one.")
        return stamp.tz_convert(self._zone)

    def _typed(self, index: Any) -> "pd.Series[Any]":
        return pd.Series(index.date if self._are_dates else index).astype(self._dtype)


def as_numbers(points: "pd.Series[Any]") -> Floats:
    """Return numbers whose distances are in proportion to those of the points."""
    return Timeline(points).numbers(points) if holds_times(points) else points.to_numpy(float)


def _ticks(index: Any) -> Array:
    """Return the times as an array, in UTC if the index has a zone."""
    return np.asarray(index.tz_convert(None) if getattr(index, "tz", None) else index)


def _as_index(values: "pd.Series[Any]") -> Any:
    if isinstance(values.dtype, pd.ArrowDtype):
        values = values.array.__arrow_array__().to_pandas()
    return pd.TimedeltaIndex(values) if values.dtype.kind == "m" else pd.DatetimeIndex(values)
