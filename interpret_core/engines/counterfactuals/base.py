"""What every search for counterfactuals is given, and what it gives."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.engines.counterfactuals.players import FEE, Player
from interpret_core.engines.encoding import Encoding
from interpret_core.models.model import Model
from interpret_core.types import Array, Floats, Indices, Mask, Predictions, Response

_BATCH_CELLS = 2**21

# The candidate that each changed player gets, by the player's position.
Picks: TypeAlias = dict[int, int]


class Goal(ABC):
    """The outcome that rows are to get."""

    responses: list[Response]

    @abstractmethod
    def conditions(self, answers: Predictions) -> list[Mask]:
        """What a row must meet. Of one score, each condition holds on one side of some point."""

    @abstractmethod
    def closeness(self, answers: Predictions) -> Floats:
        """A number that rises as a row comes nearer to the outcome."""

    @abstractmethod
    def prediction(self, answers: Predictions) -> Floats:
        """The number that a result shows for each row, or NaN if the model gives none."""

    def is_met(self, answers: Predictions) -> Mask:
        return np.asarray(np.logical_and.reduce(self.conditions(answers)))


class Rows(NamedTuple):
    """Rows that are aligned to the model, and have the reference's types."""

    frame: pd.DataFrame
    offset: Floats | None

    def take(self, rows: Indices) -> "Rows":
        frame = self.frame.take(rows).reset_index(drop=True)
        return Rows(frame, None if self.offset is None else self.offset[rows])

    def changed(self, reference: Data, donors: Mapping[int, Indices]) -> "Rows":
        """Give each named column the values of these rows of the reference. -1 keeps a cell."""
        frame, stay = self.frame.copy(deep=False), np.arange(len(self.frame))
        for position, rows in donors.items():
            if (moves := rows >= 0).any():
                own, new = (
                    frame.iloc[:, position],
                    reference.feature(position).values.take(rows[moves]),
                )
                if isinstance(own.dtype, pd.CategoricalDtype):  # The rows may have further levels.
                    new = new.astype(own.dtype)
                order = np.where(moves, len(own) + moves.cumsum() - 1, stay)
                both = pd.concat([own, new], ignore_index=True)
                frame.isetitem(position, both.take(order).reset_index(drop=True))  # type: ignore[arg-type]
        return Rows(frame, self.offset)

    def ask(self, model: Model, responses: Sequence[Response]) -> Predictions:
        return model.respond(model.inputs(self.frame), responses, offset=self.offset)


class Option(NamedTuple):
    cost: float
    picks: Picks
    prediction: float


@dataclass
class Found:
    """One row's options, each confirmed by the model, from the cheapest up."""

    options: list[Option] = field(default_factory=list)
    exact: bool = False


class Task(NamedTuple):
    """Rows that lack one outcome."""

    rows: Rows
    goal: Goal
    # The model's own prediction for each row, and how many options the row is to get.
    predictions: Floats
    n_options: Indices
    checkpoint: Checkpoint

    def take(self, rows: Indices) -> "Task":
        own = self.rows.take(rows), self.goal, self.predictions[rows], self.n_options[rows]
        return Task(*own, self.checkpoint)


@dataclass(frozen=True)
class Space:
    """The changes that are allowed, and the model that judges them."""

    model: Model
    reference: Data
    players: list[Player]
    max_changes: int

    def places(self, rows: Rows) -> Floats:
        """Give each cell's place among the reference's values, as (rows, columns)."""
        places = np.zeros(rows.frame.shape)
        cells = [column for _, column in rows.frame.items()]
        for column in (column for player in self.players for column in player.columns):
            position = column.values.feature.position
            places[:, position] = column.values.places(cells[position])
        return places

    def cost(self, places: Floats, picks: Picks) -> float:
        shifts = (self.players[player].shift(places, pick) for player, pick in picks.items())
        return round(float(FEE * len(picks) + sum(shifts)), 12)

    def as_table(self, options: Sequence[Picks]) -> Indices:
        """Give the picks as (options, players), with -1 for a player that stays."""
        table = np.full((len(options), len(self.players)), -1)
        for row, picks in zip(table, options, strict=True):
            row[list(picks)] = list(picks.values())
        return table

    def donors(self, table: Indices) -> dict[int, Indices]:
        """Give, for each column that may change, the reference's rows that the picks stand for."""
        return {
            position: np.where(picks < 0, -1, player.donors[picks])
            for player, picks in zip(self.players, table.T, strict=True)
            for position in player.positions
        }

    def confirm(self, task: Task, options: Sequence[tuple[int, Picks]]) -> tuple[Mask, Floats]:
        """Ask the model itself whether these changed rows get the outcome, and what it predicts."""
        if not options:
            return np.zeros(0, bool), np.zeros(0)
        rows, picks = zip(*options, strict=True)
        donors = self.donors(self.as_table(picks))
        changed = task.rows.take(np.array(rows)).changed(self.reference, donors)
        answers = changed.ask(self.model, task.goal.responses)
        return task.goal.is_met(answers), task.goal.prediction(answers)

    def encode_candidates(self, encoding: Encoding, checkpoint: Checkpoint) -> list[Array]:
        """Give each player's candidates in an engine's terms, as (its features, candidates).

        The steps treat each column by itself, so one table holds a candidate of every player.
        """
        features = [self.features_of(encoding, player) for player in self.players]
        pools: list[list[Array]] = [[] for _ in self.players]
        sizes = np.array([len(player) for player in self.players], np.intp)
        step = max(1, _BATCH_CELLS // max(len(encoding.owners), self.model.final.n_features or 0))
        for start in range(0, sizes.max(initial=0), step):
            checkpoint()
            picks = np.arange(start, min(start + step, sizes.max()))
            rows = Rows(self.reference.frame, None).take(np.zeros_like(picks))
            donors = self.donors(np.minimum(picks[:, None], sizes - 1))
            table, _ = encoding.encode(rows.changed(self.reference, donors).frame)
            for pool, own, size in zip(pools, features, sizes, strict=True):
                pool.append(table[own, : max(size - start, 0)])
        return [np.hstack(pool) for pool in pools]

    @staticmethod
    def features_of(encoding: Encoding, player: Player) -> Indices:
        return np.concatenate([encoding.features_of(position) for position in player.positions])


class Search(ABC):
    name: str
    # Roughly how many bytes it keeps.
    n_bytes: int
    # How many options it finds in a few seconds. It is counted, so that all machines agree.
    unit_options = 2**15

    @abstractmethod
    def find(self, task: Task) -> list[Found]:
        """A row's options do not depend on the other rows."""
