"""Transforming the table once, where the model's first steps treat each column by itself."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint, Swap, Unsupported
from interpret_core.estimators.lineage import Origin, conform, follow, table_origins
from interpret_core.estimators.model import Model, transform
from interpret_core.inputs.data import Data
from interpret_core.types import Estimator, Floats, Indices

_BATCH_CELLS = 2**22
_ALWAYS_AFFORDABLE_CELLS = 2**25


def column_wise_steps(steps: Sequence[Estimator], n_features: int) -> tuple[int, list[Origin]]:
    """How many of the leading steps mix no columns, and the origins of their outputs."""
    origins = table_origins(n_features)
    for n_done, step in enumerate(steps):
        outputs = follow([step], origins)
        if any(origin.opaque or len(origin.columns) > 1 for origin in outputs):
            return n_done, origins
        origins = outputs
    return len(steps), origins


def owners_of(steps: Sequence[Estimator], model: Model) -> Indices:
    """The table's column behind each input of the last step; -1 for a constant."""
    n_steps, origins = column_wise_steps(steps, model.info.n_features)
    if n_steps < len(steps):
        raise Unsupported(f"the step {type(steps[n_steps]).__name__} may mix columns")
    if conform(origins, model.final.n_features_in_) is not origins:
        raise Unsupported("the inputs of the last step cannot be traced to the table's columns")
    return owners_from(origins)


def owners_from(origins: Sequence[Origin]) -> Indices:
    return np.array([-1 if origin.column is None else origin.column for origin in origins])


class Encoding:
    """The table in an engine's own terms, (features, rows). Each feature has one source column."""

    def __init__(
        self,
        model: Model,
        data: Data,
        steps: Sequence[Estimator],
        owners: Indices,
        convert: Callable[[Any], Floats],
        checkpoint: Checkpoint,
        keeps_numbers: bool = False,
    ) -> None:
        """`convert` takes the steps' output. `keeps_numbers` says that it leaves them as they are."""
        if len(owners) * len(data) > max(_ALWAYS_AFFORDABLE_CELLS, 2 * data.frame.size):
            raise Unsupported("the transformed table would take too much memory")
        self._model, self._data, self._steps, self._convert = model, data, steps, convert
        self._owners, self._is_plain = owners, keeps_numbers and not steps
        size = max(1, _BATCH_CELLS // max(data.frame.shape[1], model.final.n_features_in_))
        self.table = first = self._encode(data.frame.iloc[:size])
        if len(first) != len(owners):
            raise Unsupported("the transformed table is not as wide as its steps say")
        if size < len(data):
            self.table = np.empty((len(first), len(data)), first.dtype)
            for start in range(0, len(data), size):
                checkpoint()
                batch = self._encode(data.frame.iloc[start : start + size]) if start else first
                self.table[:, start : start + size] = batch

    def features_of(self, column: int) -> Indices:
        return np.flatnonzero(self._owners == column)

    def pool(self, swap: Swap) -> Floats:
        """What the swap's picks point into, as (the column's features, values)."""
        features = self.features_of(swap.column)
        if swap.values is None:
            return self.table[features]
        if self._is_plain and swap.values.dtype.kind in "iuf":
            return np.tile(swap.values.to_numpy(self.table.dtype), (len(features), 1))
        donors = self._donors(swap.column, swap.values)
        if donors is not None:
            return self.table[features[:, None], donors]
        frame = self._data.frame.take(np.zeros(len(swap.values), dtype=int)).reset_index(drop=True)
        frame.isetitem(swap.column, swap.values.array)
        encoded = self._encode(frame)[features]
        if not np.isfinite(encoded).all():  # the model may refuse what the engine would take
            self._model.respond(self._model.inputs(frame), self._model.responses)
        return encoded

    def _donors(self, column: int, values: "pd.Series[Any]") -> Indices | None:
        """Rows that hold the values, which spares a call of the transformers."""
        own = self._data.feature(column).values
        distinct = pd.Index(values.array)
        if values.dtype != own.dtype or not distinct.is_unique:
            return None
        donors = np.full(len(values) + 1, -1)
        donors[distinct.get_indexer(own.array)] = np.arange(len(own))
        return donors[:-1] if donors[:-1].min() >= 0 else None

    def _encode(self, frame: pd.DataFrame) -> Floats:
        return self._convert(transform(self._steps, self._model.inputs(frame)))
