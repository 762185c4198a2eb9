"""The one question that methods ask: what is predicted for these rows with columns replaced?"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.kernel import kernel
from interpret_core.models.model import Model
from interpret_core.types import Floats, Indices, Predictions, Response

# Called between pieces of work. It may raise, to stop a job that is no longer wanted.
Checkpoint = Callable[[], None]

_BLOCK_VALUES = 2**21


@dataclass(frozen=True)
class Swap:
    """New values for one column, in each of several copies of the rows."""

    column: int
    # (copies, rows), or (copies, 1) where all rows of a copy get the same value.
    picks: Indices
    # What `picks` points into. None means the column itself: each pick is then a donor row.
    values: "pd.Series[Any] | None" = None


@dataclass(frozen=True)
class Change:
    swaps: tuple[Swap, ...]
    # None means all rows.
    rows: Indices | None = None

    @property
    def copies(self) -> int:
        return len(self.swaps[0].picks)

    @property
    def is_grid(self) -> bool:
        """Whether all the rows of a copy get the same values."""
        return bool(self.swaps[0].picks.shape[1] == 1)

    def part(self, copies: slice) -> "Change":
        return Change(tuple(replace(s, picks=s.picks[copies]) for s in self.swaps), self.rows)


class Engine(ABC):
    name: str
    # Whether a check that it has passed on some rows holds in any table that has them.
    keeps_checks = False

    def __init__(self, model: Model, data: Data, checkpoint: Checkpoint) -> None:
        self.model = model
        self.data = data
        self.checkpoint = checkpoint
        self._baseline: Predictions = {}

    @abstractmethod
    def predict(self, change: Change, responses: Collection[Response]) -> Predictions:
        """Each response as (copies, rows, outputs)."""

    @abstractmethod
    def _predict_unchanged(self, responses: Collection[Response]) -> Predictions: ...

    def baseline(self, responses: Collection[Response]) -> Predictions:
        """Each response for the rows as they are, as (rows, outputs)."""
        if missing := set(responses) - set(self._baseline):
            self._baseline |= self._predict_unchanged(missing)
        return {response: self._baseline[response] for response in responses}

    def scored(self, change: Change | None, responses: Collection[Response]) -> Predictions:
        """Return the answers to a change, or to none, with any offset added, ready to score."""
        offset = self.data.offset
        asked: Collection[Response] = responses if offset is None else ["raw"]
        if change is None:
            answers = {name: values[None] for name, values in self.baseline(asked).items()}
        else:
            answers = self.predict(change, asked)
        if offset is None:
            return answers
        return self.model.with_offset(answers["raw"], offset, responses)

    def settle_ties(self, change: Change | None, answers: Predictions) -> Predictions:
        """Mend near ties, so that `answers` rank the rows exactly as the model's own would."""
        return answers

    def copies_per_block(self, n_rows: int) -> int:
        """How many copies to ask for at once, so that the answer stays small beside the table.

        Copies share the work on the columns that stay, which is most of it for a wide table.
        """
        info, most = self.model.info, max(_BLOCK_VALUES, self.data.frame.size // 4)
        return max(1, most // (n_rows * max(info.n_outputs, len(info.classes or ()))))

    def split(self, change: Change) -> Iterator[Change]:
        """The change, a bounded number of copies at a time."""
        size = self.copies_per_block(len(self.data if change.rows is None else change.rows))
        for start in range(0, change.copies, size):
            self.checkpoint()
            yield change.part(slice(start, start + size))

    def blocks(self, change: Change, response: Response) -> Iterator[Floats]:
        return (self.predict(part, [response])[response] for part in self.split(change))

    def part_sums(self, changes: Sequence[Change], response: Response) -> list[Floats]:
        """`sum_parts` of the predictions for all the rows, for grids that may share work."""
        return [np.concatenate([*map(self.sum_parts, self.blocks(c, response))]) for c in changes]

    def shares_grids(self, response: Response) -> bool:
        """Whether `part_sums` of several changes is faster than of each by itself."""
        return False

    def sum_parts(self, values: Floats) -> Floats:
        """From (copies, rows, outputs) to share-weighted sums, (copies, parts, outputs)."""
        by_output = np.require(values.transpose(0, 2, 1), float, ["C", "W"])
        sums = np.zeros((*by_output.shape[:2], self.data.n_parts))
        add_by_part(by_output, self.data.shares, self.data.parts, sums)
        return sums.transpose(0, 2, 1)

    def unusual_rows(self) -> Indices:
        """Rows that the model might refuse although this engine would not."""
        return np.empty(0, dtype=np.intp)

    def use_float32(self) -> None:  # noqa: B027
        """Round answers as the model does. An engine that calls the model has nothing to do."""


@kernel
def add_by_part(values: Floats, shares: Floats, parts: Indices, sums: Floats) -> None:
    for copy, output in np.ndindex(len(values), values.shape[1]):
        for row in range(len(parts)):
            sums[copy, output, np.uint64(parts[row])] += values[copy, output, row] * shares[row]
