"""Exact values for a linear model: a player's terms, less their mean over the background."""

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.shapley.base import Background, Explainer, Game, Values, without_noise
from interpret_core.engines.shapley.reader import Reader
from interpret_core.types import Floats


class LinearExplainer(Explainer):
    name = "linear"
    row_cost = 1

    def __init__(
        self, engine: LinearEngine, game: Game, background: Background, checkpoint: Checkpoint
    ) -> None:
        self._engine, self._game, self._reader = engine, game, Reader(engine, game)
        self.n_background, self.batch_rows = len(background.frame), self._reader.batch_rows
        self.base = np.zeros(len(game.outputs))
        self._means = np.zeros((len(game.players), len(game.outputs)))
        for start in range(0, self.n_background, self.batch_rows):
            checkpoint()
            batch = slice(start, start + self.batch_rows)
            table, predictions = self._reader.read(background.frame.iloc[batch])
            self.base += background.shares[batch] @ predictions
            self._means += self._terms(table) @ background.shares[batch]

    def _explain(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Values:
        checkpoint()
        table, predictions = self._reader.read(frame)
        values = self._terms(table).transpose(2, 0, 1) - self._means
        return Values(predictions, without_noise(values, np.abs(self._means)))

    def _terms(self, table: Floats) -> Floats:
        """(players, outputs, rows)"""
        by_column = self._engine.terms(table)[:, list(self._game.outputs)]
        return np.stack([by_column[list(own)].sum(axis=0) for own in self._game.players])
