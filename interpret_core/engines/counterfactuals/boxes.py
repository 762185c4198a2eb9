"""Branch and bound on boxes of candidates, for one set of players and the leaves that it reaches.

A box's nearest point gives its least cost, and is an answer if its leaves add enough. Otherwise
the box is split between that point and the best leaf of the tree that has the most to gain.
"""

from typing import NamedTuple

import numpy as np

from interpret_core.engines.counterfactuals.conditions import Conditions
from interpret_core.engines.counterfactuals.leaves import (
    FIRST,
    LAST,
    NEAREST,
    Leaves,
    Row,
    shift_to,
)
from interpret_core.engines.counterfactuals.players import FEE
from interpret_core.engines.counterfactuals.sets import TIE, Sets
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices

_MOST_BOXES, _MOST_LISTED = 2**10, 2**22


class Boxes(NamedTuple):
    """A stack of the boxes yet to search."""

    # (boxes, slots, 2 or more): a run's first and last candidate, or a set's words.
    sides: Array
    # The slot in which a box is narrower than its parent.
    slot: Indices
    # Where the parent's leaves are in `listed`.
    start: Indices
    stop: Indices
    # What the trees add that had only one leaf left in the parent, and are not listed.
    settled: Floats
    listed: Indices
    # The current box's nearest point, and its shifts.
    point: Indices
    shift: Floats

    @classmethod
    def empty(cls, most: int, n_words: int) -> "Boxes":
        sides = np.empty((_MOST_BOXES, most, max(n_words, 2)), np.int64)
        slot, start, stop = np.empty((3, _MOST_BOXES), np.intp)
        listed, point = np.empty(_MOST_LISTED, np.int32), np.empty(most, np.intp)
        return cls(sides, slot, start, stop, np.empty(_MOST_BOXES), listed, point, np.empty(most))


@kernel
def search_boxes(
    conditions: Conditions,
    row: Row,
    sets: Sets,
    leaves: Leaves,
    boxes: Boxes,
    n_leaves: int,
    size: int,
    low: float,
    high: float,
    best: float,
    picks: Indices,
) -> float:
    """Return the least cost so far, and keep its picks."""
    listed, top = boxes.listed, 0
    for slot in range(size):
        player = sets.members[slot]
        boxes.sides[0, slot, 0] = int(row.spans[player, FIRST])
        boxes.sides[0, slot, 1] = int(row.spans[player, LAST])
        for word in range(conditions.n_words[player]):
            boxes.sides[0, slot, word] = row.allowed[player, word]
    for leaf in range(n_leaves):
        listed[leaf] = leaf
    boxes.slot[0], boxes.start[0], boxes.stop[0], boxes.settled[0] = 0, 0, n_leaves, 0.0
    while top >= 0 and sets.steps[0] > 0:
        at, stop, room = boxes.start[top], boxes.stop[top], best - TIE - FEE * size
        shift = _find_nearest(conditions, row, sets, boxes, top, size)
        if shift >= room:
            top -= 1
            continue
        if 2 * stop - at > len(listed) or top + 1 == len(boxes.slot):
            sets.steps[0] = 0
            break
        sets.steps[0] -= stop - at + 8 * size
        narrowed, settled, end = boxes.slot[top], boxes.settled[top], stop
        n_words = conditions.n_words[sets.members[narrowed]]
        gain, most, least, rise, fall, highest, lowest = 0.0, 0.0, 0.0, 0.0, 0.0, -1, -1
        while at < stop:
            tree, first = leaves.tree[listed[at]], end
            own, upper, lower, up, down = np.nan, -np.inf, np.inf, -1, -1
            while at < stop and leaves.tree[listed[at]] == tree:
                leaf, at, entry = listed[at], at + 1, 0.0
                for slot in range(size):
                    entry += max(leaves.shift[leaf, slot], boxes.shift[slot])
                node = leaves.node[leaf, narrowed]
                if entry >= room or not _meets(conditions, boxes, top, narrowed, n_words, node):
                    continue
                listed[end], end, value = leaf, end + 1, leaves.gain[leaf]
                if value > upper:
                    upper, up = value, leaf
                if value < lower:
                    lower, down = value, leaf
                is_near = entry <= shift + TIE
                if is_near and _outside(conditions, sets, leaves, boxes, leaf, size) < 0:
                    own = value
            if upper == lower:
                settled, end = settled + upper, first
                continue
            gain, most, least = gain + own, most + upper, least + lower
            if upper - own > rise:
                rise, highest = upper - own, up
            if own - lower > fall:
                fall, lowest = own - lower, down
        gain += settled
        leaf = highest if gain < low else lowest
        if low <= gain <= high:
            for player in range(len(picks)):
                picks[player] = -1
            for slot in range(size):
                picks[sets.members[slot]] = boxes.point[slot]
            best, top = FEE * size + shift, top - 1
        elif most + settled < low or least + settled > high or leaf < 0:
            top -= 1
        else:
            slot = _outside(conditions, sets, leaves, boxes, leaf, size)
            _split(conditions, sets, boxes, top, size, slot, leaves.node[leaf, slot])
            for box in range(top, top + 2):
                boxes.slot[box], boxes.settled[box] = slot, settled
                boxes.start[box], boxes.stop[box] = stop, end
            top += 1
    return best


