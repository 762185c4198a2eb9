"""Each leaf as a box: one condition for each of the table's columns on its path.

A column's *cells* are its values as far as the trees can tell them apart. A condition is a set of
cells, held as its *edges*: the cells at which it starts and stops holding, in turns. That one form
serves numbers, gaps, categories, and the several features that a pipeline makes of one column.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from interpret_core.engines.shapley.paths import Paths
from interpret_core.engines.trees.bins import Splits, goes_left
from interpret_core.kernel import kernel
from interpret_core.types import Indices


class Cells(NamedTuple):
    # (columns, rows): each row's cell, counted within its column.
    of_rows: Indices
    # The cells of all columns lie end to end. Each column has a spare last one, for a last edge.
    starts: Indices
    # For each cell, a row that lies in it.
    holders: Indices


class Edges(NamedTuple):
    """The condition that leads to a node, on the column that its parent splits."""

    cells: Indices
    # Where each node's edges start in `cells`.
    starts: Indices


class Boxes(NamedTuple):
    """The *sides* of some leaves: their conditions, leaf by leaf and in the order of columns."""

    # Where each leaf's sides start.
    starts: Indices
    column: Indices
    # Each side's range within `edges`.
    first_edge: Indices
    last_edge: Indices
    edges: Indices


def find_cells(table: Indices, features_by_column: list[Indices]) -> Cells:
    """`table` holds bins, as (features, rows)."""
    of_rows = np.zeros((len(features_by_column), table.shape[1]), np.int32)
    for own, features in zip(of_rows, features_by_column, strict=True):
        for bins in table[features]:
            keys = own.astype(np.int64) * (int(bins.max()) + 2) + bins
            own[:] = pd.factorize(keys, sort=True)[0]
    starts = np.concatenate([[0], np.cumsum(of_rows.max(axis=1) + 2)])
    holders, rows = np.zeros(starts[-1], np.int64), np.arange(table.shape[1])
    for own, start in zip(of_rows, starts, strict=False):
        holders[start + own] = rows
    return Cells(of_rows, starts, holders)


def find_edges(splits: Splits, paths: Paths, table: Indices, cells: Cells) -> Edges:
    n_nodes = len(paths.parent)
    edges = Edges(np.empty(4 * n_nodes, np.int64), np.zeros(n_nodes + 1, np.int64))
    while not _trace(splits, paths.parent, paths.player, table, cells, edges):
        edges = Edges(np.empty(4 * len(edges.cells), np.int64), edges.starts)
    return edges


def find_boxes(paths: Paths, edges: Edges, leaves: Indices) -> Boxes:
    n_sides = paths.n_slots[leaves]
    starts = np.concatenate([[0], np.cumsum(n_sides, dtype=np.int64)])
    # A column's last split on the path has the whole condition.
    last = np.zeros(starts[-1], np.int64)
    nodes, firsts = leaves, starts[:-1]
    while (has_parent := paths.parent[nodes] >= 0).any():
        nodes, firsts = nodes[has_parent], firsts[has_parent]
        sides = firsts + paths.slot[paths.parent[nodes]]
        last[sides] = np.maximum(last[sides], nodes)
        nodes = paths.parent[nodes]
    column = paths.player[paths.parent[last]].astype(np.int64)
    order = np.argsort(np.repeat(starts[:-1], n_sides) * (column.max(initial=0) + 1) + column)
    last = last[order]
    return Boxes(starts, column[order], edges.starts[last], edges.starts[last + 1], edges.cells)


@kernel
def _trace(
    splits: Splits, parent: Indices, column: Indices, table: Indices, cells: Cells, edges: Edges
) -> bool:
    """Narrows the column's earlier condition at each node. False means that room ran out."""
    n_edges = 0
    for node in range(len(parent)):
        split = parent[node]
        if split >= 0:
            earlier = split
            while parent[earlier] >= 0 and column[parent[earlier]] != column[split]:
                earlier = parent[earlier]
            is_first = parent[earlier] < 0
            offset, spare = cells.starts[column[split]], cells.starts[column[split] + 1] - 1
            bins, first = table[splits.feature[split]], edges.starts[earlier]
            for run in range(1 if is_first else (edges.starts[earlier + 1] - first) // 2):
                start = 0 if is_first else edges.cells[first + 2 * run]
                stop = spare - offset if is_first else edges.cells[first + 2 * run + 1]
                held = False
                for cell in range(start, stop + 1):
                    is_left = goes_left(splits, split, bins[cells.holders[offset + cell]])
                    if held != (cell < stop and is_left == (node == split + 1)):
                        if n_edges == len(edges.cells):
                            return False
                        edges.cells[n_edges], held = cell, not held
                        n_edges += 1
        edges.starts[node + 1] = n_edges
    return True
