"""The other question that methods ask: what would a model fitted on these columns predict?"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError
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
        answers = [self._predict_one(self.splits[fold], columns) for columns in subsets]
        return {name: np.stack([answer[name] for answer in answers]) for name in self.responses}

    def fit(self, rows: Indices, columns: Sequence[int]) -> Refit:
        self.checkpoint()
        data = self.data
        assert data.y is not None
        return Refit(
            self.model,
            np.isin(np.arange(data.frame.shape[1]), columns),
            data.frame.take(rows),
            data.y[rows],
            _take(data.weights, rows),
            _take(data.offset, rows),
            data.seed,
        )

    def answer(self, refit: Refit, rows: Indices, frame: pd.DataFrame | None = None) -> Predictions:
        """Predict these rows, or `frame`, which is a changed copy of them."""
        frame = self.data.frame.take(rows) if frame is None else frame
        return refit.respond(frame, self.responses, _take(self.data.offset, rows))

    def _predict_one(self, split: Split, columns: Sequence[int]) -> Predictions:
        """Some models fail if no column has two values to learn from. They count as a constant."""
        try:
            return self.answer(self.fit(split.train, columns), split.test)
        except InputError:
            codes = (self.data.feature(column).codes[split.train] for column in columns)
            if any(len(np.unique(own[own >= 0])) > 1 for own in codes):
                raise
        return self.answer(self.fit(split.train, []), split.test)


def _take(values: Floats | None, rows: Indices) -> Floats | None:
    return None if values is None else values[rows]
