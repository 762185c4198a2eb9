"""Leaves with many players: each row's pattern is paired with each background row's.

Going down a tree, a pair is dropped once both its rows have failed the same player, so few are left
at a deep leaf. Pairs travel as *items*. An item is a background row and a word, which has one bit
for each of 64 rows.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import beta

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.paths import Paths, leading_to
from interpret_core.engines.trees.bins import Splits
from interpret_core.engines.trees.vectors import MOST_COPIES, add_to_copies, count_ones, lowest_one
from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices, Mask

# A pattern is a signed word of 64 bits.
MOST_SLOTS = 63
_WORDS, _BACKGROUND_TILE = 8, 128
_TILE_ROWS = 64 * _WORDS
# Nodes times words, between two checkpoints.
_CALL_WORK = 2**18


class _Stack(NamedTuple):
    # These are by depth. An item's `who` is its background row times `_WORDS`, plus its word.
    row_patterns: Indices
    background_patterns: Indices
    n_items: Indices
    who: Indices
    alive: Indices
    # For each word, the rows that have failed the player at hand.
    failed: Indices
    # By slot.
    players: Indices


class Pairs:
    """Computes the values of some leaves, which must be in ascending order."""

    def __init__(self, splits: Splits, paths: Paths, leaves: Indices) -> None:
        self._splits, self._paths = splits, paths
        first, wanted = leading_to(splits, leaves)
        self._wanted = np.zeros(len(splits.end), bool)
        self._wanted[first : first + len(wanted)] = wanted
        self._roots = splits.roots[self._wanted[splits.roots]]
        self._depth = int(paths.depth[leaves].max())

    def add(
        self,
        bins: Indices,
        background: Indices,
        shares: Floats,
        places: Indices,
        values: Floats,
        checkpoint: Checkpoint,
    ) -> Indices:
        """Adds to (outputs, players, rows). `places` has each raw score's output, or -1.

        It returns how often a pair reached a leaf, by the leaf's number of slots.
        """
        n_outputs, n_players, n_rows = values.shape
        width = -(-n_players // MOST_COPIES) * MOST_COPIES
        reached = np.zeros(MOST_SLOTS + 1, np.int64)
        for start in range(0, n_rows, _TILE_ROWS):
            rows = np.ascontiguousarray(bins[:, start : start + _TILE_ROWS])
            sums = np.zeros((rows.shape[1], n_outputs, width))
            for first in range(0, len(shares), _BACKGROUND_TILE):
                some = slice(first, first + _BACKGROUND_TILE)
                tile = rows, np.ascontiguousarray(background[:, some]), shares[some]
                stack = self._start(rows.shape[1], len(shares[some]))
                for roots in self._calls(len(stack.failed)):
                    checkpoint()
                    trees = self._splits, self._paths, self._wanted, roots
                    _pair(*trees, *tile, places, _weights(), stack, sums, reached)
            values[..., start : start + _TILE_ROWS] += sums[..., :n_players].transpose(1, 2, 0)
        return reached

    def _calls(self, n_words: int) -> list[Indices]:
        call = self._roots.astype(np.int64) * n_words // _CALL_WORK
        return np.split(self._roots, np.flatnonzero(np.diff(call)) + 1)

    def _start(self, n_rows: int, n_background: int) -> _Stack:
        n_words, levels = -(-n_rows // 64), self._depth + 1
        n_items = n_words * n_background
        who, alive = np.empty((levels, n_items), np.uint16), np.empty((levels, n_items), np.int64)
        who[0] = np.add.outer(_WORDS * np.arange(n_background), np.arange(n_words)).ravel()
        alive[0] = -1
        alive[0, n_words - 1 :: n_words] = (1 << n_rows % 64) - 1 or -1
        return _Stack(
            np.zeros((levels, n_rows), np.int64),
            np.zeros((levels, n_background), np.int64),
            np.full(levels, n_items),
            who,
            alive,
            np.zeros(n_words, np.int64),
            np.zeros(MOST_SLOTS, np.int64),
        )


@cache
def _weights() -> Floats:
    """At [p, q], the share of each of p players who must be present while q others are absent."""
    p, q = np.ogrid[: MOST_SLOTS + 1, : MOST_SLOTS + 1]
    return np.where(p > 0, beta(np.maximum(p, 1), q + 1), 0)


@kernel
def _pair(
    splits: Splits,
    paths: Paths,
    wanted: Mask,
    roots: Indices,
    rows: Indices,
    background: Indices,
    shares: Floats,
    places: Indices,
    weights: Floats,
    stack: _Stack,
    sums: Floats,
    reached: Indices,
) -> None:
    """It is one function, since a call that passes these tuples costs more than a node's work."""
    _, n_outputs, width = sums.shape
    # With few players, each has its own bit, and one instruction adds to all of a pattern's.
    is_narrow = width <= 3 * MOST_COPIES
    who, alive, failed = stack.who, stack.alive, stack.failed
    for root in roots:
        node = np.int64(root)
        while node < splits.end[root]:
            if not wanted[node]:
                node = np.int64(splits.end[node])
                continue
            depth, n_kept = np.uint64(paths.depth[node]), np.uint64(0)
            ours, theirs = stack.row_patterns[depth], stack.background_patterns[depth]
            if node > root:
                parent, above = np.uint64(paths.parent[node]), depth - np.uint64(1)
                bit = np.int64(paths.player[parent] if is_narrow else paths.slot[parent])
                feature, codes = splits.feature[parent], splits.category_set[parent]
                is_left = paths.parent[node] + 1 == node
                for bins, before, after in (
                    (rows[feature], stack.row_patterns[above], ours),
                    (background[feature], stack.background_patterns[above], theirs),
                ):
                    if codes >= 0:
                        goes_left = splits.category_sets[codes]
                        for at in range(len(bins)):
                            fails = goes_left[bins[at] + 1] != is_left
                            after[at] = before[at] | np.int64(fails) << bit
                    else:
                        flip, limit = splits.flip[parent], splits.limit[parent]
                        for at in range(len(bins)):
                            fails = (np.int32(bins[at] ^ flip) <= limit) != is_left
                            after[at] = before[at] | np.int64(fails) << bit
                for word in range(len(failed)):
                    some, bits = ours[64 * word : 64 * word + 64], 0
                    for at in range(len(some)):
                        bits |= (some[at] >> bit & 1) << at
                    failed[word] = bits
                for at in range(stack.n_items[above]):
                    item = who[above, at]
                    both = failed[np.uint64(item % _WORDS)] & -(
                        theirs[np.uint64(item // _WORDS)] >> bit & 1
                    )
                    left = alive[above, at] & ~both
                    who[depth, n_kept], alive[depth, n_kept] = item, left
                    n_kept += np.uint64(left != 0)
                stack.n_items[depth] = n_kept
                if not n_kept:
                    node = np.int64(splits.end[node])
                    continue
            if paths.player[node] >= 0:
                stack.players[paths.slot[node]] = paths.player[node]
                node += 1
                continue
            n_slots, n_pairs = paths.n_slots[node], 0
            for k in range(splits.value.shape[1]):
                output, value = places[paths.output[node] + k], splits.value[node, k]
                if output < 0 or value == 0:
                    continue
                for at in range(np.int64(n_kept)):
                    other, left = np.uint64(who[depth, at] // _WORDS), alive[depth, at]
                    first, pattern = 64 * np.int64(who[depth, at] % _WORDS), theirs[other]
                    worth, p = value * shares[other], np.uint64(count_ones(pattern))
                    while left:
                        row = first + lowest_one(left)
                        own, left, n_pairs = ours[np.uint64(row)], left & (left - 1), n_pairs + 1
                        q = np.uint64(count_ones(own))
                        gain, loss = worth * weights[p, q], -worth * weights[q, p]
                        if is_narrow:
                            start = (row * n_outputs + output) * width
                            for shift in range(0, width, MOST_COPIES):
                                add_to_copies(sums, start + shift, pattern >> shift, gain)
                                add_to_copies(sums, start + shift, own >> shift, loss)
                        else:
                            for slot in range(n_slots):
                                change = gain * (pattern >> slot & 1) + loss * (own >> slot & 1)
                                sums[row, output, stack.players[slot]] += change
            reached[n_slots] += n_pairs
            node += 1
