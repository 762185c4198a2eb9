"""Each leaf as a small game: the conditions on its path, merged by player.

A path's players get slots in the order in which they first appear. At a node, a row's *pattern*
has one bit for each slot whose conditions it has failed so far.
"""

from typing import NamedTuple

import numpy as np

from interpret_core.engines.trees.bins import Splits
from interpret_core.kernel import kernel
from interpret_core.types import Indices, Mask


class Paths(NamedTuple):
    """Each array has one entry for each node."""

    # -1 for a root.
    parent: Indices
    depth: Indices
    # Whose column a split reads, and that player's slot.
    player: Indices
    slot: Indices
    # How many slots the splits above the node have taken.
    n_slots: Indices
    # The tree's `first_output`.
    output: Indices


def find_paths(splits: Splits, player_of_feature: Indices) -> Paths:
    parent, depth, slot, n_slots = np.zeros((4, len(splits.feature)), np.int32)
    parent[splits.roots] = -1
    player = np.where(splits.feature < 0, -1, player_of_feature[splits.feature]).astype(np.int32)
    output = np.repeat(splits.first_output, splits.end[splits.roots] - splits.roots)
    paths = Paths(parent, depth, player, slot, n_slots, output)
    _trace(splits.end, paths)
    return paths


def leading_to(splits: Splits, leaves: Indices) -> tuple[int, Mask]:
    """Gives the first leaf's root, and marks the nodes from there on that lead to a leaf."""
    first = int(splits.roots[np.searchsorted(splits.roots, leaves[0], side="right") - 1])
    before = np.zeros(splits.end[first : leaves[-1] + 1].max() - first + 1, np.int32)
    before[leaves - first + 1] = 1
    np.cumsum(before, out=before)
    return first, before[splits.end[first : first + len(before) - 1] - first] > before[:-1]


@kernel
def _trace(end: Indices, paths: Paths) -> None:
    for node in range(len(end)):
        if paths.player[node] < 0:
            continue
        above = paths.parent[node]
        while above >= 0 and paths.player[above] != paths.player[node]:
            above = paths.parent[above]
        paths.slot[node] = paths.n_slots[node] if above < 0 else paths.slot[above]
        for child in (np.int64(node + 1), np.int64(end[node + 1])):
            paths.parent[child], paths.depth[child] = node, paths.depth[node] + 1
            paths.n_slots[child] = paths.n_slots[node] + (above < 0)
