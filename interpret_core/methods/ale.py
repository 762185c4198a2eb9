"""Accumulated local effects (Apley and Zhu, 2020)."""

from itertools import product
from typing import Any, Literal

import numpy as np
from scipy.spatial import KDTree

from interpret_core.engines.base import Change, Swap
from interpret_core.errors import InputError
from interpret_core.inputs.data import Feature
from interpret_core.methods.ale_axis import Axis, lay_axis
from interpret_core.methods.effects import Curve, EffectPlan, sparse_notices, weighted_means
from interpret_core.methods.intervals import critical_value
from interpret_core.params import IntervalParams
from interpret_core.results import EffectResult
from interpret_core.scope import Scope
from interpret_core.types import Floats, Indices, Mask


class AleParams(IntervalParams):
    pass


class AleResult(EffectResult):
    method: Literal["ale"] = "ale"
    params: AleParams


class Ale(EffectPlan[AleParams, AleResult]):
    """A feature's effect, summed from small changes to the rows that really lie at each value."""

    method = "ale"
    params_type = AleParams
    result_type = AleResult

    @classmethod
    def resolve(cls, params: AleParams, scope: Scope) -> dict[str, Any]:
        scope.require_dataset(cls.method)
        scope.limits.require("max_grid_cells", params.bins, "Intervals", "Lower 'bins'.")
        return super().resolve(params, scope)

    def curve(self, columns: list[int]) -> Curve:
        features = [self.feature(column) for column in columns]
        rows = np.flatnonzero(np.logical_and.reduce([feature.present for feature in features]))
        if not len(rows):
            raise InputError("invalid_data", "No row has a value for both.")
        data, params = self.study.data, self.params
        axes = [lay_axis(data, feature, rows, params.bins, params.binning) for feature in features]
        shape, bins_shape = [len(a.points) for a in axes], [a.n_bins for a in axes]
        self.require_room(shape)
        cells = np.ravel_multi_index([axis.bins for axis in axes], bins_shape)
        shares = self.shares[rows] / self.shares[rows].sum()
        counts = np.bincount(cells, minlength=np.prod(bins_shape)).reshape(bins_shape)
        weights = np.bincount(cells, shares, counts.size).reshape(bins_shape).astype(float)
        flat = np.zeros((*shape, len(self.outputs.labels)))
        curve = Curve([a.points for a in axes], [a.categorical for a in axes], flat, counts=counts)
        curve.n_gaps = int(np.logical_or.reduce([feature.gaps for feature in features]).sum())
        if len(axes) == 1:
            curve.half_width = flat
            if axes[0].n_steps:
                curve.values, curve.half_width = self._single(axes[0], rows, shares, weights)
            if curve.n_gaps:
                curve.gap_value = self._gap_effect(features[0], axes[0], weights)
        elif min(shape) > 1:
            curve.values = self._pair(axes, rows, shares, weights)
        what = "cells" if len(axes) > 1 else "levels" if axes[0].categorical else "intervals"
        curve.notices = sparse_notices([feature.name for feature in features], counts, what)
        return curve

    def _differences(self, axes: list[Axis], rows: Indices, steps: list[Indices]) -> Floats:
        """Each row's change over its step, or for a pair the second difference over its cell."""
        corners = np.indices([2] * len(axes)).reshape(len(axes), -1, 1)
        swaps = (
            Swap(a.column, s + c, a.points) for a, s, c in zip(axes, steps, corners, strict=True)
        )
        values = self.predict(Change(tuple(swaps), rows))
        while len(values) > 1:
            values = values[1::2] - values[::2]
        return np.asarray(values[0])

    def _single(
        self, axis: Axis, rows: Indices, shares: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        moves = [(taking, steps[taking]) for taking, steps in axis.moves()]
        changes = [self._differences([axis], rows[taking], [steps]) for taking, steps in moves]
        all_steps = np.concatenate([steps for _, steps in moves])
        all_shares = np.concatenate([shares[taking] for taking, _ in moves])
        means = weighted_means(all_steps, np.concatenate(changes), all_shares, axis.n_steps)
        values = _accumulate(means)
        values -= weights @ axis.at_bins(values)

        # Each row's influence on the steps that it takes part in, and on the centring.
        counts, totals = np.bincount(all_steps), np.bincount(all_steps, all_shares)
        per_share = np.sqrt(counts / np.maximum(counts - 1, 1)) / totals
        influence = np.zeros((len(moves) + 1, len(rows), values.shape[1]))
        for out, (taking, steps), change in zip(influence, moves, changes, strict=False):
            out[taking] = (change - means[steps]) * (shares[taking] * per_share[steps])[:, None]
        influence[-1] = axis.at_bins(values)[axis.bins] * shares[:, None]
        return values, critical_value(len(rows)) * np.sqrt(_variance(axis, influence, weights))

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

    def _gap_effect(self, feature: Feature, axis: Axis, weights: Floats) -> Floats:
        """How the rows with a gap differ from themselves with the values of the other rows."""
        rows, scale = np.flatnonzero(feature.gaps), self.outputs.scale
        swap = Swap(axis.column, np.arange(len(axis.points))[:, None], axis.points)
        blocks = self.engine.blocks(Change((swap,), rows), scale)
        shares = self.shares[rows] / self.shares[rows].sum()
        filled = np.concatenate([shares @ self.outputs.take(block) for block in blocks])
        own = shares @ self.outputs.take(self.engine.baseline([scale])[scale][rows])
        return np.asarray(own - weights @ (axis.at_bins(filled) if axis.n_steps else filled))


def _accumulate(steps: Floats, axis: int = 0) -> Floats:
    start = np.zeros_like(steps.take([0], axis))
    return np.concatenate([start, steps.cumsum(axis)], axis)


def _main_effect(surface: Floats, weights: Floats, along: Axis, across: Axis) -> Floats:
    steps, step_weights = across.at_bins(np.diff(surface, axis=0), 1), along.at_steps(weights)
    totals = step_weights.sum(axis=1, keepdims=True)
    return _accumulate(np.einsum("ij,ijk->ik", step_weights / totals, steps))


def _nearest_filled(filled: Mask, first: Axis, second: Axis) -> Indices:
    """For each cell itself if it has rows, else the nearest that has; ties to the lowest index."""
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


def _variance(axis: Axis, influence: Floats, weights: Floats) -> Floats:
    """The variance of the centred curve at each point: what a bootstrap over rows converges to.

    A unit of step s raises the points beyond s by one, and the centring lowers all by `beyond[s]`,
    the share of rows beyond it. So all the rows of a bin act on the curve through the same few
    factors, which take one form for points before the bin's steps, one between and one after.
    """
    n_channels, n_bins, n_points = len(influence), axis.n_bins, len(axis.points)
    after = np.append(np.cumsum(weights[::-1])[::-1][1:], 0)
    beyond = after if axis.categorical else after + weights / 2
    steps = np.arange(n_bins) + np.arange(2 - n_channels, 1)[:, None]
    moments = np.array(
        [
            [
                [np.bincount(axis.bins, x * y, n_bins) for x, y in zip(a.T, b.T, strict=True)]
                for b in influence
            ]
            for a in influence
        ]
    )
    variance = np.zeros((n_points + 1, influence.shape[-1]))
    for n_passed in range(n_channels):
        passed = np.arange(n_channels - 1)[:, None] < n_passed
        factors = np.vstack([passed - beyond[steps], -np.ones(n_bins)])
        part = np.einsum("al,bl,abkl->lk", factors, factors, moments)
        # This form holds from the point after the last passed step up to the next step.
        start = steps[n_passed - 1] + 1 if n_passed else np.zeros(n_bins, dtype=int)
        stop = steps[n_passed] + 1 if n_passed < n_channels - 1 else np.full(n_bins, n_points)
        np.add.at(variance, start, part)
        np.subtract.at(variance, stop, part)
    return np.asarray(variance.cumsum(axis=0)[:-1].clip(0))
