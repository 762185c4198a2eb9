"""The engine for linear models: a changed column changes only its own term of the score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model._base import LinearClassifierMixin, LinearModel

from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Change, Checkpoint, Unsupported
from interpret_core.engines.encoding import Encoding, owners_of
from interpret_core.engines.link import Link
from interpret_core.engines.matrix import as_matrix, on_exact_grid
from interpret_core.estimators.links import has_log_link
from interpret_core.estimators.model import Model
from interpret_core.estimators.structure import kind_of
from interpret_core.inputs.data import Data
from interpret_core.types import Estimator, Floats

_OTHER_REGRESSORS = ("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "SGDRegressor")
_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV", "LinearDiscriminantAnalysis")


def is_linear_model(final: Estimator) -> bool:
    kind = kind_of(final)
    return kind in _OTHER_REGRESSORS or bool(
        kind and isinstance(final, LinearModel | LinearClassifierMixin)
    )


class LinearEngine(AdditiveEngine):
    """Its encoding holds each column's term of each output."""

    name = "linear"

    def __init__(self, model: Model, data: Data, checkpoint: Checkpoint) -> None:
        super().__init__(model, data, checkpoint)
        owners, slopes = owners_of(model.steps, model), model.final.coef_
        slopes = (slopes.toarray() if sparse.issparse(slopes) else slopes).reshape(-1, len(owners))
        self._n_outputs, n_columns = len(slopes), model.info.n_features + 1  # one for constants
        self.link = _link(model, self._n_outputs)
        terms = owners % n_columns * self._n_outputs + np.arange(self._n_outputs)[:, None]
        inputs = np.broadcast_to(np.arange(len(owners)), slopes.shape)
        shape = (n_columns * self._n_outputs, len(owners))
        to_terms = sparse.csr_array((slopes.ravel(), (terms.ravel(), inputs.ravel())), shape, float)

        def convert(inputs: Any) -> Floats:
            if sparse.issparse(inputs):
                return np.asarray((to_terms @ inputs.T).toarray(order="C"))
            return np.asarray(to_terms @ as_matrix(inputs, float))

        term_owners = np.arange(n_columns).repeat(self._n_outputs)
        self.encoding = Encoding(model, data, model.steps, term_owners, convert, checkpoint)
        terms = self.encoding.table
        largest = np.maximum(terms.max(axis=1), -terms.min(axis=1)).sum()
        if np.isfinite(largest):  # otherwise the check against the model fails, and says why
            for term in terms:
                term[:] = on_exact_grid(term, largest)
        self._totals = terms.reshape(n_columns, self._n_outputs, -1).sum(axis=0).T

    def _raw_unchanged(self) -> Floats:
        return np.asarray(self._totals + self.model.final.intercept_)

    def _raw(self, change: Change) -> Floats:
        rows = slice(None) if change.rows is None else change.rows
        others = (self._totals - self._own_terms(change))[rows]
        raw = others + self._new_terms(change)
        raw += self.model.final.intercept_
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
        first, *others = (self.encoding.pool(s).T.take(s.picks, axis=0) for s in change.swaps)
        return np.asarray(sum(others, first))


def _link(model: Model, n_outputs: int) -> Link:
    final = model.final
    if model.info.classes is None:
        return Link("log" if has_log_link(final) else "identity")
    is_logistic = kind_of(final) in _LOGISTIC or (
        n_outputs == 1 and getattr(final, "loss", "") == "log_loss"
    )
    if "probability" in model.info.abilities and not is_logistic:
        raise Unsupported(f"this {model.info.estimator} has a link of its own")
    return Link("logit" if n_outputs == 1 else "softmax")
