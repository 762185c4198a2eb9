"""What all charts share.

Users' text enters a chart only as data or as a title, never as a field's name or in an expression.
"""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.display.chart import Spec
from interpret_core.display.numbers import digits_for
from interpret_core.display.text import printable, shorten, width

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
# For an axis of keys that may have two lines. Users' own line breaks are spelt out by then.
WRAPPED: Spec = {
    "labelExpr": f"split({KEY_LABEL}, '\\n')",
    "labelLineHeight": 11,
    "labelOffset": {"expr": "indexof(datum.value, '\\n') < 0 ? 0 : -5.5"},
    "labelLimit": 160,
}
_LABEL_LINE = 24


def number_label(values: ArrayLike) -> str:
    """Formats ticks with enough digits to tell them apart, and without trailing zeros."""
    if np.size(values) and 100 < np.abs(values).max() < 1e4:  # they may be years
        return f"format(datum.value, '.{max(7, digits_for(values) + 1)}~g')"
    if (digits := digits_for(values)) > 6:
        return f"format(datum.value, ',.{digits + 1}~g')"
    return "format(datum.value, abs(datum.value) >= 1e5 ? '~s' : ',.7~g')"


def key(position: int, label: object, most: int) -> str:
    """Sorts by position, and keeps apart two labels that were shortened alike."""
    return f"{position:0{_KEY_DIGITS}}{shorten(label, most)}"


def wrapped_key(position: int, label: object) -> str:
    return key(position, "", 1) + "\n".join(_lines(label, _LABEL_LINE))


def label_size(keys: Sequence[str]) -> tuple[int, int]:
    """Estimates how many pixels wide these keys are shown, and on how many lines."""
    texts = [one[_KEY_DIGITS:].split("\n") for one in keys]
    return min(6 * max(width(line) for text in texts for line in text), 150), max(map(len, texts))


def _lines(text: object, most: int, n_lines: int = 2) -> list[str]:
    """Wraps the text between words, and cuts it only if it still does not fit."""
    whole = printable(text)
    lines = [whole] if width(whole) <= most else wrap(whole, most) or [""]
    last = " ".join(lines[n_lines - 1 :])
    return [shorten(line, most) for line in [*lines[: n_lines - 1], last] if line] or [""]


def title(text: object, subtitle: Sequence[str] = ()) -> Spec:
    notes = [line for note in subtitle if note for line in _lines(note, 62, 3)]
    return {"text": _lines(text, 44)} | ({"subtitle": notes} if notes else {})


def with_note(chart: Spec, note: str) -> Spec:
    """Adds a line under the chart's title."""
    lines = [*chart["title"].get("subtitle", ()), *_lines(note, 62, 3)]
    return chart | {"title": chart["title"] | {"subtitle": lines}}


def quantity(field: str, name: str | None = None, **scale: Any) -> Spec:
    label = number_label(scale.get("domain", ()))
    axis = {"title": name and _lines(name, 36), "tickCount": 5, "labelExpr": label}
    axis |= {"labelSeparation": 6}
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
    """Gives the channels that tell series apart by colour, and by `strokeDash` or `shape`."""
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


def layer(
    rows: Iterable[Mapping[str, Any]], mark: Spec, *, tips: bool = True, **encoding: Any
) -> Spec:
    """Rows with a `tip` get it as their description, which pages show as a tooltip."""
    values = [dict(row) for row in rows]
    if tips and values and "tip" in values[0] and mark["type"] in ("bar", "point", "rect"):
        values = [row | {"tip": printable(row["tip"])} for row in values]
        encoding["description"] = {"field": "tip"}
    else:
        mark = mark | {"aria": False}
        values = [{name: row[name] for name in row if name != "tip"} for row in values]
    return {"data": {"values": values}, "mark": mark, "encoding": encoding}
