"""The axis along a feature: numbers, dates or durations."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from interpret_core.data.grids import log_scale
from interpret_core.display.chart import Spec
from interpret_core.display.charts.style import quantity
from interpret_core.display.numbers import grid_text
from interpret_core.types import Floats, Label

# Where the points of a grid lie along an axis.
Place: TypeAlias = Callable[[Sequence[Any]], Floats]

_UNITS = ("days", "hours", "minutes", "seconds", "milliseconds")
# Each tick shows the largest unit that changes there, so years and months need no day beside them.
_TIME_LABELS = {"month": "%b %Y", "week": "%d %b", "date": "%d %b", "hours": "%H:%M"}
_TIME_LABELS |= {"quarter": "%b %Y", "minutes": "%H:%M"}


def feature_axis(
    grid: Sequence[Label], notes: list[str], scale: float | None = None
) -> tuple[Spec, Place]:
    """A grid that is not categorical holds text only for times, as ISO 8601.

    `scale` is that of a logarithmic axis, or 0 for a plain one. By default the grid decides.
    """
    if not isinstance(grid[0], str):
        numbers = np.sort(np.array(grid, dtype=float))
        scale = log_scale(numbers) if scale is None else scale
        return _number_axis(numbers, notes, scale), lambda at: np.array(at, float)
    return _duration_axis(grid, notes) if "P" in grid[0] else _time_axis(grid, notes)


def axis_text(grid: Sequence[Label]) -> list[str]:
    """Writes a grid's points with just enough detail to tell them apart."""
    if not isinstance(grid[0], str):
        return grid_text(grid)
    if "P" in grid[0]:
        unit = _unit(grid)
        return [f"{text} {unit}" for text in grid_text(_in_unit(grid, unit).tolist())]
    cuts = ([str(point)[:n].replace("T", " ") for point in grid] for n in (10, 16, 19, None))
    return next(labels for labels in cuts if len(set(labels)) == len(set(grid)))


def _time_axis(grid: Sequence[Any], notes: list[str]) -> tuple[Spec, Place]:
    """Times stay in the zone of the first point, wherever the chart is drawn."""
    stamps = [pd.Timestamp(point) for point in grid]
    first, last = min(stamps), max(stamps)
    offset = (first.utcoffset() or timedelta()).total_seconds()

    def place(points: Sequence[Any]) -> Floats:
        return np.array([1000 * (pd.Timestamp(point).timestamp() + offset) for point in points])

    notes.append(" ".join([f"{first.date()} to {last.date()}", first.tzname() or ""]).strip())
    along = place(grid)
    scale = {"type": "utc", "domain": [float(along.min()), float(along.max())], "padding": 4}
    axis = {"title": None, "tickCount": 4, "format": _TIME_LABELS}
    return {"field": "at", "type": "temporal", "axis": axis, "scale": scale}, place


def _duration_axis(grid: Sequence[Any], notes: list[str]) -> tuple[Spec, Place]:
    unit = _unit(grid)
    notes.append(f"In {unit}")
    return _number_axis(_in_unit(grid, unit), notes), lambda points: _in_unit(points, unit)


def _unit(durations: Sequence[Any]) -> str:
    longest = max(abs(pd.Timedelta(one)) for one in durations)
    return next((unit for unit in _UNITS if longest >= pd.Timedelta(f"2 {unit}")), _UNITS[-1])


def _in_unit(durations: Sequence[Any], unit: str) -> Floats:
    return np.array([pd.Timedelta(one) / pd.Timedelta(f"1 {unit}") for one in durations])


def _number_axis(grid: Floats, notes: list[str], scale: float | None = None) -> Spec:
    low, high = float(grid.min()), float(grid.max())
    x = quantity("at", domain=[low, high], nice=False, zero=False, padding=4)
    if (grid == grid.round()).all():
        x["axis"]["tickMinStep"] = 1
    if scale:
        least = max(scale, low)
        powers = 10.0 ** np.arange(np.floor(np.log10(least)), np.log10(max(high, least)) + 1e-9)
        ticks = np.outer(powers, [1, 3] if len(powers) < 4 else [1]).ravel()
        x["scale"] |= {"type": "symlog", "constant": scale}
        x["axis"]["values"] = [0] * (low == 0) + ticks[ticks >= least / 2].tolist()
        notes.append("Logarithmic axis")
    return x
