"""A numeric feature's curves on shared axes, above the distribution of its rows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.axes import Place, axis_text, feature_axis
from interpret_core.display.charts.lines import (
    ROWS_COLOUR,
    Curves,
    Histogram,
    by_colour,
    share_axis,
)
from interpret_core.display.charts.style import layer, quantity
from interpret_core.display.numbers import digits_for, number, percent
from interpret_core.errors import counted

_WIDTH, _HEIGHT = style.WIDTH - 45, 170
_MOST_POINTS = 120
# Of the axis. Nothing is known of the model inside a step, so a longer one is drawn faint.
_LONG_STEP = 1 / 8
_Rows = list[dict[str, Any]]


def curve_chart(given: Curves) -> Spec:
    curves = given.legible()
    lines, notes, histogram = curves.lines, curves.notes, curves.histogram
    log_scale = histogram and (histogram.log_scale or 0)
    x, place = feature_axis(lines[0].grid, notes, log_scale)
    rows: _Rows = []
    for position, line in enumerate(lines):
        placed = zip(line.rows(position, curves.feature), place(line.grid).tolist(), strict=True)
        own = [row | {"at": at} for row, at in placed]
        rows += _thinned(sorted(own, key=lambda row: row["at"]))
    grid = place(lines[0].grid).tolist()
    ice = [
        {"row": i, "at": at, "value": float(value)}
        for i, curve in enumerate(curves.ice)
        for at, value in _thinned(sorted(zip(grid, curve, strict=True)))
    ]
    domain = curves.domain(rows, ice)
    y, low = (quantity(name, curves.axis, domain=domain, nice=False) for name in ("value", "low"))
    upper = x | {"axis": x["axis"] | {"labels": False, "ticks": False}} if histogram else x
    place_of: Spec = {"x": upper, "y": y}
    rows, long_steps = _split_at_long_steps(rows, x["scale"])
    faint = {"type": "line", "color": style.PALE, "strokeWidth": 0.6, "opacity": 0.6}
    layers = [layer(ice, faint, **place_of, detail={"field": "row"})] if ice else []
    band = {"type": "area", "opacity": 0.15, "clip": True}
    for own, colour in by_colour(rows):
        layers.append(layer(own, band | colour, x=upper, y=low, y2={"field": "high"}))
    series = style.series([line.label for line in lines], "strokeDash")
    line_mark, run = {"type": "line", "strokeWidth": 2}, {"field": "run"}
    layers.append(layer(rows, line_mark, **place_of, detail=run, **series))
    if long_steps:
        layers.append(
            layer(long_steps, line_mark | {"opacity": 0.3}, **place_of, detail=run, **series)
        )
    for own, colour in by_colour(rows):
        ends = {row["at"] for row in long_steps if row["series"] == own[0]["series"]}
        point = {"type": "point", "filled": True} | colour
        layers.append(layer(own, point | {"size": 70, "opacity": 0}, **place_of))  # for tooltips
        if seen := [row for row in own if row["at"] in ends or len(own) == 1]:
            layers.append(layer(seen, point | {"size": 24, "opacity": 1}, **place_of, tips=False))
    notes += _gap_note(curves)
    panels = [{"layer": layers, "width": _WIDTH, "height": _HEIGHT}]
    panels += [_bars(histogram, x, place)] if histogram else []
    return {"title": style.title(curves.feature, notes), "spacing": 4, "vconcat": panels}


def _split_at_long_steps(rows: _Rows, scale: Spec) -> tuple[_Rows, _Rows]:
    """Gives the points in runs of short steps, and the two ends of each long step."""
    constant = scale.get("constant")
    ends, along = np.array(scale["domain"]), np.array([row["at"] for row in rows])
    if constant:
        ends, along = np.log1p(ends / constant), np.log1p(along.clip(0) / constant)
    is_long = np.diff(along) > _LONG_STEP * np.ptp(ends)
    points = np.array([row["at"] for row in rows])
    if (points == np.round(points)).all():  # nothing lies between two neighbouring whole numbers
        is_long &= np.diff(points) > 1
    runs = np.concatenate([[0], is_long.cumsum()]).tolist()
    long_steps = [
        row | {"run": i}
        for i in np.flatnonzero(is_long).tolist()
        if rows[i]["series"] == rows[i + 1]["series"]
        for row in rows[i : i + 2]
    ]
    return [row | {"run": run} for row, run in zip(rows, runs, strict=True)], long_steps


def _gap_note(curves: Curves) -> Iterator[str]:
    if curves.n_gaps:
        effects = [
            f"{one.label} {number(one.gap, digits=digits_for(one.values))}"
            for one in curves.lines
            if one.gap is not None
        ]
        yield f"With a gap ({counted(curves.n_gaps, 'row')}): {', '.join(effects)}"


def _bars(histogram: Histogram, x: Spec, place: Place) -> Spec:
    assert histogram.edges
    edges = np.clip(place(histogram.edges), *x["scale"]["domain"]).tolist()
    spans = zip(pairwise(edges), pairwise(axis_text(histogram.edges)), strict=True)
    rows = [
        {"at": start, "to": end, "share": share, "tip": f"{percent(share)} from {a} to {b}"}
        for share, ((start, end), (a, b)) in zip(histogram.shares, spans, strict=True)
        if share
    ]
    # The outline keeps a bar of very few rows in sight.
    mark = {"type": "rect", "color": ROWS_COLOUR, "stroke": ROWS_COLOUR, "strokeWidth": 0.6}
    bars = layer(rows, mark, x=x, x2={"field": "to"}, y=share_axis(), y2={"datum": 0})
    return bars | {"width": _WIDTH, "height": 26}


def _thinned(rows: list[Any]) -> list[Any]:
    """A chart this small cannot show more. Both ends stay."""
    kept = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).round().astype(int)
    return [rows[i] for i in kept]
