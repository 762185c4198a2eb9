"""Leaves with few players: the whole background becomes two tables over a row's pattern.

Take a row with the pattern F and a background row with the pattern B. If they share a bit, no mix
of the two reaches the leaf. Otherwise, with p = |B| and q = |F|, each player in B gains the
integral of t^(p-1) (1-t)^q over [0, 1], and each in F loses that of t^p (1-t)^(q-1).

Let G(F) be the sum of t^|B| over the background rows that share no bit with F. The value of any
player i on the path is then whole[F] - without[F | i], where whole integrates G(F) (1-t)^|F| / t,
and without integrates G(F) (1-t)^(|F|-1) / t. That difference is a polynomial in t, so a few
Gauss-Legendre points give it exactly.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.paths import Paths, leading_to
from interpret_core.engines.trees.bins import Splits
from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices

# A pattern has 16 bits.
MOST_SLOTS = 16
_TILE_ROWS = 2048


class _Walk(NamedTuple):
    # The leaves and all that leads to them, in preorder.
    nodes: Indices
    # Where each leaf's two tables start.
    starts: Indices


class Tables:
    """Serves some ascending leaves. Call `count` for the background, `finish`, and then `add`."""

    def __init__(self, splits: Splits, paths: Paths, leaves: Indices) -> None:
        self._splits, self._paths = splits, paths
        self._n_slots = paths.n_slots[leaves]
        sizes = table_sizes(self._n_slots)
        first, wanted = leading_to(splits, leaves)
        self._walk = _Walk(first + np.flatnonzero(wanted), np.cumsum(sizes) - sizes)
        self._depth = int(paths.depth[leaves].max())
        self._entries = np.zeros(sizes.sum())
        self.n_bytes = self._entries.nbytes

    def count(self, bins: Indices, shares: Floats, checkpoint: Checkpoint) -> None:
        patterns = self._patterns(bins)
        for start in range(0, bins.shape[1], _TILE_ROWS):
            checkpoint()
            own = shares[start : start + _TILE_ROWS]
            _count(self._splits, self._paths, self._walk, bins, start, own, patterns, self._entries)

    def finish(self) -> None:
        scratch = np.empty((3, 2 ** int(self._n_slots.max())))
        _integrate(self._walk.starts, self._n_slots, _quadrature(), scratch, self._entries)

    def add(self, bins: Indices, places: Indices, values: Floats, checkpoint: Checkpoint) -> None:
        """Adds to (outputs, players, rows). `places` has each raw score's output, or -1."""
        patterns, players = self._patterns(bins), np.empty(MOST_SLOTS, np.int32)
        arrays = (self._splits, self._paths, self._walk, self._entries, bins, places)
        scratch = np.empty(_TILE_ROWS)
        for start in range(0, bins.shape[1], _TILE_ROWS):
            checkpoint()
            stop = min(start + _TILE_ROWS, bins.shape[1])
            _look_up(*arrays, start, stop, patterns, players, scratch, values)

    def _patterns(self, bins: Indices) -> Indices:
        return np.zeros((self._depth + 1, min(bins.shape[1], _TILE_ROWS)), np.uint16)


def table_sizes(n_slots: Indices) -> Indices:
    return 2 << n_slots.astype(np.int64)


class _Quadrature(NamedTuple):
    # Both by the number of points, and then the point.
    points: Floats
    # At k, the point's weight times (1-t)^(k-1) / t.
    factors: Floats
    # How many bits each pattern has.
    n_bits: Indices


@cache
def _quadrature() -> _Quadrature:
    most = MOST_SLOTS // 2
    points, factors = np.zeros((most + 1, most)), np.zeros((most + 1, most, MOST_SLOTS + 2))
    for n in range(1, most + 1):
        roots, weights = np.polynomial.legendre.leggauss(n)
        points[n, :n] = t = (roots + 1) / 2
        factors[n, :n] = (weights / 2 / t)[:, None] * (1 - t)[:, None] ** np.arange(
            -1, MOST_SLOTS + 1
        )
    return _Quadrature(points, factors, np.bitwise_count(np.arange(2**MOST_SLOTS)))


