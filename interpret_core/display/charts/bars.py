"""Ranked bars with intervals."""

from collections.abc import Sequence
from typing import NamedTuple

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import layer, quantity
from interpret_core.display.numbers import estimate_text
from interpret_core.display.text import shorten

_ROW_HEIGHT = 30


class Bar(NamedTuple):
    label: str
    value: float
    ci: tuple[float, float] | None = None


def bar_chart(heading: str, axis: str, bars: Sequence[Bar], notes: Sequence[str] = ()) -> Spec:
    """Each name stands above its bar, where a long one has the whole width."""
    rows = [
        {
            "row": i,
            "label": shorten(bar.label, 52),
            "value": bar.value,
            "low": (bar.ci or (None, None))[0],
            "high": (bar.ci or (None, None))[1],
            "tip": f"{shorten(bar.label, 200)}: {estimate_text(bar.value, bar.ci)}",
        }
        for i, bar in enumerate(bars)
    ]
    y = {"field": "row", "type": "ordinal", "axis": None}
    bar = {"type": "bar", "size": 11, "yOffset": 7, "color": "#5ba3d0"}
    whisker = {"type": "rule", "yOffset": 7, "strokeWidth": 1.5, "color": style.INK}
    name = {"type": "text", "align": "left", "dy": -7, "color": style.INK, "limit": style.WIDTH}
    layers = [
        layer(rows, bar, x=quantity("value", axis), y=y),
        layer(rows, name | {"fontSize": 12}, x={"value": 0}, y=y, text={"field": "label"}),
    ]
    if bounded := [row for row in rows if row["low"] is not None]:
        layers.append(layer(bounded, whisker, x=quantity("low", axis), x2={"field": "high"}, y=y))
    size = {"width": style.WIDTH, "height": _ROW_HEIGHT * len(rows)}
    return {"title": style.title(heading, notes), "layer": layers} | size
