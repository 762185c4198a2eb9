"""A categorical feature's effects, level by level, beside each level's share of the rows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.lines import ROWS_COLOUR, Curves, Line, by_colour, share_axis
from interpret_core.display.charts.style import category, layer, quantity, wrapped_key
from interpret_core.display.numbers import percent, point_text
from interpret_core.errors import counted
from interpret_core.types import Label

_MOST_LEVELS, _N_EXTREMES = 40, 10
_GAP = "(missing)"
# A rating (B, AA), a code with a number (B2, grade 3), or what starts with a number (10-19, <5).
_GRADE = re.compile(r"[A-Za-z]|([A-Z])\1{1,2}|[A-Za-z]{1,6}[ _-]?\d+|[<>=≤≥(\[ ]*\d.*")


def level_chart(given: Curves) -> Spec:
    curves = given.legible()
    first, shown = curves.lines[0], _shown_levels(curves)
    keys = {first.grid[j]: wrapped_key(i, point_text(first.grid[j])) for i, j in enumerate(shown)}
    rows = [
        row | {"at": keys[row["at"]]}
        for i, line in enumerate(curves.lines)
        for row in line.rows(i, curves.feature)
        if row["at"] in keys
    ]
    gap_key = wrapped_key(len(shown), _GAP)
    for i, line in enumerate(curves.lines):
        if line.gap is not None:
            (row,) = Line(line.label, [_GAP], np.array([line.gap])).rows(i, curves.feature)
            rows.append(row | {"at": gap_key})
    if curves.n_gaps:
        curves.notes.append(f"{counted(curves.n_gaps, 'row')} with a gap")
    ice = [{"at": keys[first.grid[j]], "value": float(c[j])} for c in curves.ice for j in shown]
    order = sorted({row["at"] for row in rows})
    label_width, n_text_lines = style.label_size(order)
    step = max(13 * n_text_lines + 2, 5 * len(curves.lines) + 7, min(30, 170 // len(order)))
    size = {"width": style.WIDTH - 50 - label_width, "height": step * len(order)}
    panels = [_dots(curves, rows, ice) | size]
    if curves.histogram:
        shares = {keys[first.grid[j]]: curves.histogram.shares[j] for j in shown}
        panels.append(_bars(shares, order) | {"width": 36, "height": size["height"]})
    return {"title": style.title(curves.feature, curves.notes), "spacing": 4, "hconcat": panels}


def own_order(levels: Sequence[Label], declared: Sequence[Label] | None = None) -> list[int] | None:
    """Gives the levels' positions from the least up, if they are numbers or grades."""
    if declared and set(levels) <= set(declared):
        return sorted(range(len(levels)), key=lambda j: declared.index(levels[j]))
    if not any(isinstance(level, str) for level in levels):
        return sorted(range(len(levels)), key=lambda j: float(levels[j]))
    if all(_GRADE.fullmatch(str(level)) for level in levels):
        return sorted(range(len(levels)), key=lambda j: _grade(str(levels[j])))
    return None


def _grade(level: str) -> tuple[str, float, int, str]:
    if found := re.match(r"([A-Za-z]*)\D*(\d+(?:\.\d+)?)", level):
        return found[1], float(found[2]), -level.startswith(("<", "≤")), level
    return level[0], -len(level), 0, level  # AAA comes before AA


def _shown_levels(curves: Curves) -> list[int]:
    """Grades and numbers keep their own order. Words go from the highest effect down."""
    grid, values, histogram = curves.lines[0].grid, curves.lines[0].values, curves.histogram
    falling: list[int] = np.argsort(-values, kind="stable").tolist()
    order = own_order(grid, histogram and histogram.order) or falling
    if len(grid) <= _MOST_LEVELS:
        return order
    common = np.argsort(-np.array(histogram.shares), kind="stable").tolist() if histogram else order
    kept = list(dict.fromkeys([*falling[:_N_EXTREMES], *falling[-_N_EXTREMES:], *common]))
    curves.notes.append(
        f"{_MOST_LEVELS} of {len(grid):,} levels: the {_N_EXTREMES} highest, the {_N_EXTREMES} "
        f"lowest and the {'most common' if histogram else 'first'} of the rest"
    )
    return [j for j in order if j in kept[:_MOST_LEVELS]]


def _dots(curves: Curves, rows: list[dict[str, Any]], ice: list[dict[str, Any]]) -> Spec:
    domain, y = curves.domain(rows, ice), category("at", grid=True, **style.WRAPPED)
    x, low = (quantity(name, curves.axis, domain=domain, nice=False) for name in ("value", "low"))
    x["axis"]["tickCount"] = low["axis"]["tickCount"] = 3
    series = style.series([line.label for line in curves.lines], "shape")
    faint = {"type": "tick", "color": style.PALE, "opacity": 0.5, "size": 8}
    layers = [layer(ice, faint, x=x, y=y)] if ice else []
    for i, (own, colour) in enumerate(by_colour(rows)):
        # Each series has a height of its own, so that none hides another.
        apart = {"yOffset": 5 * (i - (len(curves.lines) - 1) / 2)}
        whisker = {"type": "rule", "clip": True} | colour | apart
        dot = {"type": "point", "filled": True, "size": 40, "opacity": 1} | apart
        layers.append(layer(own, whisker, x=low, x2={"field": "high"}, y=y))
        layers.append(layer(own, dot, x=x, y=y, **series))
    return {"layer": layers}


def _bars(shares: dict[str, float], order: list[str]) -> Spec:
    rows = [{"at": at, "share": share, "tip": percent(share)} for at, share in shares.items()]
    y = {"field": "at", "type": "ordinal", "axis": None, "scale": {"domain": order}}
    return layer(rows, {"type": "bar", "size": 8, "color": ROWS_COLOUR}, x=share_axis(), y=y)
