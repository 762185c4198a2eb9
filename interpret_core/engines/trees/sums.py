"""Feeding the kernels: which trees, which rows at a time, and in what layout."""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.trees.bins import Bins
from interpret_core.engines.trees.grid_walk import Grids, add_steps
from interpret_core.engines.trees.large_trees import add_large_trees
from interpret_core.engines.trees.small_trees import MOST_LEAVES, SmallTrees
from interpret_core.engines.trees.vectors import BLOCK, LANES, MOST_BLOCKS, MOST_COPIES
from interpret_core.models.forest import Forest
from interpret_core.types import Floats, Indices

_CHUNK_ROWS = MOST_BLOCKS * BLOCK
_CHUNK_CELLS = 2**24
_MOST_TABULATED = 2**24


class Replacement(NamedTuple):
    features: Indices
    # (features, values), as bins.
    pool: Indices
    picks: Indices


# The replacements of one change, and its number of copies.
Grid = tuple[Sequence[Replacement], int]


class TreeSums:
    """Sums of leaf values for the bins in `table`, (features, rows). A shift is a change in one."""

    def __init__(self, forest: Forest, bins: Bins, table: Indices, checkpoint: Checkpoint) -> None:
        self._splits, self._table, self._checkpoint = bins.splits, table, checkpoint
        self._n_outputs, self._depth = len(forest.offset), forest.nodes.depth
        feature, roots = bins.splits.feature, bins.splits.roots
        sizes = bins.splits.end[roots] - roots
        splits_on = np.zeros((len(table) + 1, len(roots)), dtype=bool)  # the last is for leaves
        splits_on[feature, np.repeat(np.arange(len(roots)), sizes)] = True
        self._splits_on = splits_on[:-1]
        self._is_small = sizes < 2 * MOST_LEAVES
        # Votes must be added in the trees' order, so by one kernel.
        is_mixed_vote = forest.link.kind == "vote" and not self._is_small.all()
        if is_mixed_vote or self._is_small.sum() * (bins.highest + 2).sum() > _MOST_TABULATED:
            self._is_small[:] = False
        small = np.flatnonzero(self._is_small)
        self._small = SmallTrees(bins.splits, small, bins.highest, self._splits_on)

    def of(self, table: Indices) -> Self:
        """The same trees, for other rows."""
        twin = copy.copy(self)
        twin._table = table
        return twin

    def gains_by_shifts(self, replaced: Sequence[Replacement], copies: int) -> bool:
        """Shifts skip the trees that stay as they are, at the price of one more copy."""
        features = np.concatenate([one.features for one in replaced])
        share = self._splits_on[features].any(axis=0).mean()
        return bool(share * (copies + 1) < copies or not self._is_small.all())

    def by_row(
        self, replaced: Sequence[Replacement], copies: int, rows: Indices | None, *, shifts: bool
    ) -> Floats:
        """The sums, or else their shifts, as (copies, rows, outputs)."""
        result = np.zeros((copies, self._n_outputs, self._count(rows)))
        pools = [
            (feature, pool, one.picks)
            for one in replaced
            for feature, pool in zip(one.features, one.pool, strict=True)
            if self._splits_on[feature].any()
        ]
        swapped = np.array([feature for feature, _, _ in pools], dtype=int)
        wanted = self._splits_on[swapped].any(axis=0) | (not shifts)
        large = np.flatnonzero(wanted & ~self._is_small)
        for span, table in self._chunks(rows, len(swapped) * MOST_COPIES) if wanted.any() else ():
            for first in range(0, copies, MOST_COPIES - 1):
                some = slice(first, min(first + MOST_COPIES - 1, copies))
                n_copies = some.stop - first
                # For shifts, a last copy keeps the rows as they are.
                new = np.empty((len(swapped), n_copies + shifts, table.shape[1]), table.dtype)
                for out, (feature, pool, picks) in zip(new, pools, strict=True):
                    pool.take(picks[some, span], out=out[:n_copies], mode="clip")
                    out[n_copies:] = table[feature]
                sums = np.zeros((new.shape[1], self._n_outputs, new.shape[2]))
                self._small.add(wanted, table, swapped, new, sums)
                if len(large):
                    add_large_trees(
                        self._splits, self._depth, large, table, swapped, new, sums, shifts
                    )
                np.subtract(sums[:n_copies], sums[-1] if shifts else 0, out=result[some, :, span])
        return result.transpose(0, 2, 1)

    def grid_shifts(self, grid: Grid, rows: Indices | None) -> Floats:
        """(copies, rows, outputs), where all the rows of a copy get the same values."""
        (grids, trees), copies = self._grids([grid]), grid[1]
        shifts = np.zeros((copies, self._n_outputs, self._count(rows)))
        for span, table in self._chunks(rows, padded=True) if len(trees) else ():
            n_rows = span.stop - span.start
            steps = np.zeros((copies + 1, self._n_outputs, n_rows))
            add_steps(
                self._splits, self._depth, trees, table, n_rows, grids, None, steps, by_row=True
            )
            shifts[0, :, span] = steps[0]
            for point in range(1, copies):  # numpy's cumsum is slow along a first axis
                np.add(shifts[point - 1, :, span], steps[point], out=shifts[point, :, span])
        return shifts.transpose(0, 2, 1)

    def lane_shifts(
        self, wanted: Sequence[Grid], rows: Indices, weights: Floats | None
    ) -> list[Floats]:
        """For each grid, (copies, lanes, outputs): the sums over every 32nd of `rows`."""
        grids, trees = self._grids(wanted)
        steps = np.zeros((int((grids.n_points + 1).sum()), self._n_outputs, LANES))
        for span, table in self._chunks(rows, padded=True):
            own, n_rows = None if weights is None else weights[rows[span]], span.stop - span.start
            add_steps(
                self._splits, self._depth, trees, table, n_rows, grids, own, steps, by_row=False
            )
        return [
            steps[first : first + n_points].cumsum(axis=0).transpose(0, 2, 1)
            for first, n_points in zip(grids.first_point, grids.n_points, strict=True)
        ]

    def _grids(self, wanted: Sequence[Grid]) -> tuple[Grids, Indices]:
        """The grids, and the trees that split on any of them."""
        n_points = np.array([copies for _, copies in wanted])
        owner = np.full(len(self._table), -1)
        points = np.empty((len(owner), n_points.max()), self._table.dtype)
        for grid, (replaced, copies) in enumerate(wanted):
            for features, pool, picks in replaced:
                owner[features], points[features, :copies] = grid, pool[:, picks[:, 0]]
        grids = Grids(owner, points, n_points, np.cumsum(n_points + 1) - n_points - 1)
        return grids, np.flatnonzero(self._splits_on[owner >= 0].any(axis=0))

    def _count(self, rows: Indices | None) -> int:
        return self._table.shape[1] if rows is None else len(rows)

    def _chunks(
        self, rows: Indices | None, width: int = 0, padded: bool = False
    ) -> Iterator[tuple[slice, Indices]]:
        """Equal runs of whole blocks, the last perhaps short, or else `padded`."""
        n_rows = self._count(rows)
        most = max(1, min(_CHUNK_CELLS // max(len(self._table), width), _CHUNK_ROWS) // BLOCK)
        n_blocks = -(-n_rows // BLOCK)
        size = BLOCK * -(-n_blocks // -(-n_blocks // most))
        for start in range(0, n_rows, size):
            self._checkpoint()
            span = slice(start, min(start + size, n_rows))
            table = self._table[:, span] if rows is None else self._table.take(rows[span], axis=1)
            if padded and span.stop % BLOCK:
                table = np.hstack([table, np.zeros((len(table), -span.stop % BLOCK), table.dtype)])
            yield span, np.ascontiguousarray(table)
