"""Steps that lead from one number to another."""

from collections.abc import Sequence
from itertools import accumulate

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import layer, quantity
from interpret_core.display.numbers import digits_for, number
from interpret_core.display.text import shorten

_ROW_HEIGHT = 32

Step = tuple[str, float]


def waterfall_chart(
    heading: str,
    axis: str,
    start: Step,
    steps: Sequence[Step],
    end: Step,
    notes: Sequence[str] = (),
) -> Spec:
    """Each name and amount stand above their bar, and a dot marks either end."""
    totals = list(accumulate((amount for _, amount in steps), initial=start[1]))
    digits = digits_for(totals)
    lines = [
        (start[0], number(start[1], digits=digits), start[1], start[1]),
        *((name, number(x, "+"), *totals[i : i + 2]) for i, (name, x) in enumerate(steps)),
        (end[0], number(end[1], digits=digits), end[1], end[1]),
    ]
    rows = [
        {"row": i, "label": shorten(name, 42), "amount": amount, "from": before, "to": after}
        | {"tip": f"{shorten(name, 200)}: {amount}"}
        for i, (name, amount, before, after) in enumerate(lines)
    ]
    x = quantity("from", axis, domain=[min(totals), max(totals)], zero=False, nice=False, padding=6)
    y = {"field": "row", "type": "ordinal", "axis": None}
    text = {"type": "text", "dy": -7, "color": style.INK, "fontSize": 12}
    dot = {"type": "point", "filled": True, "opacity": 1, "size": 60, "yOffset": 7}
    right = {"value": "width"}
    layers = [
        layer([rows[0], rows[-1]], dot | {"color": style.INK}, x=x, y=y),
        layer(rows, text | {"align": "left"}, x={"value": 0}, y=y, text={"field": "label"}),
        layer(rows, text | {"align": "right"}, x=right, y=y, text={"field": "amount"}),
    ]
    for rises, colour in enumerate(style.COLOURS[:2]):
        bar = {"type": "bar", "size": 11, "yOffset": 7, "color": colour}
        own = [row for row in rows[1:-1] if (row["to"] > row["from"]) == rises]  # type: ignore[operator]
        layers.append(layer(own, bar, x=x, x2={"field": "to"}, y=y))
    size = {"width": style.WIDTH, "height": _ROW_HEIGHT * len(rows)}
    return {"title": style.title(heading, notes), "layer": layers} | size
