"""The sum of the trees when all rows get the same values: rows as bits, each tree walked once.

A grid owns the features that it replaces, and one walk serves many grids. It carries the rows that
pass every split so far and, for each grid met on the path, the rows that pass all splits but that
grid's, with the points that pass those. So a leaf's cost does not grow with the number of points.
"""

from typing import NamedTuple

import numpy as np

from interpret_core.engines.kernel import count_ones, kernel, lowest_one
from interpret_core.engines.trees.forest import Nodes, goes_left
from interpret_core.types import Array, Floats, Indices

# A block of rows is 32 words of 32 bits, and row r is in word r % 32. Neighbouring rows thus fill
# neighbouring words, which vectorises, and each word counts towards one part of the rows.
LANES = 32
BLOCK = LANES * 32


class Grids(NamedTuple):
    # Each feature's grid, or -1.
    owner: Indices
    # (features, points): the values of the features that have a grid.
    points: Floats
    n_points: Indices
    # Where each grid's points start in the output. One spare place follows each grid.
    first_point: Indices


@kernel
def add_steps(
    nodes: Nodes,
    trees: Indices,
    table: Floats,
    n_rows: int,
    grids: Grids,
    weights: Floats,
    by_row: bool,
    steps: Floats,
) -> None:
    """Add to `steps` what, summed along a grid, is the change from the rows as they are.

    `table` is (features, whole blocks of rows). `steps` is (points, outputs, rows) if `by_row`, and
    else (points, outputs, lanes): each lane's sum, weighted unless `weights` is empty.
    """
    n_words, n_point_words = table.shape[1] // 32, grids.points.shape[1] // 32 + 1
    n_levels, n_slots = nodes.depth + 2, min(nodes.depth, len(grids.n_points)) + 1
    # At each level of the stack, slot 0 is for the rows that pass every split.
    rows = np.empty((n_levels, n_slots, n_words), np.uint32)
    points = np.empty((n_levels, n_slots, n_point_words), np.uint32)
    grid_of, used = np.empty((n_levels, n_slots), np.int64), np.empty(n_levels, np.int64)
    waiting, to_left = np.empty(n_levels, np.int64), np.empty(n_words, np.uint32)
    amounts, members = np.empty((2, LANES)), np.empty((2, table.shape[1]), np.uint32)
    valid = np.zeros(n_words, np.uint32)
    for row in range(n_rows):
        valid[row // BLOCK * LANES + row % LANES] |= np.uint32(1 << row % BLOCK // LANES)
    for tree in trees:
        top, output = 0, nodes.first_output[tree]
        waiting[0], used[0] = nodes.roots[tree], 1
        for word in range(n_words):
            rows[0, 0, word] = valid[word]
        while top >= 0:
            node = waiting[top]
            feature = nodes.feature[node]
            if feature < 0:
                n_own = 0
                for slot in range(used[top] if used[top] > 1 else 0):
                    which = min(slot, 1)
                    n_members = _gather(
                        rows[top, slot], weights, by_row, amounts[which], members[which]
                    )
                    if slot == 0:
                        n_own = n_members
                        continue
                    first, carry = grids.first_point[grid_of[top, slot]], 0
                    _add(steps, first, output, nodes.value, node, -1, amounts, members, 0, n_own)
                    for word in range(n_point_words):
                        inside = np.int64(points[top, slot, word])
                        edges, carry = (inside ^ (inside << 1 | carry)) & 0xFFFFFFFF, inside >> 31
                        while edges:
                            bit = lowest_one(edges)
                            at, sign = first + 32 * word + bit, 2 * (inside >> bit & 1) - 1
                            _add(
                                steps,
                                at,
                                output,
                                nodes.value,
                                node,
                                sign,
                                amounts,
                                members,
                                1,
                                n_members,
                            )
                            edges &= edges - 1
                top -= 1
                continue
            grid, own_slot = grids.owner[feature], -1
            if grid >= 0:
                own_slot = _slot_for(grid, grids.n_points[grid], top, grid_of, used, rows, points)
            _split_bits(nodes, node, table[feature], to_left)
            # The right child takes this level's place, and the left one goes on top.
            for slot in range(used[top]):
                grid_of[top + 1, slot] = grid_of[top, slot]
                for word in range(n_point_words):
                    points[top + 1, slot, word] = points[top, slot, word]
                _part_rows(rows[top, slot], rows[top + 1, slot], to_left, slot == own_slot)
            if grid >= 0:
                for word in range(n_point_words):
                    left = 0
                    for bit in range(min(32, grids.n_points[grid] - 32 * word)):
                        left |= (
                            goes_left(nodes, node, grids.points[feature, 32 * word + bit]) << bit
                        )
                    points[top + 1, own_slot, word] &= np.uint32(left)
                    points[top, own_slot, word] &= ~np.uint32(left)
            waiting[top], waiting[top + 1], used[top + 1] = nodes.end[node + 1], node + 1, used[top]
            top += 1


@kernel
def _slot_for(
    grid: int, n_points: int, top: int, grid_of: Array, used: Array, rows: Array, points: Array
) -> int:
    for slot in range(1, used[top]):
        if grid_of[top, slot] == grid:
            return slot
    slot = int(used[top])
    used[top], grid_of[top, slot] = slot + 1, grid
    for word in range(rows.shape[2]):
        rows[top, slot, word] = rows[top, 0, word]
    for word in range(points.shape[2]):
        points[top, slot, word] = (1 << max(0, min(32, n_points - 32 * word))) - 1
    return slot


@kernel
def _part_rows(right: Array, left: Array, to_left: Array, both_ways: bool) -> None:
    if both_ways:
        for word in range(len(right)):
            left[word] = right[word]
    else:
        for word in range(len(right)):
            bits = right[word]
            left[word], right[word] = bits & to_left[word], bits & ~to_left[word]


@kernel
def _split_bits(nodes: Nodes, node: int, column: Floats, to_left: Array) -> None:
    threshold, gap_left = nodes.threshold[node], nodes.gap_left[node]
    if nodes.category_set[node] >= 0:
        to_left[:] = 0
        codes = nodes.category_sets[nodes.category_set[node]]
        for row in range(len(column)):
            value = column[row]
            left = (
                codes[np.uint64(value)] if 0 <= value < len(codes) else gap_left and value != value
            )
            to_left[np.uint64(row >> 10 << 5 | row & 31)] |= np.uint32(left << (row >> 5 & 31))
        return
    for block in range(len(column) // BLOCK):
        values, words = column[block * BLOCK :], to_left[block * LANES :]
        if gap_left:
            for lane in range(LANES):
                bits = np.uint32(0)
                for bit in range(32):
                    bits |= np.uint32(0 if values[bit * LANES + lane] > threshold else 1 << bit)
                words[lane] = bits
        else:
            for lane in range(LANES):
                bits = np.uint32(0)
                for bit in range(32):
                    bits |= np.uint32(1 << bit if values[bit * LANES + lane] <= threshold else 0)
                words[lane] = bits


@kernel
def _gather(bits: Array, weights: Floats, by_row: bool, amounts: Floats, members: Array) -> int:
    """List the rows and give their number, or total them by lane and give -1."""
    if not by_row and not len(weights):
        for lane in range(LANES):
            members[lane] = 0
        for block in range(len(bits) // LANES):
            words = bits[block * LANES :]
            for lane in range(LANES):
                members[lane] += count_ones(words[lane])
        for lane in range(LANES):
            amounts[lane] = np.int32(members[lane])
        return -1
    n_members = np.uint64(0)
    for word in range(len(bits)):
        left, first = np.uint64(bits[word]), np.uint64(word >> 5 << 10 | word & 31)
        while left:
            members[n_members] = first + (lowest_one(left) << np.uint64(5))
            n_members += np.uint64(1)
            left &= left - np.uint64(1)
    if by_row:
        return np.int64(n_members)  # type: ignore[return-value]
    amounts[:] = 0
    for row in members[:n_members]:
        amounts[row & np.uint32(31)] += weights[row]
    return -1


@kernel
def _add(
    steps: Floats,
    at: int,
    output: int,
    values: Floats,
    leaf: int,
    sign: int,
    amounts: Floats,
    members: Array,
    which: int,
    n_members: int,
) -> None:
    for k in range(values.shape[1]):
        value = sign * values[leaf, k]
        if n_members < 0:
            for lane in range(LANES):
                steps[at, output + k, lane] += value * amounts[which, lane]
        for i in range(n_members):
            steps[at, output + k, members[which, i]] += value
