"""What boosting libraries share: a bare booster, and perhaps a scikit-learn wrapper around it."""

import sys
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError, Unsupported
from interpret_core.models.columns import Columns, Origin, untouched
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link
from interpret_core.models.matrix import as_numbers
from interpret_core.models.predictor import OwnAnswer, Predictor, both_classes
from interpret_core.types import Array, Estimator, Floats, Response


class BoosterPredictor(Predictor):
    booster: Any
    objective: str
    # A number that it takes for a gap.
    missing: float | None = None
    # Whether the library's own output is the probability, and not only the link's.
    gives_probabilities = True

    @classmethod
    def takes(cls, estimator: Estimator) -> bool:
        return super().takes(estimator) and hasattr(estimator, "predict")

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        self.is_bare = not hasattr(estimator, "fit")
        if not self.is_bare and not estimator.__sklearn_is_fitted__():
            raise InputError(
                "unfitted_model",
                f"The {self.name} is not fitted. Call its fit method before saving it.",
            )

    @abstractmethod
    def _ask(self, inputs: Any, *, raw: bool) -> Array:
        """Return the library's own output, or with `raw` its score before the link."""

    @abstractmethod
    def _ask_as_owner(
        self, whole: Estimator, inputs: Any, offset: Floats | None, *, raw: bool
    ) -> tuple[Array, bool]:
        """Return the output of the model's public method, and whether it includes the offset."""

    @abstractmethod
    def _was_weighted(self) -> bool:
        """Whether its trees show that the rows had weights."""

    def _set_task(self, n_classes: int | None, n_scores: int, options: ModelOptions) -> None:
        """Set the classes and scales. A wrapper or `options` overrides the objective's count."""
        if not self.is_bare:
            own = getattr(self.estimator, "classes_", None)
            self.classes = None if own is None else list(own)
        elif n_classes or options.classes:
            self.classes = list(range(n_classes or max(n_scores, 2)))
        if self.classes is None:
            self.n_outputs, self.scales = n_scores, ["raw"]
            return
        has_probabilities = self.link and (self.link.kind in ("logit", "softmax") or n_classes)
        self.scales = ["raw", "probability"] if has_probabilities else ["raw"]
        if not has_probabilities or len(self.classes) == n_scores == 2:
            self.link, self._to_probabilities = None, self.link
        else:
            self._to_probabilities = self.link

    def predict(self, inputs: Any, response: Response) -> Any:
        if self.is_bare and isinstance(inputs, pd.DataFrame):
            inputs = as_numbers(inputs, np.float64)
        if response in ("prediction", "raw"):
            return self._ask(inputs, raw=response == "raw")
        if "probability" not in self.scales:
            return self._labels_without_probabilities(inputs)
        if self.gives_probabilities:
            probabilities = both_classes(self._ask(inputs, raw=False))
        else:
            assert self._to_probabilities
            raw = self._ask(inputs, raw=True)
            link = replace(self._to_probabilities, dtype=raw.dtype.type)
            probabilities = link.respond(raw.reshape(len(raw), -1), ["probability"])["probability"]
        return probabilities if response == "probability" else self.labels_from(probabilities)

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        # Some objectives give margins or labels where others give probabilities.
        raw = bool(self.classes) and not (self.gives_probabilities and "probability" in self.scales)
        values, has_offset = self._ask_as_owner(whole, inputs, offset, raw=raw)
        values = values.reshape(len(values), -1)
        if raw and values.shape[1] == len(self.classes or ()) == 2:
            values = np.diff(values)
        response: Response = "raw" if raw else "probability" if self.classes else "prediction"
        return OwnAnswer(response, values, has_offset)

    def labels_from(self, probabilities: Array) -> Array:
        if self.link and self.link.threshold:
            return np.asarray(probabilities[:, 1] > 1 / (1 + np.exp(-self.link.threshold)))
        return np.asarray(probabilities.argmax(axis=1))

    def _labels_without_probabilities(self, inputs: Any) -> Array:
        scores = self._ask(inputs, raw=False)
        if scores.ndim == 2:
            return np.asarray(scores.argmax(axis=1))
        return scores > (0 if self.objective == "custom" else 0.5)

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        found.numbers |= untouched(origins)
        if self.missing is not None:
            # Where a column also takes another way here, a gap and the marker are not the same.
            changed = [origin.columns for origin in origins if not untouched([origin])]
            for column in untouched(origins).difference(*changed):
                found.markers[column] = self.missing

    def _link_of_trees(self) -> Link:
        if self.link is None:
            raise Unsupported(f"the objective {self.objective!r} has no known link here")
        return self.link

    def lost_in_refits(self, has_weights: bool) -> Iterator[str]:
        if not has_weights and self.has_trees and self._was_weighted():
            yield "weights"

    @property
    def versions(self) -> dict[str, str]:
        return {self.library: sys.modules[self.library].__version__}


def is_whole(numbers: Floats) -> bool:
    return bool(np.allclose(numbers, np.round(numbers), rtol=0, atol=1e-3))
