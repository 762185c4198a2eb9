"""The cheapest changes after which a model decides otherwise: exact where the model is a sum."""

from functools import cached_property

import numpy as np

from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.counterfactuals.base import Found, Search, Space, Task
from interpret_core.engines.counterfactuals.bounded import BoundedSearch
from interpret_core.engines.counterfactuals.linear import LinearSearch
from interpret_core.engines.counterfactuals.trees import TreeSearch
from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.errors import Unsupported


class Finder:
    """It is prepared once for a checked engine and a space, and then takes any rows."""

    def __init__(
        self, engine: Engine, space: Space, max_steps: int, checkpoint: Checkpoint
    ) -> None:
        self._engine, self._space = engine, space
        # Why an engine that reads the model gives no exact search.
        self.fallback: str | None = None
        self._exact: Search | None = None
        try:
            if space.players and isinstance(engine, TreeEngine):
                self._exact = TreeSearch(engine, space, max_steps, checkpoint)
            elif space.players and isinstance(engine, LinearEngine):
                self._exact = LinearSearch(engine, space, max_steps, checkpoint)
        except Unsupported as cause:
            self.fallback = str(cause)
        self.is_exact = self._exact is not None or not space.players
        search = self._exact or self._bounded
        self.n_bytes, self.unit_options = search.n_bytes, search.unit_options

    def find(self, task: Task) -> list[Found]:
        if not self._space.players:
            return [Found(exact=True) for _ in task.predictions]
        if self._exact is None:
            return self._bounded.find(task)
        found = self._exact.find(task)
        # An exact search that met its budget may have stopped before any large set of players.
        if rows := [row for row, one in enumerate(found) if not one.exact and not one.options]:
            for row, one in zip(rows, self._bounded.find(task.take(np.array(rows))), strict=True):
                found[row] = one
        return found

    @cached_property
    def _bounded(self) -> Search:
        return BoundedSearch(self._engine, self._space, lambda: None)
