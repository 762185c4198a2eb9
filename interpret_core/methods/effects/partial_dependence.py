"""Partial dependence and individual conditional expectation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, reduce
from math import prod
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from interpret_core.engines.base import Change, Swap, add_by_part
from interpret_core.errors import InputError
from interpret_core.methods.effects.base import Curve, Segment
from interpret_core.methods.effects.dependence_grid import (
    Axis,
    count_cells,
    custom_axis,
    default_axis,
)
from interpret_core.methods.effects.one_row import one_row_axis
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.effects.segmented import SegmentedPlan
from interpret_core.methods.effects.training_background import TrainingBackground
from interpret_core.notices import Notice
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import mean_of_parts
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.params import Point, SegmentParams
from interpret_core.planning.plan import Outcome
from interpret_core.planning.results import scale_title
from interpret_core.planning.scope import Scope
from interpret_core.types import Floats, Label

_Grid = tuple[list[Axis], Change]
# A grid holds on to its sorted column until its curve is made.
_CELLS_AT_ONCE = 2**24


class PartialDependenceParams(SegmentParams):
    grid_size: int = Field(default=50, ge=2)
    """The most points for a numeric feature."""
    grid_values: Mapping[str, Annotated[Sequence[Point], Field(min_length=1)]] | None = None
    """Your own points, as `{feature: [values]}`. Dates and durations are ISO 8601 text."""
    ice: int = Field(default=0, ge=0)
    """How many rows, drawn at random, get a curve of their own."""
    centered: bool = False
    """Shift every curve so that it starts at zero."""
    background: Literal["dataset", "training"] = "dataset"
    """Average over the dataset's rows, or for trees over the training shares of their branches."""


class PartialDependenceResult(EffectResult):
    _label = "PD"
    _note = "The mean prediction when every row is given the same value."

    method: Literal["partial_dependence"] = "partial_dependence"
    params: PartialDependenceParams

    def _sentences(self) -> str:
        note = "The prediction for one row at each value." if self.n_rows == 1 else self._note
        return note + " Each curve is shifted to start at zero." * self.params.centered

    def _axis(self, output: Label | None) -> str:
        return scale_title(self.scale, output, is_change=self.params.centered)


