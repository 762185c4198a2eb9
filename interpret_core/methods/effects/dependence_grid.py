"""The axes of partial dependence, and how the rows lie along them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.grids import count_nearest, curve_points, nearest, spread_points
from interpret_core.data.levels import Levels
from interpret_core.data.rows import Feature
from interpret_core.data.times import Timeline, holds_times
from interpret_core.errors import InputError, listing
from interpret_core.notices import Notice
from interpret_core.rounding import shared_digits
from interpret_core.types import Indices, Label, as_point, as_points


@dataclass
class Axis:
    column: int
    points: "pd.Series[Any]"
    categorical: bool
    # This is None if there is no dataset.
    feature: Feature | None = None
    notices: list[Notice] = field(default_factory=list)


def default_axis(feature: Feature, size: int, is_alone: bool) -> Axis:
    if feature.categorical:
        return Axis(feature.position, feature.levels, True, feature)
    # In a pair, points along a thin tail would only add empty cells.
    points = (curve_points if is_alone else spread_points)(feature.ordered, size)
    return Axis(feature.position, feature.like(points), False, feature)


def custom_axis(feature: Feature, given: Sequence[Label], known: list[Any] | None) -> Axis:
    if feature.categorical:
        points = chosen_levels(given, [*(known or []), *feature.levels], feature.values.dtype)
        return Axis(feature.position, points, True, feature)
    if feature.timeline:
        points = feature.timeline.parse(given)
        numbers = feature.numbers_of(points)
    else:
        numbers = chosen_numbers(given)
        points = feature.like(numbers)
    axis, ordered = Axis(feature.position, points, False, feature), feature.ordered
    if len(ordered) and (
        n_outside := np.count_nonzero((numbers < ordered[0]) | (numbers > ordered[-1]))
    ):
        ends = ordered[[0, -1]]
        digits = 6 + shared_digits(ends)
        low, high = (
            as_points(feature.like(ends)) if feature.timeline else (f"{x:.{digits}g}" for x in ends)
        )
        message = (
            f"{n_outside} of the grid's points lie outside the range of {feature.name!r} in the "
            f"dataset, {low} to {high}."
        )
        axis.notices.append(Notice(code="extrapolation", message=message, features=[feature.name]))
    return axis


def chosen_levels(given: Sequence[Label], known: list[Any], dtype: Any) -> "pd.Series[Any]":
    levels = Levels(list(dict.fromkeys(known)))
    wanted: list[Any] = list(given)
    if holds_times(own := pd.Series(levels.values)):
        wanted = Timeline(own).parse(given).tolist()
    if unknown := [text for text, one in zip(given, wanted, strict=True) if levels.find(one) < 0]:
        raise InputError(
            "invalid_params",
            f"'grid_values' has {listing(unknown)}, which are not among its levels: "
            f"{listing(map(as_point, levels.values))}.",
        )
    return pd.Series([levels.values[levels.find(value)] for value in wanted], dtype=dtype)


def chosen_numbers(given: Sequence[Label]) -> Any:
    if text := [value for value in given if isinstance(value, str)]:
        raise InputError(
            "invalid_params", f"It is numeric, but 'grid_values' has {listing(text)}. Give numbers."
        )
    if max(abs(float(value)) for value in given) > np.finfo(np.float32).max:
        raise InputError("invalid_params", "'grid_values' has numbers too large for most models.")
    numbers = np.array(given)
    return numbers if numbers.dtype.kind == "i" else numbers.astype(float)


def count_cells(axes: list[Axis]) -> tuple[Indices, list[Notice]]:
    """Counts the rows nearest to each point, and warns if a pair's grid is largely empty."""
    first = axes[0].feature
    assert first is not None
    if len(axes) == 1 and not first.categorical:
        return count_nearest(first.ordered, first.numbers_of(axes[0].points)), []
    shape = [len(axis.points) for axis in axes]
    positions = np.array([_position_of_rows(axis) for axis in axes])
    cells = np.ravel_multi_index(tuple(positions[:, (positions >= 0).all(axis=0)]), shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    if len(axes) == 1 or (empty := np.mean(counts == 0)) < 0.25:
        return counts, []
    names = [axis.feature.name for axis in axes if axis.feature]
    message = (
        f"No row is near {empty:.0%} of the grid of {names[0]!r} and {names[1]!r}; see 'counts'."
    )
    return counts, [Notice(code="extrapolation", message=message, features=names)]


def _position_of_rows(axis: Axis) -> Indices:
    feature = axis.feature
    assert feature is not None
    if feature.categorical:
        position = {point: i for i, point in enumerate(axis.points)}
        return np.array([*(position.get(level, -1) for level in feature.levels), -1])[feature.codes]
    return np.where(feature.present, nearest(feature.numbers, feature.numbers_of(axis.points)), -1)
