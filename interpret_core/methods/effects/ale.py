"""Accumulated local effects (Apley and Zhu, 2020)."""

from itertools import product
from math import isqrt
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from interpret_core.data.grids import nearest
from interpret_core.data.rows import Feature
from interpret_core.engines.base import Change, Swap, add_by_part
from interpret_core.errors import InputError
from interpret_core.methods.effects.ale_axis import Axis, lay_axis
from interpret_core.methods.effects.ale_band import curve_variance
from interpret_core.methods.effects.base import Curve, Segment, sparse_notices, weighted_means
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.effects.segmented import SegmentedPlan
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import critical_value
from interpret_core.planning.params import IntervalParams, SegmentParams
from interpret_core.planning.scope import Scope
from interpret_core.types import Floats, Indices, Mask

_ROWS_PER_CELL, _MOST_DONORS = 10, 50


class AleParams(SegmentParams, IntervalParams):
    pair_bins: int | None = Field(default=None, ge=1)
    """The most intervals for each feature of a pair: by default `bins` if that is given, or else
    as many as leave about ten rows in a cell."""


class AleResult(EffectResult):
    _title = "Accumulated local effects"
    _label = "ALE"
    _note = (
        "How the prediction departs from its mean, summed from small changes to the rows that "
        "lie at each value. For a pair, what it adds to the two separate effects."
    )
    _is_local = True

    method: Literal["ale"] = "ale"
    params: AleParams


