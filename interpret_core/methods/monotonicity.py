"""Whether each row's own prediction moves with a feature in the direction that is expected.

A mean curve can be monotonic while the rows are not.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from interpret_core.data.grids import spread_points
from interpret_core.data.rows import Feature
from interpret_core.display.numbers import grid_text, number, percent
from interpret_core.display.sections import Section, Table
from interpret_core.display.text import named
from interpret_core.engines.base import Change, Swap
from interpret_core.engines.trees.split_points import split_points
from interpret_core.errors import InputError, Unsupported, listing
from interpret_core.methods.findings import FindingKind
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.results import Finding, Scale, Schema, scale_title
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.rounding import rounding
from interpret_core.types import Floats, Indices, Label, as_points

Direction: TypeAlias = Literal["increasing", "decreasing"]

_GRID_POINTS = 50
# How many predictions one feature may take, from an engine that reads the model and from another.
_FAST_BUDGET, _SLOW_BUDGET, _FEWEST_ROWS = 10**8, 10**5, 50


class Monotonicity(Schema):
    feature: str
    direction: Direction
    share: float
    """The share of rows whose own curve ever moves the wrong way."""
    largest: float
    """The furthest that a row's curve moves the wrong way."""
    row: int | None
    """The position in the dataset of the row with the largest move. It is null if none moves."""
    between: tuple[Label, Label] | None
    """The feature's values at the start and the end of the largest move."""
    scale: Scale
    output: Label | None
    n_rows: int
    """How many rows were checked. They are a random sample if all would take too long."""
    exact: bool
    """Whether every split or level was looked at, so that a `share` of 0 is a proof for the rows
    that were checked."""


def resolve_expect(
    expect: Mapping[str, Direction], scope: Scope, positive_class: Label | None
) -> dict[str, Direction]:
    """Give `expect` under the model's own names, and refuse a model that has no direction."""
    if expect:
        _outputs(scope, positive_class)
    resolved = {scope.named([name])[0]: direction for name, direction in expect.items()}
    if len(resolved) < len(expect):
        raise InputError("invalid_params", "'expect' names one feature twice. Name it once.")
    return resolved


def _outputs(scope: Scope, positive_class: Label | None) -> Outputs:
    if (classes := scope.info.classes) and scope.positive(positive_class) is None:
        raise InputError(
            "invalid_params",
            f"'expect' is about the probability of one class, and the model has {len(classes)}. "
            f"Set 'positive_class' to one of {listing(classes)}.",
        )
    return Outputs.choose(scope, False, None, positive_class)


