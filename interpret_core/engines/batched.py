"""The engine for any model: changed rows, stacked into few calls of its own `predict`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.base import Change, Engine, Swap
from interpret_core.types import Array, Indices, Predictions, Response

# Trees read every row once per tree, so they slow down when a batch outgrows the cache.
BATCH_BYTES = 8 * 2**20
BATCH_ROWS = 2**15
# An encoder with more outputs than this gives a sparse matrix, whose width costs nothing.
_WIDEST_DENSE = 2048

# A column, and the values that picks point into.
Pool = tuple[int, "pd.Series[Any]"]
# Predicts the given rows, with each pool's column set to the picked values.
Respond = Callable[[Indices, list[Indices]], Predictions]


@dataclass(frozen=True)
class _Distinct:
    """A swap in terms of distinct values, so that equal inputs can be told cheaply."""

    column: int
    values: "pd.Series[Any]"
    picks: Indices
    # Each row's own position in `values`, or -1.
    own: Indices


class BatchedEngine(Engine):
    name = "batched"

    def predict(self, change: Change, responses: Collection[Response]) -> Predictions:
        rows: Indices = np.arange(len(self.data)) if change.rows is None else change.rows
        shape = (change.copies, len(rows))
        pools = [self._pool(swap, rows, shape) for swap in change.swaps]
        changed = np.logical_or.reduce([pool.picks != pool.own for pool in pools])
        asked = np.flatnonzero(changed)
        at: Indices = asked % len(rows)
        picks = [pool.picks[changed] for pool in pools]
        answer_of: Indices | slice = slice(None)
        if len(pools) == 1 and not change.is_grid:
            at, picks[0], answer_of = _distinct(at, picks[0], len(rows), len(pools[0].values))
        results = {
            response: np.repeat(values[None, rows], change.copies, axis=0)
            for response, values in self.baseline(responses).items()
        }
        if len(asked):
            for response, values in self.ask(
                rows[at], [(p.column, p.values) for p in pools], picks, responses
            ).items():
                results[response].reshape(-1, values.shape[1])[asked] = values[answer_of]
        return results

    def _predict_unchanged(self, responses: Collection[Response]) -> Predictions:
        return self.ask(np.arange(len(self.data)), [], [], responses)

    def _pool(self, swap: Swap, rows: Indices, shape: tuple[int, int]) -> _Distinct:
        column = self.data.feature(swap.column).values
        if swap.values is None:
            own = identity_codes(column)
            holders = np.zeros(own.max() + 1, dtype=np.intp)
            holders[own] = np.arange(len(own))
            values, picks = column.take(holders), own[swap.picks]
        else:
            codes = identity_codes(pd.concat([swap.values, column], ignore_index=True))
            position = np.full(codes.max() + 1, -1)
            position[codes[: len(swap.values)]] = np.arange(len(swap.values))
            values, picks, own = swap.values, swap.picks, position[codes[len(swap.values) :]]
        return _Distinct(swap.column, values, np.broadcast_to(picks, shape), own[rows])

    def ask(
        self,
        rows: Indices,
        pools: list[Pool],
        picks: list[Indices],
        responses: Collection[Response],
    ) -> Predictions:
        """Predict the rows, each with the values that it picks, as (rows, outputs)."""
        n_batches = -(-len(rows) // self._batch_rows)
        respond, answers = self._responder(pools, responses), []
        for batch, *chosen in zip(
            *(np.array_split(a, n_batches) for a in (rows, *picks)), strict=True
        ):
            self.checkpoint()
            answers.append(respond(batch, chosen))
        return {name: np.concatenate([answer[name] for answer in answers]) for name in responses}

    def _responder(self, pools: list[Pool], responses: Collection[Response]) -> Respond:
        return lambda rows, picks: self.model.respond(
            self.model.inputs(self._stack(rows, pools, picks)), responses
        )

    def _stack(self, rows: Indices, pools: list[Pool], picks: list[Indices]) -> pd.DataFrame:
        table, matrix = self.data.frame, self._matrix
        if matrix is not None and all(values.dtype == matrix.dtype for _, values in pools):
            stacked = matrix.take(rows, axis=0)
            for (column, values), chosen in zip(pools, picks, strict=True):
                stacked[:, column] = values.to_numpy()[chosen]
            return pd.DataFrame(stacked, columns=table.columns, copy=False)
        frame = table.take(rows).reset_index(drop=True)
        for (column, values), chosen in zip(pools, picks, strict=True):
            frame.isetitem(column, values.take(chosen).reset_index(drop=True))  # type: ignore[arg-type]
        return frame

    @cached_property
    def _matrix(self) -> Array | None:
        return np.ascontiguousarray(self.data.frame.to_numpy()) if self.data.is_one_array else None

    @cached_property
    def _batch_rows(self) -> int:
        encoded = min(self.model.final.n_features or 0, _WIDEST_DENSE)
        row_bytes = 8 * max(self.model.info.n_features, encoded)
        return max(1, min(BATCH_ROWS, BATCH_BYTES // row_bytes))


def identity_codes(column: "pd.Series[Any]") -> Indices:
    """Give one code to values that no model can tell apart. Imputers tell None from NaN."""
    codes = pd.factorize(column)[0] + 2
    if column.dtype == object:
        codes[np.equal(column.to_numpy(), None)] = 0  # type: ignore[call-overload]
    return np.asarray(pd.factorize(codes)[0])


def _distinct(
    rows: Indices, picks: Indices, n_rows: int, n_values: int
) -> tuple[Indices, Indices, Indices | slice]:
    """Each (row, value) once, and where each original pair went. Few values repeat often."""
    if n_values * n_rows > 16 * len(rows):
        return rows, picks, slice(None)
    keys = picks * n_rows + rows
    wanted = np.zeros(n_values * n_rows, dtype=bool)
    wanted[keys] = True
    values, at = np.divmod(np.flatnonzero(wanted), n_rows)
    return at, values, (np.cumsum(wanted) - 1)[keys]
