"""Going through the sets of players that might reach a goal, the most promising first.

What a set can add to the score is at most its players' curves, at shifts that fit into the room
together, plus what each pair of them can add beyond that.
"""

from typing import NamedTuple, Self

import numpy as np

from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices, Mask

LEVELS = 24
# Costs that differ by less are equal.
TIE = 1e-12


class Sets(NamedTuple):
    # (players, LEVELS): the most that a player adds by a shift of each level, or of a lower one.
    curves: Floats
    # (players, players), or empty if the score is a sum of the players' terms.
    pairs: Floats
    # The most that each player adds to any set. `order` lists the players by it.
    promise: Floats
    order: Indices
    # The current set, as positions in `order` and as players.
    at: Indices
    members: Indices
    # For the first members: the best sum of their curves at each level, and that of their pairs.
    curve_sums: Floats
    pair_sums: Floats
    # (options, players): the players of earlier options. No set may hold all those of one.
    earlier: Mask
    # One number: how many steps the search has left.
    steps: Indices

    @classmethod
    def empty(cls, n_players: int, most: int, has_pairs: bool) -> Self:
        return cls(
            np.zeros((n_players, LEVELS)),
            np.zeros((n_players * has_pairs,) * 2),
            np.zeros(n_players),
            np.arange(n_players),
            np.zeros(most, np.intp),
            np.zeros(most, np.intp),
            np.zeros((most + 1, LEVELS)),
            np.zeros(most + 1),
            np.zeros((0, n_players), bool),
            np.zeros(1, np.int64),
        )


@kernel
def level_of(shift: float, scale: float) -> int:
    """Rounding down keeps the levels of shifts that fit into `scale` from adding up to more."""
    return min(int(shift / scale * LEVELS), LEVELS - 1)


@kernel
def start_sets(sets: Sets, size: int) -> None:
    """Order the players, once the curves and pairs are filled in."""
    for player in range(len(sets.order)):
        promise = sets.promise[player] = _promise(sets, player, size)
        place = player
        while place and sets.promise[sets.order[place - 1]] < promise:
            sets.order[place] = sets.order[place - 1]
            place -= 1
        sets.order[place] = player
    for depth in range(size):
        sets.at[depth] = -1


@kernel
def resume_sets(sets: Sets, size: int) -> None:
    """Go on from the current set with new curves and pairs, in the same order."""
    most = -np.inf
    for place in range(len(sets.order) - 1, -1, -1):  # The promises must still fall.
        most = sets.promise[sets.order[place]] = max(most, _promise(sets, sets.order[place], size))
    for depth in range(size):
        _add_member(sets, depth, size, LEVELS - 1)


@kernel
def next_set(sets: Sets, size: int, top: int, need: float) -> bool:
    """Move on to the next set that might add `need` at levels that add up to `top` or less."""
    depth = 0 if sets.at[0] < 0 else size - 1
    while depth >= 0 and sets.steps[0] > 0:
        sets.steps[0] -= LEVELS
        sets.at[depth] += 1
        at, hope = sets.at[depth], -np.inf
        if at + size - depth <= len(sets.order):
            hope = sets.curve_sums[depth, top] + sets.pair_sums[depth]
            for place in range(at, at + size - depth):
                hope += sets.promise[sets.order[place]]
        if hope < need:
            depth -= 1
            continue
        sets.members[depth] = sets.order[at]
        if _repeats(sets, depth + 1):
            continue
        _add_member(sets, depth, size, top)
        if depth < size - 1:
            depth += 1
            sets.at[depth] = at
        elif sets.curve_sums[size, top] + sets.pair_sums[size] >= need:
            return True
    return False


@kernel
def _promise(sets: Sets, player: int, size: int) -> float:
    most = 0.0
    for other in range(len(sets.pairs)):
        most = max(most, sets.pairs[player, other])
    return float(sets.curves[player, LEVELS - 1] + (size - 1) * most)


@kernel
def _add_member(sets: Sets, depth: int, size: int, top: int) -> None:
    player, total = sets.members[depth], sets.pair_sums[depth]
    for before in range(depth if len(sets.pairs) else 0):
        total += sets.pairs[player, sets.members[before]]
    sets.pair_sums[depth + 1] = total
    for level in range(top if depth == size - 1 else 0, top + 1):
        best = -np.inf
        for own in range(level + 1):
            best = max(best, sets.curves[player, own] + sets.curve_sums[depth, level - own])
        sets.curve_sums[depth + 1, level] = best


@kernel
def _repeats(sets: Sets, n_members: int) -> bool:
    for option in range(len(sets.earlier)):
        shared = 0
        for member in range(n_members):
            shared += sets.earlier[option, sets.members[member]]
        if shared and sets.earlier[option, sets.members[n_members - 1]]:
            for player in range(len(sets.order)):
                shared -= sets.earlier[option, player]
            if not shared:
                return True
    return False
