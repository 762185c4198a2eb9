"""What all charts share.

Users' text enters a chart only as data or as a title, never as a field's name or in an expression.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from interpret_core.display.chart import Spec
from interpret_core.display.numbers import digits_for
from interpret_core.display.text import printable, shorten

# Every chart fits a phone at its own size.
WIDTH = 330
# Okabe and Ito's colours, which stay apart for colour-blind readers. Dashes and shapes differ too.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"]
DASHES = [[1, 0], [6, 3], [2, 2], [8, 2, 2, 2], [4, 4], [1, 3]]
SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down"]
INK, GREY, PALE = "#1c2530", "#56616e", "#b4bcc6"

CONFIG: Spec = {
    "font": "Arial, Helvetica, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "fontSize": 13,
        "color": INK,
        "subtitleColor": GREY,
        "subtitleFontSize": 11,
        "limit": WIDTH + 20,
    },
    "axis": {
        "aria": False,
        "labelFontSize": 11,
        "labelColor": GREY,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titleColor": GREY,
        "gridColor": "#e9ecf0",
        "domainColor": PALE,
        "tickColor": PALE,
    },
    "legend": {
        "aria": False,
        "orient": "top",
        "title": None,
        "offset": 6,
        "labelFontSize": 11,
        "labelColor": GREY,
        "titleColor": GREY,
        "titleFontWeight": "normal",
    },
}

_KEY_DIGITS = 5
# Shows a key without its number.
KEY_LABEL = f"slice(datum.value, {_KEY_DIGITS})"


def number_label(values: ArrayLike) -> str:
    """Enough digits to tell ticks among these values apart, without noise or trailing zeros."""
    if (digits := digits_for(values)) > 6:
        return f"format(datum.value, ',.{digits + 1}~g')"
    return "format(datum.value, abs(datum.value) >= 1e5 ? '~s' : ',.7~g')"


def key(position: int, label: object, most: int) -> str:
    """Sorts by position, and keeps apart two labels that were shortened alike."""
    return f"{position:0{_KEY_DIGITS}}{shorten(label, most)}"


def title(text: object, subtitle: Sequence[str] = ()) -> Spec:
    lines = [shorten(line, 64) for line in subtitle if line]
    return {"text": shorten(text, 44)} | ({"subtitle": lines} if lines else {})


def quantity(field: str, name: str | None = None, **scale: Any) -> Spec:
    label = number_label(scale.get("domain", ()))
    axis = {"title": name and shorten(name, 60), "tickCount": 5, "labelExpr": label}
    return {"field": field, "type": "quantitative", "axis": axis, "scale": scale}


def category(field: str, **axis: Any) -> Spec:
    own = {
        "title": None,
        "labelExpr": KEY_LABEL,
        "ticks": False,
        "domain": False,
        "labelLimit": 130,
    }
    return {"field": field, "type": "ordinal", "axis": own | axis}


def series(labels: Sequence[object], by: str) -> Spec:
    """Channels that tell series apart by colour, and by `strokeDash` or `shape`."""
    domain = [key(i, label, 22) for i, label in enumerate(labels)]
    legend = {"labelExpr": KEY_LABEL, "columns": 3 if max(map(len, domain)) < 18 else 2}
    legend |= {"symbolOpacity": 1}
    if by == "strokeDash":
        legend |= {"symbolType": "stroke", "symbolSize": 400, "symbolStrokeWidth": 2}
    ranges: dict[str, Any] = {"color": COLOURS, by: DASHES if by == "strokeDash" else SHAPES}
    return {
        channel: {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": domain, "range": values[: len(domain)]},
            "legend": legend if len(domain) > 1 else None,
        }
        for channel, values in ranges.items()
    }


def layer(rows: Iterable[Mapping[str, Any]], mark: Spec, **encoding: Any) -> Spec:
    """Rows with a `tip` get it as their description, which pages show as a tooltip."""
    values = [dict(row) for row in rows]
    if values and "tip" in values[0] and mark["type"] in ("bar", "point", "rect"):
        values = [row | {"tip": printable(row["tip"])} for row in values]
        encoding["description"] = {"field": "tip"}
    else:
        mark = mark | {"aria": False}
        values = [{name: row[name] for name in row if name != "tip"} for row in values]
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}
