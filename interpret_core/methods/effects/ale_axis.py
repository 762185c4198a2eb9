"""The axes of ALE: a number's intervals, or a category's levels in order of similarity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from interpret_core.data.grids import interval_edges, interval_of, mass_points
from interpret_core.data.rows import Data, Feature
from interpret_core.data.times import as_numbers
from interpret_core.types import Array, Floats, Indices, Mask

_N_QUANTILES = 100
# A column with more levels than this is an identifier, by which any two sets of rows differ alike.
_MOST_LEVELS = 5_000


@dataclass(frozen=True)
class Axis:
    """A step goes from one point to the next. A bin is an interval or a level."""

    column: int
    categorical: bool
    points: "pd.Series[Any]"
    # The bin of each of the rows that the axis was laid over.
    bins: Indices
    # For each interval, this is where its rows lie on average, from 0 at its lower edge to 1.
    centres: Floats | float = 0.5
    # Where rows count at their own edges, this is how far each lies from its interval's centre.
    off_centre: Floats | None = None

    @cached_property
    def n_steps(self) -> int:
        return len(self.points) - 1

    @property
    def n_bins(self) -> int:
        return len(self.points) if self.categorical else max(self.n_steps, 1)

    def of_rows(self, inside: Mask, shares: Floats) -> "Axis":
        """Gives the same points, for some of the rows that the axis was laid over."""
        axis = replace(self, bins=self.bins[inside])
        if self.off_centre is None:
            return axis
        places = (self.off_centre + np.asarray(self.centres)[self.bins])[inside]
        return axis.centred(places, shares[inside])

    def centred(self, places: Floats, shares: Floats) -> "Axis":
        """`places` says where each row counts, from 0 at its interval's lower edge to 1."""
        totals = np.bincount(self.bins, shares, self.n_bins)
        centres = np.bincount(self.bins, places * shares, self.n_bins) / np.where(totals, totals, 1)
        return replace(self, centres=centres, off_centre=places - centres[self.bins])

    def moves(self) -> Iterator[tuple[Mask, Indices]]:
        """Gives the rows that take part in a step, and their steps. A level's rows go both ways."""
        for steps in (self.bins - 1, self.bins) if self.categorical else (self.bins,):
            yield (steps >= 0) & (steps < self.n_steps), steps

    def at_bins(self, values: Floats, axis: int = 0) -> Floats:
        """Turns values at the points into values in the bins."""
        if self.categorical:
            return values
        ends = values.swapaxes(axis, -1)
        inside = ends[..., :-1] * (1 - self.centres) + ends[..., 1:] * self.centres
        return np.asarray(inside).swapaxes(axis, -1)

    def at_steps(self, weights: Floats, axis: int = 0) -> Floats:
        """Turns the weights of the bins into those of the steps."""
        return _between(weights, axis) if self.categorical else weights

    def step_middles(self) -> Floats:
        """Gives the middles on a scale on which the whole axis has length one."""
        points = np.arange(len(self.points)) if self.categorical else as_numbers(self.points)
        return np.asarray(_between(points, 0) / np.ptp(points))


def _between(values: Array, axis: int) -> Floats:
    values = values.swapaxes(0, axis)
    return np.asarray((values[:-1] + values[1:]) / 2).swapaxes(0, axis)


def lay_axis(data: Data, feature: Feature, rows: Indices, bins: int, binning: str) -> Axis:
    if not feature.categorical:
        values = feature.numbers if len(rows) == len(data) else feature.numbers[rows]
        ordered = feature.ordered if len(rows) == feature.present.sum() else np.sort(values)
        edges = interval_edges(ordered, bins, binning)
        axis = Axis(feature.position, False, feature.like(edges), interval_of(values, edges))
        if binning != "auto" or not axis.n_steps:
            return axis
        is_discrete = np.count_nonzero(ordered[1:] != ordered[:-1]) == axis.n_steps
        exact = edges if is_discrete else mass_points(ordered, bins)
        if not len(exact):
            return axis
        # Most rows of a rare flag are at 0. Counted halfway to 1, they would shift the whole curve.
        places = np.where(np.isin(values, exact), values == edges[axis.bins + 1], 0.5)
        return axis.centred(places, np.maximum(data.shares[rows], 1e-40))
    present, codes = np.unique(feature.codes[rows], return_inverse=True)
    order = _similarity_order(data, feature.position, rows, codes)
    return Axis(
        feature.position, True, feature.levels.take(present[order]), np.argsort(order)[codes]
    )


def _similarity_order(data: Data, column: int, rows: Indices, codes: Indices) -> Indices:
    """Orders levels by the first classical MDS coordinate of their distances in other features."""
    n_levels = codes.max() + 1
    if n_levels < 3:
        return np.arange(n_levels)
    distances = np.zeros((n_levels, n_levels))
    for other in map(data.feature, range(data.frame.shape[1])):
        if other.position != column:
            measure = _total_variation if other.categorical else _largest_ecdf_gap
            distances += measure(other, rows, codes, n_levels)
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    sizes, directions = np.linalg.eigh(-centred / 2)
    # Rounded, so that levels which tie keep their sorted order whatever the last bits say.
    coordinate = np.round(directions[:, -1] * np.sqrt(max(sizes[-1], 0)), 9)
    if coordinate.argmin() > coordinate.argmax():
        coordinate = -coordinate
    return np.argsort(coordinate, kind="stable")


def _crosstab(codes: Indices, n_levels: int, others: Indices, n_others: int) -> Floats:
    """Gives for each level the share of its rows at each of the other values."""
    counts = np.bincount(codes * n_others + others, minlength=n_levels * n_others)
    table = counts.reshape(n_levels, n_others)
    return np.asarray(table / table.sum(axis=1, keepdims=True).clip(1))


def _total_variation(other: Feature, rows: Indices, codes: Indices, n_levels: int) -> Floats:
    others = other.codes[rows] + 1  # a gap is a level like any other
    if others.max() > _MOST_LEVELS:
        return np.zeros((n_levels, n_levels))
    shares = _crosstab(codes, n_levels, others, others.max() + 1)
    return np.asarray(cdist(shares, shares, "cityblock") / 2)


def _largest_ecdf_gap(other: Feature, rows: Indices, codes: Indices, n_levels: int) -> Floats:
    present = other.present[rows]
    values = other.numbers[rows][present].astype(float)
    if not len(values):
        return np.zeros((n_levels, n_levels))
    quantiles = np.sort(np.quantile(other.ordered.astype(float), np.linspace(0, 1, _N_QUANTILES)))
    shares = _crosstab(codes[present], n_levels, np.searchsorted(quantiles, values), _N_QUANTILES)
    ecdf, has_values = shares.cumsum(axis=1), shares.any(axis=1)
    return np.asarray(cdist(ecdf, ecdf, "chebyshev") * np.outer(has_values, has_values))
