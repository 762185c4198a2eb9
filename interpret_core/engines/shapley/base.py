"""An explainer is prepared once for a game, and then gives the Shapley values of any rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.types import Floats, Indices, Response

_BATCH_CELLS = 2**22
# What sums in another order differ by, as a share of their terms.
_ROUNDING = 2.0**-48


@dataclass(frozen=True)
class Game:
    """A set of players is worth the mean response with their columns taken from the row."""

    # The columns of each player. Every column belongs to just one.
    players: Sequence[Sequence[int]]
    response: Response
    # The columns of the response to explain.
    outputs: Sequence[int]

    def players_of(self, columns: Indices) -> Indices:
        """What belongs to no column, which is -1 or one past the last, goes to one more player."""
        found = np.full(sum(map(len, self.players)) + 1, len(self.players))
        for player, own in enumerate(self.players):
            found[list(own)] = player
        return np.asarray(found[columns])


class Background(NamedTuple):
    frame: pd.DataFrame
    # Positive, and summing to one.
    shares: Floats


class Values(NamedTuple):
    # (rows, outputs)
    predictions: Floats
    # (rows, players, outputs)
    values: Floats
    # Standard errors, or None where the values are exact.
    errors: Floats | None = None
    # In how many rows an error is larger than was asked for.
    n_rough: int = 0


class Explainer(ABC):
    name: str
    is_exact = True
    # How many of the background's rows it uses.
    n_background: int
    # The mean response over those, for each output.
    base: Floats
    # How many rows it takes at a time.
    batch_rows: int
    # Roughly what one row costs, in predictions of the model. It does not depend on the machine.
    row_cost: float
    # How many rows take a few seconds at most. This does not depend on the machine either.
    unit_rows = 2**15
    # Roughly what it keeps, besides the model and the background's table.
    n_bytes = 0

    def explain(self, frame: pd.DataFrame, checkpoint: Checkpoint = lambda: None) -> Values:
        """The rows must be aligned to the model. A row's values do not depend on the others."""
        if len(frame) <= self.batch_rows:
            return self._explain(frame, checkpoint)
        starts = range(0, len(frame), self.batch_rows)
        batches = [self._explain(frame.iloc[i : i + self.batch_rows], checkpoint) for i in starts]
        predictions, values, errors, n_rough = zip(*batches, strict=True)
        all_errors = None if self.is_exact else np.concatenate(errors)
        return Values(np.concatenate(predictions), np.concatenate(values), all_errors, sum(n_rough))

    @abstractmethod
    def _explain(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Values: ...


def without_noise(values: Floats, size: Floats | float) -> Floats:
    """Sets rounding noise to 0 in place, since it would otherwise be given as a reason."""
    np.copyto(values, 0.0, where=np.abs(values) <= _ROUNDING * size)
    return values


def rows_within_memory(cells_per_row: int) -> int:
    return max(1, _BATCH_CELLS // max(1, cells_per_row))
