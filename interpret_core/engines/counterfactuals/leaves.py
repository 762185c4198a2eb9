"""The leaves that one row can reach by changing a few players, and what they can add."""

from typing import NamedTuple

import numpy as np

from interpret_core.engines.counterfactuals.conditions import Conditions
from interpret_core.engines.counterfactuals.players import JUMP
from interpret_core.engines.counterfactuals.sets import LEVELS, Sets, level_of
from interpret_core.engines.trees.bins import Splits, goes_left
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices

# The columns of `Row.spans`, as `Player.spans` gives them.
FIRST, LAST, NEAREST, RANK, HAS_GAP = range(5)


class Row(NamedTuple):
    bins: Indices
    # For the players with runs.
    spans: Floats
    # For the players with sets: the shift to each kind, and the allowed kinds as bits.
    shifts: Floats
    allowed: Array
    # The least shift of each player.
    least: Floats
    # What each tree adds to the row's own score.
    own: Floats
    # For the nodes within reach: the least shift that meets its condition, and the row's own child.
    entry: Floats
    child: Indices


class Leaves(NamedTuple):
    """Leaves in the order of their trees. Each has a slot for every player that changes."""

    tree: Indices
    gain: Floats
    n_slots: Indices
    # (leaves, slots): the player, the node whose condition it must meet or -1, and its least shift.
    player: Indices
    node: Indices
    shift: Floats

    @classmethod
    def empty(cls, size: int, most: int) -> "Leaves":
        tree, n_slots = np.empty((2, size), np.int32)
        player, node = np.empty((2, size, most), np.int32)
        return cls(tree, np.empty(size), n_slots, player, node, np.empty((size, most)))


@kernel
def shift_to(conditions: Conditions, row: Row, player: int, candidate: int) -> float:
    """Give the shift to a candidate of a player with runs."""
    rank = conditions.ranks[conditions.first[player] + candidate]
    return JUMP if row.spans[player, HAS_GAP] else float(abs(rank - row.spans[player, RANK]))


@kernel
def _entry(conditions: Conditions, row: Row, player: int, node: int) -> float:
    if conditions.n_words[player]:
        for word in range(conditions.n_words[player]):
            if conditions.words[conditions.low[node] + word] & row.allowed[player, word]:
                return float(row.least[player])
        return np.inf
    low = max(conditions.low[node], int(row.spans[player, FIRST]))
    high = min(conditions.high[node], int(row.spans[player, LAST]))
    if low > high:
        return np.inf
    return shift_to(conditions, row, player, min(max(int(row.spans[player, NEAREST]), low), high))


@kernel
def start_row(splits: Splits, conditions: Conditions, row: Row) -> None:
    """Fill in what follows from the row's bins, spans and shifts."""
    for tree in range(len(splits.roots)):
        node = splits.roots[tree]
        while splits.feature[node] >= 0:
            is_left = goes_left(splits, node, row.bins[splits.feature[node]])
            node = node + 1 if is_left else splits.end[node + 1]
        row.own[tree] = conditions.value[node]
    for player in range(len(row.least)):
        row.least[player], first = np.inf, conditions.first[player]
        for word in range(conditions.n_words[player]):
            row.allowed[player, word] = 0
        for kind in range(
            conditions.first[player + 1] - first if conditions.n_words[player] else 0
        ):
            if row.shifts[first + kind] < np.inf:
                row.allowed[player, kind >> 6] |= 1 << (kind & 63)
                row.least[player] = min(row.least[player], row.shifts[first + kind])
        low, high = int(row.spans[player, FIRST]), int(row.spans[player, LAST])
        if not conditions.n_words[player] and low <= high:
            nearest = min(max(int(row.spans[player, NEAREST]), low), high)
            row.least[player] = shift_to(conditions, row, player, nearest)


