"""What was observed beside what was predicted, in groups of rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import category, key, layer, quantity
from interpret_core.display.numbers import digits_for, estimate_text, number
from interpret_core.display.text import shorten

_SERIES = ("Observed", "Predicted")
_LONGEST_LABEL, _ROW_HEIGHT, _SIDE = 24, 18, 230


class Pair(NamedTuple):
    label: str
    rows: int
    predicted: float
    observed: float
    # Of what was observed.
    ci: tuple[float, float]


def diagonal_chart(heading: str, pairs: Sequence[Pair]) -> Spec:
    """Draws observed against predicted, on equal axes."""
    rows, domain = _rows(pairs), _domain(pairs)
    x = quantity("predicted", "Predicted", domain=domain, nice=False, zero=False)
    y, low = (
        quantity(field, "Observed", domain=domain, nice=False, zero=False)
        for field in ("observed", "low")
    )
    blue, diagonal = {"color": style.COLOURS[0]}, [{"predicted": d, "observed": d} for d in domain]
    layers = [
        layer(diagonal, {"type": "line", "color": style.PALE, "strokeDash": [4, 3]}, x=x, y=y),
        layer(rows, {"type": "rule", "clip": True} | blue, x=x, y=low, y2={"field": "high"}),
        layer(rows, {"type": "line", "strokeWidth": 1} | blue, x=x, y=y),
        layer(rows, {"type": "point", "filled": True, "opacity": 1, "size": 45} | blue, x=x, y=y),
    ]
    title = style.title(heading, ["On the dashed line, observed equals predicted"])
    return {"title": title, "layer": layers, "width": _SIDE, "height": _SIDE}


def pairs_chart(heading: str, axis: str, pairs: Sequence[Pair]) -> Spec:
    """Draws one line for each group, in the order given."""
    rows, y = _rows(pairs), category("at", grid=True, labelLimit=150)
    x, low = (
        quantity(field, axis, domain=_domain(pairs), nice=False, zero=False)
        for field in ("value", "low")
    )
    x["axis"]["tickCount"] = low["axis"]["tickCount"] = 4
    dots = [
        row | {"series": key(place, name, 22), "value": row[name.lower()]}
        for place, name in enumerate(_SERIES)
        for row in rows
    ]
    whisker = {"type": "rule", "clip": True, "color": style.COLOURS[0]}
    # Hollow, so that neither hides the other where they agree.
    dot = {"type": "point", "size": 45, "opacity": 1, "strokeWidth": 1.5}
    series = style.series(_SERIES, "shape")
    series["shape"]["scale"]["range"] = ["circle", "diamond"]
    layers = [
        layer(rows, whisker, x=low, x2={"field": "high"}, y=y),
        layer(dots, dot, x=x, y=y, **series),
    ]
    longest = min(max(len(one.label) for one in pairs), _LONGEST_LABEL)
    size = {"width": style.WIDTH - 6 * longest, "height": _ROW_HEIGHT * len(rows)}
    return {"title": style.title(heading), "layer": layers} | size


def _rows(pairs: Sequence[Pair]) -> list[dict[str, Any]]:
    digits = digits_for(_domain(pairs))
    return [
        {
            "at": key(place, one.label, _LONGEST_LABEL),
            "predicted": one.predicted,
            "observed": one.observed,
            "low": one.ci[0],
            "high": one.ci[1],
            "tip": f"{shorten(one.label, 200)} (rows: {one.rows:,}): predicted "
            f"{number(one.predicted, digits=digits)}, observed "
            + estimate_text(one.observed, one.ci, digits),
        }
        for place, one in enumerate(pairs)
    ]


def _domain(pairs: Sequence[Pair]) -> list[float]:
    """Covers all the points, but not a wide interval that would squeeze them together."""
    values = [value for one in pairs for value in (one.predicted, one.observed)]
    reach = max(values) - min(values)
    low = max(min(*values, *(one.ci[0] for one in pairs)), min(values) - reach)
    high = min(max(*values, *(one.ci[1] for one in pairs)), max(values) + reach)
    margin = (high - low) * 0.04 or abs(high) * 0.05 or 1
    return [low - margin, high + margin]
