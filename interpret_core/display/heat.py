"""A pair's effect as a heat map, in which cells without rows stay blank."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from interpret_core.display import style
from interpret_core.display.axes import axis_text
from interpret_core.display.chart import Spec
from interpret_core.display.numbers import digits_for, grid_text, number
from interpret_core.display.style import category, key, layer
from interpret_core.display.text import shorten
from interpret_core.types import Floats, Label

_MOST_LEVELS, _MOST_POINTS = 24, 50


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
    values, (first, second) = np.array(surface.values), surface.features
    counts = np.ones(values.shape, int) if surface.counts is None else np.array(surface.counts)
    kinds = zip(surface.grid, surface.categorical, strict=True)
    labels = [grid_text(grid) if are_levels else axis_text(grid) for grid, are_levels in kinds]
    for side in (0, 1):
        if counts.shape[side] < values.shape[side]:
            values = (np.delete(values, 0, side) + np.delete(values, -1, side)) / 2
            labels[side] = [f"{low} to {high}" for low, high in pairwise(labels[side])]
    shown = [_shown(surface, side, counts.sum(axis=1 - side)) for side in (0, 1)]
    # A number that was cut would read as another number.
    most = [18 if is_level else 60 for is_level in surface.categorical]
    digits = digits_for(values)
    cells = [
        {
            "y": key(a, labels[0][i], most[0]),
            "x": key(b, labels[1][j], most[1]),
            "value": float(values[i, j]),
            "rows": int(counts[i, j]),
            "tip": f"{first} = {labels[0][i]}, {second} = {labels[1][j]}: "
            + (number(values[i, j], digits=digits) if counts[i, j] else "no rows")
            + (f" ({counts[i, j]:,} rows)" if surface.counts and counts[i, j] else ""),
        }
        for a, i in enumerate(shown[0])
        for b, j in enumerate(shown[1])
    ]
    filled = [cell for cell in cells if cell["rows"]]
    n_rows, n_columns = map(len, shown)
    # A number's labels may be thinned out, but every level needs its own.
    y = category("y", title=shorten(first, 30), labelOverlap=not surface.categorical[0])
    x = category(
        "x",
        title=shorten(second, 36),
        labelOverlap=n_columns > _MOST_LEVELS,
        labelAngle=-45 if n_columns < 8 else -90,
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
    heading = " and ".join(shorten(name, 19) for name in surface.features)
    return {
        "title": style.title(heading, [*notes, "Not all rows and columns are shown" * is_cut]),
        "layer": layers,
        "width": style.WIDTH - 105,
        "height": int(np.clip(14 * n_rows, 170, 340)),
    }


def _shown(surface: Surface, side: int, counts: Floats) -> list[int]:
    if not surface.categorical[side]:
        spaced = np.linspace(0, len(counts) - 1, min(len(counts), _MOST_POINTS))
        return [round(position) for position in spaced]
    common: list[int] = np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist()
    grid = surface.grid[side]
    words = any(isinstance(level, str) for level in grid)
    return sorted(common, key=lambda j: j if words else float(grid[j]))


def _colour(values: Floats, axis: str, is_centred: bool) -> Spec:
    reach = float(np.abs(values).max()) or 1
    diverging = {"range": ["#0b5394", "#f1f1ee", "#b35806"], "domain": [-reach, 0, reach]}
    return {
        "field": "value",
        "type": "quantitative",
        "scale": diverging | {"interpolate": "lab"} if is_centred else {"scheme": "viridis"},
        "legend": {
            "title": shorten(axis, 44),
            "titleLimit": 240,
            "gradientLength": 200,
            "gradientThickness": 8,
            "tickCount": 4,
            "labelExpr": style.number_label(values),
        },
    }
