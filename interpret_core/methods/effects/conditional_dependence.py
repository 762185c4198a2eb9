"""Conditional dependence, also known as the M-plot."""

from typing import ClassVar, Literal

import numpy as np

from interpret_core.data.grids import count_nearest, interval_edges, interval_of, mass_points, tally
from interpret_core.data.rows import Feature
from interpret_core.engines.base import Change, Swap
from interpret_core.methods.effects.base import Curve, EffectPlan, sparse_notices, weighted_means
from interpret_core.methods.effects.result import EffectResult
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import critical_value
from interpret_core.planning.params import IntervalParams
from interpret_core.types import Array, Floats, Indices


class ConditionalDependenceParams(IntervalParams):
    pass


class ConditionalDependenceResult(EffectResult):
    _label = "M-plot"
    _note = (
        "The mean prediction of the rows near each value. It includes the effects of whatever "
        "goes with the feature."
    )

    method: Literal["conditional_dependence"] = "conditional_dependence"
    params: ConditionalDependenceParams


class ConditionalDependence(EffectPlan[ConditionalDependenceParams, ConditionalDependenceResult]):
    """The mean prediction of the rows that really lie near each value of a feature."""

    example: ClassVar = {"features": ["bmi"]}
    takes_pairs = False
    advice = "An M-plot credits each with the other's effect as well. ALE tells them apart."

    def curve(self, columns: list[int]) -> Curve:
        feature = self.feature(columns[0])
        rows, unchanged = np.flatnonzero(feature.present), self.unchanged()
        if feature.categorical:
            grid, point, predictions = feature.levels, feature.codes[rows], unchanged[rows]
            counts = np.bincount(point)
        else:
            points, point = self._points(feature, rows)
            grid, counts = feature.like(points), count_nearest(feature.ordered, points)
            change = Change((Swap(feature.position, point[None], grid),), rows)
            predictions = self.predict(change)[0]
        self.require_room([len(grid)])
        values = weighted_means(point, predictions, self.shares[rows], len(grid))
        curve = Curve([grid], [feature.categorical], values, counts=counts, feature=feature)
        curve.half_width = _half_width(point, predictions - values[point], self.shares[rows])
        curve.notices = sparse_notices([feature.name], np.bincount(point), "points")
        if n_gaps := int(feature.gaps.sum()):
            gaps = feature.gaps
            curve.n_gaps = n_gaps
            curve.gap_value = np.average(unchanged[gaps], axis=0, weights=self.shares[gaps])
        return curve

    def _points(self, feature: Feature, rows: Indices) -> tuple[Array, Indices]:
        """Gives the grid, and the point that stands for each row."""
        values, ordered, bins = feature.numbers[rows], feature.ordered, self.params.n_bins
        distinct = tally(ordered)[0]
        if len(distinct) > bins:
            edges = interval_edges(ordered, bins, self.params.binning)
            masses = mass_points(ordered, bins)
            middles = edges[:-1] / 2 + edges[1:] / 2
            if (distinct == np.round(distinct)).all():
                # Into the interval, and off a mass point at its end, which has a point of its own.
                highest = edges[1:] - np.isin(edges[1:], masses)
                middles = np.minimum(np.ceil(middles), highest)
            stand_ins = middles[interval_of(values, edges)].astype(values.dtype)
            values = np.where(np.isin(values, masses), values, stand_ins)
            distinct = np.unique(values)
        return distinct, np.searchsorted(distinct, values)


def _half_width(point: Indices, deviations: Floats, shares: Floats) -> Floats:
    counts = np.bincount(point)
    own_shares = shares / np.bincount(point, shares)[point]
    variance = weighted_means(point, deviations**2 * own_shares[:, None], shares, len(counts))
    factor = [critical_value(n) * np.sqrt(n / max(n - 1, 1)) for n in counts.tolist()]
    widths = np.sqrt(variance) * np.array(factor)[:, None]
    # One row shows no spread, so its point takes the spread within the other points.
    if freedom := len(point) - len(counts):
        spread = np.sqrt(np.square(deviations).sum(axis=0) / freedom)
        widths[counts == 1] = critical_value(freedom + 1) * spread
    return np.asarray(widths)


conditional_dependence = as_function(ConditionalDependence, ConditionalDependenceParams)

__all__ = ["ConditionalDependenceResult", "conditional_dependence"]
