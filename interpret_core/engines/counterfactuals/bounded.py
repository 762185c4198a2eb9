"""The search for any model: a beam over a grid of single changes, and then finer steps.

Each row's search is a generator. It yields the changed rows that it wants judged, so that the
model is called once for all the rows of a round.
"""

from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.counterfactuals.base import Found, Option, Picks, Search, Space, Task
from interpret_core.engines.counterfactuals.players import FEE
from interpret_core.engines.pipeline import PipelineEngine
from interpret_core.engines.shapley import unit_predictions
from interpret_core.types import Array, Floats, Indices, Mask, Predictions

# How many single changes are tried in all, and the fewest and most for one player.
_SINGLES, _FEWEST_EACH, _MOST_EACH = 512, 4, 24
# How many points are extended, each by how many single changes.
_BEAM, _EXTENSIONS = 8, 128
_RANDOM_POINTS = 512
# The finer steps: for how many sets of players, in how many rounds, with how many points each.
_REFINED, _ZOOMS, _ZOOM_POINTS = 3, 4, 64
_BATCH_ROWS, _BATCH_CELLS = 2**13, 2**21
_HELD_CELLS = 2**24
# Roughly how many predictions one option takes.
_OPTION_PREDICTIONS = 2**9

# It yields picks as (points, players), and is sent which meet the goal and how close each is.
Rounds: TypeAlias = Generator[Indices, tuple[Mask, Floats], None]


class _Points(NamedTuple):
    picks: Indices
    cost: Floats
    is_met: Mask
    closeness: Floats

    def where(self, chosen: Array) -> "_Points":
        return _Points(*(part[chosen] for part in self))


