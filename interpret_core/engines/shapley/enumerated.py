"""Exact values for any model with few players, from the worth of every set."""

from math import comb
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.base import Game, rows_within_memory
from interpret_core.engines.shapley.mixers import Batch, Mixer
from interpret_core.engines.shapley.mixing import MixingExplainer
from interpret_core.types import Floats, Indices

MOST_PLAYERS = 10


class EnumeratedExplainer(MixingExplainer):
    name = "enumerated"

    def __init__(self, mixer: Mixer[Any], game: Game, shares: Floats) -> None:
        super().__init__(mixer, game, shares)
        n_active = len(mixer.active)
        self._sets, self._bits = np.arange(2**n_active), 1 << np.arange(n_active)
        self._members = self._sets[:, None] & self._bits > 0
        self.row_cost = len(self._sets) * len(shares)
        self._pair_cells = len(self._sets) * (8 + 2 * len(self.base))
        self.batch_rows = rows_within_memory(len(shares) * self._pair_cells + mixer.width)

    def _values(
        self, frame: pd.DataFrame, batch: Batch[Any], checkpoint: Checkpoint
    ) -> tuple[Floats, None]:
        worth = np.zeros((len(frame), len(self._sets), len(self.base)))
        step = rows_within_memory(self._pair_cells)
        for start in range(0, self.n_background, step):
            some = slice(start, start + step)
            predictions = self._predict_sets(batch, some, checkpoint)
            worth += np.einsum("b,rbso->rso", self._shares[some], predictions)
        n_active, values = len(self._bits), []
        by_size = np.array([1 / (n_active * comb(n_active - 1, k)) for k in range(n_active)])
        for bit in self._bits:
            without = self._sets[self._sets & bit == 0]
            gains = worth[:, without | bit] - worth[:, without]
            values.append(by_size[np.bitwise_count(without)] @ gains)
        return np.stack(values, axis=1), None

    def _predict_sets(self, batch: Batch[Any], some: slice, checkpoint: Checkpoint) -> Floats:
        """(rows, some background rows, sets, outputs). Only the players that differ count."""
        pairs = np.ix_(np.arange(len(batch.predictions)), np.arange(self.n_background)[some])
        differing = (self._mixer.differs(batch, *pairs) @ self._bits)[..., None]
        same_as: Indices = self._sets & differing
        rows, others, sets = np.nonzero((same_as == self._sets) & (same_as != differing))
        rows, others, sets = (index[sets > 0] for index in (rows, others, sets))
        # What is not asked for below is the row itself, or the background row.
        found = np.empty((*same_as.shape, len(self.base)))
        found[:] = batch.predictions[:, None, None]
        found[:, :, 0] = self._mixer.baseline[some]
        found[rows, others, sets] = self._mixer.ask(
            batch, rows, others + some.start, lambda call: self._members[sets[call]], checkpoint
        )
        return np.take_along_axis(found, same_as[..., None], axis=2)