def check_monotonicity(
    study: Study, name: str, direction: Direction, positive_class: Label | None
) -> Monotonicity:
    data, feature = study.data, study.column(name)
    outputs, sign = _outputs(study.scope, positive_class), 1 if direction == "increasing" else -1
    engine, (points, exact) = study.start_engine([outputs.scale]), _grid(study, feature)
    budget = _FAST_BUDGET if engine.name in ("trees", "linear") else _SLOW_BUDGET
    weighty = data.shuffled[data.shares[data.shuffled] > 0]
    rows = np.sort(weighty[: max(budget // len(points), _FEWEST_ROWS)])

    def curves(rows: Indices) -> Iterator[Floats]:
        """Yield pieces of (points, rows, outputs), with the sign under which they should rise."""
        swap = Swap(feature.position, np.arange(len(points))[:, None], points)
        for block in engine.blocks(Change((swap,), rows), outputs.scale):
            yield sign * outputs.take(block)

    peaks = np.full((len(rows), len(outputs.positions)), -np.inf)
    falls = np.zeros(peaks.shape)
    for values in (values for block in curves(rows) for values in block):
        np.maximum(peaks, values, out=peaks)
        np.maximum(falls, peaks - values, out=falls)
    own = engine.baseline([outputs.scale])[outputs.scale]
    noise = [4 * rounding(own[:, min(place, own.shape[1] - 1)]) for place in outputs.positions]
    falls[falls <= noise] = 0
    worst, output = divmod(int(falls.argmax()), falls.shape[1])
    where: dict[str, Any] = {"row": None, "between": None}
    if falls.any():
        curve = np.concatenate([*curves(rows[[worst]])])[:, 0, output]
        end = int((np.maximum.accumulate(curve) - curve).argmax())
        start = end - int(curve[end::-1].argmax())
        where = {"row": data.rows[rows[worst]], "between": as_points(points.iloc[[start, end]])}
    return Monotonicity(
        feature=name,
        direction=direction,
        share=np.average(falls.any(axis=1), weights=data.shares[rows]),
        largest=falls.max(),
        scale=outputs.scale,
        output=outputs.labels[output],
        n_rows=len(rows),
        exact=exact,
        **where,
    )


def _grid(study: Study, feature: Feature) -> "tuple[pd.Series[Any], bool]":
    """Give ascending values, and whether the model can give nothing new between them."""
    if not feature.present.any():
        message = f"{feature.name!r} has no values to move along. Leave it out of 'expect'."
        raise InputError("invalid_params", message)
    if feature.categorical:
        return _ordered_levels(feature), True
    ordered, model = feature.ordered, study.model
    ends, exact = ordered[[0, -1]].astype(float), False
    points = np.concatenate(
        [spread_points(ordered, _GRID_POINTS), np.linspace(ends[0], ends[1], _GRID_POINTS)]
    )
    is_whole = feature.values.dtype.kind in "iu"
    gap_markers = [model.columns.markers.get(feature.position)]
    if model.final.has_trees and not feature.timeline:
        with suppress(InputError, Unsupported):
            forest = model.final.forest()
            splits = split_points(forest, model.steps_before_splits, feature.position)
            points, exact = _between(splits, ends, is_whole), True
            gap_markers.append(forest.missing)
    points = np.unique(points.round() if is_whole else points)
    return feature.like(np.setdiff1d(points, [m for m in gap_markers if _is_number(m)])), exact


def _is_number(marker: object) -> bool:
    return isinstance(marker, int | float | np.number)


def _between(splits: Floats, ends: Floats, is_whole: bool) -> Floats:
    """A value in each stretch between two splits, also beyond the rows' own range."""
    if is_whole or not len(splits):  # a stretch that holds no whole number cannot be reached
        return np.concatenate([ends, np.floor(splits), np.floor(splits) + 1])
    outer = splits[[0, -1]] + [-1e-3, 1e-3] * np.abs(splits[[0, -1]]).clip(1e-30)
    outer = np.where([ends[0] < splits[0], ends[1] > splits[-1]], ends, outer)
    return np.concatenate([outer, splits[:-1] / 2 + splits[1:] / 2])


def _ordered_levels(feature: Feature) -> "pd.Series[Any]":
    levels = feature.levels
    if getattr(levels.dtype, "ordered", False):
        return levels
    values = levels.astype(object).infer_objects()
    if values.dtype.kind not in "iufbMm":
        raise InputError(
            "invalid_params",
            f"The levels of {feature.name!r} have no order, so nothing can rise or fall with them. "
            "Leave it out of 'expect'.",
        )
    return levels.iloc[np.argsort(values.to_numpy())]


NOT_MONOTONIC = FindingKind(
    "not_monotonic", "warning", "the direction of {}", rank=110, needs_parameter="expect"
)


def monotonicity_findings(checks: Sequence[Monotonicity]) -> Iterator[Finding]:
    for one in checks:
        if one.between:
            should, does = ("fall", "falls") if one.direction == "increasing" else ("rise", "rises")
            start, end = grid_text(one.between)
            message = (
                f"Not monotonic: the {_subject(one)} should never {should} as "
                f"{named([one.feature])} rises, but it does for {percent(one.share)} of the "
                f"{one.n_rows:,} rows checked. For row {one.row} (counted from 0) it {does} by "
                f"{number(one.largest)} between {start} and {end}."
            )
            yield NOT_MONOTONIC(message, [one.feature])


def _subject(one: Monotonicity) -> str:
    title = scale_title(one.scale, one.output)
    return title[0].lower() + title[1:]


def monotonicity_section(checks: Sequence[Monotonicity]) -> Section:
    rows = [
        [
            one.feature,
            one.direction,
            percent(one.share),
            number(one.largest),
            f"{one.n_rows:,}",
            "yes" if one.exact else "no",
        ]
        for one in checks
    ]
    subject = "prediction" if checks[0].scale == "prediction" else _subject(checks[0])
    note = (
        f"Each row is moved along the feature by itself, and its {subject} should only go the "
        "expected way. An exact check looks at every split or level, so that 0% is a proof for "
        "these rows. The others look at a grid, and can miss a move between two of its points."
    )
    header = ["Feature", "Expected", "Rows that break it", "Largest break", "Rows", "Exact"]
    return Section("Monotonicity", note, table=Table(header, rows))