class BoundedSearch(Search):
    def __init__(self, engine: Engine, space: Space, checkpoint: Checkpoint) -> None:
        self.name, self._space = engine.name, space
        self._fast = engine if isinstance(engine, AdditiveEngine | PipelineEngine) else None
        self._pools, self._features = [], []
        if self._fast:
            self._pools = space.encode_candidates(self._fast.encoding, checkpoint)
            self._features = [space.features_of(self._fast.encoding, p) for p in space.players]
        self.n_bytes = sum(pool.nbytes for pool in self._pools)
        self.unit_options = unit_predictions(engine) // _OPTION_PREDICTIONS

    def find(self, task: Task) -> list[Found]:
        players, rows = self._space.players, np.arange(len(task.predictions))
        cells = sum(map(len, players)) + 4 * _BEAM * _EXTENSIONS * len(players)
        parts = np.array_split(rows, min(len(rows), 1 + len(rows) * cells // _HELD_CELLS))
        return [found for part in parts for found in self._find(task.take(part))]

    def _find(self, task: Task) -> list[Found]:
        space, places = self._space, self._space.places(task.rows)
        table = self._fast.encoding.encode(task.rows.frame)[0] if self._fast else None
        searches = [_RowSearch(space, *own) for own in zip(places, task.n_options, strict=True)]
        rounds = [search.rounds() for search in searches]
        asked = {row: next(one) for row, one in enumerate(rounds)}
        while asked:
            sizes = [len(picks) for picks in asked.values()]
            rows, picks = np.repeat(list(asked), sizes), np.concatenate(list(asked.values()))
            verdicts = (
                np.split(v, np.cumsum(sizes)) for v in self._judge(task, table, rows, picks)
            )
            waiting, asked = list(asked), {}
            for row, is_met, closeness in zip(waiting, *verdicts, strict=False):
                with suppress(StopIteration):
                    asked[row] = rounds[row].send((is_met, closeness))
        offers = [(row, picks) for row, one in enumerate(searches) for picks in one.options()]
        found = [Found() for _ in searches]
        for (row, own), is_met, value in zip(offers, *space.confirm(task, offers), strict=True):
            if is_met:
                found[row].options.append(Option(space.cost(places[row], own), own, float(value)))
        return found

    def _judge(
        self, task: Task, table: Array | None, rows: Indices, picks: Indices
    ) -> tuple[Mask, Floats]:
        width = task.rows.frame.shape[1] if table is None else len(table)
        size, is_met, closeness = max(1, min(_BATCH_ROWS, _BATCH_CELLS // width)), [], []
        for start in range(0, len(rows), size):
            task.checkpoint()
            answers = self._ask(
                task, table, rows[start : start + size], picks[start : start + size]
            )
            is_met.append(task.goal.is_met(answers))
            closeness.append(task.goal.closeness(answers))
        return np.concatenate(is_met), np.concatenate(closeness)

    def _ask(self, task: Task, table: Array | None, rows: Indices, picks: Indices) -> Predictions:
        space, engine, responses = self._space, self._fast, task.goal.responses
        if table is None or engine is None or task.rows.offset is not None:
            changed = task.rows.take(rows).changed(space.reference, space.donors(picks))
            return changed.ask(space.model, responses)
        table = table.take(rows, axis=1)
        for features, pool, own in zip(self._features, self._pools, picks.T, strict=True):
            moved = np.flatnonzero(own >= 0)
            table[features[:, None], moved] = pool[:, own[moved]]
        if isinstance(engine, PipelineEngine):
            return engine.respond_all(table, responses)
        raw = engine.raw_of(table)
        return {response: engine.through_link(raw, response) for response in responses}


class _RowSearch:
    def __init__(self, space: Space, places: Floats, n_options: int) -> None:
        self._n_options, self._most = n_options, min(space.max_changes, len(space.players))
        self._is_ranked = np.array([player.ranks is not None for player in space.players])
        # A pick of -1 finds the last place, where staying costs nothing.
        self._costs = [np.append(FEE + player.shifts(places), 0) for player in space.players]
        self._flat, self._sizes = np.concatenate(self._costs), np.array([*map(len, self._costs)])
        self._random = np.random.default_rng([space.reference.seed, 2])
        nothing = np.zeros((0, len(space.players)), np.int32)
        self._met = _Points(nothing, np.zeros(0), np.zeros(0, bool), np.zeros(0))
        self._earlier = nothing >= 0

    def rounds(self) -> Rounds:
        singles = yield from self._try(self._singles())
        own, singles = singles.closeness[0], singles.where(singles.cost > 0)
        for number in range(self._n_options if len(singles.cost) else 0):
            self._earlier = self._chosen()[:number] >= 0
            moves = singles.where(self._is_new(singles.picks))
            moves = points = moves.where(_leading(moves, own, _EXTENSIONS, per_set=_MOST_EACH))
            for _ in range(1, self._most):
                points = points.where(~points.is_met & (points.cost + FEE < self._bound()))
                beam = points.picks[_leading(points, own, _BEAM, per_set=2)][:, None]
                is_apart = ~((beam >= 0) & (moves.picks >= 0)).any(axis=2)
                points = yield from self._try_cheaper(np.maximum(beam, moves.picks)[is_apart])
            if self._bound() == np.inf:  # A model that is flat around the row shows no way.
                drawn = self._random.integers(len(singles.cost), size=(self._most, _RANDOM_POINTS))
                yield from self._try_cheaper(singles.picks[drawn].max(axis=0))
            if self._bound() == np.inf:
                return
            yield from self._refine()

    def options(self) -> list[Picks]:
        return [{p: c for p, c in enumerate(row) if c >= 0} for row in self._chosen().tolist()]

    def _singles(self) -> Indices:
        """Give the row itself, and then some changes of each player by itself."""
        n_each = int(np.clip(_SINGLES // len(self._costs), _FEWEST_EACH, _MOST_EACH))
        tables = [np.full((1, len(self._costs)), -1, np.int32)]
        for player, costs in enumerate(self._costs):
            allowed = np.flatnonzero(np.isfinite(costs[:-1]))
            if self._is_ranked[player] and len(allowed) > n_each:
                allowed = allowed[np.linspace(0, len(allowed) - 1, n_each).round().astype(int)]
            tables.append(tables[0].repeat(min(len(allowed), 4 * n_each), axis=0))
            tables[-1][:, player] = allowed[: 4 * n_each]
        return np.concatenate(tables)

    def _refine(self) -> Rounds:
        """Look ever more closely around the cheapest points, and drop needless changes."""
        radius = self._sizes / 4 * self._is_ranked
        for zoom in range(_ZOOMS):
            met = self._met.where(self._is_new(self._met.picks))
            centres = met.picks[_first_of_sets(met.picks, 1)[: 1 if zoom > 1 else _REFINED]]
            steps = self._random.uniform(-1, 1, (_ZOOM_POINTS, len(radius))) * radius
            # Half of the points move along few players, which finds each one's own limit.
            steps[::2] *= self._random.random(steps[::2].shape) < 0.5
            near = np.clip(centres[:, None] + steps.round(), 0, self._sizes - 2)
            near = np.where(centres[:, None] < 0, -1, near).reshape(-1, len(radius))
            at, player = np.nonzero(centres >= 0)
            fewer = centres[at]
            fewer[np.arange(len(at)), player] = -1
            yield from self._try_cheaper(np.vstack([near.astype(np.int32), fewer]))
            radius = np.maximum(radius / 6, 2 * self._is_ranked)

    def _try_cheaper(self, picks: Indices) -> Generator[Indices, tuple[Mask, Floats], _Points]:
        costs = self._cost(picks)
        picks = picks[(costs < self._bound()) & (costs > 0) & self._is_new(picks)]
        distinct = np.unique(_keys(picks), return_index=True)[1]
        return (yield from self._try(picks[np.sort(distinct)]))

    def _try(self, picks: Indices) -> Generator[Indices, tuple[Mask, Floats], _Points]:
        if not len(picks):
            return self._met.where(np.zeros(0, np.intp))
        points = _Points(picks, self._cost(picks), *(yield picks))
        new = points.where(points.is_met & (points.cost > 0))
        met = _Points(*map(np.concatenate, zip(self._met, new, strict=True)))
        met = met.where(np.argsort(met.cost, kind="stable"))
        self._met = met.where(_first_of_sets(met.picks, 1))
        return points

    def _cost(self, picks: Indices) -> Floats:
        ends = self._sizes.cumsum()
        places = np.where(picks < 0, ends - 1, ends - self._sizes + picks)
        return np.asarray(self._flat[places].sum(axis=1))

    def _is_new(self, picks: Indices) -> Mask:
        """Mark the points that do not change all the players of an earlier option."""
        repeats = np.asarray(((picks[:, None] >= 0) | ~self._earlier).all(axis=2))
        return np.asarray(~repeats.any(axis=1))

    def _bound(self) -> float:
        return float(self._met.cost[self._is_new(self._met.picks)].min(initial=np.inf))

    def _chosen(self) -> Indices:
        left, chosen = self._met.picks, list[Indices]()
        while len(left) and len(chosen) < self._n_options:
            chosen.append(left[0])
            left = left[(left[:, left[0] >= 0] < 0).any(axis=1)]
        return np.array(chosen, np.int32).reshape(-1, len(self._costs))


def _leading(points: _Points, own: float, most: int, per_set: int) -> Indices:
    """Pick in turn the points that come closest, and those that gain the most for their cost."""
    gains = (points.closeness - own).round(9)
    orders = [np.lexsort((points.cost, -merit)) for merit in (gains, gains / points.cost)]
    orders = [order[_first_of_sets(points.picks[order], per_set)] for order in orders]
    both = np.column_stack(orders).ravel()
    return np.asarray(both[np.sort(np.unique(both, return_index=True)[1])][:most])


def _first_of_sets(picks: Indices, count: int) -> Indices:
    """Give the positions of the first `count` points of each set of changed players."""
    sets = np.unique(_keys(np.packbits(picks >= 0, axis=1)), return_inverse=True)[1]
    order = np.argsort(sets, kind="stable")
    place = np.arange(len(sets)) - np.searchsorted(sets[order], sets[order])
    return np.sort(order[place < count])


def _keys(table: Array) -> Array:
    """Give each row as one value, which is much quicker to sort than the rows themselves."""
    return np.ascontiguousarray(table).view(f"V{table.shape[1] * table.itemsize}").ravel()
