"""Refits of least squares and ridge: one Gram matrix per fold answers for every set of columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint
from interpret_core.engines.refits import Refitter, Split
from interpret_core.engines.verify import agree
from interpret_core.errors import Unsupported
from interpret_core.models.matrix import as_matrix
from interpret_core.models.model import Model
from interpret_core.models.refit import refit_steps
from interpret_core.types import Floats, Indices, Predictions, Response

# The normal equations lose about as many digits as this has.
_WORST_CONDITION = 1e7
_MOST_FEATURES = 2_000
_MOST_CELLS = 2**26
_MOST_SOLVED_CELLS = _MOST_FEATURES**2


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
        self._problem = model.final.least_squares()
        model.steps.require_independent()
        width = len(model.steps.origins)
        if width > _MOST_FEATURES or width * len(data) > _MOST_CELLS:
            raise Unsupported("the transformed table would take too much memory")
        self._folds = [self._prepare(split) for split in splits]
        n_columns = data.frame.shape[1]
        columns = [list(range(n_columns > 1, n_columns))]
        theirs, ours = (
            refit(0, columns)["prediction"] for refit in (super().predict, self.predict)
        )
        if not agree(ours[0], theirs[0]):
            raise Unsupported("the linear engine did not reproduce the model's own refit")

    def predict(self, fold: int, subsets: Sequence[Sequence[int]]) -> Predictions:
        self.checkpoint()
        own = self._folds[fold]
        is_kept = np.zeros((len(subsets), self.data.frame.shape[1]), dtype=bool)
        for row, columns in zip(is_kept, subsets, strict=True):
            row[columns] = True
        is_kept = is_kept[:, own.owners]
        sizes, slopes = is_kept.sum(axis=1), np.zeros((len(subsets), *own.moments.shape))
        # Stacks are solved and multiplied one by one, so rounding does not depend on the company.
        for size in set(sizes.tolist()) - {0}:
            alike = np.flatnonzero(sizes == size)
            for some in np.array_split(alike, -(-len(alike) * size**2 // _MOST_SOLVED_CELLS)):
                kept = np.nonzero(is_kept[some])[1].reshape(len(some), size)
                grams = own.gram[kept[:, :, None], kept[:, None]]
                slopes[some[:, None], kept] = np.linalg.solve(grams, own.moments[kept])
        predictions = slopes.swapaxes(1, 2) @ own.test
        predictions += own.mean[:, None]
        if not sizes.all():  # as for any model, no column at all leaves the mean
            predictions[sizes == 0] = self._mean_of(self.splits[fold].train)[:, None]
        return {"prediction": predictions.swapaxes(1, 2)}

    def _mean_of(self, rows: Indices) -> Floats:
        assert self.data.y is not None
        return np.asarray(np.average(self.data.y[rows], axis=0, weights=self.data.shares[rows]))

    def _prepare(self, split: Split) -> _Fold:
        self.checkpoint()
        data, (penalty, has_intercept) = self.data, self._problem
        assert data.y is not None
        owners, train, test = self._encode(split)
        weights = np.ones(len(split.train)) if data.weights is None else data.weights[split.train]
        centre = train @ weights / weights.sum() * has_intercept
        mean = self._mean_of(split.train) * has_intercept
        train = train - centre[:, None]
        weighted = train if data.weights is None else train * weights
        gram = weighted @ train.T + penalty * np.eye(len(train))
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
        steps, train = refit_steps(model, frame.take(split.train), self.data.seed)
        test = steps.transform(model.inputs(frame.take(split.test)))
        return steps.owners(), as_matrix(train, float), as_matrix(test, float)
