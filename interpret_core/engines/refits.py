"""The other question that methods ask: what would a model fitted on these columns predict?"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.models.model import Model
from interpret_core.models.refit import Refit
from interpret_core.types import Floats, Indices, Predictions, Response


class Split(NamedTuple):
    train: Indices
    test: Indices


class Refitter:
    """Fits a pruned clone, which works for any model."""

    name = "batched"

    def __init__(
        self,
        model: Model,
        data: Data,
        splits: list[Split],
        responses: Collection[Response],
        checkpoint: Checkpoint,
    ) -> None:
        self.model, self.data, self.splits = model, data, splits
        self.responses, self.checkpoint = responses, checkpoint

    def predict(self, fold: int, subsets: Sequence[Sequence[int]]) -> Predictions:
        """Fit on each subset of columns, and predict the test rows as (subsets, rows, outputs)."""
        answers = [self._refit(self.splits[fold], sorted(columns)) for columns in subsets]
        return {name: np.stack([answer[name] for answer in answers]) for name in self.responses}

    def _refit(self, split: Split, columns: list[int]) -> Predictions:
        self.checkpoint()
        data, (train, test) = self.data, split
        assert data.y is not None
        refit = Refit(
            self.model,
            np.isin(np.arange(data.frame.shape[1]), columns),
            data.frame.take(train),
            data.y[train],
            _take(data.weights, train),
            _take(data.offset, train),
            data.seed,
        )
        return refit.respond(data.frame.take(test), self.responses, _take(data.offset, test))


def _take(values: Floats | None, rows: Indices) -> Floats | None:
    return None if values is None else values[rows]
