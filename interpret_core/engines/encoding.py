"""Transforming the table once, where the model's first steps treat each column by itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.errors import Unsupported
from interpret_core.models.model import Model, Steps
from interpret_core.types import Array, Floats, Indices

_BATCH_CELLS = 2**22
_ALWAYS_AFFORDABLE_CELLS = 2**25


class Encoding:
    """The table in an engine's own terms, (features, rows). Each feature has one source column."""

    def __init__(
        self,
        model: Model,
        data: Data,
        checkpoint: Checkpoint,
        steps: Steps,
        owners: Indices,
        convert: Callable[[Any], Floats],
        to_bins: Callable[[Floats, Indices], Indices] | None = None,
    ) -> None:
        """`convert` makes numbers of the steps' output, which `to_bins` may then shorten."""
        n_cells = len(owners) * len(data) // (4 if to_bins else 1)
        if n_cells > max(_ALWAYS_AFFORDABLE_CELLS, 2 * data.frame.size):
            raise Unsupported("the transformed table would take too much memory")
        self._model, self._data, self._steps, self.owners = model, data, steps, owners
        self._convert, self._to_bins = convert, to_bins
        # For each feature, a row where it is not finite. Models may refuse those.
        self.unusual_rows: dict[int, int] = {}
        size = max(1, _BATCH_CELLS // max(data.frame.shape[1], model.final.n_features or 0))
        for start in range(0, len(data), size):
            checkpoint()
            batch, unusual = self.encode(data.frame.iloc[start : start + size])
            for feature, row in unusual.items():
                self.unusual_rows.setdefault(feature, start + row)
            if not start:
                self.table = np.empty((len(batch), len(data)), batch.dtype)
            self.table[:, start : start + size] = batch

    def encode(self, frame: pd.DataFrame) -> tuple[Array, dict[int, int]]:
        """Any rows as `table` would hold them, and their `unusual_rows`."""
        numbers = self._numbers(frame)
        if len(numbers) != len(self.owners):
            raise Unsupported("the transformed table is not as wide as its steps say")
        finite = np.isfinite(numbers)
        features = np.flatnonzero(~finite.all(axis=1)).tolist()
        unusual = {feature: int(finite[feature].argmin()) for feature in features}
        return self._shorten(numbers, np.arange(len(numbers))), unusual

    def features_of(self, column: int) -> Indices:
        features: Indices = (self.owners == column).nonzero()[0]
        return features

    def pool(self, column: int, values: "pd.Series[Any] | None") -> Array:
        """The values, or else the column itself, as (the column's features, values)."""
        features = self.features_of(column)
        if values is None:
            return np.asarray(self.table[features])
        is_direct = not self._steps and column not in self._model.columns.markers
        if self._to_bins and is_direct and values.dtype.kind in "iuf":
            return self._to_bins(self._convert(np.asarray(values.values, float)[:, None]), features)
        if (donors := self._data.feature(column).holders(values)) is not None:
            return self.table[features[:, None], donors]  # this spares a call of the transformers
        frame = self._data.frame.take(np.zeros(len(values), dtype=int)).reset_index(drop=True)
        frame.isetitem(column, values.array)
        numbers = self._numbers(frame)[features]
        if not np.isfinite(numbers).all():
            self._model.respond(self._model.inputs(frame), self._model.responses)
        return self._shorten(numbers, features)

    def _numbers(self, frame: pd.DataFrame) -> Floats:
        return self._convert(self._steps.transform(self._model.inputs(frame)))

    def _shorten(self, numbers: Floats, features: Indices) -> Array:
        return self._to_bins(numbers, features) if self._to_bins else numbers
