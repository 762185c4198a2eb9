"""Leaves with many players: one row's pattern is paired with each background row's.

Going down a tree, a background row is dropped once it has failed a player that the explained row
has failed too. Few pairs are left at a deep leaf.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import beta

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.paths import Paths, leading_to
from interpret_core.engines.trees.bins import Splits, goes_left
from interpret_core.engines.trees.vectors import count_ones, lowest_one
from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices, Mask

# A pattern is a signed word of 64 bits.
MOST_SLOTS = 63
_BACKGROUND_TILE = 1024
# Pairs of rows times trees, between two checkpoints.
_CALL_WORK = 2**20


class _Stack(NamedTuple):
    """Holds, by depth, the patterns of the explained row and the remaining background rows."""

    own: Indices
    n_left: Indices
    rows: Indices
    patterns: Indices
    # By slot.
    players: Indices
    gains: Floats


class Pairs:
    """Computes the values of some leaves, which must be in ascending order."""

    def __init__(self, splits: Splits, paths: Paths, leaves: Indices) -> None:
        self._splits, self._paths = splits, paths
        first, wanted = leading_to(splits, leaves)
        self._wanted = np.concatenate([np.zeros(first, bool), wanted])
        self._depth = int(paths.depth[leaves].max())

    def add(
        self,
        bins: Indices,
        background: Indices,
        shares: Floats,
        places: Indices,
        values: Floats,
        checkpoint: Checkpoint,
    ) -> None:
        """Adds to (outputs, players, rows). `places` has each raw score's output, or -1."""
        tile = min(len(shares), _BACKGROUND_TILE)
        own, n_left = np.zeros((2, self._depth + 1), np.int64)
        rows, patterns = np.zeros((2, self._depth + 1, tile), np.int64)
        players, gains = np.zeros(MOST_SLOTS, np.int32), np.zeros(MOST_SLOTS)
        stack = _Stack(own, n_left, rows, patterns, players, gains)
        arrays = (self._splits, self._paths, self._wanted, bins, background, shares, places)
        step = max(1, _CALL_WORK // (tile * len(self._splits.roots)))
        for first in range(0, len(shares), tile):
            n_left[0], rows[0] = min(tile, len(shares) - first), np.arange(first, first + tile)
            for start in range(0, bins.shape[1], step):
                checkpoint()
                _pair(*arrays, start, min(start + step, bins.shape[1]), _weights(), stack, values)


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
    bins: Indices,
    background: Indices,
    shares: Floats,
    places: Indices,
    start: int,
    stop: int,
    weights: Floats,
    stack: _Stack,
    values: Floats,
) -> None:
    for root in splits.roots:
        for row in range(start, stop):
            node, end = int(root), min(splits.end[root], len(wanted))
            while node < end:
                if not wanted[node] or (
                    node > root and not _descend(splits, paths, node, bins, row, background, stack)
                ):
                    node = int(splits.end[node])
                    continue
                if paths.player[node] >= 0:
                    stack.players[paths.slot[node]] = paths.player[node]
                else:
                    _gains(paths.depth[node], paths.n_slots[node], shares, weights, stack)
                    for k in range(splits.value.shape[1]):
                        output, value = places[paths.output[node] + k], splits.value[node, k]
                        for slot in range(paths.n_slots[node] if output >= 0 else 0):
                            values[output, stack.players[slot], row] += value * stack.gains[slot]
                node += 1


@kernel
def _descend(
    splits: Splits,
    paths: Paths,
    node: int,
    bins: Indices,
    row: int,
    background: Indices,
    stack: _Stack,
) -> bool:
    """Fills the node's entry in the stack from its parent's. Says whether any pair is left."""
    parent, depth = paths.parent[node], paths.depth[node]
    feature, slot, is_left = splits.feature[parent], paths.slot[parent], node == parent + 1
    fails = goes_left(splits, parent, bins[feature, row]) != is_left
    own = stack.own[depth] = stack.own[depth - 1] | np.int64(fails) << slot
    rows, patterns, column = stack.rows[depth - 1], stack.patterns[depth - 1], background[feature]
    kept_rows, kept_patterns, n_kept = stack.rows[depth], stack.patterns[depth], 0
    for at in range(stack.n_left[depth - 1]):
        fails = goes_left(splits, parent, column[np.uint64(rows[at])]) != is_left
        pattern = patterns[at] | np.int64(fails) << slot
        kept_rows[np.uint64(n_kept)], kept_patterns[np.uint64(n_kept)] = rows[at], pattern
        n_kept += pattern & own == 0
    stack.n_left[depth] = n_kept
    return n_kept > 0


@kernel
def _gains(depth: int, n_slots: int, shares: Floats, weights: Floats, stack: _Stack) -> None:
    """Computes each slot's value at a leaf that is worth 1."""
    own, gains, loss = stack.own[depth], stack.gains, 0.0
    q = count_ones(own)
    for slot in range(n_slots):
        gains[slot] = 0.0
    for at in range(stack.n_left[depth]):
        pattern, share = stack.patterns[depth, at], shares[stack.rows[depth, at]]
        p = count_ones(pattern)
        gain = share * weights[p, q]
        loss += share * weights[q, p]
        while pattern:
            gains[lowest_one(pattern)] += gain
            pattern &= pattern - 1
    while own:
        gains[lowest_one(own)] = -loss
        own &= own - 1