@kernel
def _descend(
    splits: Splits, paths: Paths, node: int, bins: Indices, start: int, stop: int, patterns: Indices
) -> None:
    """Derives the rows' patterns at a node from those at its parent."""
    parent, depth = paths.parent[node], paths.depth[node]
    column = bins[splits.feature[parent], start:stop]
    before, after = patterns[depth - 1], patterns[depth]
    bit, none = np.uint16(1 << paths.slot[parent]), np.uint16(0)
    if_left, if_right = (none, bit) if node == parent + 1 else (bit, none)
    if splits.category_set[parent] >= 0:
        is_left = splits.category_sets[splits.category_set[parent]]
        for row in range(len(column)):
            after[row] = before[row] | (if_left if is_left[column[row] + 1] else if_right)
    else:
        # In the bins' own width, so that the loop takes many rows at a time.
        narrow = column.dtype.type
        flip, limit = narrow(splits.flip[parent]), narrow(splits.limit[parent])
        for row in range(len(column)):
            after[row] = before[row] | (
                if_left if narrow(column[row] ^ flip) <= limit else if_right
            )


@kernel
def _count(
    splits: Splits,
    paths: Paths,
    walk: _Walk,
    bins: Indices,
    start: int,
    shares: Floats,
    patterns: Indices,
    entries: Floats,
) -> None:
    """Rows alternate between a leaf's two tables, so that fewer additions wait for each other."""
    leaf, n_rows = 0, len(shares)
    for node in walk.nodes:
        if paths.parent[node] >= 0:
            _descend(splits, paths, node, bins, start, start + n_rows, patterns)
        if paths.player[node] < 0:
            own, even = patterns[paths.depth[node]], entries[walk.starts[leaf] :]
            odd = even[1 << paths.n_slots[node] :]
            for pair in range(n_rows // 2):
                even[own[2 * pair]] += shares[2 * pair]
                odd[own[2 * pair + 1]] += shares[2 * pair + 1]
            if n_rows % 2:
                even[own[n_rows - 1]] += shares[n_rows - 1]
            leaf += 1


@kernel
def _integrate(
    starts: Indices, n_slots: Indices, rule: _Quadrature, scratch: Floats, entries: Floats
) -> None:
    """Turns each leaf's counts into its two tables, in place."""
    for leaf in range(len(starts)):
        size, n_points = 1 << n_slots[leaf], (n_slots[leaf] + 1) // 2
        whole, without, counts = entries[starts[leaf] :], entries[starts[leaf] + size :], scratch[2]
        for pattern in range(size):
            counts[pattern] = whole[pattern] + without[pattern]
            whole[pattern] = without[pattern] = 0.0
        for point in range(n_points):
            t, factors, sums = rule.points[n_points, point], rule.factors[n_points, point], counts
            # Each pass sums over the lowest bit and moves it to the top.
            for bit in range(n_slots[leaf]):
                met, failed = scratch[bit % 2], scratch[bit % 2, size // 2 :]
                for rest in range(size // 2):
                    met[rest] = sums[2 * rest] + t * sums[2 * rest + 1]
                    failed[rest] = sums[2 * rest]
                sums = met
            for pattern in range(size):
                n_bits = rule.n_bits[pattern]
                whole[pattern] += factors[np.uint8(n_bits + 1)] * sums[pattern]
                without[pattern] += factors[n_bits] * sums[pattern]


@kernel
def _look_up(
    splits: Splits,
    paths: Paths,
    walk: _Walk,
    entries: Floats,
    bins: Indices,
    places: Indices,
    start: int,
    stop: int,
    patterns: Indices,
    players: Indices,
    scratch: Floats,
    values: Floats,
) -> None:
    leaf = 0
    for node in walk.nodes:
        if paths.parent[node] >= 0:
            _descend(splits, paths, node, bins, start, stop, patterns)
        if paths.player[node] >= 0:
            players[paths.slot[node]] = paths.player[node]
            continue
        size, own = 1 << paths.n_slots[node], patterns[paths.depth[node]]
        whole, without = entries[walk.starts[leaf] :], entries[walk.starts[leaf] + size :]
        leaf += 1
        for k in range(splits.value.shape[1]):
            output, value = places[paths.output[node] + k], splits.value[node, k]
            for slot in range(paths.n_slots[node] if output >= 0 and value != 0 else 0):
                bit, sums = np.uint16(1 << slot), values[output, players[slot], start:stop]
                if 2 * size > len(sums):
                    for row in range(len(sums)):
                        sums[row] += value * (whole[own[row]] - without[np.uint16(own[row] | bit)])
                    continue
                for pattern in range(size):
                    scratch[pattern] = value * (whole[pattern] - without[np.uint16(pattern | bit)])
                for row in range(len(sums)):
                    sums[row] += scratch[own[row]]
