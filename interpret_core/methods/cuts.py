"""A column cut into a few groups of rows, and the conditions that describe them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np

from interpret_core.data.grids import interval_edges, interval_of, tally
from interpret_core.data.rows import Feature
from interpret_core.display.numbers import point_text
from interpret_core.display.text import shorten
from interpret_core.planning.results import Schema
from interpret_core.rounding import shared_digits
from interpret_core.types import Array, Indices, Label, as_points

GAP = "(missing)"
# A numeric column with no more values than this gets a group for each.
_FEW_VALUES = 12
# The pooled levels of an identifier would fill the result, and say nothing.
_LARGEST_POOL = 100
_NAMED_LEVELS = 4


class Condition(Schema):
    """The column is one of `levels`, or else it is above `low` and at most `high`."""

    column: str
    levels: list[Label | None] | None = None
    """The levels that meet the condition. A null in the list stands for a missing value."""
    low: Label | None = None
    high: Label | None = None


@dataclass(frozen=True)
class Cut:
    column: str
    # Each row's group. Rows in no group have the code `len(groups)`.
    codes: Indices
    groups: list[Condition]
    # Where the first groups are intervals, the ends between them.
    edges: list[Label] | None = None

    def condition(self, chosen: Sequence[int]) -> Condition:
        """Join any groups of levels, or a run of intervals, into one condition."""
        if len(chosen) == 1:
            return self.groups[chosen[0]]
        if self.edges is None:
            levels = [level for i in sorted(chosen) for level in self.groups[i].levels or ()]
            return Condition(column=self.column, levels=levels)
        ends = [None, *self.edges, None]
        return Condition(column=self.column, low=ends[min(chosen)], high=ends[max(chosen) + 1])


def cut(feature: Feature, n_intervals: int, most_levels: int, min_rows: int) -> Cut:
    """Cut a column into its levels or into intervals. Missing values are a group of their own."""
    if feature.categorical or not len(feature.ordered):
        return _by_level(feature, most_levels, min_rows)
    return _by_interval(feature, n_intervals, min_rows)


def _by_level(feature: Feature, most: int, min_rows: int) -> Cut:
    n_levels = int(feature.codes.max()) + 1
    counts = np.bincount(feature.codes + 1, minlength=n_levels + 1)[1:]
    common = np.argsort(-counts, kind="stable")[:most]
    common = np.sort(common[counts[common] >= min_rows])
    members = [[level] for level in common.tolist()]
    if 0 < n_levels - len(common) <= _LARGEST_POOL:
        members.append(np.setdiff1d(np.arange(n_levels), common).tolist())
    has_gaps = bool(counts.sum() < len(feature.codes))
    # A gap's code is -1, which finds the last place.
    places = np.full(n_levels + 1, len(members) + has_gaps)
    places[-1], groups = len(members), []
    kept = [level for own in members for level in own]
    labels = dict(zip(kept, as_points(feature.levels.iloc[kept]), strict=True))
    for place, own in enumerate(members):
        places[own] = place
        groups.append(Condition(column=feature.name, levels=[_finite(labels[i]) for i in own]))
    gaps = [Condition(column=feature.name, levels=[None])] * has_gaps
    return Cut(feature.name, places[feature.codes], groups + gaps)


def _finite(level: Label) -> Label:
    return str(level) if isinstance(level, float) and not isfinite(level) else level


def _by_interval(feature: Feature, n_intervals: int, min_rows: int) -> Cut:
    ordered, name = feature.ordered, feature.name
    tops = tally(ordered)[0]
    if len(tops) > _FEW_VALUES:
        tops = interval_edges(ordered, n_intervals, "auto")
        if ordered[len(ordered) // (2 * n_intervals)] > tops[0]:  # the least value, which is rare
            tops = tops[1:]
        min_rows = max(min_rows, len(ordered) // (10 * n_intervals), 2)
    stops = [0]
    for stop in np.searchsorted(ordered, tops, side="right").tolist():
        if min(stop - stops[-1], len(ordered) - stop) >= min_rows:
            stops.append(stop)
    lows, highs = ordered[stops], ordered[np.array([*stops[1:], len(ordered)]) - 1]
    points = _points(feature, highs)
    codes = interval_of(feature.numbers, np.concatenate([lows[:1], highs]))
    has_gaps = bool(feature.gaps.any())
    is_one_value = (lows == highs) & (len(ordered) + feature.gaps.sum() == len(codes))
    ends = [None, *points[:-1], None]
    groups = [
        Condition(column=name, levels=[points[i]])
        if is_one_value[i]
        else Condition(column=name, low=ends[i], high=ends[i + 1])
        for i in range(len(points))
    ]
    if has_gaps:
        codes[feature.gaps] = len(groups)
        groups.append(Condition(column=name, levels=[None]))
    return Cut(name, codes, groups, points[:-1])


def _points(feature: Feature, numbers: Array) -> list[Label]:
    return as_points(feature.like(numbers)) if feature.timeline else list(numbers.tolist())


def group_text(condition: Condition, digits: int = 4) -> str:
    """Describe a group without its column's name, as in "over 25, up to 40" or "A or B"."""
    if condition.levels is not None:
        names = [GAP if one is None else _level_text(one) for one in condition.levels]
        if len(names) > _NAMED_LEVELS:
            names[_NAMED_LEVELS - 1 :] = [f"{len(names) - _NAMED_LEVELS + 1} more"]
        return " or ".join([", ".join(names[:-1]), names[-1]] if names[:-1] else names)
    ends = (condition.low, condition.high)
    digits += shared_digits([end for end in ends if isinstance(end, float)])
    low, high = (end if end is None else point_text(end, digits) for end in ends)
    if low is None:
        return "any value" if high is None else f"up to {high}"
    return f"over {low}" if high is None else f"over {low}, up to {high}"


def where_text(conditions: Sequence[Condition]) -> str:
    return " and ".join(f"{shorten(one.column, 60)!r} is {group_text(one)}" for one in conditions)


def _level_text(level: Label) -> str:
    return shorten(point_text(level, 7), 60)
