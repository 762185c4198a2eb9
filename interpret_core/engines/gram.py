"""Refits of least squares and ridge: one Gram matrix per fold answers for every set of columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from interpret_core.engines.base import Checkpoint, Unsupported
from interpret_core.engines.encoding import owners_from, owners_of
from interpret_core.engines.matrix import as_matrix
from interpret_core.engines.refits import Refitter, Split
from interpret_core.estimators.lineage import Origin, follow, table_origins
from interpret_core.estimators.model import Model, quiet, transform
from interpret_core.estimators.prune import prune
from interpret_core.estimators.structure import flatten, kind_of
from interpret_core.inputs.data import Data
from interpret_core.types import Estimator, Floats, Indices, Predictions, Response

# What these learn about a column does not depend on which other columns there are.
_INDEPENDENT = {
    "Binarizer",
    "ColumnTransformer",
    "FunctionTransformer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "RobustScaler",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
}
# The normal equations lose about as many digits as this has.
_WORST_CONDITION = 1e7
_MOST_FEATURES = 2_000
_MOST_CELLS = 2**26


@dataclass(frozen=True)
class _Fold:
    """Features are centred, and scaled to give the Gram matrix a unit diagonal."""

    owners: Indices
    gram: Floats
    moments: Floats
    # (features, test rows)
    test: Floats
    mean: Floats


class GramRefitter(Refitter):
    name = "linear"

    def __init__(
        self,
        model: Model,
        data: Data,
        splits: list[Split],
        responses: Collection[Response],
        checkpoint: Checkpoint,
    ) -> None:
        super().__init__(model, data, splits, responses, checkpoint)
        _require_exact_solution(model)
        if (
            model.final.n_features_in_ > _MOST_FEATURES
            or model.final.n_features_in_ * len(data) > _MOST_CELLS
        ):
            raise Unsupported("the transformed table would take too much memory")
        self._folds = [self._prepare(split) for split in splits]
        n_columns = data.frame.shape[1]
        columns = [range(n_columns > 1, n_columns)]
        theirs, ours = (
            refit(0, columns)["prediction"] for refit in (super().predict, self.predict)
        )
        if not np.abs(ours - theirs).max() <= 1e-9 * np.abs(theirs).max():
            raise Unsupported("the linear engine did not reproduce the model's own refit")

    def predict(self, fold: int, subsets: Sequence[Sequence[int]]) -> Predictions:
        self.checkpoint()
        own = self._folds[fold]
        predictions = np.empty((len(subsets), len(own.mean), own.test.shape[1]))
        # One at a time, so that a subset's rounding does not depend on which others are asked for.
        for out, columns in zip(predictions, subsets, strict=True):
            is_kept = np.zeros(self.data.frame.shape[1], dtype=bool)
            is_kept[list(columns)] = True
            kept = np.flatnonzero(is_kept[own.owners])
            slopes = np.zeros_like(own.moments)
            slopes[kept] = np.linalg.solve(own.gram[kept[:, None], kept], own.moments[kept])
            np.dot(slopes.T, own.test, out=out)
            if not len(kept):  # as for any model, no column at all leaves the mean
                out += self._mean_of(self.splits[fold].train)[:, None] - own.mean[:, None]
        predictions += own.mean[:, None]
        return {"prediction": predictions.transpose(0, 2, 1)}

    def _mean_of(self, rows: Indices) -> Floats:
        assert self.data.y is not None
        return np.asarray(np.average(self.data.y[rows], axis=0, weights=self.data.shares[rows]))

    def _prepare(self, split: Split) -> _Fold:
        self.checkpoint()
        data, final = self.data, self.model.final
        assert data.y is not None
        owners, train, test = self._encode(split)
        weights = np.ones(len(split.train)) if data.weights is None else data.weights[split.train]
        centre = train @ weights / weights.sum() * final.fit_intercept
        mean = self._mean_of(split.train) * final.fit_intercept
        train = train - centre[:, None]
        weighted = train if data.weights is None else train * weights
        gram = weighted @ train.T + getattr(final, "alpha", 0) * np.eye(len(train))
        lengths = np.sqrt(gram.diagonal())[:, None]
        if not (lengths > 0).all() or not np.isfinite(test).all():
            raise Unsupported("a transformed column is constant or not finite")
        gram = gram / lengths / lengths.T
        # No subset of the features is conditioned worse than all of them together.
        sizes = np.linalg.eigvalsh(gram)
        if not sizes[0] * _WORST_CONDITION > sizes[-1]:
            raise Unsupported("the columns are too collinear for the normal equations")
        moments = weighted @ (data.y[split.train] - mean) / lengths
        return _Fold(owners, gram, moments, (test - centre[:, None]) / lengths, mean)

    def _encode(self, split: Split) -> tuple[Indices, Floats, Floats]:
        model, frame = self.model, self.data.frame
        origins, steps = table_origins(frame.shape[1]), list[Estimator]()
        train: Any = model.inputs(frame.take(split.train))
        if model.steps:
            steps = flatten(prune(model.estimator, np.ones(len(origins), bool), self.data.seed))[
                :-1
            ]
        with quiet():
            for step in steps:
                train = step.fit_transform(train)
        test = transform(steps, model.inputs(frame.take(split.test)))
        return owners_from(follow(steps, origins)), as_matrix(train, float), as_matrix(test, float)


def is_least_squares(final: Estimator) -> bool:
    return kind_of(final) in ("LinearRegression", "Ridge")


def _require_exact_solution(model: Model) -> None:
    final = model.final
    is_direct = getattr(final, "solver", "auto") in ("auto", "cholesky", "svd")
    if final.positive or not is_direct or np.ndim(getattr(final, "alpha", 0)):
        raise Unsupported("the model is not fitted by one direct solution")

    def visit(step: Estimator, _: list[Origin]) -> None:
        if kind_of(step) not in _INDEPENDENT:
            raise Unsupported(
                f"what the step {type(step).__name__} learns may depend on the other columns"
            )
        if getattr(step, "sparse_output", False):
            raise Unsupported("on sparse input, scikit-learn's own solution is approximate")

    owners_of(model.steps, model)
    follow(model.steps, table_origins(model.info.n_features), visit)
