"""One number in each period, beside what it is held against."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.axes import feature_axis
from interpret_core.display.charts.style import category, key, layer, quantity
from interpret_core.display.numbers import digits_for, estimate_text
from interpret_core.display.text import shorten

_HEIGHT, _MOST_LABELS, _MANY_PERIODS = 150, 8, 60
_SERIES = ("No finding", "Finding")


class Reading(NamedTuple):
    period: str
    # Its first day, if the periods have dates.
    start: str | None
    value: float | None
    ci: tuple[float, float] | None
    usual: float | None
    is_flagged: bool


def time_chart(heading: str, axis: str, readings: Sequence[Reading], notes: Sequence[str]) -> Spec:
    """A period without a value keeps its place along the axis, and breaks the line."""
    notes = list(notes)
    x, places = _along(readings, notes)
    numbers = [n for one in readings for n in (one.value, one.usual) if n is not None]
    ends = [*numbers, *(end for one in readings for end in one.ci or ())]
    # The wide interval of a small period must not flatten the others.
    reach = max(numbers) - min(numbers)
    low, high = max(min(ends), min(numbers) - reach), min(max(ends), max(numbers) + reach)
    margin, digits = (high - low) * 0.06 or abs(high) * 0.05 or 1, digits_for(numbers)
    y, usual, least = (
        quantity(field, axis, domain=[low - margin, high + margin], nice=False, zero=False)
        for field in ("value", "usual", "low")
    )
    rows = [
        {
            "at": at,
            "value": one.value,
            "usual": one.usual,
            "low": one.ci and one.ci[0],
            "high": one.ci and one.ci[1],
            "series": key(one.is_flagged, _SERIES[one.is_flagged], 22),
            "tip": f"{shorten(one.period, 80)}: {estimate_text(one.value or 0, one.ci, digits)}",
        }
        for at, one in zip(places, readings, strict=True)
    ]
    dashed = {"type": "line", "color": style.GREY, "strokeDash": [4, 3], "strokeWidth": 1}
    size = 15 if len(rows) > _MANY_PERIODS else 45
    dot = {"type": "point", "filled": True, "opacity": 1, "size": size}
    whisker = {"type": "rule", "clip": True, "color": style.PALE}
    layers = [
        layer([row for row in rows if row["usual"] is not None], dashed, x=x, y=usual),
        layer(
            [row for row in rows if row["low"] is not None],
            whisker,
            x=x,
            y=least,
            y2={"field": "high"},
        ),
        layer(rows, {"type": "line", "strokeWidth": 1, "color": style.COLOURS[0]}, x=x, y=y),
        layer(
            [row for row in rows if row["value"] is not None],
            dot,
            x=x,
            y=y,
            **style.series(_SERIES, "shape"),
        ),
    ]
    return {
        "title": style.title(heading, notes),
        "layer": layers,
        "width": style.WIDTH - 45,
        "height": _HEIGHT,
    }


def _along(readings: Sequence[Reading], notes: list[str]) -> tuple[Spec, list[Any]]:
    if starts := [one.start for one in readings if one.start]:
        x, place = feature_axis(starts, [])
        notes.append(f"{readings[0].period} to {readings[-1].period}")
        x["scale"]["padding"] = 8
        return x, place(starts).tolist()
    keys = [key(place, one.period, 16) for place, one in enumerate(readings)]
    shown = keys[:: ceil(len(keys) / _MOST_LABELS)]
    return category("at", values=shown, labelAngle=-35) | {"scale": {"domain": keys}}, keys
