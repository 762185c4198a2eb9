"""Predictions for mixed rows, which take some players from a row and the rest from another."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.batched import BATCH_BYTES, BATCH_ROWS, identity_codes
from interpret_core.engines.linear import LinearEngine
from interpret_core.engines.network import NetworkEngine
from interpret_core.engines.pipeline import PipelineEngine
from interpret_core.engines.shapley.base import Game
from interpret_core.engines.shapley.reader import Reader
from interpret_core.engines.trees.engine import TreeEngine
from interpret_core.kernel import kernel
from interpret_core.models.model import Model
from interpret_core.types import Array, Floats, Indices, Mask

_MOST_TERMS = 2**23

T = TypeVar("T")


class Batch(NamedTuple, Generic[T]):
    """Some rows, ready to be mixed with the background."""

    rows: T
    # (rows, outputs)
    predictions: Floats
    # (features, the background's rows and then these): equal where the model cannot tell apart.
    cells: Array


class Mixer(ABC, Generic[T]):
    # The players that can matter. Masks have one column for each of these.
    active: Indices
    # The predictions for the background.
    baseline: Floats
    # How many mixed rows to ask for at once, and how many cells it holds for each row of a batch.
    call_rows: int
    width: int
    # For each active player, its features in a batch's `cells`.
    _features: list[Indices]

    @abstractmethod
    def take(self, frame: pd.DataFrame) -> Batch[T]: ...

    @abstractmethod
    def predict(self, batch: T, rows: Indices, others: Indices, from_row: Mask) -> Floats:
        """Predicts each of `rows` mixed with its background row, as (mixes, outputs)."""

    def differs(self, batch: Batch[T], rows: Indices, others: Indices) -> Mask:
        """Answers for each pair and active player. `rows` and `others` are broadcast."""
        shape = np.broadcast_shapes(rows.shape, others.shape)
        found = np.zeros((len(self.active), *shape), dtype=bool)
        for out, features in zip(found, self._features, strict=True):
            for cells in batch.cells[features]:
                ours, theirs = cells[len(self.baseline) + rows], cells[others]
                out |= (ours != theirs) & ((ours == ours) | (theirs == theirs))
        return np.moveaxis(found, 0, -1)

    def ask(
        self,
        batch: Batch[T],
        rows: Indices,
        others: Indices,
        from_row: Callable[[slice], Mask],
        checkpoint: Checkpoint,
    ) -> Floats:
        """Makes the masks and calls `predict` in batches, since all of them could be large."""
        answers = np.empty((len(rows), self.baseline.shape[1]))
        for start in range(0, len(rows), self.call_rows):
            checkpoint()
            call = slice(start, start + self.call_rows)
            answers[call] = self.predict(batch.rows, rows[call], others[call], from_row(call))
        return answers


def active_players(engine: Engine, game: Game) -> Indices:
    """Finds the players whose columns reach the model, as far as a verified engine can tell."""
    if not isinstance(engine, AdditiveEngine | PipelineEngine):
        return np.arange(len(game.players))
    owners = engine.encoding.owners
    if isinstance(engine, TreeEngine):
        features = engine.bins.splits.feature
        owners = owners[np.bincount(features[features >= 0], minlength=len(owners)) > 0]
    elif isinstance(engine, LinearEngine | NetworkEngine):
        weights = engine.model.final.network().layers[0].weights
        owners = engine.model.steps.owners()[weights.any(axis=1)]
    return np.setdiff1d(game.players_of(owners), [len(game.players)])


def choose_mixer(engine: Engine, game: Game, background: pd.DataFrame) -> Mixer[Any]:
    if isinstance(engine, NetworkEngine):
        n_terms = len(background) * len(game.players) * len(engine.first_layer.biases)
        if n_terms <= _MOST_TERMS:
            return NetworkMixer(engine, game, background)
    if isinstance(engine, AdditiveEngine | PipelineEngine):
        return EncodedMixer(engine, game, background)
    return FrameMixer(engine.model, game, background)


class FrameMixer(Mixer[pd.DataFrame]):
    """Mixes rows for any model. A batch is one table: the background, and then the rows."""

    def __init__(self, model: Model, game: Game, background: pd.DataFrame) -> None:
        self._model, self._game, self._background = model, game, background
        self.active, self.width = np.arange(len(game.players)), background.shape[1]
        self._players = game.players_of(np.arange(self.width))
        self._features = [np.array(columns) for columns in game.players]
        widest = max(self.width, min(model.final.n_features or 0, 2048))
        self.call_rows = max(1, min(BATCH_ROWS, BATCH_BYTES // (8 * widest)))
        starts = range(0, len(background), self.call_rows)
        self.baseline = np.vstack(
            [self._respond(background.iloc[i : i + self.call_rows]) for i in starts]
        )

    def take(self, frame: pd.DataFrame) -> Batch[pd.DataFrame]:
        both = pd.concat([self._background, frame], ignore_index=True)
        codes = np.array([identity_codes(column) for _, column in both.items()])
        return Batch(both, self._respond(both.iloc[len(self._background) :]), codes)

    def predict(
        self, batch: pd.DataFrame, rows: Indices, others: Indices, from_row: Mask
    ) -> Floats:
        sources = np.where(from_row.T, rows + len(self._background), others)
        columns = {
            # With its type, or pandas would make `str` of plain objects, and NaN of their None.
            name: pd.Series(column.array.take(sources[player]), dtype=column.dtype, copy=False)
            for player, (name, column) in zip(self._players, batch.items(), strict=True)
        }
        return self._respond(pd.DataFrame(columns))

    def _respond(self, frame: pd.DataFrame) -> Floats:
        response = self._game.response
        answers = self._model.respond(self._model.inputs(frame), [response])[response]
        return answers[:, list(self._game.outputs)].astype(float, copy=False)


class EncodedMixer(Mixer[Array]):
    """Transforms each row once by the column-wise steps, and mixes their outputs."""

    def __init__(
        self, engine: AdditiveEngine | PipelineEngine, game: Game, background: pd.DataFrame
    ) -> None:
        self._reader, self.active = Reader(engine, game), active_players(engine, game)
        self._background, self.baseline = self._reader.read(background)
        self._features = [np.flatnonzero(self._reader.players == p) for p in self.active]
        self.width = len(self._background)
        self.call_rows = max(1, min(2**13, BATCH_BYTES // (8 * self.width)))

    def take(self, frame: pd.DataFrame) -> Batch[Array]:
        table, predictions = self._reader.read(frame)
        both = np.hstack([self._background, table])
        return Batch(both, predictions, both)

    def predict(self, batch: Array, rows: Indices, others: Indices, from_row: Mask) -> Floats:
        sources = np.where(from_row.T, rows + len(self.baseline), others)
        mixed = np.empty((self.width, len(rows)), batch.dtype)
        source_of = {
            int(f): at for at, own in zip(sources, self._features, strict=True) for f in own
        }
        for feature, out in enumerate(mixed):
            batch[feature].take(source_of.get(feature, others), out=out, mode="clip")
        return self._reader.predict(mixed)


class NetworkMixer(EncodedMixer):
    """The first layer is a sum of one term for each player, so mixing its terms spares it."""

    def __init__(self, engine: NetworkEngine, game: Game, background: pd.DataFrame) -> None:
        super().__init__(engine, game, background)
        self._engine, self._response = engine, game.response
        weights, biases = engine.first_layer
        self._weights, self._terms = weights, self._terms_of(self._background, weights)
        self._sums = np.ascontiguousarray(self._background.T @ weights + biases)
        self.width = max(self.width, self._terms[0].size)

    def take(self, frame: pd.DataFrame) -> Batch[Array]:
        batch = super().take(frame)
        table = batch.cells[:, len(self.baseline) :]
        return batch._replace(rows=self._terms_of(table, self._weights))

    def _terms_of(self, table: Floats, weights: Floats) -> Floats:
        """(rows, active players, units)"""
        terms = np.empty((table.shape[1], len(self.active), weights.shape[1]))
        for place, features in enumerate(self._features):
            terms[:, place] = table[features].T @ weights[features]
        return terms

    def predict(self, batch: Array, rows: Indices, others: Indices, from_row: Mask) -> Floats:
        engine, raw = self._engine, []
        nothing = np.zeros((1, self._sums.shape[1]))
        for start in range(0, len(rows), engine.tile_rows):
            tile = slice(start, start + engine.tile_rows)
            sums = self._sums[others[tile]]
            mix_terms(batch, self._terms, rows[tile], others[tile], from_row[tile], sums)
            raw.append(engine.through_later_layers(sums, nothing))
        return self._reader.chosen(engine.through_link(np.vstack(raw), self._response))


@kernel
def mix_terms(
    ours: Floats, theirs: Floats, rows: Indices, others: Indices, from_row: Mask, sums: Floats
) -> None:
    for mix in range(len(sums)):
        for player in range(from_row.shape[1]):
            if from_row[mix, player]:
                out, new, old = sums[mix], ours[rows[mix], player], theirs[others[mix], player]
                for unit in range(len(out)):
                    out[unit] += new[unit] - old[unit]
