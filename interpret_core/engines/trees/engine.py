"""The engine for sums of trees."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Change, Checkpoint
from interpret_core.engines.encoding import Encoding
from interpret_core.engines.trees.bins import read_trees
from interpret_core.engines.trees.sums import Replacement, TreeSums
from interpret_core.models.model import Model
from interpret_core.types import Floats, Indices, Response


class TreeEngine(AdditiveEngine):
    name = "trees"
    keeps_checks = True

    def __init__(self, model: Model, data: Data, checkpoint: Checkpoint) -> None:
        super().__init__(model, data, checkpoint)
        steps = model.steps_before_splits
        owners = steps.owners()
        self.forest, self.bins = read_trees(model)
        self.link = self.forest.link
        self.encoding = Encoding(
            model, data, checkpoint, steps, owners, self.forest.matrix, self.bins.of
        )
        self._sums = TreeSums(self.forest, self.bins, self.encoding.table, checkpoint)

    def shares_grids(self, response: Response) -> bool:
        return self.link.is_linear(response)

    def raw_of(self, table: Indices) -> Floats:
        return self._finish(self._sums.of(table).by_row([], 1, None, shifts=False)[0])

    def _raw_unchanged(self) -> Floats:
        return self._finish(self._totals.copy())

    def _raw(self, change: Change) -> Floats:
        replaced, rows = self._replacements(change), change.rows
        if change.is_grid:
            sums = self._sums.grid_shifts((replaced, change.copies), rows)
        # Votes tie, and only adding them in the model's own order breaks ties as it does.
        elif self.link.kind == "vote" or not self._sums.gains_by_shifts(replaced, change.copies):
            return self._finish(self._sums.by_row(replaced, change.copies, rows, shifts=False))
        else:
            sums = self._sums.by_row(replaced, change.copies, rows, shifts=True)
        sums += self._totals if rows is None else self._totals[rows]
        return self._finish(sums)

    def _raw_shifts(self, changes: Sequence[Change]) -> list[Floats]:
        data, divisor = self.data, self.forest.divisor
        weights = None if data.weights is None else data.shares
        divisor *= len(data) if weights is None else 1
        return [
            shift[:, : data.n_parts] / divisor
            for together in _separate(changes)
            for shift in self._sums.lane_shifts(
                [(self._replacements(change), change.copies) for change in together],
                self._by_part,
                weights,
            )
        ]

    def _replacements(self, change: Change) -> list[Replacement]:
        encoding = self.encoding
        return [
            Replacement(encoding.features_of(s.column), encoding.pool(s.column, s.values), s.picks)
            for s in change.swaps
        ]

    def _finish(self, sums: Floats) -> Floats:
        forest = self.forest
        if forest.divisor != 1:
            sums /= forest.divisor
        sums += forest.offset
        return sums

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(self._sums.by_row([], 1, None, shifts=False)[0])

    @cached_property
    def _by_part(self) -> Indices:
        """The rows dealt out so that each lane holds one part, ascending for the cache."""
        places = np.arange(len(self.data))
        order = np.empty_like(places)
        by_lane = np.argsort((places % self.data.n_parts).astype(np.uint8), kind="stable")
        order[by_lane] = np.argsort(self.data.parts.astype(np.uint8), kind="stable")
        return order


def _separate(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """Runs of changes that share no column, and so can share a walk."""
    together: list[Change] = []
    taken: set[int] = set()
    for change in changes:
        columns = {swap.column for swap in change.swaps}
        if columns & taken:
            yield together
            together, taken = [], set()
        together.append(change)
        taken |= columns
    if together:
        yield together
