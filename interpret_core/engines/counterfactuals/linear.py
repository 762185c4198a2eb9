"""The exact search for a linear model: branch and bound on runs of candidates, sorted by term."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.counterfactuals.base import Picks, Space
from interpret_core.engines.counterfactuals.exact import Cheapest, ExactSearch
from interpret_core.engines.counterfactuals.players import FEE
from interpret_core.engines.counterfactuals.sets import (
    LEVELS,
    TIE,
    Sets,
    level_of,
    next_set,
    start_sets,
)
from interpret_core.engines.linear import LinearEngine
from interpret_core.errors import Unsupported
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices


class Terms(NamedTuple):
    """Every player's candidates end to end, each player's from the least term up."""

    first: Indices
    terms: Floats
    # For one row: each candidate's shift, and each player's own term.
    shifts: Floats
    own: Floats
    # For each player a heap, from twice its `first` on. Node 1 stands for all its candidates, and
    # the nodes 2n and 2n + 1 for the halves of node n. It holds the cheapest of them.
    cheapest: Indices
    # (boxes, members, 3): the boxes yet to search, as each member's node, start and stop.
    stack: Indices

    @classmethod
    def of(cls, terms: list[Floats], most: int) -> "Terms":
        """Each player's terms are padded to a power of two, so that runs halve evenly."""
        sizes = [1 << (len(own) - 1).bit_length() for own in terms]
        padded = [
            np.pad(own, (0, n - len(own)), "edge") for own, n in zip(terms, sizes, strict=True)
        ]
        first, flat = np.cumsum([0, *sizes]), np.concatenate([np.zeros(0), *padded])
        depth = most * max(sizes, default=1).bit_length() + 2
        row = np.full(len(flat), np.inf), np.zeros(len(terms)), np.zeros(2 * len(flat), np.intp)
        return cls(first, flat, *row, np.zeros((depth, most, 3), np.intp))


