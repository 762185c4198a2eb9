"""A pair's effect as a heat map, in which cells without rows stay blank."""

from collections.abc import Sequence
from itertools import pairwise
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.axes import axis_text
from interpret_core.display.charts.levels import own_order
from interpret_core.display.charts.style import category, key, layer
from interpret_core.display.numbers import digits_for, grid_text, number
from interpret_core.display.text import shorten
from interpret_core.errors import counted
from interpret_core.types import Floats, Indices, Label

_WIDTH = style.WIDTH - 105
_MOST_LEVELS, _MOST_POINTS = 24, 50
# A grid that is too fine for its rows is drawn coarser, unless it has only a few points.
_ROWS_PER_CELL, _FEW_POINTS = 4, 12


class Surface(NamedTuple):
    """`values[i][j]` belongs to `grid[0][i]` and `grid[1][j]`."""

    features: Sequence[str]
    grid: Sequence[Sequence[Label]]
    categorical: Sequence[bool]
    values: Sequence[Any]
    # Rows at each point, or in each cell between four.
    counts: Sequence[Any] | None


def heat_map(surface: Surface, axis: str, is_centred: bool, notes: Sequence[str] = ()) -> Spec:
    """Values that are centred on zero get a colour for each sign."""
    first, second = surface.features
    values = np.array(surface.values)
    counts = np.ones(values.shape, int) if surface.counts is None else np.array(surface.counts)
    are_counted, labels = bool(surface.counts), []
    n_cells = max(counts.sum() // _ROWS_PER_CELL, 9) if surface.counts else _MOST_POINTS**2
    for side, grid in enumerate(surface.grid):
        texts = grid_text(grid) if surface.categorical[side] else axis_text(grid)
        values, counts = values.swapaxes(0, side), counts.swapaxes(0, side)
        if len(counts) < len(values) == 2:
            # The mean of an only interval's two ends would hide all that happens along it.
            counts, are_counted = counts[[0, 0]], False
        elif len(counts) < len(values):
            values = (values[:-1] + values[1:]) / 2
            texts = [f"{low} to {high}" for low, high in pairwise(texts)]
        elif not surface.categorical[side]:
            across = min(counts.shape[1], isqrt(n_cells))
            kept, counts = _coarser(counts, min(n_cells // across, _MOST_POINTS))
            values, texts = values[kept], [texts[i] for i in kept]
        values, counts = values.swapaxes(0, side), counts.swapaxes(0, side)
        labels.append(texts)
    shown = [_shown(surface, side, counts.sum(axis=1 - side)) for side in (0, 1)]
    # A number that was cut would read as another number.
    most = [24 if is_level else 60 for is_level in surface.categorical]
    digits = digits_for(values)
    cells = [
        {
            "y": key(a, labels[0][i], most[0]),
            "x": key(b, labels[1][j], most[1]),
            "value": float(values[i, j]),
            "rows": int(counts[i, j]),
            "tip": f"{first} = {labels[0][i]}, {second} = {labels[1][j]}: "
            + (number(values[i, j], digits=digits) if counts[i, j] else "no rows")
            + (f" ({counted(counts[i, j], 'row')})" if are_counted and counts[i, j] else ""),
        }
        for a, i in enumerate(shown[0])
        for b, j in enumerate(shown[1])
    ]
    filled = [cell for cell in cells if cell["rows"]]
    n_rows, n_columns = map(len, shown)
    # A number's labels may be thinned out, but every level needs its own.
    y = category("y", title=shorten(first, 30), labelOverlap=not surface.categorical[0])
    fit_upright = 7 * n_columns * max(map(len, labels[1])) < _WIDTH
    x = category(
        "x",
        title=shorten(second, 36),
        labelOverlap=n_columns > _MOST_LEVELS,
        labelAngle=0 if fit_upright else -45 if n_columns < 8 else -90,
        labelFontSize=11 if n_columns < 18 else 9,
    )
    if not surface.categorical[0]:
        y["sort"] = "descending"
    colour = _colour(np.array([cell["value"] for cell in filled] or [0]), axis, is_centred)
    cross = {"type": "point", "shape": "M-1,-1L1,1M-1,1L1,-1", "size": 14, "strokeWidth": 1}
    empty = [cell for cell in cells if not cell["rows"]]
    layers = [layer(filled, {"type": "rect"}, x=x, y=y, fill=colour)]
    if empty:
        layers.append(layer(empty, cross | {"color": style.PALE}, x=x, y=y))
    is_cut = [len(one) for one in shown] != list(counts.shape)
    heading = " and ".join(shorten(name, 38) for name in surface.features)
    return {
        "title": style.title(heading, [*notes, "Not all rows and columns are shown" * is_cut]),
        "layer": layers,
        "width": _WIDTH,
        "height": int(np.clip(14 * n_rows, 170, 340)),
    }


def _coarser(counts: Indices, most: int) -> tuple[list[int], Indices]:
    """Keeps some of the points, and gives each the rows of those that it stands for."""
    if len(counts) <= max(most, _FEW_POINTS):
        return list(range(len(counts))), counts
    kept = np.linspace(0, len(counts) - 1, most).round().astype(int)
    starts = np.concatenate([[0], (kept[:-1] + kept[1:]) // 2 + 1])
    return kept.tolist(), np.add.reduceat(counts, starts)


def _shown(surface: Surface, side: int, counts: Floats) -> list[int]:
    if not surface.categorical[side]:
        spaced = np.linspace(0, len(counts) - 1, min(len(counts), _MOST_POINTS))
        return [round(position) for position in spaced]
    common: list[int] = np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist()
    return [j for j in own_order(surface.grid[side]) or range(len(counts)) if j in common]


def _colour(values: Floats, axis: str, is_centred: bool) -> Spec:
    reach = float(np.abs(values).max()) or 1
    diverging = {"range": ["#0b5394", "#f1f1ee", "#b35806"], "domain": [-reach, 0, reach]}
    return {
        "field": "value",
        "type": "quantitative",
        "scale": diverging | {"interpolate": "lab"} if is_centred else {"scheme": "viridis"},
        "legend": {
            "title": shorten(axis, 60),
            "titleLimit": 300,
            "gradientLength": 200,
            "gradientThickness": 8,
            "tickCount": 4,
            "labelExpr": style.number_label(values),
        },
    }
