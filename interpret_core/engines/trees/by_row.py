"""The sum of the trees for rows that each get values of their own.

Both kernels take `table` as (features, rows). A feature with `slot_of[feature] >= 0` is replaced
by `new[slot]`, which holds its values in each copy of the rows.
"""

from typing import Any

import numpy as np

from interpret_core.engines.kernel import kernel, lowest_one
from interpret_core.engines.trees.forest import Nodes, goes_left
from interpret_core.types import Array, Floats, Indices

MOST_LEAVES = 64
MOST_COPIES = 32
_TILE = 1024


@kernel
def add_small_trees(
    nodes: Nodes, trees: Indices, table: Floats, slot_of: Indices, new: Floats, sums: Floats
) -> None:
    """Leaves as bits. `new` is (slots, copies, rows) and `sums` is (copies, outputs, rows).

    A split that sends a row right rules out the leaves on its left, and the row's leaf is the first
    that remains. The splits on other features are applied once for all the copies.
    """
    n_rows, width = table.shape[1], nodes.value.shape[1]
    shared, own = np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64)
    leaves = np.empty((width, MOST_LEAVES))
    swapped, kept = np.empty(MOST_LEAVES, np.int64), np.empty(MOST_LEAVES, np.uint64)
    for start in range(0, n_rows, _TILE):
        stop = min(start + _TILE, n_rows)
        for tree in trees:
            root, n_leaves, n_swapped = nodes.roots[tree], 0, 0
            shared[:] = ~np.uint64(0)
            for node in range(root, nodes.end[root]):
                feature = nodes.feature[node]
                if feature < 0:
                    for k in range(width):
                        leaves[k, n_leaves] = nodes.value[node, k]
                    n_leaves += 1
                    continue
                on_left = np.uint64((nodes.end[node + 1] - node) // 2)
                keep = ~(((np.uint64(1) << on_left) - np.uint64(1)) << np.uint64(n_leaves))
                if slot_of[feature] < 0:
                    _rule_out(nodes, node, table[feature, start:stop], keep, shared)
                else:
                    swapped[n_swapped], kept[n_swapped] = node, keep
                    n_swapped += 1
            for copy in range(len(sums)):
                for row in range(_TILE):
                    own[row] = shared[row]
                for i in range(n_swapped):
                    values = new[slot_of[nodes.feature[swapped[i]]], copy, start:stop]
                    _rule_out(nodes, swapped[i], values, kept[i], own)
                for k in range(width):
                    _add_first(own, leaves[k], sums[copy, nodes.first_output[tree] + k, start:stop])


@kernel
def _rule_out(nodes: Nodes, node: int, values: Floats, keep: Any, reachable: Array) -> None:
    # Separate loops without branches, so that each is vectorised.
    threshold, everything = nodes.threshold[node], ~np.uint64(0)
    if nodes.category_set[node] >= 0:
        to_left = nodes.category_sets[nodes.category_set[node]]
        gap_left, n_codes = nodes.gap_left[node], len(to_left)
        for row in range(len(values)):
            value = values[row]
            left = (
                to_left[np.uint64(value)] if 0 <= value < n_codes else gap_left and value != value
            )
            reachable[row] &= keep | (everything * np.uint64(left))
    elif nodes.gap_left[node]:
        for row in range(len(values)):
            reachable[row] &= keep if values[row] > threshold else everything
    else:
        for row in range(len(values)):
            reachable[row] &= everything if values[row] <= threshold else keep


@kernel
def _add_first(reachable: Array, leaves: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        sums[row] += leaves[lowest_one(reachable[row])]


@kernel
def add_large_trees(
    nodes: Nodes,
    trees: Indices,
    table: Floats,
    slot_of: Indices,
    new: Floats,
    sums: Floats,
    only_differences: bool,
) -> None:
    """Rows as lists. `new` is (slots, rows, copies) and `sums` is (rows, copies, outputs).

    An item is a row with the set of its copies that have come this way, so copies travel together
    until a replaced feature parts them. `only_differences` skips what would add to all alike.
    """
    n_rows, n_copies, _ = sums.shape
    all_copies = (1 << n_copies) - 1
    items, aside = np.empty(n_rows * n_copies + 1, np.int64), np.empty(n_rows + 1, np.int64)
    waiting, starts = np.empty(nodes.depth + 2, np.int64), np.empty(nodes.depth + 2, np.int64)
    parted = np.empty(nodes.depth + 2, np.bool_)
    for tree in trees:
        root = nodes.roots[tree]
        swaps_before = _count_swaps(nodes, root, slot_of)
        for row in range(n_rows):
            items[row] = row << 32 | all_copies
        waiting[0], starts[0], parted[0], top, stop = root, 0, not only_differences, 1, n_rows
        while top:
            top -= 1
            node, start = waiting[top], starts[top]
            feature, here = nodes.feature[node], items[start:stop]
            can_part = swaps_before[nodes.end[node] - root] > swaps_before[node - root]
            if start == stop or not (can_part or parted[top]):
                stop = start
            elif feature < 0:
                skipped = all_copies if only_differences else 0
                _add_leaf(here, nodes.value[node], nodes.first_output[tree], skipped, sums)
                stop = start
            else:
                if slot_of[feature] < 0:
                    n_right, n_left = _split_rows(nodes, node, table[feature], here, aside)
                else:
                    n_right, n_left = _split_copies(nodes, node, new[slot_of[feature]], here, aside)
                    parted[top] = True
                stop = start + n_right + n_left
                lefts = items[start + n_right : stop]
                for i in range(n_left):
                    lefts[i] = aside[i]
                waiting[top], waiting[top + 1] = nodes.end[node + 1], node + 1
                starts[top + 1], parted[top + 1] = start + n_right, parted[top]
                top += 2


@kernel
def _count_swaps(nodes: Nodes, root: int, slot_of: Indices) -> Indices:
    before = np.zeros(nodes.end[root] - root + 1, np.int32)
    for i in range(len(before) - 1):
        feature = nodes.feature[root + i]
        before[i + 1] = before[i] + (feature >= 0 and slot_of[feature] >= 0)
    return before


@kernel
def _split_rows(
    nodes: Nodes, node: int, column: Floats, items: Array, aside: Array
) -> tuple[int, int]:
    """Keep the items that go right, and put the others aside."""
    n_right, n_left = np.uint64(0), np.uint64(0)
    threshold, gap_left, by_category = (
        nodes.threshold[node],
        nodes.gap_left[node],
        nodes.category_set[node] >= 0,
    )
    for i in range(len(items)):
        item = items[i]
        value = column[np.uint64(item >> 32)]
        if by_category:
            left = goes_left(nodes, node, value)
        else:
            left = (value <= threshold) | (gap_left & (value != value))
        items[n_right] = aside[n_left] = item
        n_left += np.uint64(left)
        n_right += np.uint64(not left)
    return np.int64(n_right), np.int64(n_left)  # type: ignore[return-value]


@kernel
def _split_copies(
    nodes: Nodes, node: int, new: Floats, items: Array, aside: Array
) -> tuple[int, int]:
    n_right, n_left = np.uint64(0), np.uint64(0)
    threshold, gap_left, by_category = (
        nodes.threshold[node],
        nodes.gap_left[node],
        nodes.category_set[node] >= 0,
    )
    for i in range(len(items)):
        item, left = items[i], 0
        row = np.uint64(item >> 32)
        for copy in range(new.shape[1]):
            value = new[row, copy]
            if by_category:
                left |= goes_left(nodes, node, value) << copy
            else:
                left |= ((value <= threshold) | (gap_left & (value != value))) << copy
        left &= item
        items[n_right], aside[n_left] = item ^ left, item >> 32 << 32 | left
        n_left += np.uint64(left != 0)
        n_right += np.uint64((item ^ left) & 0xFFFFFFFF != 0)
    return np.int64(n_right), np.int64(n_left)  # type: ignore[return-value]


@kernel
def _add_leaf(items: Array, value: Floats, first_output: int, skipped: int, sums: Floats) -> None:
    for item in items:
        row, copies = np.uint64(item >> 32), item & 0xFFFFFFFF
        while copies and copies != skipped:
            copy = np.uint64(lowest_one(copies))
            for k in range(len(value)):
                sums[row, copy, np.uint64(first_output + k)] += value[k]
            copies &= copies - 1
