"""Rows in the terms of a fast engine, which keeps being held against the model as rows come."""

import numpy as np
import pandas as pd

from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.pipeline import PipelineEngine
from interpret_core.engines.shapley.base import Game, rows_within_memory
from interpret_core.engines.verify import agree
from interpret_core.errors import Unsupported
from interpret_core.types import Array, Floats

# An engine that was verified on fewer rows than this is also checked on the first that follow.
_ENOUGH_ROWS = 64


class Reader:
    def __init__(self, engine: AdditiveEngine | PipelineEngine, game: Game) -> None:
        self._engine, self._game = engine, game
        # The player of each of the engine's features.
        self.players = game.players_of(engine.encoding.owners)
        width = max(len(self.players), engine.model.final.n_features or 0)
        self.batch_rows = rows_within_memory(max(width, len(game.players) * len(game.outputs)))
        self._n_checked = len(engine.data)

    def read(self, frame: pd.DataFrame) -> tuple[Array, Floats]:
        """Gives the rows as (features, rows), and their predictions."""
        engine, response = self._engine, self._game.response
        table, unusual = engine.encoding.encode(frame)
        n_first = min(len(frame), max(_ENOUGH_ROWS - self._n_checked, 0))
        doubtful = sorted({*unusual.values(), *range(n_first)})
        if doubtful:  # before all else, as the model may refuse them
            model = engine.model
            theirs = model.respond(model.inputs(frame.take(doubtful)), [response])[response]
        ours = engine.respond_to(table, response)
        if doubtful:
            # The rows of the first check give the spread to go by.
            known = engine.baseline([response])[response].astype(theirs.dtype)
            if not agree(np.vstack([ours[doubtful], known]), np.vstack([theirs, known])):
                raise Unsupported(
                    f"the {engine.name} engine did not reproduce the model's own predictions"
                )
            self._n_checked += len(doubtful)
        return table, self.chosen(ours)

    def predict(self, table: Array) -> Floats:
        return self.chosen(self._engine.respond_to(table, self._game.response))

    def chosen(self, responses: Floats) -> Floats:
        return responses[:, list(self._game.outputs)].astype(float, copy=False)