class PartialDependence(SegmentedPlan[PartialDependenceParams, PartialDependenceResult]):
    """The mean prediction when a feature, or a pair, is set to each value of a grid."""

    example: ClassVar = {"features": ["bmi", ["bmi", "bp"]], "grid_size": 20}
    advice = (
        "Partial dependence sets one whatever the other is, so it averages over rows unlike any "
        "in the data. Prefer ALE here, and groups='auto' for their importance."
    )
    leaves_data = True
    needs_dataset = False
    fewest_rows = 1

    @classmethod
    def resolve(cls, params: PartialDependenceParams, scope: Scope) -> dict[str, Any]:
        if params.background == "dataset":
            scope.require_dataset(f"{cls.method} with background 'dataset'")
        else:
            _check_training(params, scope)
            if scope.info.classes and "raw" in scope.info.abilities:
                params = params.model_copy(update={"response": "raw"})
        resolved = super().resolve(params, scope)
        if params.grid_values:
            resolved["grid_values"] = {
                scope.named([f])[0]: v for f, v in params.grid_values.items()
            }
        largest = max(params.grid_size, *map(len, (params.grid_values or {}).values()), 0)
        scope.limits.require("max_grid_cells", largest, "Grid cells", "Ask for a coarser grid.")
        return resolved

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        """An engine can serve many grids in one pass, so ask it for them together."""
        self.prepare()
        outcomes: dict[str, Outcome] = {}
        size = max(1, _CELLS_AT_ONCE // len(self.study.data)) if not self._training else 1
        for start in range(0, len(units), size):
            batch = units[start : start + size]
            is_shared = len(batch) > 1 and self.params.by is None
            if is_shared and self.engine.shares_grids(self.outputs.scale):
                with suppress(InputError):  # each then meets its own fault, and is skipped for it
                    self._ask_ahead([self.subjects[int(unit)] for unit in batch])
            outcomes |= super().compute_all(batch)
        return outcomes

    def _ask_ahead(self, subjects: list[list[int]]) -> None:
        grids = [self._grid(columns) for columns in subjects]
        sums = self._part_sums([change for _, change in grids])
        self._ahead.update(zip(map(tuple, subjects), zip(grids, sums, strict=True), strict=True))

    def _grid(self, columns: list[int]) -> _Grid:
        axes = [self._axis(column, len(columns) == 1) for column in columns]
        shape = [len(axis.points) for axis in axes]
        n_ice = self.params.ice and min(self.params.ice, len(self.study.data))
        self.require_room(shape, 4 + n_ice)
        points, feature = [axis.points for axis in axes], axes[0].feature
        if len(axes) == 1 and not self._training and feature and feature.gaps.any():
            # The gap is one more point, after the grid's.
            points = [pd.concat([points[0], feature.values.take([int(feature.gaps.argmax())])])]
        picks = np.indices([len(one) for one in points]).reshape(len(axes), -1, 1)
        return axes, Change(tuple(map(Swap, columns, picks, points)))

    def curve(self, columns: list[int]) -> Curve:
        grid, sums = self._ahead.pop(tuple(columns), None) or (self._grid(columns), None)
        return self._whole_curve(*grid, sums)

    def segment_curves(self, column: int, segments: list[Segment]) -> list[Curve]:
        (axis,), change = self._grid([column])
        assert axis.feature
        data, shape = self.study.data, [len(axis.points)]
        self.require_room(shape, 4 * (len(segments) + 1))
        # One pass serves all the segments, each in its parts. The rows in none come last.
        places = np.full(len(data), len(segments))
        for place, segment in enumerate(segments):
            places[segment.rows] = place
        cells, n_cells = places * data.n_parts + data.parts, (len(segments) + 1) * data.n_parts
        sums, start = np.zeros((change.copies, len(self.outputs.labels), n_cells)), 0
        for block in map(self.outputs.take, self.engine.blocks(change, self.outputs.scale)):
            by_output = np.require(block.transpose(0, 2, 1), float, ["C", "W"])
            add_by_part(by_output, self.shares, cells, sums[start : start + len(block)])
            start += len(block)
        by_segment = sums.reshape(*sums.shape[:2], -1, data.n_parts).transpose(2, 0, 3, 1)
        part_shares = np.bincount(cells, self.shares, n_cells).reshape(-1, data.n_parts)
        curves = [self._whole_curve([axis], change, by_segment.sum(axis=0))]
        for segment, own, shares in zip(segments, by_segment, part_shares, strict=False):
            feature = segment.of(axis.feature)
            curve = Curve([axis.points], [axis.categorical], np.empty(0), segment=segment)
            self._average(curve, own / shares.sum(), shares / shares.sum(), shape)
            curve.counts = count_cells([replace(axis, feature=feature)])[0]
            curve.feature, curve.n_gaps = feature, int(feature.gaps.sum())
            curves.append(curve)
        return curves

    def _whole_curve(self, axes: list[Axis], change: Change, sums: Floats | None) -> Curve:
        shape = [len(axis.points) for axis in axes]
        curve = Curve([a.points for a in axes], [a.categorical for a in axes], np.empty(0))
        curve.notices = [notice for axis in axes for notice in axis.notices]
        if self._training:
            values = self.outputs.take(self._training.means(change))
            curve.values = (values - values[0] * self.params.centered).reshape(*shape, -1)
        else:
            sums = self._part_sums([change])[0] if sums is None else sums
            self._average(curve, sums, self.study.data.part_shares, shape)
        if self.params.ice:
            self._add_ice(curve, change.part(slice(prod(shape))), shape)
        if self.study.has_data:
            curve.counts, empty_cells = count_cells(axes)
            curve.notices += [] if self._is_one_row else empty_cells
            curve.feature = axes[0].feature if len(axes) == 1 else None
            gaps = reduce(np.logical_or, [axis.feature.gaps for axis in axes if axis.feature])
            curve.n_gaps = int(np.count_nonzero(gaps))
        return curve

    def _average(self, curve: Curve, sums: Floats, part_shares: Floats, shape: list[int]) -> None:
        sums = sums - sums[0] if self.params.centered else sums
        values, n_points = sums[:, 0], prod(shape)
        if not self._is_one_row:
            values, half_width = mean_of_parts(sums, part_shares)
            curve.half_width = half_width[:n_points].reshape(*shape, -1)
        curve.values = values[:n_points].reshape(*shape, -1)
        curve.gap_value = values[-1] if len(values) > n_points else None

    def _part_sums(self, changes: list[Change]) -> list[Floats]:
        return [*map(self.outputs.take, self.engine.part_sums(changes, self.outputs.scale))]

    def _add_ice(self, curve: Curve, change: Change, shape: list[int]) -> None:
        rows = self.study.data.sample(self.params.ice)
        values = self.predict(replace(change, rows=rows))
        values = values - values[0] * self.params.centered
        curve.ice = values.swapaxes(0, 1).reshape(len(rows), *shape, -1)
        curve.ice_rows = self.study.data.rows[rows]

    def _axis(self, column: int, is_alone: bool) -> Axis:
        given = (self.params.grid_values or {}).get(self.scope.names[column])
        if not self.study.has_data:
            assert self._training
            return self._training.axis(column, given, self.params.grid_size)
        if self._is_one_row:
            return one_row_axis(self.study, column, given, self.params.grid_size)
        if given is None:
            return default_axis(self.feature(column), self.params.grid_size, is_alone)
        known = self.study.model.columns.levels.get(column)
        return custom_axis(self.study.data.feature(column), given, known)

    def is_change(self) -> bool:
        return self.params.centered

    def prepare(self) -> str:
        return "trees" if self._training else super().prepare()

    def notices(self) -> Iterator[Notice]:
        if self.study.has_data and not self._is_one_row:
            yield from super().notices()
        if self._training and self._training.has_link:
            message = "Training shares average the trees' sum, so the values are on the link scale."
            yield Notice(code="link_scale", message=message, features=[])

    @cached_property
    def outputs(self) -> Outputs:
        raw = self.params.response == "raw" or bool(self._training and self._training.has_link)
        return Outputs.choose(self.scope, raw, self.params.outputs, self.params.positive_class)

    @property
    def _is_one_row(self) -> bool:
        return len(self.study.data) == 1

    @cached_property
    def _training(self) -> TrainingBackground | None:
        if self.params.background == "dataset":
            return None
        return TrainingBackground(self.study.model, self.scope.names)

    @cached_property
    def _ahead(self) -> dict[tuple[int, ...], tuple[_Grid, Floats]]:
        return {}


def _check_training(params: PartialDependenceParams, scope: Scope) -> None:
    scope.require_ability(
        "trees",
        f"Background 'training' reads a tree model's branches, and a {scope.info.estimator} has "
        "none that Paribus can read. Name a dataset and leave 'background' out.",
    )
    if params.ice:
        raise InputError("invalid_params", "ICE needs rows. Leave 'background' or 'ice' out.")
    if params.by is not None:
        raise InputError("invalid_params", "Segments need rows. Leave 'background' or 'by' out.")


partial_dependence = as_function(PartialDependence, PartialDependenceParams)

__all__ = ["PartialDependenceResult", "partial_dependence"]