class Ale(SegmentedPlan[AleParams, AleResult]):
    """A feature's effect, summed from small changes to the rows that really lie at each value."""

    example: ClassVar = {"features": ["bmi", "sex"], "bins": 20}
    example_result: ClassVar = {
        "params": {"features": ["bmi"], "bins": 2},
        "scale": "prediction",
        "effects": [
            {
                "features": ["bmi"],
                "output": None,
                "grid": [[18.0, 25.7, 42.2]],
                "categorical": [False],
                "values": [-40.0, -15.0, 70.0],
                "band": {"low": [-43.0, -18.0, 66.0], "high": [-37.0, -12.0, 74.0]},
                "counts": [221, 221],
                "distribution": None,
                "ice": None,
                "missing": None,
                "segment": None,
                "segment_rows": None,
            }
        ],
    }

    @classmethod
    def resolve(cls, params: AleParams, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        if not any(isinstance(entry, tuple) for entry in resolved["features"]):
            return resolved
        bins = params.pair_bins or params.n_bins
        if params.pair_bins is None and params.bins is None:
            assert scope.header
            n_rows = min(scope.header.n_rows, params.max_rows or scope.header.n_rows)
            bins = min(bins, max(2, isqrt(n_rows // _ROWS_PER_CELL)))
        scope.limits.require("max_grid_cells", bins, "Intervals", "Lower 'pair_bins'.")
        return resolved | {"pair_bins": bins}

    def is_change(self) -> bool:
        return True

    def curve(self, columns: list[int]) -> Curve:
        return self._curve(*self._lay_axes(columns))

    def segment_curves(self, column: int, segments: list[Segment]) -> list[Curve]:
        (feature,), (axis,), rows = self._lay_axes([column])
        self.require_room([len(axis.points)], 4 * (len(segments) + 1))
        curves = [self._curve([feature], [axis], rows)]
        for segment in segments:
            if (inside := np.isin(rows, segment.rows, assume_unique=True)).any():
                own = axis.of_rows(inside, self.shares[rows])
                curves.append(self._curve([feature], [own], rows[inside], segment))
        return curves

    def _lay_axes(self, columns: list[int]) -> tuple[list[Feature], list[Axis], Indices]:
        features = [self.feature(column) for column in columns]
        rows = np.flatnonzero(np.logical_and.reduce([feature.present for feature in features]))
        if not len(rows):
            raise InputError("invalid_data", "No row has a value for both.")
        data, params = self.study.data, self.params
        bins = (len(columns) > 1 and params.pair_bins) or params.n_bins
        axes = [lay_axis(data, feature, rows, bins, params.binning) for feature in features]
        return features, axes, rows

    def _curve(
        self,
        features: list[Feature],
        axes: list[Axis],
        rows: Indices,
        segment: Segment | None = None,
    ) -> Curve:
        shape, bins_shape = [len(a.points) for a in axes], [a.n_bins for a in axes]
        self.require_room(shape)
        cells = axes[0].bins if len(axes) == 1 else axes[0].bins * bins_shape[1] + axes[1].bins
        shares = self.shares[rows]
        shares /= shares.sum()
        counts = np.bincount(cells, minlength=np.prod(bins_shape)).reshape(bins_shape)
        weights = np.bincount(cells, shares, counts.size).reshape(bins_shape)
        flat = np.zeros((*shape, len(self.outputs.labels)))
        curve = Curve([a.points for a in axes], [a.categorical for a in axes], flat, counts=counts)
        has_gap = np.logical_or.reduce([feature.gaps for feature in features])
        gaps = segment.rows[has_gap[segment.rows]] if segment else np.flatnonzero(has_gap)
        curve.n_gaps, curve.segment = len(gaps), segment
        if len(axes) == 1:
            curve.half_width = flat
            curve.feature = segment.of(features[0]) if segment else features[0]
            if axes[0].n_steps:
                curve.values, curve.half_width = self._single(
                    axes[0], rows, shares, counts, weights
                )
            if curve.n_gaps:
                curve.gap_value = self._gap_effect(gaps, axes[0], weights)
        elif min(shape) > 1:
            curve.values = self._pair(axes, rows, shares, weights)
        what = "cells" if len(axes) > 1 else "levels" if axes[0].categorical else "intervals"
        curve.notices = sparse_notices([feature.name for feature in features], counts, what)
        return curve

    def _differences(self, axes: list[Axis], rows: Indices, steps: list[Indices]) -> Floats:
        """Gives each row's change over its step, or for a pair its cell's second difference."""
        corners = np.indices([2] * len(axes)).reshape(len(axes), -1, 1)
        swaps = (
            Swap(a.column, s + c, a.points) for a, s, c in zip(axes, steps, corners, strict=True)
        )
        is_all = len(rows) == len(self.shares) and (rows[1:] > rows[:-1]).all()
        values = self.predict(Change(tuple(swaps), None if is_all else rows))
        while len(values) > 1:
            values = values[1::2] - values[::2]
        return np.asarray(values[0])

    def _single(
        self, axis: Axis, rows: Indices, shares: Floats, counts: Indices, weights: Floats
    ) -> tuple[Floats, Floats]:
        moves = list(axis.moves())
        changes = np.zeros((len(moves), len(self.outputs.labels), len(rows)))
        for out, (taking, steps) in zip(changes, moves, strict=True):
            if taking.any():
                some = slice(None) if taking.all() else taking
                out[:, some] = self._differences([axis], rows[some], [steps[some]]).T
        sums = np.zeros((*changes.shape[:2], axis.n_bins))
        add_by_part(changes, shares, axis.bins, sums)
        if axis.categorical:  # a step has the rows that go up from below and down from above
            sums = (sums[0, :, 1:] + sums[1, :, :-1])[None]
            counts, totals = (by_bin[1:] + by_bin[:-1] for by_bin in (counts, weights))
        else:
            totals = weights
        totals = np.where(counts > 0, totals, 1)
        means = sums[0].T / totals[:, None]
        if not counts.all():
            means[counts == 0] = self._borrowed_steps(
                axis, rows, shares, np.flatnonzero(counts == 0)
            )
        values = _accumulate(means)
        values -= weights @ axis.at_bins(values)
        sensitivity = np.sqrt(counts / np.maximum(counts - 1, 1)) / totals
        variance = curve_variance(axis, changes, shares, weights, means, sensitivity, values)
        return values, critical_value(len(rows)) * np.sqrt(variance)

    def _borrowed_steps(self, axis: Axis, rows: Indices, shares: Floats, steps: Indices) -> Floats:
        """Where a segment has no rows, some of those in its nearest bin take the step."""
        filled, order = np.unique(axis.bins), self.study.data.shuffled.argsort()[rows].argsort()
        closest = filled[nearest(steps + axis.categorical / 2, filled)]
        donors = [order[axis.bins[order] == own][:_MOST_DONORS] for own in closest]
        taking, places = np.concatenate(donors), np.arange(len(steps)).repeat([*map(len, donors)])
        changes = self._differences([axis], rows[taking], [steps[places]])
        return weighted_means(places, changes, shares[taking], len(steps))

    def _pair(self, axes: list[Axis], rows: Indices, shares: Floats, weights: Floats) -> Floats:
        first, second = axes
        if second.categorical and not first.categorical:
            return self._pair([second, first], rows, shares, weights.T).swapaxes(0, 1)
        cells, changes, taken = [], [], []
        for (in_first, i), (in_second, j) in product(first.moves(), second.moves()):
            if (taking := in_first & in_second).any():
                changes.append(self._differences(axes, rows[taking], [i[taking], j[taking]]))
                cells.append(i[taking] * second.n_steps + j[taking])
                taken.append(shares[taking])
        cell, n_cells = np.concatenate(cells), first.n_steps * second.n_steps
        means = weighted_means(cell, np.concatenate(changes), np.concatenate(taken), n_cells)
        means = means[_nearest_filled(np.bincount(cell, minlength=n_cells) > 0, first, second)]
        surface = _accumulate(_accumulate(means.reshape(first.n_steps, second.n_steps, -1)), axis=1)
        along_first = _main_effect(surface, weights, first, second)
        along_second = _main_effect(surface.swapaxes(0, 1), weights.T, second, first)
        surface = surface - along_first[:, None] - along_second
        return np.asarray(
            surface - np.tensordot(weights, second.at_bins(first.at_bins(surface), 1))
        )

    def _gap_effect(self, rows: Indices, axis: Axis, weights: Floats) -> Floats:
        """Compares the rows with a gap to themselves with the other rows' values filled in."""
        scale = self.outputs.scale
        swap = Swap(axis.column, np.arange(len(axis.points))[:, None], axis.points)
        blocks = self.engine.blocks(Change((swap,), rows), scale)
        shares = self.shares[rows] / self.shares[rows].sum()
        filled = np.concatenate([shares @ self.outputs.take(block) for block in blocks])
        own = shares @ self.unchanged()[rows]
        return np.asarray(own - weights @ (axis.at_bins(filled) if axis.n_steps else filled))


def _accumulate(steps: Floats, axis: int = 0) -> Floats:
    start = np.zeros_like(steps.take([0], axis))
    return np.concatenate([start, steps.cumsum(axis)], axis)


def _main_effect(surface: Floats, weights: Floats, along: Axis, across: Axis) -> Floats:
    steps, step_weights = across.at_bins(np.diff(surface, axis=0), 1), along.at_steps(weights)
    totals = step_weights.sum(axis=1, keepdims=True)
    return _accumulate(np.einsum("ij,ijk->ik", step_weights / totals, steps))


def _nearest_filled(filled: Mask, first: Axis, second: Axis) -> Indices:
    """Maps each empty cell to the nearest one with rows. A tie goes to the lowest index."""
    source = np.arange(len(filled))
    if not filled.all():
        middles = np.stack(
            np.meshgrid(first.step_middles(), second.step_middles(), indexing="ij"), -1
        )
        middles = middles.reshape(-1, 2)
        tree, empty = KDTree(middles[filled]), middles[~filled]
        tied = tree.query_ball_point(empty, tree.query(empty)[0] * (1 + 1e-9))
        source[~filled] = np.flatnonzero(filled)[[min(cells) for cells in tied]]
    return source


ale = as_function(Ale, AleParams)

__all__ = ["AleResult", "ale"]