@kernel
def reach(
    splits: Splits,
    conditions: Conditions,
    row: Row,
    sets: Sets,
    leaves: Leaves,
    stack: Leaves,
    size: int,
    is_open: bool,
    room: float,
    sign: float,
) -> int:
    """List the leaves that `size` players can reach by shifts below `room`, and count them.

    They are the current set's members, or any players if the walk is open. An open walk notes
    each node's `entry` and `child` for the walks that follow it. The stack's `tree` holds nodes.
    """
    n_leaves, n_steps = 0, 0
    for tree in range(len(splits.roots)):
        stack.tree[0], stack.n_slots[0], top = splits.roots[tree], 0 if is_open else size, 0
        for slot in range(stack.n_slots[0]):
            stack.player[0, slot], stack.node[0, slot] = sets.members[slot], -1
            stack.shift[0, slot] = row.least[sets.members[slot]]
        while top >= 0:
            node, n_slots, n_steps = stack.tree[top], stack.n_slots[top], n_steps + 1
            if splits.feature[node] < 0:
                if n_leaves == len(leaves.tree):
                    sets.steps[0] = 0
                    return 0
                leaves.tree[n_leaves], leaves.n_slots[n_leaves] = tree, n_slots
                leaves.gain[n_leaves] = sign * (conditions.value[node] - row.own[tree])
                for slot in range(n_slots):
                    leaves.player[n_leaves, slot] = stack.player[top, slot]
                    leaves.node[n_leaves, slot] = stack.node[top, slot]
                    leaves.shift[n_leaves, slot] = stack.shift[top, slot]
                n_leaves, top = n_leaves + 1, top - 1
                continue
            player, own = conditions.player[node], n_slots
            for slot in range(n_slots):
                own = slot if stack.player[top, slot] == player else own
            if is_open:
                is_left = goes_left(splits, node, row.bins[splits.feature[node]])
                row.child[node] = node + 1 if is_left else splits.end[node + 1]
            near = row.child[node]
            if player < 0 or own == size:
                stack.tree[top] = near
                continue
            far = splits.end[node + 1] if near == node + 1 else node + 1
            if is_open:
                row.entry[near] = _entry(conditions, row, player, near)
                row.entry[far] = _entry(conditions, row, player, far)
            left = room
            for slot in range(n_slots):
                left -= 0.0 if slot == own else stack.shift[top, slot]
            # The far child goes on top, unless the near one is out of reach and leaves its place.
            stays = own == n_slots or row.entry[near] < left
            if stays:
                stack.tree[top] = near
                if own < n_slots:
                    stack.node[top, own], stack.shift[top, own] = near, row.entry[near]
            if row.entry[far] >= left:
                top -= not stays
                continue
            if stays:
                top += 1
                for slot in range(n_slots):
                    stack.player[top, slot] = stack.player[top - 1, slot]
                    stack.node[top, slot] = stack.node[top - 1, slot]
                    stack.shift[top, slot] = stack.shift[top - 1, slot]
            stack.tree[top], stack.n_slots[top] = far, max(n_slots, own + 1)
            stack.player[top, own], stack.node[top, own] = player, far
            stack.shift[top, own] = row.entry[far]
    sets.steps[0] -= n_steps
    return n_leaves


@kernel
def fill_bounds(
    row: Row, sets: Sets, leaves: Leaves, n_leaves: int, scale: float, curves: Floats, pairs: Floats
) -> None:
    """Fill in the sets' curves and pairs from an open walk.

    `curves` and `pairs` hold one tree's at a time, and are zero before and after. What a leaf adds
    beyond its players' curves counts for the pair of the first two.
    """
    for player in range(len(sets.curves)):
        for level in range(LEVELS):
            is_open = row.least[player] < scale and level >= level_of(row.least[player], scale)
            sets.curves[player, level] = 0.0 if is_open else -np.inf
        for other in range(len(sets.curves)):
            sets.pairs[player, other] = 0.0
    sets.steps[0] -= 4 * n_leaves + len(sets.curves) ** 2 // 8
    stop = 0
    while stop < n_leaves:
        start = stop
        while stop < n_leaves and leaves.tree[stop] == leaves.tree[start]:
            if leaves.n_slots[stop] == 1 and leaves.gain[stop] > 0:
                player = leaves.player[stop, 0]
                for level in range(level_of(leaves.shift[stop, 0], scale), LEVELS):
                    more = max(leaves.gain[stop] - curves[player, level], 0.0)
                    curves[player, level] += more
                    sets.curves[player, level] += more
            stop += 1
        for leaf in range(start, stop):
            if leaves.n_slots[leaf] > 1:
                one, other = leaves.player[leaf, 0], leaves.player[leaf, 1]
                more = leaves.gain[leaf] - pairs[one, other]
                for slot in range(leaves.n_slots[leaf]):
                    level = level_of(leaves.shift[leaf, slot], scale)
                    more -= curves[leaves.player[leaf, slot], level]
                if more > 0:
                    pairs[one, other] = pairs[other, one] = pairs[one, other] + more
                    sets.pairs[one, other] = sets.pairs[other, one] = sets.pairs[one, other] + more
        for leaf in range(start, stop):
            one = leaves.player[leaf, 0]
            if leaves.n_slots[leaf] > 1:
                pairs[one, leaves.player[leaf, 1]] = pairs[leaves.player[leaf, 1], one] = 0.0
            for level in range(LEVELS if leaves.n_slots[leaf] == 1 else 0):
                curves[one, level] = 0.0
