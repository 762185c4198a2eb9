"""The exact search for a sum of trees: sets of players by size, and boxes within each set."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.counterfactuals.base import Picks, Space
from interpret_core.engines.counterfactuals.boxes import Boxes, search_boxes
from interpret_core.engines.counterfactuals.conditions import Conditions, read_conditions
from interpret_core.engines.counterfactuals.exact import Cheapest, ExactSearch
from interpret_core.engines.counterfactuals.leaves import Leaves, Row, fill_bounds, reach, start_row
from interpret_core.engines.counterfactuals.players import FEE
from interpret_core.engines.counterfactuals.sets import (
    LEVELS,
    TIE,
    Sets,
    level_of,
    next_set,
    resume_sets,
    start_sets,
)
from interpret_core.engines.trees.bins import Splits
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices

_MOST_LEAVES = 2**20
# The bounds are made anew once a cheaper option has cut the room for shifts to this share.
_STALE = 0.85
# These steps take a few seconds. An option of three changes takes about four for each node and
# player, and each further change multiplies that.
_UNIT_STEPS, _STEPS_PER_CHANGE = 2**28, 4


class Work(NamedTuple):
    """The arrays in which the kernels work, since they allocate nothing."""

    row: Row
    leaves: Leaves
    stack: Leaves
    boxes: Boxes
    curves: Floats
    pairs: Floats

    @classmethod
    def empty(cls, splits: Splits, conditions: Conditions, depth: int, most: int) -> "Work":
        n_players, n_nodes = len(conditions.n_words), len(splits.feature)
        n_words = int(conditions.n_words.max())
        row = Row(
            np.zeros(splits.feature.max() + 1, np.int32),
            np.zeros((n_players, 5)),
            np.zeros(len(conditions.ranks)),
            np.zeros((n_players, n_words), np.int64),
            np.zeros(n_players),
            np.zeros(len(splits.roots)),
            np.empty(n_nodes),
            np.empty(n_nodes, np.int32),
        )
        leaves, stack = (Leaves.empty(n, most) for n in (min(n_nodes, _MOST_LEAVES), depth + 2))
        bounds = np.zeros((n_players, LEVELS)), np.zeros((n_players, n_players))
        return cls(row, leaves, stack, Boxes.empty(most, n_words), *bounds)


class TreeSearch(ExactSearch):
    name = "trees"
    _has_pairs = True

    def __init__(
        self, engine: TreeEngine, space: Space, max_steps: int, checkpoint: Checkpoint
    ) -> None:
        super().__init__(engine, space, max_steps)
        self._splits = splits = engine.bins.splits
        self._depth, forest = engine.forest.nodes.depth, engine.forest
        outputs = splits.first_output[:, None] + np.arange(splits.value.shape[1])
        weights = self._weights[outputs].repeat(splits.end[splits.roots] - splits.roots, axis=0)
        value = np.einsum("no,no->n", splits.value, weights) / forest.divisor
        features = [space.features_of(engine.encoding, player) for player in space.players]
        pools = space.encode_candidates(engine.encoding, checkpoint)
        self._conditions, self._kinds = read_conditions(
            splits, value, space.players, features, pools
        )
        largest = np.maximum.reduceat(np.abs(value), splits.roots)
        self._size = float(largest.sum() + np.abs(forest.offset).sum())
        self.n_bytes = sum(array.nbytes for array in self._conditions)
        steps = len(value) * len(space.players) * _STEPS_PER_CHANGE ** max(self._most - 2, 0)
        self.unit_options = _UNIT_STEPS // min(steps, max_steps)

    def _for_rows(self, table: Array, places: Floats) -> Callable[[int], Cheapest]:
        splits, conditions, players = self._splits, self._conditions, self._space.players
        work = Work.empty(splits, conditions, self._depth, self._most)
        spans = np.zeros((len(places), *work.row.spans.shape))
        for number in set(range(len(players))) - self._kinds.keys():
            spans[:, number] = players[number].spans(places)

        def start(row: int) -> Cheapest:
            work.row.bins[:], work.row.spans[:] = table[: len(work.row.bins), row], spans[row]
            shifts = {number: players[number].shifts(places[row]) for number in self._kinds}
            for number, kinds in self._kinds.items():
                own = work.row.shifts[conditions.first[number] : conditions.first[number + 1]]
                own.fill(np.inf)
                np.minimum.at(own, kinds, shifts[number])
            start_row(splits, conditions, work.row)

            def cheapest(sets: Sets, sign: float, low: float, high: float) -> Picks:
                found = np.full(len(players), -1)
                search_trees(splits, conditions, work, sets, sign, low, high, found)
                picks = {number: pick for number, pick in enumerate(found.tolist()) if pick >= 0}
                for number in picks.keys() & shifts.keys():
                    of_kind = np.where(self._kinds[number] == picks[number], shifts[number], np.inf)
                    picks[number] = int(of_kind.argmin())
                return picks

            return cheapest

        return start


@kernel
def search_trees(
    splits: Splits,
    conditions: Conditions,
    work: Work,
    sets: Sets,
    sign: float,
    low: float,
    high: float,
    picks: Indices,
) -> None:
    """Fill in the cheapest picks by which sign times the score gains from `low` to `high`."""
    row, leaves, best = work.row, work.leaves, np.inf
    for size in range(1, len(sets.at) + 1):
        scale = np.inf
        while sets.steps[0] > 0 and best - TIE - FEE * size > 0:
            room = min(best - TIE - FEE * size, size + TIE)
            is_open = room < _STALE * scale
            if not is_open and not next_set(sets, size, level_of(room, scale), low):
                break
            # The walk sums shifts in another order than the boxes do, so it gets a little more.
            limit = room + TIE / (2 if is_open else 4)
            n = reach(splits, conditions, row, sets, leaves, work.stack, size, is_open, limit, sign)
            if is_open:
                fill_bounds(row, sets, leaves, n, room, work.curves, work.pairs)
                if scale == np.inf:
                    start_sets(sets, size)
                else:
                    resume_sets(sets, size)
                scale = room
            else:
                best = search_boxes(
                    conditions, row, sets, leaves, work.boxes, n, size, low, high, best, picks
                )
