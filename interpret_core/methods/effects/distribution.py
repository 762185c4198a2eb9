"""Where the rows lie along a feature, for the bars beside its curve."""

from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.grids import even_points, log_scale
from interpret_core.data.rows import Feature
from interpret_core.planning.results import Schema
from interpret_core.types import Floats, Label, as_points

_N_BARS = 32
_DECIMALS = 6


class Distribution(Schema):
    shares: list[float]
    """The share of all rows, or of their weight, at each level or between two `edges`."""
    edges: list[Label] | None = None
    """The edges of the bars, in equal steps over the grid's range; null for levels."""
    log_scale: float | None = None
    """For a feature with a long tail, the `edges` are equally spaced in
    log(1 + value / log_scale). For any other it is null."""
    order: list[Label] | None = None
    """The levels of an ordered category, from the least up."""


def distribution_of(
    feature: Feature, grid: "pd.Series[Any]", weights: Floats | None
) -> dict[str, Any] | None:
    total = len(feature.values) if weights is None else weights.sum()
    if feature.categorical:
        by_level = np.bincount(feature.codes + 1, weights, len(feature.levels) + 1)[1:] / total
        found = dict(zip(feature.levels, by_level.round(_DECIMALS).tolist(), strict=True))
        is_ordered = getattr(feature.values.dtype, "ordered", False)
        order = as_points(feature.levels) if is_ordered else None
        return {"shares": [found.get(level, 0) for level in grid], "order": order}
    points, ordered = feature.numbers_of(grid), feature.ordered
    low, high = points.min(), points.max()
    if low == high or not len(ordered):
        return None
    scale = None if feature.timeline or low < 0 else log_scale(ordered)
    if not scale and not feature.timeline and (points == points.round()).all():
        # Each bar takes as many whole numbers as any other.
        step = np.ceil((high - low + 1) / _N_BARS)
        edges = low - 0.5 + step * np.arange(np.ceil((high - low + 1) / step) + 1)
    else:
        edges = even_points(low, high, _N_BARS + 1, scale)
    if weights is None:
        ends = ordered.searchsorted(edges)
        ends[-1] = ordered.searchsorted(edges[-1], side="right")
        amounts = ends[1:] - ends[:-1]
    else:
        present = feature.present
        amounts = np.histogram(feature.numbers[present], edges, weights=weights[present])[0]
    return {
        "shares": (amounts / total).round(_DECIMALS).tolist(),
        "edges": as_points(feature.like(edges)) if feature.timeline else edges.tolist(),
        "log_scale": scale,
    }
