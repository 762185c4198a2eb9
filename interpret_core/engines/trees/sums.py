"""Feeding the kernels: which trees, which rows at a time, and in what layout."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.matrix import on_exact_grid
from interpret_core.engines.trees.by_grid import BLOCK, LANES, Grids, add_steps
from interpret_core.engines.trees.by_row import (
    MOST_COPIES,
    MOST_LEAVES,
    add_large_trees,
    add_small_trees,
)
from interpret_core.engines.trees.forest import Forest
from interpret_core.types import Floats, Indices

# Few enough that a chunk's rows stay in the cache.
_CHUNK_ROWS = 16 * BLOCK
_CHUNK_CELLS = 2**22


class Replacement(NamedTuple):
    features: Indices
    # (features, values)
    pool: Floats
    picks: Indices


class TreeSums:
    """Sums of leaf values for the rows of `table`, (features, rows). Shifts are differences."""

    def __init__(self, forest: Forest, table: Floats, checkpoint: Checkpoint) -> None:
        nodes, self._table, self._checkpoint = forest.nodes, table, checkpoint
        self._n_outputs = len(forest.offset)
        is_split, sizes = nodes.feature >= 0, nodes.end[nodes.roots] - nodes.roots
        value = np.where(is_split[:, None], 0, nodes.value)
        self._is_small = sizes < 2 * MOST_LEAVES
        if forest.link.kind == "vote":
            self._is_small[:] = self._is_small.all()  # one kernel keeps the trees in order
        else:
            value = on_exact_grid(value, np.maximum.reduceat(np.abs(value), nodes.roots).sum())
        self._nodes = nodes._replace(threshold=_round_down(nodes.threshold, table), value=value)
        self._splits_on = np.zeros((len(table), len(sizes)), dtype=bool)
        self._splits_on[
            nodes.feature[is_split], np.repeat(np.arange(len(sizes)), sizes)[is_split]
        ] = True

    def totals(self, replaced: Sequence[Replacement], copies: int, rows: Indices | None) -> Floats:
        """(copies, rows, outputs)"""
        return self._by_row(replaced, copies, rows, shifts=False)

    def row_shifts(
        self, replaced: Sequence[Replacement], copies: int, rows: Indices | None
    ) -> Floats:
        """(copies, rows, outputs)"""
        return self._by_row(replaced, copies, rows, shifts=True)

    def grid_shifts(
        self, replaced: Sequence[Replacement], copies: int, rows: Indices | None
    ) -> Floats:
        """(copies, rows, outputs), where all the rows of a copy get the same values."""
        grids, trees = self._grids([(replaced, copies)])
        shifts = np.zeros((copies, self._n_outputs, self._count(rows)))
        for span, table in self._chunks(rows, padded=True) if len(trees) else ():
            n_rows = span.stop - span.start
            steps = np.zeros((copies + 1, self._n_outputs, n_rows))
            add_steps(self._nodes, trees, table, n_rows, grids, np.empty(0), True, steps)
            shifts[0, :, span] = steps[0]
            for point in range(1, copies):  # numpy's cumsum is slow along a first axis
                np.add(shifts[point - 1, :, span], steps[point], out=shifts[point, :, span])
        return shifts.transpose(0, 2, 1)

    def lane_shifts(
        self,
        changes: Sequence[tuple[Sequence[Replacement], int]],
        rows: Indices,
        weights: Floats | None,
    ) -> list[Floats]:
        """For each change, (copies, lanes, outputs): the sums over every 32nd of `rows`."""
        grids, trees = self._grids(changes)
        steps = np.zeros((int((grids.n_points + 1).sum()), self._n_outputs, LANES))
        for span, table in self._chunks(rows, padded=True):
            own = np.empty(0) if weights is None else weights[rows[span]]
            add_steps(self._nodes, trees, table, span.stop - span.start, grids, own, False, steps)
        return [
            steps[first : first + n_points].cumsum(axis=0).transpose(0, 2, 1)
            for first, n_points in zip(grids.first_point, grids.n_points, strict=True)
        ]

    def _by_row(
        self, replaced: Sequence[Replacement], copies: int, rows: Indices | None, shifts: bool
    ) -> Floats:
        result = np.zeros((copies, self._n_outputs, self._count(rows)))
        replaced = [self._used(one) for one in replaced]
        features = np.concatenate([np.empty(0, int), *(one.features for one in replaced)])
        slot_of = np.full(len(self._table), -1)
        slot_of[features] = np.arange(len(features))
        wanted = self._splits_on[features].any(axis=0) | (not shifts)
        small, large = (
            np.flatnonzero(wanted & self._is_small),
            np.flatnonzero(wanted & ~self._is_small),
        )
        width = len(features) * min(copies + 1, MOST_COPIES)
        for span, table in self._chunks(rows, width=width) if wanted.any() else ():
            for first in range(0, copies, MOST_COPIES - 1):
                some = slice(first, min(first + MOST_COPIES - 1, copies))
                n_copies = some.stop - first
                # For shifts, a last copy keeps the rows as they are.
                new = np.empty((len(features), n_copies + shifts, table.shape[1]), table.dtype)
                pools = ((values, one.picks[some, span]) for one in replaced for values in one.pool)
                for out, (values, picks) in zip(new, pools, strict=True):
                    values.take(picks, out=out[:n_copies], mode="clip")
                new[:, n_copies:] = table[features, None]
                sums = self._add(small, large, table, slot_of, new, shifts)
                np.subtract(sums[:n_copies], sums[-1] if shifts else 0, out=result[some, :, span])
        return result.transpose(0, 2, 1)

    def _add(
        self,
        small: Indices,
        large: Indices,
        table: Floats,
        slot_of: Indices,
        new: Floats,
        shifts: bool,
    ) -> Floats:
        _, n_copies, n_rows = new.shape
        sums = np.zeros((n_copies, self._n_outputs, n_rows))
        if len(small):
            add_small_trees(self._nodes, small, table, slot_of, new, sums)
        if len(large):
            by_row = np.zeros((n_rows, n_copies, self._n_outputs))
            new = np.ascontiguousarray(new.transpose(0, 2, 1))
            add_large_trees(self._nodes, large, table, slot_of, new, by_row, shifts)
            sums += by_row.transpose(1, 2, 0)
        return sums

    def _used(self, replacement: Replacement) -> Replacement:
        used = self._splits_on[replacement.features].any(axis=1)
        if used.all():
            return replacement
        return Replacement(replacement.features[used], replacement.pool[used], replacement.picks)

    def _grids(self, changes: Sequence[tuple[Sequence[Replacement], int]]) -> tuple[Grids, Indices]:
        """The grids, and the trees that split on any of them."""
        n_points = np.array([copies for _, copies in changes])
        owner = np.full(len(self._table), -1)
        points = np.empty((len(owner), n_points.max()), self._table.dtype)
        for grid, (replaced, copies) in enumerate(changes):
            for features, pool, picks in replaced:
                owner[features], points[features, :copies] = grid, pool[:, picks[:, 0]]
        grids = Grids(owner, points, n_points, np.cumsum(n_points + 1) - n_points - 1)
        return grids, np.flatnonzero(self._splits_on[owner >= 0].any(axis=0))

    def _count(self, rows: Indices | None) -> int:
        return self._table.shape[1] if rows is None else len(rows)

    def _chunks(
        self, rows: Indices | None, padded: bool = False, width: int = 0
    ) -> Iterator[tuple[slice, Floats]]:
        affordable = _CHUNK_CELLS // max(len(self._table), width) // BLOCK * BLOCK
        size, n_rows = int(np.clip(affordable, BLOCK, _CHUNK_ROWS)), self._count(rows)
        for start in range(0, n_rows, size):
            self._checkpoint()
            span = slice(start, min(start + size, n_rows))
            n_spare = -span.stop % BLOCK if padded else 0
            if rows is None and not n_spare:
                yield span, np.require(self._table[:, span], requirements="CW")
            else:
                chosen = np.arange(start, span.stop) if rows is None else rows[span]
                yield span, self._table.take(np.append(chosen, np.zeros(n_spare, int)), axis=1)


def _round_down(thresholds: Floats, table: Floats) -> Floats:
    """In the table's precision, with every comparison coming out as before."""
    with np.errstate(over="ignore"):
        rounded = thresholds.astype(table.dtype)
        return np.where(rounded > thresholds, np.nextafter(rounded, -np.inf), rounded)
