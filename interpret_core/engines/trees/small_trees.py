"""Sums of trees with up to 64 leaves, for rows that each get values of their own: leaves as bits.

For each feature and bin, a table holds the leaves that remain reachable. A row's leaf is the AND
over the features, and the AND over those that stay as they are serves every copy of the row.
"""

import numpy as np

from interpret_core.engines.trees.bins import Splits
from interpret_core.engines.trees.vectors import TREES_PER_LINE, and_lines, lowest_one
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices, Mask

MOST_LEAVES = 64
_TILE = 256


class SmallTrees:
    def __init__(
        self, splits: Splits, trees: Indices, highest_bins: Indices, splits_on: Mask
    ) -> None:
        self._trees, self._splits_on = trees, splits_on[:, trees]
        self._outputs = splits.first_output[trees]
        # Each feature's lines start with that of a gap, whose bin is -1.
        self._zero_line = np.cumsum(highest_bins + 2) - highest_bins - 1
        # A last tree, of one leaf that adds nothing, fills up lines.
        is_narrow = (splits.end[splits.roots[trees]] - splits.roots[trees] < MOST_LEAVES).all()
        shape = (len(trees) + 1, (highest_bins + 2).sum())
        self._reachable = np.full(shape, -1, np.int32 if is_narrow else np.int64)
        self._leaves = np.zeros((len(trees) + 1, splits.value.shape[1], MOST_LEAVES))
        _tabulate(splits, trees, self._zero_line, highest_bins, self._reachable, self._leaves)
        self._latest: tuple[bytes, list[tuple[int, Array, Array, Array]]] | None = None

    def add(
        self, wanted: Mask, table: Indices, swapped: Indices, new: Indices, sums: Floats
    ) -> None:
        """`new` is (swapped features, copies, rows), and `sums` is (copies, outputs, rows)."""
        scratch = np.full((3, _TILE, TREES_PER_LINE), -1, self._reachable.dtype)
        for output, lines, leaves, used in self._lines(wanted[self._trees]):
            _add_lines(
                lines, leaves, used, self._zero_line, table, swapped, new, scratch, output, sums
            )

    def _lines(self, wanted: Mask) -> list[tuple[int, Array, Array, Array]]:
        """Each output's wanted trees, side by side in eights. Kept for the next chunk."""
        if self._latest is None or self._latest[0] != wanted.tobytes():
            found = []
            for output in np.unique(self._outputs[wanted]).tolist():
                own = np.flatnonzero(wanted & (self._outputs == output))
                used = np.logical_or.reduceat(
                    self._splits_on[:, own], np.arange(0, len(own), TREES_PER_LINE), 1
                )
                eights = (
                    np.append(own, [-1] * (-len(own) % TREES_PER_LINE))
                    .astype(int)
                    .reshape(-1, TREES_PER_LINE)
                )
                arrays = (
                    self._reachable[eights].swapaxes(1, 2),
                    self._leaves[eights].swapaxes(1, 2),
                    used.T,
                )
                lines, leaves, used = map(np.ascontiguousarray, arrays)
                found.append((output, lines, leaves, used))
            self._latest = wanted.tobytes(), found
        return self._latest[1]


@kernel
def _tabulate(
    splits: Splits,
    trees: Indices,
    zero_line: Indices,
    highest_bins: Indices,
    reachable: Array,
    leaves: Floats,
) -> None:
    """A split that sends a bin right rules out the leaves on its left; the first other wins."""
    for place, tree in enumerate(trees):
        n_leaves = 0
        for node in range(splits.roots[tree], splits.end[splits.roots[tree]]):
            feature = splits.feature[node]
            if feature < 0:
                for k in range(leaves.shape[1]):
                    leaves[place, k, n_leaves] = splits.value[node, k]
                n_leaves += 1
                continue
            keep = ~(((1 << (splits.end[node + 1] - node) // 2) - 1) << n_leaves)
            own = reachable[
                place, zero_line[feature] - 1 : zero_line[feature] + highest_bins[feature] + 1
            ]
            flip, limit, codes = splits.flip[node], splits.limit[node], splits.category_set[node]
            if codes >= 0:
                for i in range(len(own)):
                    own[i] &= -1 if splits.category_sets[codes, i] else keep
            else:
                for i in range(len(own)):
                    own[i] &= -1 if (i - 1) ^ flip <= limit else keep


@kernel
def _add_lines(
    lines: Array,
    leaves: Floats,
    used: Mask,
    zero_line: Indices,
    table: Indices,
    swapped: Indices,
    new: Indices,
    scratch: Array,
    output: int,
    sums: Floats,
) -> None:
    all_leaves, shared, own = scratch[0], scratch[1], scratch[2]
    for eight in range(len(lines)):
        for start in range(0, table.shape[1], _TILE):
            stop = min(start + _TILE, table.shape[1])
            unchanged = all_leaves
            for feature in range(len(table)):
                if used[eight, feature] and not _is_among(feature, swapped):
                    bins = table[feature, start:stop]
                    _narrow(shared, unchanged, lines[eight], zero_line[feature], bins)
                    unchanged = shared
            for copy in range(len(sums)):
                remaining = unchanged
                for slot, feature in enumerate(swapped):
                    if used[eight, feature]:
                        bins = new[slot, copy, start:stop]
                        _narrow(own, remaining, lines[eight], zero_line[feature], bins)
                        remaining = own
                for k in range(leaves.shape[1]):
                    _add_first(remaining, leaves[eight, k], sums[copy, output + k, start:stop])


@kernel
def _is_among(feature: int, features: Indices) -> bool:
    found = False
    for other in features:
        found |= other == feature
    return found


@kernel
def _narrow(out: Array, before: Array, lines: Array, zero_line: int, bins: Indices) -> None:
    for row in range(len(bins)):
        at = row * TREES_PER_LINE
        and_lines(out, at, before, at, lines, (zero_line + bins[row]) * TREES_PER_LINE)


@kernel
def _add_first(remaining: Array, leaves: Floats, sums: Floats) -> None:
    # Flat, so that the compiler knows every stride.
    masks, values = remaining.flat, leaves.flat
    for row in range(len(sums)):
        total = sums[row]
        for tree in range(TREES_PER_LINE):
            total += values[tree * MOST_LEAVES + lowest_one(masks[row * TREES_PER_LINE + tree])]
        sums[row] = total