@kernel
def _find_nearest(
    conditions: Conditions, row: Row, sets: Sets, boxes: Boxes, box: int, size: int
) -> float:
    total = 0.0
    for slot in range(size):
        player, point, shift = sets.members[slot], 0, np.inf
        first = conditions.first[player]
        if conditions.n_words[player]:
            for kind in range(conditions.first[player + 1] - first):
                is_in = boxes.sides[box, slot, kind >> 6] >> (kind & 63) & 1
                if is_in and row.shifts[first + kind] < shift:
                    point, shift = kind, row.shifts[first + kind]
            sets.steps[0] -= 16 * conditions.n_words[player]
        else:
            point = max(int(row.spans[player, NEAREST]), boxes.sides[box, slot, 0])
            point = min(point, boxes.sides[box, slot, 1])
            shift = shift_to(conditions, row, player, point)
        boxes.point[slot], boxes.shift[slot] = point, shift
        total += shift
    return total


@kernel
def _meets(
    conditions: Conditions, boxes: Boxes, box: int, slot: int, n_words: int, node: int
) -> bool:
    """Whether a side of the box has a candidate that meets the node's condition."""
    if node < 0:
        return True
    low = conditions.low[node]
    if not n_words:
        is_below = conditions.high[node] < boxes.sides[box, slot, 0]
        return not is_below and low <= boxes.sides[box, slot, 1]
    shared = 0
    for word in range(n_words):
        shared |= conditions.words[low + word] & boxes.sides[box, slot, word]
    return shared != 0


@kernel
def _outside(
    conditions: Conditions, sets: Sets, leaves: Leaves, boxes: Boxes, leaf: int, size: int
) -> int:
    """Give the slot in which the nearest point is furthest outside the leaf, or -1."""
    found, furthest = -1, -np.inf
    for slot in range(size):
        node, point = leaves.node[leaf, slot], boxes.point[slot]
        if node < 0:
            continue
        if conditions.n_words[sets.members[slot]]:
            is_in = conditions.words[conditions.low[node] + (point >> 6)] >> (point & 63) & 1 != 0
        else:
            is_in = conditions.low[node] <= point <= conditions.high[node]
        if not is_in and leaves.shift[leaf, slot] - boxes.shift[slot] > furthest:
            found, furthest = slot, leaves.shift[leaf, slot] - boxes.shift[slot]
    return found


@kernel
def _split(
    conditions: Conditions, sets: Sets, boxes: Boxes, box: int, size: int, slot: int, node: int
) -> None:
    """Leave the part with the nearest point in its place, and put the rest on top of it."""
    sides, low, n_words = boxes.sides, conditions.low[node], conditions.n_words[sets.members[slot]]
    for other in range(size):
        for word in range(max(conditions.n_words[sets.members[other]], 2)):
            sides[box + 1, other, word] = sides[box, other, word]
    for word in range(n_words):
        sides[box, slot, word] &= ~conditions.words[low + word]
        sides[box + 1, slot, word] &= conditions.words[low + word]
    if not n_words and boxes.point[slot] < low:
        sides[box, slot, 1], sides[box + 1, slot, 0] = low - 1, low
    elif not n_words:
        high = conditions.high[node]
        sides[box, slot, 0], sides[box + 1, slot, 1] = high + 1, high
