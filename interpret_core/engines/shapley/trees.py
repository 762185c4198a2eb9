"""Exact values for a sum of trees: each leaf by a kept table, a passing table or pairs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley import pairs, tables
from interpret_core.engines.shapley.base import Background, Explainer, Game, Values, without_noise
from interpret_core.engines.shapley.costs import Costs
from interpret_core.engines.shapley.pairs import Pairs
from interpret_core.engines.shapley.paths import find_paths
from interpret_core.engines.shapley.reader import Reader
from interpret_core.engines.shapley.tables import Tables, table_sizes
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.errors import Unsupported
from interpret_core.types import Floats, Indices

# Entries of 8 bytes: of the tables that are kept, and of those that are made for one batch.
KEPT_ENTRIES = 2**23
_PASSING_ENTRIES = 2**17
# The cost of pairs is counted on this many rows of the background, each against each.
_PROBE_ROWS = 16


class TreeExplainer(Explainer):
    name = "trees"

    def __init__(
        self,
        engine: TreeEngine,
        game: Game,
        background: Background,
        checkpoint: Checkpoint,
        sample: Callable[[int], Background] | None = None,
    ) -> None:
        """`sample` draws so many rows of the background, for when all would cost too much."""
        self._reader, self._splits = Reader(engine, game), engine.bins.splits
        self._paths = find_paths(self._splits, self._reader.players)
        self._divisor, self._n_players = engine.forest.divisor, len(game.players)
        self._places = np.full(len(engine.forest.offset), -1)
        self._places[list(game.outputs)] = np.arange(len(game.outputs))
        self.batch_rows = self._reader.batch_rows

        largest = np.maximum.reduceat(np.abs(self._splits.value), self._splits.roots)
        # By output, the most that its trees can add up to.
        sizes = np.zeros(len(self._places))
        np.add.at(sizes, self._splits.first_output[:, None] + np.arange(largest.shape[1]), largest)
        self._size = sizes[list(game.outputs), None, None]

        leaves = self._leaves_that_count()
        n_slots = self._paths.n_slots[leaves]
        if n_slots.max(initial=0) > pairs.MOST_SLOTS:
            raise Unsupported(f"a tree has a path through more than {pairs.MOST_SLOTS} features")
        is_kept = n_slots <= _most_kept_slots(n_slots)
        self._kept = Tables(self._splits, self._paths, leaves[is_kept]) if is_kept.any() else None
        self._others = leaves[~is_kept]
        # The pairs for the leaves with more than so many slots, as they were last needed.
        self._latest_pairs: tuple[int, Pairs] | None = None
        counts = np.bincount(n_slots[~is_kept], minlength=pairs.MOST_SLOTS + 1)
        reached = self._probe(background.frame, checkpoint) if counts.any() else 0.0 * counts
        self._costs = Costs(counts, reached, int(n_slots[is_kept].sum()))
        if sample and reached.any():
            background = sample(self._costs.affordable_background(len(self._splits.roots)))
        self._shares, self.n_background = background.shares, len(background.frame)
        self.unit_rows = self._costs.unit_rows(self.n_background)
        self._read_background(background.frame, checkpoint)
        arrays = (*self._paths, self._others, self._background)
        self.n_bytes = sum(a.nbytes for a in arrays) + (self._kept.n_bytes if self._kept else 0)
        depths = np.maximum.reduceat(self._paths.depth, self._splits.roots)
        self.row_cost = 1 + n_slots.sum() / (10 * max(1, depths.sum()))

    def _leaves_that_count(self) -> Indices:
        paths, value = self._paths, self._splits.value
        leaves = np.flatnonzero((paths.player < 0) & (paths.n_slots > 0))
        is_wanted = self._places[paths.output[leaves, None] + np.arange(value.shape[1])] >= 0
        return np.asarray(leaves[(is_wanted & (value[leaves] != 0)).any(axis=1)])

    def _probe(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Floats:
        """Counts the leaves without a kept table that one pair reaches, by their slots."""
        n = min(len(frame), _PROBE_ROWS)
        bins = self._reader.read(frame.take((2 * np.arange(n) + 1) * len(frame) // (2 * n)))[0]
        values = np.zeros((len(self._size), self._n_players + 1, n))
        reached = self._pairs(0).add(bins, bins, np.ones(n), self._places, values, checkpoint)
        return reached / n**2

    def _pairs(self, most_passing: int) -> Pairs:
        if self._latest_pairs is None or self._latest_pairs[0] != most_passing:
            leaves = self._others[self._paths.n_slots[self._others] > most_passing]
            self._latest_pairs = most_passing, Pairs(self._splits, self._paths, leaves)
        return self._latest_pairs[1]

    def _read_background(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> None:
        self.base, batches = np.zeros((self._places >= 0).sum()), []
        for start in range(0, len(frame), self.batch_rows):
            batch = slice(start, start + self.batch_rows)
            bins, predictions = self._reader.read(frame.iloc[batch])
            self.base += self._shares[batch] @ predictions
            if self._kept:
                self._kept.count(bins, self._shares[batch], checkpoint)
            if len(self._others):
                batches.append(bins)
        if self._kept:
            self._kept.finish()
        self._background = np.hstack(batches) if batches else np.empty((0, 0))

    def _explain(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Values:
        bins, predictions = self._reader.read(frame)
        values = np.zeros((len(self.base), self._n_players + 1, len(frame)))
        if self._kept:
            self._kept.add(bins, self._places, values, checkpoint)
        if len(self._others):
            self._add_others(bins, values, checkpoint)
        without_noise(values, self._size)
        if self._divisor != 1:
            values /= self._divisor
        return Values(predictions, values[:, :-1].T)

    def _add_others(self, bins: Indices, values: Floats, checkpoint: Checkpoint) -> None:
        most = self._costs.most_passing_slots(bins.shape[1], self.n_background)
        if self._costs.n_leaves[: most + 1].any():
            leaves = self._others[self._paths.n_slots[self._others] <= most]
            batch = np.cumsum(table_sizes(self._paths.n_slots[leaves])) // _PASSING_ENTRIES
            for some in np.split(leaves, np.flatnonzero(np.diff(batch)) + 1):
                passing = Tables(self._splits, self._paths, some)
                passing.count(self._background, self._shares, checkpoint)
                passing.finish()
                passing.add(bins, self._places, values, checkpoint)
        if self._costs.n_leaves[most + 1 :].any():
            self._pairs(most).add(
                bins, self._background, self._shares, self._places, values, checkpoint
            )


def _most_kept_slots(n_slots: Indices) -> int:
    """The smallest tables are kept, as far as there is room."""
    counts = np.bincount(n_slots, minlength=tables.MOST_SLOTS + 1)[: tables.MOST_SLOTS + 1]
    entries = np.cumsum(counts * table_sizes(np.arange(len(counts))))
    return int(np.count_nonzero(entries <= KEPT_ENTRIES)) - 1
