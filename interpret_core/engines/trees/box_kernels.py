"""The loops of exact interactions. They hold sets of rows as bits, a tile of rows at a time."""

from typing import Any, NamedTuple

import numpy as np

from interpret_core.engines.trees.boxes import Boxes
from interpret_core.engines.trees.vectors import count_ones, lowest_one
from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices

_ONE = np.uint64(1)


class Tile(NamedTuple):
    # (cells, words): the rows that lie in each cell, or in a later one of the same column.
    from_cell: Indices
    # (sides, words): the rows that fail each side of the leaf at hand.
    failing: Indices
    # (4, words): the rows that fail at least one, two and three of them, and the bits of no row.
    failed: Indices
    # The rows' weights. It is empty if each row counts once.
    weights: Floats


class Sweep(NamedTuple):
    """One pair of columns, whose rows are taken in the order of the first."""

    rows: Indices
    first_cells: Indices
    second_cells: Indices
    # For each cell of the first column, a linked list of the terms that have an edge there.
    heads: Indices
    links: Indices
    # A Fenwick tree over the cells of the second column.
    sums: Floats


@kernel
def mark_cells(cells: Indices, starts: Indices, first_row: int, n_rows: int, tile: Tile) -> None:
    """Fills `from_cell`, which must be all zero."""
    bits = tile.from_cell
    for column in range(len(cells)):
        for row in range(n_rows):
            cell = starts[column] + cells[column, first_row + row]
            bits[cell, row >> 6] |= _ONE << np.uint64(row & 63)
        for cell in range(starts[column + 1] - 2, starts[column] - 1, -1):
            own, later = bits[cell], bits[cell + 1]
            for word in range(len(own)):
                own[word] |= later[word]


@kernel
def _find_failing(boxes: Boxes, leaf: int, starts: Indices, tile: Tile) -> None:
    once, twice, thrice, no_row = tile.failed[0], tile.failed[1], tile.failed[2], tile.failed[3]
    for word in range(len(once)):
        once[word] = twice[word] = thrice[word] = no_row[word]
    for side in range(boxes.starts[leaf], boxes.starts[leaf + 1]):
        failing = tile.failing[side - boxes.starts[leaf]]
        for word in range(len(once)):
            failing[word] = ~np.uint64(0)
        for edge in range(boxes.first_edge[side], boxes.last_edge[side]):
            beyond = tile.from_cell[starts[boxes.column[side]] + boxes.edges[edge]]
            for word in range(len(once)):
                failing[word] ^= beyond[word]
        for word in range(len(once)):
            thrice[word] |= twice[word] & failing[word]
            twice[word] |= once[word] & failing[word]
            once[word] |= failing[word]


@kernel
def _weigh(first: Indices, second: Indices, barred: Indices, weights: Floats) -> float:
    """Weighs the rows that are in the first two sets and not in the third."""
    count, weight = 0, 0.0
    if not len(weights):
        for word in range(len(first)):
            count += count_ones(first[word] & second[word] & ~barred[word])
        return float(count)
    for word in range(len(first)):
        bits: Any = first[word] & second[word] & ~barred[word]
        while bits:
            weight += weights[64 * word + np.int64(lowest_one(bits))]
            bits &= bits - _ONE
    return weight


@kernel
def count_failures(
    boxes: Boxes, starts: Indices, tile: Tile, none: Floats, one: Floats, two: Floats
) -> None:
    """Adds the weight that fails no side of a leaf, only one side, and only one pair of sides."""
    pair, every_row = 0, tile.failing[-1]
    for leaf in range(len(none)):
        _find_failing(boxes, leaf, starts, tile)
        none[leaf] += _weigh(every_row, every_row, tile.failed[0], tile.weights)
        first, n_sides = boxes.starts[leaf], boxes.starts[leaf + 1] - boxes.starts[leaf]
        for a in range(n_sides):
            one[first + a] += _weigh(tile.failing[a], every_row, tile.failed[1], tile.weights)
            for b in range(a + 1, n_sides):
                two[pair] += _weigh(tile.failing[a], tile.failing[b], tile.failed[2], tile.weights)
                pair += 1


@kernel
def add_own_parts(
    boxes: Boxes, starts: Indices, tile: Tile, values: Floats, passing: Floats, parts: Floats
) -> None:
    """Adds to (columns, rows) the prediction less the partial dependence on all other columns."""
    once, twice = tile.failed[0], tile.failed[1]
    for leaf in range(len(values)):
        _find_failing(boxes, leaf, starts, tile)
        for side in range(boxes.starts[leaf], boxes.starts[leaf + 1]):
            failing, own = tile.failing[side - boxes.starts[leaf]], parts[boxes.column[side]]
            for word in range(len(once)):
                # These rows meet all the other sides.
                bits: Any = ~once[word] | (failing[word] & ~twice[word])
                while bits:
                    bit = np.uint64(lowest_one(bits))
                    is_inside = np.int64(~once[word] >> bit & _ONE)
                    own[64 * word + np.int64(bit)] += values[leaf] * (is_inside - passing[side])
                    bits &= bits - _ONE


@kernel
def sweep_pair(boxes: Boxes, sides: Indices, amounts: Floats, sweep: Sweep, out: Floats) -> None:
    """Sums the terms for each row. `heads` must be all -1, and `sums` all zero.

    A term has two sides, and three amounts: for the rows that meet both, the first and the second.
    """
    n_links = 0
    for term in range(len(sides)):
        a = sides[term, 0]
        _add_side(boxes, sides[term, 1], amounts[term, 2], sweep.sums)
        for edge in range(boxes.first_edge[a], boxes.last_edge[a]):
            link, cell = sweep.links[n_links], boxes.edges[edge]
            link[0], link[1], link[2] = sweep.heads[cell], term, (edge - boxes.first_edge[a]) % 2
            sweep.heads[cell] = n_links
            n_links += 1
    n_passed, of_first = 0, 0.0
    for row in sweep.rows:
        while n_passed <= sweep.first_cells[row]:
            at = sweep.heads[n_passed]
            while at >= 0:
                term, sign = sweep.links[at, 1], 1 - 2 * sweep.links[at, 2]
                _add_side(boxes, sides[term, 1], sign * amounts[term, 0], sweep.sums)
                of_first += sign * amounts[term, 1]
                at = sweep.links[at, 0]
            n_passed += 1
        total, at = of_first, sweep.second_cells[row] + 1
        while at:
            total += sweep.sums[np.uint64(at)]
            at &= at - 1
        out[row] = total


@kernel
def _add_side(boxes: Boxes, side: int, amount: float, sums: Floats) -> None:
    for edge in range(boxes.first_edge[side], boxes.last_edge[side]):
        at = boxes.edges[edge] + 1
        while at < len(sums):
            sums[at] += amount
            at += at & -at
        amount = -amount
