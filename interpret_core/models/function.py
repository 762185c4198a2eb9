"""Any function of a table, and any object with `predict`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError
from interpret_core.models.info import ModelOptions
from interpret_core.models.portable.answers import (
    has_text,
    label_positions,
    require_ranking,
    split_answers,
)
from interpret_core.models.predictor import Predictor, both_classes, calling_model, several_labels
from interpret_core.types import Array, Estimator, Label, Predictions, Response


@dataclass(frozen=True)
class Function:
    predict: Callable[[pd.DataFrame], Any]
    feature_names_in_: Sequence[str]
    classes_: Sequence[Label] | None


def from_function(
    predict: Callable[[pd.DataFrame], Any],
    features: Sequence[str],
    classes: Sequence[Label] | None = None,
) -> Function:
    """Make a model of the function `predict`, which is called with a DataFrame of `features`.

    For a regressor, the function returns a number, or a row of numbers, for each row.

    For a classifier, give `classes`. The function then returns their probabilities in that order,
    or labels, or a DataFrame with both. With two classes, the second's probability is enough.
    """
    if not callable(predict) or isinstance(features, str) or not len(features):
        raise InputError(
            "invalid_params", "Pass a function of a DataFrame, and a list of its columns' names."
        )
    return Function(predict, list(features), None if classes is None else list(classes))


class FunctionPredictor(Predictor):
    """Reads scikit-learn's attributes where the object has them, and learns the rest by trial."""

    needs_trial = True

    @classmethod
    def takes(cls, estimator: Estimator) -> bool:
        if isinstance(estimator, type) or not callable(getattr(estimator, "predict", None)):
            return False
        describes_itself = hasattr(estimator, "__sklearn_tags__") and (
            hasattr(estimator, "fit") or type(estimator).__module__.startswith("sklearn.")
        )
        return not describes_itself or (
            estimator.__sklearn_tags__().estimator_type is None
            and not type(estimator).__module__.startswith("sklearn.")
        )

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        self.features = [str(name) for name in getattr(estimator, "feature_names_in_", ())] or None
        self.n_features = getattr(estimator, "n_features_in_", None)
        classes = getattr(estimator, "classes_", None)
        self.classes = options.classes if classes is None else list(classes)
        if self.classes and np.ndim(self.classes[0]):
            raise several_labels()
        self._probabilities = getattr(estimator, "predict_proba", None)
        self._gives_labels = True
        # Whether `predict` returns labels and probabilities together.
        self._gives_both = False
        self.scales = ["probability"] if self._probabilities else []

    def try_out(self, inputs: Any) -> None:
        with calling_model():
            if self._probabilities and self.classes is None:
                self.classes = list(range(both_classes(self._probabilities(inputs)).shape[1]))
            given = self.estimator.predict(inputs)
            labels, numbers = split_answers(given, self.classes)
        if labels is not None:
            self._gives_both = numbers is not None and not self._probabilities
            self.scales = ["probability"] if self._gives_both else self.scales
            return
        answers = np.asarray(numbers)
        if self.classes is None and (answers.dtype.kind not in "biuf" or has_text(given)):
            raise InputError(
                "unsupported_model",
                f"The {self.name} predicts labels, and does not list its classes. "
                "Pass from_function(model.predict, features, classes).",
            )
        if self.classes is None:
            self.n_outputs = int(np.prod(answers.shape[1:]))
        elif answers.size > len(answers) or (
            answers.dtype.kind == "f" and not self._are_labels(answers.ravel())
        ):
            self._probabilities = self._probabilities or self.estimator.predict
            self.scales, self._gives_labels = ["probability"], False

    def respond(self, inputs: Any, responses: Collection[Response]) -> Predictions:
        if not (self.classes and self._gives_both):
            return super().respond(inputs, responses)
        labels, numbers = split_answers(self.estimator.predict(inputs), self.classes)
        positions = label_positions(labels, self.classes)
        probabilities = both_classes(np.asarray(numbers, dtype=float))
        require_ranking(positions, probabilities, self.classes)
        return {r: positions[:, None] if r == "label" else probabilities for r in responses}

    def predict(self, inputs: Any, response: Response) -> Any:
        if self.classes is None:
            return split_answers(self.estimator.predict(inputs), None).numbers
        if response == "label" and self._gives_labels:
            labels, numbers = split_answers(self.estimator.predict(inputs), self.classes)
            return label_positions(numbers if labels is None else labels, self.classes)
        assert self._probabilities
        numbers = split_answers(self._probabilities(inputs), self.classes).numbers
        probabilities = both_classes(numbers)
        return probabilities.argmax(axis=1) if response == "label" else probabilities

    def _are_labels(self, answers: Array) -> bool:
        """Floats of 0 and 1 may as well be probabilities, and rank the rows alike."""
        return set(answers.tolist()) <= set(self.classes or ()) != {0, 1}
