"""The engine for linear models: a changed column changes only its own term of the score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from interpret_core.data.rows import Data
from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Change, Checkpoint
from interpret_core.engines.encoding import Encoding
from interpret_core.errors import Unsupported
from interpret_core.models.matrix import as_matrix, on_exact_grid
from interpret_core.models.model import Model
from interpret_core.types import Floats


class LinearEngine(AdditiveEngine):
    """Its encoding holds each column's term of each output."""

    name = "linear"

    def __init__(self, model: Model, data: Data, checkpoint: Checkpoint) -> None:
        super().__init__(model, data, checkpoint)
        if model.final.link is None:
            raise Unsupported(f"this {model.info.estimator} has a link of its own")
        self.link, owners = model.final.link, model.steps.owners()
        weights, self._intercepts = model.final.network().layers[0]
        slopes = weights.T
        self._n_outputs, n_columns = len(slopes), model.info.n_features + 1  # one for constants
        terms = owners % n_columns * self._n_outputs + np.arange(self._n_outputs)[:, None]
        inputs = np.broadcast_to(np.arange(len(owners)), slopes.shape)
        shape = (n_columns * self._n_outputs, len(owners))
        to_terms = sparse.csr_array((slopes.ravel(), (terms.ravel(), inputs.ravel())), shape, float)

        def convert(inputs: Any) -> Floats:
            if sparse.issparse(inputs):
                return np.asarray((to_terms @ inputs.T).toarray(order="C"))
            return np.asarray(to_terms @ as_matrix(inputs, float))

        term_owners = np.arange(n_columns).repeat(self._n_outputs)
        self.encoding = Encoding(model, data, checkpoint, model.steps, term_owners, convert)
        terms = self.encoding.table
        largest = np.maximum(terms.max(axis=1), -terms.min(axis=1)).sum()
        if np.isfinite(largest):  # otherwise the check against the model fails, and says why
            for term in terms:
                term[:] = on_exact_grid(term, largest)
        self._totals = self.terms(terms).sum(axis=0).T

    def raw_of(self, table: Floats) -> Floats:
        return np.asarray(self.terms(table).sum(axis=0).T + self._intercepts)

    def terms(self, table: Floats) -> Floats:
        """Return each column's term and then the constants, as (terms, outputs, rows)."""
        return table.reshape(-1, self._n_outputs, table.shape[1])

    def _raw_unchanged(self) -> Floats:
        return np.asarray(self._totals + self._intercepts)

    def _raw(self, change: Change) -> Floats:
        rows = slice(None) if change.rows is None else change.rows
        others = (self._totals - self._own_terms(change))[rows]
        raw = others + self._new_terms(change)
        raw += self._intercepts
        return np.asarray(raw)

    def _raw_shifts(self, changes: Sequence[Change]) -> list[Floats]:
        return [
            self._new_terms(change) * self.data.part_shares[:, None]
            - self.sum_parts(self._own_terms(change)[None])
            for change in changes
        ]

    def _own_terms(self, change: Change) -> Floats:
        encoding = self.encoding
        return np.asarray(
            sum(encoding.table[encoding.features_of(s.column)] for s in change.swaps)
        ).T

    def _new_terms(self, change: Change) -> Floats:
        first, *others = (
            self.encoding.pool(s.column, s.values).T.take(s.picks, axis=0) for s in change.swaps
        )
        return np.asarray(sum(others, first))
