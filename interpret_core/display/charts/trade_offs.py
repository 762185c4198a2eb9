"""Two rates against each other, as a cut-off moves."""

from collections.abc import Sequence
from typing import NamedTuple

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import key, layer, quantity

_SIDE = 230
Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    # Every axis starts at 0.
    top: float = 1


def trade_off_chart(
    heading: str,
    notes: Sequence[str],
    axes: tuple[Axis, Axis],
    curves: dict[str, list[Point]],
    guide: Sequence[Point],
    marked: Sequence[tuple[Point, str]],
) -> Spec:
    """Draws each curve in the order of its points, a dashed guide, and dots with their tips."""
    x, y = (
        quantity(field, axis.title, domain=[0, axis.top], nice=False)
        for field, axis in zip("xy", axes, strict=True)
    )
    rows = [
        {"x": across, "y": up, "step": step, "series": key(place, name, 22)}
        for place, (name, points) in enumerate(curves.items())
        for step, (across, up) in enumerate(points)
    ]
    dashed = {"type": "line", "color": style.PALE, "strokeDash": [4, 3]}
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 80, "color": style.INK}
    series, order = (
        style.series(list(curves), "strokeDash"),
        {"field": "step", "type": "quantitative"},
    )
    layers = [
        layer([{"x": across, "y": up} for across, up in guide], dashed, x=x, y=y),
        layer(rows, {"type": "line", "strokeWidth": 2}, x=x, y=y, order=order, **series),
        layer([{"x": at[0], "y": at[1], "tip": tip} for at, tip in marked], dot, x=x, y=y),
    ]
    return {"title": style.title(heading, notes), "layer": layers, "width": _SIDE, "height": _SIDE}
