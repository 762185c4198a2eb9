"""What the exact searches share: a goal as a range of one score, and the model's last word."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.counterfactuals.base import (
    Found,
    Goal,
    Option,
    Picks,
    Search,
    Space,
    Task,
)
from interpret_core.engines.counterfactuals.sets import Sets
from interpret_core.errors import InputError, Unsupported
from interpret_core.types import Array, Floats, Predictions

# How far a model's own sum may be from ours, as a share of the size of its terms.
_ROUNDING = {np.float64: 1e-12, np.float32: 1e-6}
# In units of that rounding, how far inside the range an option must lie. The first margin loses
# no option, and the second only ties. Each later one is tried if the model refuses the option.
_MARGINS = (-1, 1, 1e3, 1e6)
_N_EXACT_MARGINS = 2
_GRID, _ZOOMS = 257, 8

# Given the sets, a sign, and the least and most that sign times the score is to gain, it returns
# one row's cheapest picks. They are empty if it found none.
Cheapest: TypeAlias = Callable[[Sets, float, float, float], Picks]


class ExactSearch(Search):
    """For a model whose decision follows one score, which is a sum of trees or of terms."""

    _has_pairs: bool
    # The most that the score's terms can add up to.
    _size: float

    def __init__(self, engine: AdditiveEngine, space: Space, max_steps: int) -> None:
        if len(space.model.info.classes or ()) > 2:
            raise Unsupported("an exact search needs two classes or one target")
        self._engine, self._space, self._max_steps = engine, space, max_steps
        self._most = min(space.max_changes, len(space.players))
        # What each raw output adds to the score.
        self._weights = np.ones(1)
        if engine.raw.shape[1] == 2:
            self._weights = np.array([0.0 if engine.link.kind == "vote" else -1.0, 1.0])

    @abstractmethod
    def _for_rows(self, table: Array, places: Floats) -> Callable[[int], Cheapest]:
        """Return what starts the search for one of the rows, given its position."""

    def find(self, task: Task) -> list[Found]:
        space, found = self._space, [Found() for _ in task.predictions]
        table, _ = self._engine.encoding.encode(task.rows.frame)
        raw = self._engine.raw_of(table) + (0 if task.rows.offset is None else task.rows.offset)
        scores, places = raw @ self._weights, space.places(task.rows)
        if not np.isfinite(scores).all() or (window := self._window(task.goal, scores)) is None:
            return found
        ours = task.goal.prediction(self._respond(task.goal, scores))
        agrees = np.isclose(ours, task.predictions, rtol=1e-3, atol=1e-6, equal_nan=True)
        start = self._for_rows(table, places)
        sets = Sets.empty(len(space.players), self._most, self._has_pairs)
        # For each row whose search goes on, the margin of its next option.
        pending = dict.fromkeys(np.flatnonzero(agrees).tolist(), 0)
        for row in pending:
            found[row].exact = True
        while pending:
            offers = []
            for row, margin in pending.items():
                one, cheapest = found[row], start(row)
                known = [option.picks for option in one.options]
                while len(known) < task.n_options[row]:
                    task.checkpoint()
                    sets = sets._replace(earlier=space.as_table(known) >= 0)
                    picks = self._search(cheapest, sets, window, scores[row], margin)
                    one.exact &= bool(sets.steps[0] > 0) and margin < _N_EXACT_MARGINS
                    if not picks:
                        break
                    known.append(picks)
                    offers.append((row, picks, margin))
                    margin = 0
            refused: dict[int, int] = {}
            verdicts = space.confirm(task, [offer[:2] for offer in offers])
            for (row, picks, margin), is_met, prediction in zip(offers, *verdicts, strict=True):
                if not is_met:
                    refused.setdefault(row, margin + 1)
                elif row not in refused:
                    cost = space.cost(places[row], picks)
                    found[row].options.append(Option(cost, picks, float(prediction)))
            pending = {row: margin for row, margin in refused.items() if margin < len(_MARGINS)}
        for one in found:
            one.options.sort(key=lambda option: option.cost)
        return found

    def _search(
        self, cheapest: Cheapest, sets: Sets, window: tuple[float, float], score: float, margin: int
    ) -> Picks:
        sets.steps[0] = self._max_steps
        inset = _MARGINS[margin] * _ROUNDING[self._engine.link.dtype] * (self._size + abs(score))
        low, high = window[0] + inset - score, window[1] - inset - score
        if low > high or not np.isfinite([low, high]).any():
            return {}
        # The kernels look for a gain, so a score that must fall is mirrored.
        must_fall = abs(high) < abs(low)
        return cheapest(sets, -1.0, -high, -low) if must_fall else cheapest(sets, 1.0, low, high)

    def _respond(self, goal: Goal, scores: Floats) -> Predictions:
        raw = scores[:, None]
        if len(self._weights) == 2:
            first = 1 - scores if self._engine.link.kind == "vote" else np.zeros_like(scores)
            raw = np.column_stack([first, scores])
        answers = {name: self._engine.through_link(raw, name) for name in goal.responses}
        return answers | ({"raw": scores[:, None]} if "raw" in answers else {})

    def _window(self, goal: Goal, scores: Floats) -> tuple[float, float] | None:
        """Find the scores that meet the goal, or return None if they are not one range."""
        ends = np.array([scores.min() - 2 * self._size - 1, scores.max() + 2 * self._size + 1])
        if self._engine.link.kind == "log":  # Beyond these, a prediction would overflow.
            ends = ends.clip(-700 / self._engine.link.scale, 700 / self._engine.link.scale)
        low, high, whole = -np.inf, np.inf, np.linspace(ends[0], ends[1], _GRID)
        try:
            conditions = goal.conditions(self._respond(goal, whole))
        except InputError:  # The link is not defined for all those scores.
            return None
        for number, holds in enumerate(conditions):
            if (n_turns := np.count_nonzero(np.diff(holds))) > 1:
                return None
            if not holds.any():
                return np.inf, np.inf
            grid, is_lower_end = whole, holds[-1]
            for _ in range(_ZOOMS * n_turns):
                turn = np.diff(holds).argmax()
                grid = np.linspace(grid[turn], grid[turn + 1], _GRID)
                holds = goal.conditions(self._respond(goal, grid))[number]
            if n_turns:
                low, high = (max(low, grid[0]), high) if is_lower_end else (low, min(high, grid[0]))
        return low, high
