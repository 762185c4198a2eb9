"""Ranked bars with intervals, and the path of a selection."""

from collections.abc import Sequence
from typing import NamedTuple

from interpret_core.display import style
from interpret_core.display.chart import Spec
from interpret_core.display.style import layer, quantity
from interpret_core.display.text import shorten
from interpret_core.methods.findings import named, number
from interpret_core.methods.selection.plan import SelectionResult

_ROW_HEIGHT = 32


class Bar(NamedTuple):
    label: str
    value: float
    ci: tuple[float, float] | None = None


def bar_chart(heading: str, axis: str, bars: Sequence[Bar]) -> Spec:
    """Each name stands above its bar, where a long one has the whole width."""
    rows = [
        {
            "row": i,
            "label": shorten(bar.label, 46),
            "value": bar.value,
            "low": (bar.ci or (None, None))[0],
            "high": (bar.ci or (None, None))[1],
            "tip": f"{shorten(bar.label, 200)}: {style.estimate_text(bar.value, bar.ci)}",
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
    return {"title": style.title(heading), "layer": layers} | size


def path_chart(result: SelectionResult) -> Spec:
    metric = (result.params.metrics or ["score"])[0]
    rows = [
        {
            "size": len(step.features),
            "score": step.score,
            "low": step.score - step.std,
            "high": step.score + step.std,
            "tip": f"{named(step.features) if step.features else 'None'}: {number(step.score)}",
        }
        for step in result.path
    ]
    x = quantity("size", "Number of features", zero=False, nice=False, padding=10)
    x["axis"]["tickMinStep"] = 1
    y, low = (quantity(field, metric, zero=False) for field in ("score", "low"))
    blue = {"color": style.COLOURS[0]}
    ring = {"type": "point", "size": 220, "color": style.COLOURS[1], "strokeWidth": 2}
    layers = [
        layer(rows, {"type": "area", "opacity": 0.15} | blue, x=x, y=low, y2={"field": "high"}),
        layer(rows, {"type": "line"} | blue, x=x, y=y),
        layer([row for row in rows if row["size"] == len(result.selected)], ring, x=x, y=y),
        layer(rows, {"type": "point", "filled": True, "opacity": 1} | blue, x=x, y=y),
    ]
    heading = style.title("Cross-validated score", ["Ring: selected. Band: spread over folds"])
    return {"title": heading, "layer": layers, "width": style.WIDTH - 45, "height": 200}
