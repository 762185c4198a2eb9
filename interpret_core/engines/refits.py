"""The other question that methods ask: what would a model fitted on these columns predict?"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from interpret_core.engines.base import Checkpoint
from interpret_core.errors import InputError, listing
from interpret_core.estimators.model import Model, Predictor, quiet
from interpret_core.estimators.prune import prune, weight_keyword
from interpret_core.inputs.data import Data
from interpret_core.types import Estimator, Indices, Predictions, Response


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
        """For the fold's test rows, as (subsets, rows, outputs)."""
        answers = [self._refit(self.splits[fold], sorted(columns)) for columns in subsets]
        return {name: np.stack([answer[name] for answer in answers]) for name in self.responses}

    def _refit(self, split: Split, columns: list[int]) -> Predictions:
        self.checkpoint()
        frame, classes = self.data.frame.iloc[:, columns], self.model.info.classes
        mask = np.isin(np.arange(self.data.frame.shape[1]), columns)
        try:
            with quiet():
                estimator = prune(self.model.estimator, mask, self.data.seed)
                is_constant = estimator is None
                if is_constant:
                    estimator = DummyClassifier() if classes else DummyRegressor()
                self._fit(estimator, self.model.inputs(frame.take(split.train)), split.train)
        except MemoryError:
            raise
        except Exception as error:
            lost = "" if mask.all() else f" without {listing(self.data.frame.columns[~mask])}"
            raise InputError(
                "refit_failed",
                f"The model could not be fitted again{lost}: "
                f"{type(error).__name__}: {str(error)[:300]} "
                "permutation_importance needs no refit.",
            ) from error
        inputs = self.model.inputs(frame.take(split.test))
        if is_constant and "raw" in self.responses:
            answers = Predictor(estimator).respond(inputs, {"probability", "label"})
            answers["raw"] = (
                answers["probability"][:, -1:]
                if len(classes or ()) == 2
                else answers["probability"]
            )
        else:
            answers = Predictor(estimator).respond(inputs, self.responses)
        return self._for_all_classes(answers, estimator) if classes else answers

    def _fit(self, estimator: Estimator, inputs: Any, rows: Indices) -> None:
        assert self.data.y is not None
        y = self.data.y[rows]
        if self.model.info.classes:
            y = np.asarray(self.model.estimator.classes_)[y]
        elif y.shape[1] == 1:
            y = y[:, 0]
        weights = self.data.weights
        keywords = {} if weights is None else {str(weight_keyword(estimator)): weights[rows]}
        estimator.fit(inputs, y, **keywords)

    def _for_all_classes(self, answers: Predictions, estimator: Estimator) -> Predictions:
        """A fold may lack some of the classes that the original model knows."""
        known = list(self.model.estimator.classes_)
        seen = np.array([known.index(label) for label in estimator.classes_])
        if len(seen) == len(known):
            return answers
        widened: Predictions = {}
        for name, values in answers.items():
            if name == "label":
                widened[name] = seen[values]
                continue
            if values.shape[1] < len(seen):
                values = np.hstack([-values, values])
            floor = 0 if name == "probability" else values.min() - 1
            widened[name] = np.full((len(values), len(known)), floor, dtype=values.dtype)
            widened[name][:, seen] = values
        return widened
