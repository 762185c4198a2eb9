"""One feature's or pair's effect on one output, and the ways to draw it."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts import curves
from interpret_core.display.charts.heat import Surface, heat_map
from interpret_core.display.charts.levels import level_chart
from interpret_core.display.charts.lines import Curves, Histogram, Line
from interpret_core.methods.cuts import Condition
from interpret_core.methods.effects.distribution import Distribution
from interpret_core.planning.arrays import JsonAs, as_numbers
from interpret_core.planning.results import Scale, Schema, scale_title
from interpret_core.types import Label

# There is one number for each grid point. A pair has a list for each point of its first feature.
_Lists: TypeAlias = list[float] | list[list[float]]
Values: TypeAlias = Annotated[Sequence[Any], JsonAs(_Lists, as_numbers)]


class Band(Schema):
    """A pointwise 95% interval, from the sampling of rows. A probability's stays within 0 to 1."""

    low: Values
    high: Values


class Ice(Schema):
    rows: list[int]
    """Positions in the dataset, from 0."""
    values: Annotated[Sequence[Any], JsonAs(list[_Lists], as_numbers)]
    """The curves of the `rows`, in their order."""


class Missing(Schema):
    rows: int
    value: float | None
    """The effect of a gap, on the scale of `values`; null for a pair."""


class Effect(Schema):
    features: list[str]
    output: Label | None
    """The class or target; null for plain regression."""
    grid: list[list[Label]]
    """The points or levels of each feature."""
    categorical: list[bool]
    """For each feature, whether its grid holds levels rather than points on an axis."""
    values: Values
    """For a pair, `values[i][j]` belongs to `grid[0][i]` and `grid[1][j]`."""
    band: Band | None
    counts: list[int] | list[list[int]] | None
    """Rows per interval, level or cell for ALE; otherwise rows nearest to each grid point."""
    distribution: Distribution | None = None
    """Where the rows lie; null for a pair, or without a dataset."""
    ice: Ice | None
    missing: Missing | None
    segment: list[Condition] | None = None
    """The conditions that the effect's rows all meet, or null for the effect of all rows."""
    segment_rows: int | None = None
    """How many rows the segment has, or null for the effect of all rows."""


def by_subject(effects: Sequence[Effect]) -> list[list[Effect]]:
    """Gathers each feature's or pair's effects, one for each output and segment."""
    found: dict[tuple[str, ...], list[Effect]] = {}
    for effect in effects:
        found.setdefault(tuple(effect.features), []).append(effect)
    return list(found.values())


def reach(effect: Effect) -> float:
    return float(np.ptp(effect.values))


def most_moved(effects: list[Effect], most: int) -> list[Effect]:
    """Keeps the effects with the widest range, in their own order."""
    kept = sorted(range(len(effects)), key=lambda i: -reach(effects[i]))[:most]
    return [effects[i] for i in sorted(kept)]


def line(label: str, effect: Effect, shift: float = 0) -> Line:
    band = np.array([effect.band.low, effect.band.high]).T + shift if effect.band else None
    gap = effect.missing.value if effect.missing else None
    values = np.array(effect.values) + shift
    return Line(label, effect.grid[0], values, band, None if gap is None else gap + shift)


def curve_chart(
    effect: Effect, axis: str, lines: list[Line], notes: list[str], with_ice: bool = True
) -> Spec:
    """Draws the lines over the effect's feature and beside its rows."""
    n_gaps = effect.missing.rows if effect.missing else 0
    ice = effect.ice.values if effect.ice and with_ice else ()
    drawn = Curves(effect.features[0], axis, lines, None, n_gaps, ice, notes)
    return feature_chart(drawn, effect.categorical[0], effect.distribution)


def feature_chart(drawn: Curves, categorical: bool, distribution: Distribution | None) -> Spec:
    drawn.histogram = Histogram(**dict(distribution)) if distribution else None
    if not categorical and len(drawn.lines[0].grid) > 2:
        return curves.curve_chart(drawn)
    if not categorical and distribution:  # a flag, with nothing between its two values
        halves = np.array_split(distribution.shares, 2)
        drawn.histogram = Histogram([float(half.sum()) for half in halves])
    return level_chart(drawn)


def pair_chart(
    effects: list[Effect], scale: Scale, is_local: bool, *notes: str, axis: str | None = None
) -> Spec:
    one = max(effects, key=reach)
    choice = f"The output that moves most, of {len(effects)}" * (len(effects) > 1)
    surface = Surface(one.features, one.grid, one.categorical, one.values, one.counts)
    axis = axis or scale_title(scale, one.output, is_local)
    return heat_map(surface, axis, is_local, [*notes, choice])
