"""The engine for any model behind column-wise steps: transform once, and batch what follows."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.engines.batched import BatchedEngine, Pool, Respond
from interpret_core.engines.encoding import Encoding
from interpret_core.errors import Unsupported
from interpret_core.models.matrix import as_matrix
from interpret_core.models.model import Model
from interpret_core.types import Floats, Indices, Predictions, Response

# What follows the transformers is usually arithmetic, which is fastest within the cache.
_BATCH_ROWS = 2**12


class PipelineEngine(BatchedEngine):
    name = "pipeline"

    def __init__(self, model: Model, data: Data, checkpoint: Checkpoint) -> None:
        super().__init__(model, data, checkpoint)
        steps = model.steps.column_wise()
        if not steps:
            model.steps.owners()  # which names the step that mixes columns
        self._n_done = len(steps)
        self._form = steps.transform(model.inputs(data.frame.iloc[:2]))
        if sparse.issparse(self._form) and np.isnan(model.final.absent):
            raise Unsupported("the model tells a stored zero from a cell that is left out")
        dtypes = (
            set(self._form.dtypes) if isinstance(self._form, pd.DataFrame) else {self._form.dtype}
        )
        if any(not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" for dtype in dtypes):
            raise Unsupported("the transformed table is not all numbers")
        dtype = np.result_type(*dtypes)
        self.encoding = Encoding(
            model, data, checkpoint, steps, steps.owners(), lambda out: as_matrix(out, dtype)
        )
        self._encoded_rows = np.ascontiguousarray(self.encoding.table.T)
        self.encoding.table = self._encoded_rows.T

    def respond_to(self, table: Floats, response: Response) -> Floats:
        """Predict rows that are encoded as `encoding.table` is, as (rows, outputs)."""
        return self.respond_all(table, [response])[response]

    def respond_all(self, table: Floats, responses: Collection[Response]) -> Predictions:
        inputs = self._in_form(np.ascontiguousarray(table.T))
        return self.model.respond(inputs, responses, self._n_done)

    def _responder(self, pools: list[Pool], responses: Collection[Response]) -> Respond:
        encoding = self.encoding
        replaced = [
            (encoding.features_of(column), encoding.pool(column, values).T)
            for column, values in pools
        ]

        def respond(rows: Indices, picks: list[Indices]) -> Predictions:
            stacked = self._encoded_rows.take(rows, axis=0)
            for (features, values), chosen in zip(replaced, picks, strict=True):
                stacked[:, features] = values.take(chosen, axis=0)
            return self.model.respond(self._in_form(stacked), responses, self._n_done)

        return respond

    def _in_form(self, stacked: Floats) -> Any:
        """Give the numbers the container that the transformers return."""
        if isinstance(self._form, pd.DataFrame):
            return pd.DataFrame(stacked, columns=self._form.columns, copy=False)
        return sparse.csr_matrix(stacked) if sparse.issparse(self._form) else stacked

    @cached_property
    def _batch_rows(self) -> int:
        return min(super()._batch_rows, _BATCH_ROWS)
