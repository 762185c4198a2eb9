"""Sums of trees when all rows get the same values: rows as bits, each tree walked once.

A grid owns the features that it replaces, and one walk serves many grids. It carries the rows that
pass every split so far and, for each grid met on the path, the rows that pass all splits but that
grid's, with the points that pass those. So a leaf's cost does not grow with the number of points.
"""

from typing import NamedTuple

import numpy as np

from interpret_core.engines.trees.bins import Splits, goes_left
from interpret_core.engines.trees.vectors import (
    BLOCK,
    LANES,
    add_lanes,
    block_at_most,
    copy_block,
    count_lanes,
    lowest_one,
    part_block,
)
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices


class Grids(NamedTuple):
    # Each feature's grid, or -1.
    owner: Indices
    # (features, points): the bins of the features that have a grid.
    points: Indices
    n_points: Indices
    # Where each grid's points start in the output. One spare place follows each grid.
    first_point: Indices


class _Stack(NamedTuple):
    """By level and slot. Slot 0 has the rows that pass every split; the others have a grid."""

    node: Indices
    n_slots: Indices
    grid: Indices
    rows: Array
    points: Array


class _Leaf(NamedTuple):
    """The rows of slot 0 and of one other slot: listed, or totalled by lane."""

    by_row: bool
    weights: Floats
    members: Array
    n_members: Indices
    amounts: Floats


