"""Exact values for a sum of trees: each leaf by a kept table, a passing table or pairs."""

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley import pairs, tables
from interpret_core.engines.shapley.base import Background, Explainer, Game, Values, without_noise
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
# Nanoseconds, of which only the ratios matter.
_ENTRY_COST, _ROW_COST, _PAIR_COST, _VISIT_COST = 0.2, 1.0, 8.0, 30.0
# Roughly the chance that a pair of rows stays together past one more player.
_SURVIVAL = 0.65


class TreeExplainer(Explainer):
    name = "trees"

    def __init__(
        self, engine: TreeEngine, game: Game, background: Background, checkpoint: Checkpoint
    ) -> None:
        self._reader, self._splits = Reader(engine, game), engine.bins.splits
        self._paths = find_paths(self._splits, self._reader.players)
        self._divisor, self._n_players = engine.forest.divisor, len(game.players)
        self._places = np.full(len(engine.forest.offset), -1)
        self._places[list(game.outputs)] = np.arange(len(game.outputs))
        self._shares, self.n_background = background.shares, len(background.frame)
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
        self._latest_pairs: tuple[int, Pairs] | None = None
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
        most = _most_passing_slots(bins.shape[1], self.n_background)
        is_tabulated = self._paths.n_slots[self._others] <= most
        if len(leaves := self._others[is_tabulated]):
            batch = np.cumsum(table_sizes(self._paths.n_slots[leaves])) // _PASSING_ENTRIES
            for some in np.split(leaves, np.flatnonzero(np.diff(batch)) + 1):
                passing = Tables(self._splits, self._paths, some)
                passing.count(self._background, self._shares, checkpoint)
                passing.finish()
                passing.add(bins, self._places, values, checkpoint)
        if len(leaves := self._others[~is_tabulated]):
            latest = self._latest_pairs
            if latest is None or latest[0] != len(leaves):
                latest = self._latest_pairs = len(leaves), Pairs(self._splits, self._paths, leaves)
            latest[1].add(bins, self._background, self._shares, self._places, values, checkpoint)


def _most_kept_slots(n_slots: Indices) -> int:
    """The smallest tables are kept, as far as there is room."""
    counts = np.bincount(n_slots, minlength=tables.MOST_SLOTS + 1)[: tables.MOST_SLOTS + 1]
    entries = np.cumsum(counts * table_sizes(np.arange(len(counts))))
    return int(np.count_nonzero(entries <= KEPT_ENTRIES)) - 1


def _most_passing_slots(n_rows: int, n_background: int) -> int:
    """Finds the most players for which a table made for these rows is quicker than pairs."""
    d = np.arange(1, tables.MOST_SLOTS + 1)
    by_table = _ENTRY_COST * (d + 6) * d * 2.0**d + _ROW_COST * (n_background + n_rows * d)
    n_pairs = n_background * _SURVIVAL**d
    by_pairs = n_rows * (_PAIR_COST * n_pairs + _VISIT_COST * np.minimum(n_pairs, 1))
    return int(d[by_table < by_pairs].max(initial=0))
