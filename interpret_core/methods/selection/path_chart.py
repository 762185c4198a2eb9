"""The score against the number of features."""

from collections.abc import Sequence
from typing import NamedTuple

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import layer, quantity
from interpret_core.display.numbers import number

# On a longer path the small sizes, where the score moves, would be squeezed to one side.
_LONGEST_LINEAR = 30


class Point(NamedTuple):
    size: int
    score: float
    spread: float
    # The nested score, if `score` is an optimistic one.
    nested: float | None
    features: str


def path_chart(
    heading: str, axis: str, points: Sequence[Point], chosen: int, least: float | None
) -> Spec:
    """`least` is the worst score that counts as good as the best."""
    rows = [
        {
            "size": point.size,
            "score": point.score,
            "low": point.score - point.spread,
            "high": point.score + point.spread,
            "tip": f"{point.features}: {number(point.score)}",
        }
        for point in points
    ]
    sizes = sorted(point.size for point in points)
    x = quantity("size", "Number of features", zero=False, nice=False, padding=10)
    # `tickMinStep` alone lets a short path get a tick between two sizes.
    x["axis"] |= {"tickMinStep": 1, "tickCount": min(5, max(sizes[-1] - sizes[0], 1))}
    if sizes[-1] > _LONGEST_LINEAR * sizes[0]:
        x["scale"] = {"type": "log", "nice": False, "padding": 10}
        del x["axis"]["tickCount"], x["axis"]["tickMinStep"]
        x["axis"]["values"] = [step * 10**power for power in range(5) for step in (1, 2, 5)]
    y, low = (quantity(field, axis, zero=False) for field in ("score", "low"))
    blue = {"color": style.COLOURS[0]}
    ring = {"type": "point", "size": 220, "color": style.COLOURS[1], "strokeWidth": 2}
    layers = [
        layer(rows, {"type": "area", "opacity": 0.15} | blue, x=x, y=low, y2={"field": "high"}),
        layer(rows, {"type": "line"} | blue, x=x, y=y),
        layer([row for row in rows if row["size"] == chosen], ring, x=x, y=y),
        layer(rows, {"type": "point", "filled": True, "opacity": 1} | blue, x=x, y=y),
    ]
    notes = ["Ring: selected. Band: spread over folds"]
    if least is not None:
        dotted = {"type": "rule", "color": style.GREY, "strokeDash": [2, 2]}
        layers.insert(1, layer([{"score": least}], dotted, y=y))
        notes.append("Dotted: one standard error from the best")
    if nested := [{"size": p.size, "score": p.nested} for p in points if p.nested is not None]:
        dashed = {"type": "line", "color": style.COLOURS[2], "strokeDash": style.DASHES[1]}
        layers.insert(1, layer(nested, dashed | {"point": len(nested) == 1}, x=x, y=y))
        notes.append("Dashed: the nested score, which is not optimistic")
    size = {"width": style.WIDTH - 45, "height": 200}
    return {"title": style.title(heading, notes), "layer": layers} | size