def add_steps(
    splits: Splits,
    depth: int,
    trees: Indices,
    table: Indices,
    n_rows: int,
    grids: Grids,
    weights: Floats | None,
    steps: Floats,
    *,
    by_row: bool,
) -> None:
    """Add to `steps` what, summed along a grid, is the change from the rows as they are.

    `table` is (features, whole blocks of rows). `steps` is (points, outputs, rows) if `by_row`, and
    otherwise (points, outputs, lanes), for the sum over each lane's rows.
    """
    is_row = (np.arange(table.shape[1]) < n_rows).reshape(-1, BLOCK // LANES, LANES)
    valid = np.packbits(is_row.swapaxes(1, 2), axis=2, bitorder="little").ravel().view("<u2")
    shape = (depth + 2, min(depth, len(grids.n_points)) + 1)
    stack = _Stack(
        np.empty(shape[0], int),
        np.empty(shape[0], int),
        np.empty(shape, int),
        np.empty((*shape, len(valid)), np.uint16),
        np.empty((*shape, grids.points.shape[1] // 32 + 1), np.uint32),
    )
    members = np.empty((2, table.shape[1]), np.uint32)
    leaf = _Leaf(
        by_row,
        np.empty(0) if weights is None else weights,
        members,
        np.zeros(2, int),
        np.empty((2, LANES)),
    )
    _walk(splits, trees, table, valid, grids, stack, leaf, np.empty_like(valid), steps)


@kernel
def _walk(
    splits: Splits,
    trees: Indices,
    table: Indices,
    valid: Array,
    grids: Grids,
    stack: _Stack,
    leaf: _Leaf,
    to_left: Array,
    steps: Floats,
) -> None:
    for tree in trees:
        top, stack.node[0], stack.n_slots[0] = 0, splits.roots[tree], 1
        for word in range(len(valid)):
            stack.rows[0, 0, word] = valid[word]
        while top >= 0:
            node = stack.node[top]
            feature = splits.feature[node]
            if feature < 0:
                if stack.n_slots[top] > 1:
                    _add_leaf(
                        splits.value[node],
                        splits.first_output[tree],
                        grids.first_point,
                        stack,
                        top,
                        leaf,
                        steps,
                    )
                top -= 1
                continue
            grid = grids.owner[feature]
            own_slot = _slot_for(grid, grids.n_points[grid], stack, top) if grid >= 0 else -1
            _split_bits(splits, node, table[feature], to_left)
            # The right child takes this level's place, and the left one goes on top.
            _part(stack, top, to_left, own_slot)
            if grid >= 0:
                points = grids.points[feature, : grids.n_points[grid]]
                _part_points(
                    splits,
                    node,
                    points,
                    stack.points[top, own_slot],
                    stack.points[top + 1, own_slot],
                )
            stack.node[top], stack.node[top + 1] = splits.end[node + 1], node + 1
            top += 1


@kernel
def _slot_for(grid: int, n_points: int, stack: _Stack, top: int) -> int:
    slot = int(stack.n_slots[top])
    for earlier in range(1, slot):
        if stack.grid[top, earlier] == grid:
            return earlier
    stack.n_slots[top], stack.grid[top, slot] = slot + 1, grid
    rows, n_words = stack.rows[top], stack.rows.shape[2]
    for word in range(0, n_words, LANES):
        copy_block(rows, word, slot * n_words + word)
    for word in range(stack.points.shape[2]):
        stack.points[top, slot, word] = (1 << max(0, min(32, n_points - 32 * word))) - 1
    return slot


@kernel
def _split_bits(splits: Splits, node: int, bins: Indices, to_left: Array) -> None:
    codes = splits.category_set[node]
    if codes < 0:
        flip, limit = splits.flip[node], splits.limit[node]
        for block in range(len(bins) // BLOCK):
            block_at_most(to_left, block * LANES, bins, block * BLOCK, flip, limit)
        return
    sets = splits.category_sets[codes]
    for word in range(len(to_left)):
        own, bits = bins[word // LANES * BLOCK + word % LANES :], 0
        for bit in range(BLOCK // LANES):
            bits |= sets[np.uint64(own[bit * LANES] + 1)] << bit
        to_left[word] = bits


@kernel
def _part(stack: _Stack, top: int, to_left: Array, own_slot: int) -> None:
    rows, (_, n_slots, n_words) = stack.rows, stack.rows.shape
    stack.n_slots[top + 1] = stack.n_slots[top]
    for slot in range(stack.n_slots[top]):
        stack.grid[top + 1, slot] = stack.grid[top, slot]
        for word in range(stack.points.shape[2]):
            stack.points[top + 1, slot, word] = stack.points[top, slot, word]
        right, left = (top * n_slots + slot) * n_words, ((top + 1) * n_slots + slot) * n_words
        if slot == own_slot:
            for word in range(0, n_words, LANES):
                copy_block(rows, right + word, left + word)
        else:
            for word in range(0, n_words, LANES):
                part_block(rows, right + word, left + word, to_left, word)


@kernel
def _part_points(splits: Splits, node: int, points: Indices, right: Array, left: Array) -> None:
    for word in range(len(right)):
        untried, moved = np.int64(right[word]), np.int64(0)
        while untried:
            bit = lowest_one(untried)
            moved |= goes_left(splits, node, points[32 * word + bit]) << bit
            untried &= untried - 1
        left[word], right[word] = moved, right[word] ^ moved


@kernel
def _add_leaf(
    value: Floats,
    output: int,
    first_point: Indices,
    stack: _Stack,
    top: int,
    leaf: _Leaf,
    steps: Floats,
) -> None:
    _gather(stack.rows[top, 0], leaf, 0)
    for slot in range(1, stack.n_slots[top]):
        first, carry, is_gathered = first_point[stack.grid[top, slot]], np.int64(0), False
        _add(steps, first, output, value, -1, leaf, 0)
        for word in range(stack.points.shape[2]):
            inside = np.int64(stack.points[top, slot, word])
            edges, carry = (inside ^ (inside << 1 | carry)) & 0xFFFFFFFF, inside >> 31
            if edges and not is_gathered:
                _gather(stack.rows[top, slot], leaf, 1)
                is_gathered = True
            while edges:
                bit = lowest_one(edges)
                _add(
                    steps,
                    first + 32 * word + bit,
                    output,
                    value,
                    2 * (inside >> bit & 1) - 1,
                    leaf,
                    1,
                )
                edges &= edges - 1


@kernel
def _gather(bits: Array, leaf: _Leaf, which: int) -> None:
    if not leaf.by_row and not len(leaf.weights):
        count_lanes(leaf.amounts, which * LANES, bits, 0, len(bits) // LANES)
        return
    members, n_members, quads = leaf.members[which], 0, bits.view(np.int64)
    for quad in range(len(quads)):  # four lanes at once, as most words are nearly empty
        left, first = quads[quad], quad // 8 * BLOCK + quad % 8 * 4
        while left:
            bit = lowest_one(left)
            members[np.uint64(n_members)] = first + (bit & 15) * LANES + (bit >> 4)
            n_members += 1
            left &= left - 1
    leaf.n_members[which] = n_members
    if not leaf.by_row:
        amounts = leaf.amounts[which]
        amounts[:] = 0
        for row in members[:n_members]:
            amounts[row & np.uint32(LANES - 1)] += leaf.weights[row]


@kernel
def _add(
    steps: Floats, at: int, output: int, value: Floats, sign: int, leaf: _Leaf, which: int
) -> None:
    for k in range(len(value)):
        sums, amount = steps[at, output + k], sign * value[k]
        if leaf.by_row:
            for row in leaf.members[which, : leaf.n_members[which]]:
                sums[row] += amount
        else:
            add_lanes(sums, 0, leaf.amounts, which * LANES, amount)
