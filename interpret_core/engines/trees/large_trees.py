"""Sums of trees of any size, for rows that each get values of their own: rows as lists.

An item is a row with the set of its copies that have come this way, so copies travel together until
a replaced feature parts them. Every split passes over its items without a branch.
"""

import numpy as np

from interpret_core.engines.trees.bins import Splits
from interpret_core.engines.trees.vectors import MOST_COPIES, add_to_copies, copies_at_most
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices

_COPIES = (1 << MOST_COPIES) - 1


def add_large_trees(
    splits: Splits,
    depth: int,
    trees: Indices,
    table: Indices,
    swapped: Indices,
    new: Indices,
    sums: Floats,
    only_differences: bool,
) -> None:
    """`new` is (swapped features, copies, rows), and `sums` is (copies, outputs, rows).

    `only_differences` leaves out what would be added to all the copies of a row alike.
    """
    n_copies, n_outputs, n_rows = sums.shape
    slot_of = np.full(len(table) + 1, -1)  # the last is for leaves
    slot_of[swapped] = np.arange(len(swapped))
    # This takes a pass over all the nodes, which a few unchanged rows must not pay for.
    is_swapped = (slot_of >= 0)[splits.feature if only_differences else []]
    swaps_before = np.concatenate([[0], np.cumsum(is_swapped)])
    by_row = np.zeros((len(new), n_rows, MOST_COPIES), new.dtype)
    by_row[..., :n_copies] = new.swapaxes(1, 2)
    found = np.zeros((n_rows, n_outputs, MOST_COPIES))
    items, stack = (
        np.empty((2, n_rows * n_copies + 1), np.uint32),
        np.empty((depth + 2, 3), np.int64),
    )
    _descend(
        splits,
        trees,
        table,
        slot_of,
        swaps_before,
        by_row,
        n_copies,
        only_differences,
        items,
        stack,
        found,
    )
    sums += found[..., :n_copies].T


@kernel
def _descend(
    splits: Splits,
    trees: Indices,
    table: Indices,
    slot_of: Indices,
    swaps_before: Indices,
    new: Indices,
    n_copies: int,
    only_differences: bool,
    lists: Array,
    stack: Array,
    sums: Floats,
) -> None:
    items, aside, n_outputs = lists[0], lists[1], sums.shape[1]
    for tree in trees:
        for row in range(len(sums)):
            items[row] = row << MOST_COPIES | (1 << n_copies) - 1
        # The node on top of the stack owns the items from its start to `stop`.
        stack[0, 0], stack[0, 1], stack[0, 2] = splits.roots[tree], 0, not only_differences
        top, stop = 1, len(sums)
        while top:
            top -= 1
            node, start, parted = stack[top, 0], stack[top, 1], stack[top, 2]
            feature, here = splits.feature[node], items[start:stop]
            if start == stop or not (parted or swaps_before[splits.end[node]] > swaps_before[node]):
                stop = start
            elif feature < 0:
                for k in range(splits.value.shape[1]):
                    value, output = splits.value[node, k], splits.first_output[tree] + k
                    for item in here:
                        at = ((item >> MOST_COPIES) * n_outputs + output) * MOST_COPIES
                        add_to_copies(sums, at, item, value)
                stop = start
            else:
                if slot_of[feature] < 0:
                    n_right, n_left = _split_rows(splits, node, table[feature], here, aside)
                else:
                    n_right, n_left = _split_copies(
                        splits, node, new[slot_of[feature]], here, aside
                    )
                    parted = 1
                stop = start + n_right + n_left
                lefts = items[start + n_right : stop]
                for i in range(n_left):
                    lefts[i] = aside[i]
                stack[top, 0], stack[top, 2] = splits.end[node + 1], parted
                stack[top + 1, 0], stack[top + 1, 1], stack[top + 1, 2] = (
                    node + 1,
                    start + n_right,
                    parted,
                )
                top += 2


@kernel
def _split_rows(
    splits: Splits, node: int, bins: Indices, items: Array, aside: Array
) -> tuple[int, int]:
    """Keep the items that go right, and put the others aside."""
    flip, limit, codes, n_left = splits.flip[node], splits.limit[node], splits.category_set[node], 0
    for i in range(len(items)):
        item = items[i]
        bin = bins[item >> MOST_COPIES]
        items[np.uint64(i - n_left)] = aside[np.uint64(n_left)] = item
        n_left += splits.category_sets[codes, bin + 1] if codes >= 0 else bin ^ flip <= limit
    return len(items) - n_left, n_left


@kernel
def _split_copies(
    splits: Splits, node: int, bins: Indices, items: Array, aside: Array
) -> tuple[int, int]:
    flip, limit, codes = splits.flip[node], splits.limit[node], splits.category_set[node]
    n_right, n_left = 0, 0
    for i in range(len(items)):
        item, left = items[i], 0
        row = item >> MOST_COPIES
        if codes >= 0:
            for copy in range(MOST_COPIES):
                left |= splits.category_sets[codes, bins[row, copy] + 1] << copy
        else:
            left = copies_at_most(bins, row * MOST_COPIES, flip, limit)
        left &= item
        items[np.uint64(n_right)], aside[np.uint64(n_left)] = item ^ left, item & ~_COPIES | left
        n_right += (item ^ left) & _COPIES != 0
        n_left += left != 0
    return n_right, n_left