class LinearSearch(ExactSearch):
    name = "linear"
    _has_pairs = False

    def __init__(
        self, engine: LinearEngine, space: Space, max_steps: int, checkpoint: Checkpoint
    ) -> None:
        super().__init__(engine, space, max_steps)
        self._features = [space.features_of(engine.encoding, player) for player in space.players]
        terms = list(map(self._sum, space.encode_candidates(engine.encoding, checkpoint)))
        if not all(np.isfinite(own).all() for own in terms):
            raise Unsupported("the model's steps make some values of the reference infinite")
        self._orders = [np.argsort(own, kind="stable") for own in terms]
        self._terms = Terms.of([np.sort(own) for own in terms], self._most)
        self._size = float(sum(np.abs(own).max() for own in terms) + np.abs(engine.raw).max())
        self.n_bytes = 5 * self._terms.terms.nbytes

    def _sum(self, table: Floats) -> Floats:
        """Add up what the terms of some columns add to the score."""
        return np.asarray(np.tile(self._weights, len(table) // len(self._weights)) @ table)

    def _for_rows(self, table: Array, places: Floats) -> Callable[[int], Cheapest]:
        terms, players = self._terms, self._space.players
        own = np.array([self._sum(table[features]) for features in self._features])

        def start(row: int) -> Cheapest:
            for player, order, first in zip(players, self._orders, terms.first, strict=False):
                terms.shifts[first : first + len(order)] = player.shifts(places[row])[order]
            terms.own[:] = own[:, row]
            fill_heaps(terms)
            return self._cheapest

        return start

    def _cheapest(self, sets: Sets, sign: float, low: float, high: float) -> Picks:
        picks, first = np.full(len(self._orders), -1), self._terms.first
        search_terms(self._terms, sets, sign, low, high, picks)
        changed = np.flatnonzero(picks >= 0).tolist()
        return {p: int(self._orders[p][picks[p] - first[p]]) for p in changed}


@kernel
def fill_heaps(terms: Terms) -> None:
    for player in range(len(terms.own)):
        first, size = terms.first[player], terms.first[player + 1] - terms.first[player]
        for node in range(2 * size - 1, 0, -1):
            best = first + node - size
            if node < size:
                best, other = (
                    terms.cheapest[2 * (first + node)],
                    terms.cheapest[2 * (first + node) + 1],
                )
                best = other if terms.shifts[other] < terms.shifts[best] else best
            terms.cheapest[2 * first + node] = best


@kernel
def search_terms(
    terms: Terms, sets: Sets, sign: float, low: float, high: float, picks: Indices
) -> None:
    best = np.inf
    for size in range(1, len(sets.at) + 1):
        scale = min(best - TIE - FEE * size, size + TIE)
        if scale <= 0:
            break
        _fill_curves(terms, sets, sign, scale)
        start_sets(sets, size)
        while best - TIE > FEE * size and next_set(
            sets, size, level_of(min(best - FEE * size, scale), scale), low
        ):
            best = _search_set(terms, sets, size, sign, low, high, best, picks)


@kernel
def _fill_curves(terms: Terms, sets: Sets, sign: float, scale: float) -> None:
    for player in range(len(terms.own)):
        for level in range(LEVELS):
            sets.curves[player, level] = -np.inf
        for at in range(terms.first[player], terms.first[player + 1]):
            if terms.shifts[at] < scale:
                level, gain = level_of(terms.shifts[at], scale), terms.terms[at] - terms.own[player]
                sets.curves[player, level] = max(sets.curves[player, level], sign * gain)
        for level in range(1, LEVELS):
            sets.curves[player, level] = max(
                sets.curves[player, level], sets.curves[player, level - 1]
            )


@kernel
def _search_set(
    terms: Terms,
    sets: Sets,
    size: int,
    sign: float,
    low: float,
    high: float,
    best: float,
    picks: Indices,
) -> float:
    """Return the least cost so far, and keep its picks."""
    stack, top = terms.stack, 0
    for slot in range(size):
        player = sets.members[slot]
        stack[0, slot, 0] = 1
        stack[0, slot, 1], stack[0, slot, 2] = terms.first[player], terms.first[player + 1]
    while top >= 0 and sets.steps[0] > 0:
        sets.steps[0] -= size
        cost, gain, least, most, widest, split = FEE * size, 0.0, 0.0, 0.0, 0.0, -1
        for slot in range(size):
            player = sets.members[slot]
            at, own = (
                terms.cheapest[2 * terms.first[player] + stack[top, slot, 0]],
                terms.own[player],
            )
            one = sign * (terms.terms[stack[top, slot, 1]] - own)
            other = sign * (terms.terms[stack[top, slot, 2] - 1] - own)
            cost, gain = cost + terms.shifts[at], gain + sign * (terms.terms[at] - own)
            least, most = least + min(one, other), most + max(one, other)
            if abs(one - other) > widest:
                widest, split = abs(one - other), slot
        if cost >= best - TIE or most < low or least > high:
            top -= 1
        elif split < 0 or low <= gain <= high:
            for player in range(len(picks)):
                picks[player] = -1
            for slot in range(size):
                player = sets.members[slot]
                picks[player] = terms.cheapest[2 * terms.first[player] + stack[top, slot, 0]]
            best, top = cost, top - 1
        else:
            for slot in range(size):
                for part in range(3):
                    stack[top + 1, slot, part] = stack[top, slot, part]
            # The half that gains less is searched first, since it tends to cost less.
            lower, upper = (top + 1, top) if sign > 0 else (top, top + 1)
            node, middle = stack[top, split, 0], (stack[top, split, 1] + stack[top, split, 2]) // 2
            stack[lower, split, 0], stack[lower, split, 2] = 2 * node, middle
            stack[upper, split, 0], stack[upper, split, 1] = 2 * node + 1, middle
            top += 1
    return best
