"""The exact partial dependences of a sum of trees, on every column and pair, at every row.

Setting some columns takes a background row to a leaf if their new values meet the leaf's box, and
the row fails none of its other sides. So a leaf needs only the shares of the rows that fail no
side, one side or two, and no row is ever predicted with another's values.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.paths import find_paths
from interpret_core.engines.trees import box_kernels
from interpret_core.engines.trees.bins import Splits
from interpret_core.engines.trees.box_kernels import Sweep, Tile
from interpret_core.engines.trees.boxes import find_boxes, find_cells, find_edges
from interpret_core.types import Floats, Indices

# A term is a pair of one leaf's sides. More terms than this would take too much memory.
# Deep trees may have only half as many, beyond which a sample of a few pairs is quicker.
MOST_TERMS = 2**22
_MOST_NODES, _TERMS_PER_TREE = 2**20, 4_000
_TILE_WORDS, _MOST_TILE_WORDS = 2**20, 128


def count_terms(splits: Splits, owners: Indices) -> int | None:
    """Counts the terms of all outputs. None means that they are too many."""
    if len(splits.feature) > _MOST_NODES:
        return None
    n_sides = find_paths(splits, owners.clip(0)).n_slots.astype(np.int64)
    n_terms = int(n_sides * (n_sides - 1) // 2 @ np.count_nonzero(splits.value, axis=1))
    return n_terms if n_terms <= MOST_TERMS // (2 if is_deep(splits, n_terms) else 1) else None


def is_deep(splits: Splits, n_terms: int) -> bool:
    """Says whether the trees are so deep that each row costs many predictions."""
    return n_terms > _TERMS_PER_TREE * len(splits.roots)


class TreeTable:
    """Trees and rows in terms of the columns that are split, which `columns` lists."""

    def __init__(
        self,
        splits: Splits,
        owners: Indices,
        table: Indices,
        weights: Floats | None,
        checkpoint: Checkpoint,
    ) -> None:
        used = np.unique(splits.feature[splits.feature >= 0])
        columns, places = np.unique(owners[used], return_inverse=True)
        place_of_feature = np.zeros(len(owners), np.int64)
        place_of_feature[used] = places
        self.columns: list[int] = columns.tolist()
        self.splits, self.paths = splits, find_paths(splits, place_of_feature)
        self.cells = find_cells(table, [used[places == i] for i in range(len(columns))])
        self.edges = find_edges(splits, self.paths, np.ascontiguousarray(table), self.cells)
        self.n_rows, self.checkpoint = table.shape[1], checkpoint
        self.weights = np.empty(0) if weights is None else weights.astype(float)
        self.total_weight = self.n_rows if weights is None else weights.sum()

    def tiles(self, most_sides: int) -> Iterator[tuple[slice, Tile]]:
        cells = self.cells
        n_cells = int(cells.starts[-1])
        size = 64 * int(np.clip(_TILE_WORDS // max(n_cells, 1), 8, _MOST_TILE_WORDS))
        for start in range(0, self.n_rows, size):
            self.checkpoint()
            n_rows = min(size, self.n_rows - start)
            n_words, rows = -(-n_rows // 64), slice(start, start + n_rows)
            failed = np.zeros((4, n_words), np.uint64)
            failed[3] = np.packbits(np.arange(64 * n_words) >= n_rows, bitorder="little").view("u8")
            # The last line of `failing` is never written, and stands for every row.
            failing = ~np.zeros((most_sides + 1, n_words), np.uint64)
            from_cell = np.zeros((n_cells, n_words), np.uint64)
            tile = Tile(from_cell, failing, failed, self.weights[rows])
            box_kernels.mark_cells(cells.of_rows, cells.starts, start, n_rows, tile)
            yield rows, tile

    @cached_property
    def shares_before(self) -> Floats:
        """The share of the rows that lie before each cell, in its column or an earlier one."""
        weights = self.weights if len(self.weights) else None
        sizes = zip(self.cells.of_rows, np.diff(self.cells.starts).tolist(), strict=True)
        by_cell = [np.bincount(own, weights, size) / self.total_weight for own, size in sizes]
        return np.concatenate([[], *(np.cumsum(own) - own for own in by_cell)])


class Dependences:
    """One raw score's partial dependences. Each is right up to a constant."""

    def __init__(self, table: TreeTable, output: int, divisor: int) -> None:
        value, paths = table.splits.value, table.paths
        place = output - paths.output
        leaves = np.flatnonzero((paths.player < 0) & (place >= 0) & (place < value.shape[1]))
        leaves = leaves[value[leaves, place[leaves]] != 0]
        self._table, self._values = table, value[leaves, place[leaves]] / divisor
        boxes = self._boxes = find_boxes(paths, table.edges, leaves)
        n_sides = np.diff(boxes.starts)
        self._most_sides = int(n_sides.max(initial=0))
        self._leaf = np.repeat(np.arange(len(leaves)), n_sides)
        self._n_later = boxes.starts[1:][self._leaf] - np.arange(len(self._leaf)) - 1
        none, one = np.zeros(len(leaves)), np.zeros(len(self._leaf))
        self._two = np.zeros(self._n_later.sum())
        for _, tile in table.tiles(self._most_sides):
            box_kernels.count_failures(boxes, table.cells.starts, tile, none, one, self._two)
        # From here on, each share is multiplied by its leaf's value.
        self._worth = self._values[self._leaf] / table.total_weight
        self._none, self._one = self._worth * none[self._leaf], self._worth * one
        self._places = {column: place for place, column in enumerate(table.columns)}

    def single(self, column: int) -> Floats:
        """Gives the partial dependence on one column, at each row."""
        if (place := self._places.get(column)) is None:
            return np.zeros(self._table.n_rows)
        return np.asarray(self._by_cell[place].take(self._table.cells.of_rows[place]))

    def unexplained(self, shares: Floats) -> dict[int, float]:
        """Gives the variance of what a column adds to all the others, beyond its own dependence."""
        table, cells, (side, cell, sign) = self._table, self._table.cells, self._all_edges
        passing = np.bincount(side, -sign * table.shares_before[cell], len(self._leaf)).astype(
            float
        )
        sums, squares, origin = np.zeros((3, len(table.columns)))
        for rows, tile in table.tiles(self._most_sides):
            parts = np.zeros((len(table.columns), rows.stop - rows.start))
            box_kernels.add_own_parts(self._boxes, cells.starts, tile, self._values, passing, parts)
            for own, by_cell, at in zip(parts, self._by_cell, cells.of_rows, strict=True):
                own -= by_cell.take(at[rows])
            # Counted from a row's own value, a constant has no variance at all, even by rounding.
            origin = origin if rows.start else parts[:, 0].copy()
            parts -= origin[:, None]
            sums += parts @ shares[rows]
            squares += np.square(parts) @ shares[rows]
        return dict(zip(table.columns, (squares - sums**2).clip(0).tolist(), strict=True))

    def pairs(self, columns: Collection[int]) -> Iterator[tuple[int, int, Floats]]:
        """Gives what each pair adds to its two single dependences, if it shares a leaf at all."""
        table, boxes, cells = self._table, self._boxes, self._table.cells
        first = np.repeat(np.arange(len(self._leaf)), self._n_later)
        run_starts = np.cumsum(self._n_later) - self._n_later
        second = first + 1 + np.arange(len(first)) - run_starts[first]
        n_columns, sizes = len(table.columns), np.diff(cells.starts)
        keys = boxes.column[first] * n_columns + boxes.column[second]
        order = np.argsort(keys.astype(np.min_scalar_type(n_columns**2)), kind="stable")
        bounds = np.flatnonzero(np.diff(keys[order], prepend=-1, append=-1))
        n_edges, latest, rows = boxes.last_edge - boxes.first_edge, -1, order[:0]
        for start, stop in pairwise(bounds.tolist()):
            terms = order[start:stop]
            j, k = divmod(int(keys[terms[0]]), n_columns)
            if table.columns[j] not in columns or table.columns[k] not in columns:
                continue
            table.checkpoint()
            if j != latest:
                narrow = cells.of_rows[j].astype(np.min_scalar_type(sizes[j]))
                latest, rows = j, np.argsort(narrow, kind="stable")
            a, b = first[terms], second[terms]
            alone_a, alone_b = self._none[a] + self._one[a], self._none[a] + self._one[b]
            both = alone_a + self._one[b] + self._worth[a] * self._two[terms]
            heads, links = np.full(sizes[j], -1), np.empty((n_edges[a].sum(), 3), np.int64)
            sums, pure = np.zeros(sizes[k]), np.empty(table.n_rows)
            sweep = Sweep(rows, cells.of_rows[j], cells.of_rows[k], heads, links, sums)
            amounts = np.column_stack([both, -alone_a, -alone_b])
            box_kernels.sweep_pair(boxes, np.column_stack([a, b]), amounts, sweep, pure)
            yield table.columns[j], table.columns[k], pure

    @cached_property
    def _all_edges(self) -> tuple[Indices, Indices, Indices]:
        """Each edge's side, its place among all columns' cells, and 1 if it starts a run or -1."""
        boxes = self._boxes
        counts = boxes.last_edge - boxes.first_edge
        side = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(side)) - (np.cumsum(counts) - counts)[side]
        cell = boxes.edges[boxes.first_edge[side] + within]
        return side, self._table.cells.starts[boxes.column[side]] + cell, 1 - 2 * (within % 2)

    @cached_property
    def _by_cell(self) -> list[Floats]:
        (side, cell, sign), starts = self._all_edges, self._table.cells.starts.tolist()
        steps = np.bincount(cell, sign * (self._none + self._one)[side], starts[-1])
        return [steps[start:stop].cumsum(dtype=float) for start, stop in pairwise(starts)]
