"""Finding where a feature's effect differs, from the curves of single rows.

Conditions on other columns are chosen to make the rows' centred curves agree within each segment,
as in GADGET (Herbinger and others). An additive model gives all rows the same centred curve,
however its columns are correlated.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from interpret_core.methods.cuts import Cut
from interpret_core.methods.effects.base import weighted_means
from interpret_core.types import Floats, Indices

# For each of one or two columns, the groups of its cut that a segment takes.
Choice: TypeAlias = dict[int, list[int]]

_N_SHAPES = 4
_FEWEST_ROWS, _LEAST_SHARE = 10, 0.02
# These are shares of the disagreement: what the segments must explain, and a second split add.
_MOST_OF_IT, _WORTH_A_SPLIT = 0.5, 0.1
# If gaps alone explain this share of what a threshold does, the threshold is left out.
_NEARLY = 0.9
# Where the rows lie, the segments' curves must depart from the common one by these shares of the
# variance of the predictions, and of the feature's own effect.
_OF_PREDICTIONS, _OF_EFFECT = 0.004, 0.02


@dataclass(frozen=True)
class RowCurves:
    # (rows, points, outputs), in units of the predictions' standard deviation.
    values: Floats
    # The point that is nearest to each row's own value.
    nearest: Indices
    shares: Floats


class _Part(NamedTuple):
    choice: Choice
    rows: Indices


def find_segments(curves: RowCurves, cuts: Mapping[int, Cut]) -> list[Choice]:
    """The codes of `cuts` are those of the curves' rows. No segment means that none differs."""
    n_rows, n_points, _ = curves.values.shape
    density = np.bincount(curves.nearest, curves.shares, n_points)
    centred = (curves.values - (density @ curves.values)[:, None]) * np.sqrt(density)[:, None]
    centred = centred.reshape(n_rows, -1)
    common = curves.shares @ centred
    centred -= common
    covariance = (centred.T * curves.shares) @ centred
    disagreement = np.trace(covariance)
    least = max(_OF_PREDICTIONS, _OF_EFFECT * float(common @ common))
    if disagreement < least:
        return []
    # A few shapes hold nearly all that the curves differ by.
    search = _Search(centred @ np.linalg.eigh(covariance)[1][:, -_N_SHAPES:], curves.shares, cuts)
    explained, first = search.best_split(_Part({}, np.arange(n_rows)))
    parts = []
    for part in first:
        gain, halves = search.best_split(part)
        is_worth = gain >= _WORTH_A_SPLIT * disagreement
        parts += halves if is_worth else [part]
        explained += gain * is_worth
    if explained <= _MOST_OF_IT * disagreement or _local_difference(curves, parts) < least:
        return []
    return [part.choice for part in parts]


def _local_difference(curves: RowCurves, parts: list[_Part]) -> float:
    """Gives the variance of what the segments change, if each row counts only near its own value.

    With correlated columns, a fitted model's curves may differ only where no row lies.
    """
    steps = np.diff(curves.values, axis=1)
    n_steps = steps.shape[1]

    def mean_steps(rows: Indices) -> tuple[Floats, Floats]:
        rows, at = np.tile(rows, 2), (curves.nearest[rows] - np.arange(2)[:, None]).ravel()
        rows, at = (one[(at >= 0) & (at < n_steps)] for one in (rows, at))
        means = weighted_means(at, steps[rows, at], curves.shares[rows], n_steps)
        return means, np.bincount(at, minlength=n_steps)[:, None] > 0

    common, variance = mean_steps(np.arange(len(steps)))[0], 0.0
    for _, rows in parts:
        if len(rows):
            (own, has_rows), shares = mean_steps(rows), curves.shares[rows]
            apart = np.vstack([np.zeros(own.shape[1]), (own - common) * has_rows]).cumsum(axis=0)
            apart = apart[curves.nearest[rows]]
            variance += (shares @ (apart - shares @ apart / shares.sum()) ** 2).sum()
    return variance


class _Search:
    def __init__(self, shapes: Floats, shares: Floats, cuts: Mapping[int, Cut]) -> None:
        self._shapes, self._shares, self._cuts = shapes, shares, cuts
        self._fewest = max(_FEWEST_ROWS, _LEAST_SHARE * len(shares))

    def best_split(self, part: _Part) -> tuple[float, list[_Part]]:
        """Gives the disagreement that the best split removes, and the parts that it makes."""
        rows, best, found = part.rows, 0.0, None
        if len(rows) < 2 * self._fewest:
            return 0, []
        shares, shapes = self._shares[rows], self._shapes[rows]
        shapes = shapes - shares @ shapes / shares.sum()
        terms = [None, shares, *(shapes.T * shares)]
        for column, cut in self._cuts.items():
            codes, n_groups = cut.codes[rows], len(cut.groups)
            sums = np.array([np.bincount(codes, term, n_groups + 1) for term in terms])
            groups = np.array(part.choice.get(column, range(n_groups)), int)
            gain, sides = self._split_column(cut, groups, sums)
            if gain > best:
                best, found = gain, (column, sides)
        if found is None:
            return 0, []
        column, sides = found
        codes = self._cuts[column].codes[rows]
        return best, [
            _Part(part.choice | {column: side.tolist()}, rows[np.isin(codes, side)])
            for side in sides
        ]

    def _split_column(self, cut: Cut, groups: Indices, sums: Floats) -> tuple[float, list[Indices]]:
        """`sums` has each group's rows, weight, and weighted sums of the shapes."""
        gaps = groups[:0]
        if cut.edges is not None:  # A condition cannot join gaps to an interval.
            gaps, groups = groups[groups > len(cut.edges)], groups[groups <= len(cut.edges)]
        elif len(groups) > 2:  # Levels are put in order along the shape in which they differ most.
            means = sums[2:, groups] / sums[1, groups].clip(1e-300)
            shape = np.linalg.eigh(means @ sums[2:, groups].T)[1][:, -1]
            groups = groups[np.argsort(shape @ means, kind="stable")]
        if not len(groups):
            return 0, []
        below = sums[:, groups].cumsum(axis=1)
        above, of_gaps = below[:, -1:] - below, _gain(sums[:, gaps]).sum()
        is_allowed = np.minimum(below[0], above[0]) >= self._fewest
        gains = np.where(is_allowed, _gain(below) + _gain(above) + of_gaps, 0)
        at = int(gains.argmax())
        if min(sums[0, gaps].sum(), below[0, -1]) >= self._fewest:
            alone = of_gaps + _gain(below)[-1]
            if alone >= _NEARLY * gains[at]:
                return float(alone), [groups, gaps]
        sides = [groups[: at + 1], groups[at + 1 :]]
        sides = sorted(sides, key=lambda side: side.min(initial=len(cut.groups)))
        return float(gains[at]), sides + [gaps] * len(gaps)


def _gain(sums: Floats) -> Floats:
    return np.asarray(np.square(sums[2:]).sum(axis=0) / sums[1].clip(1e-12))
