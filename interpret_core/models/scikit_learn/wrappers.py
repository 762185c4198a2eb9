"""Pipelines, and the estimators that hold other models: of any family, and with their links."""

import copy
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from interpret_core.errors import InputError
from interpret_core.models.columns import Columns, Origin
from interpret_core.models.families import family_of
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link
from interpret_core.models.predictor import Loss, Predictor
from interpret_core.models.scikit_learn.lineage import conform
from interpret_core.models.scikit_learn.outliers import OutlierPredictor
from interpret_core.models.scikit_learn.predictor import ScikitLearnPredictor
from interpret_core.models.scikit_learn.steps import find_columns
from interpret_core.models.scikit_learn.structure import flatten, kind_of, members
from interpret_core.notices import Notice
from interpret_core.types import Array, Estimator, Floats, Predictions, Response

# These predict what the models inside them do, although those see other columns.
_ALIKE = ("BaggingRegressor", "AdaBoostRegressor", "RFE", "RFECV")
_TINY = np.finfo(float).tiny


class Chain(NamedTuple):
    transformers: list[Estimator]
    final: Predictor

    @classmethod
    def of(cls, estimator: Estimator, options: ModelOptions) -> Self:
        if isinstance(estimator, Predictor):  # of a model that runs elsewhere
            return cls([], estimator)
        *transformers, final = flatten(estimator)
        family = family_of(final) or _own_family(final)
        return cls(transformers, family(final, options))

    def respond(self, inputs: Any, responses: Collection[Response]) -> Predictions:
        for step in self.transformers:
            inputs = step.transform(inputs)
        return self.final.respond(inputs, responses)

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        origins = find_columns(self.transformers, origins, found)
        self.final.find_columns(conform(origins, self.final.n_features), found)


class Wrapper(ScikitLearnPredictor):
    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        self._members = [Chain.of(member, ModelOptions()) for member in members(estimator)]
        super().__init__(estimator, options)
        inner = [member.final for member in self._members]
        if any(np.isnan(final.absent) for final in inner):
            self.absent = np.nan
        if self.kind == "TransformedTargetRegressor":
            self.link = inner[0].link and Link("other", inverse=self._untransform)
            self.scales = ["raw"]
        elif self.kind == "MultiOutputRegressor":
            self.link, self.scales = inner[0].link, inner[0].scales
        elif self.classes is None:
            # A mean of exponentials is a sum on no scale, and no offset can be added to it.
            links = [final.link for final in self._deciding(inner)]
            is_plain = all(link and link.is_linear("prediction") for link in links)
            self.link = Link("identity") if is_plain else None
        elif self.kind == "CalibratedClassifierCV":
            is_binary = len(estimator.classes_) == 2
            if estimator.method == "temperature" or (estimator.method == "sigmoid" and is_binary):
                self.scales = ["probability", "raw"]
                self.link = Link("logit" if is_binary else "softmax")
        elif "ThresholdClassifier" in self.kind and "raw" in inner[0].scales:
            self.scales = {*self.scales, "raw"}
        if self.classes is None:
            self.loss = self._shared_loss(self._deciding(inner))

    def _count_targets(self) -> int:
        if self.kind == "MultiOutputRegressor":
            return len(self._members)
        return self._members[0].final.n_outputs if self._members else super()._count_targets()

    def _deciding(self, inner: list[Predictor]) -> list[Predictor]:
        """The models whose predictions it returns or averages."""
        own = self.estimator
        if self.kind not in (*_ALIKE, "StackingRegressor"):
            return inner
        deciding = getattr(own, "final_estimator_", None)
        if deciding is None:
            deciding = own.estimators_[0] if hasattr(own, "estimators_") else own.estimator_
        return [Chain.of(deciding, ModelOptions()).final]

    def _shared_loss(self, inner: list[Predictor]) -> Loss:
        """Keep a quantile that all members share. Deviances are dropped, as all give a mean."""
        first = inner[0].loss
        is_shared = all(final.loss == first for final in inner)
        return first if is_shared and first.name not in ("poisson", "gamma", "tweedie") else Loss()

    def _raw(self, inputs: Any) -> Any:
        if self.kind == "CalibratedClassifierCV":
            return self._calibrated_logits(inputs)
        if self.kind.startswith(("TransformedTarget", "MultiOutput")) or "Threshold" in self.kind:
            # Inside a transformed target, a model without a link has only its prediction.
            first = self._members[0].final
            scale: Response = "raw" if first.link or "raw" in first.scales else "prediction"
            return np.hstack([member.respond(inputs, [scale])[scale] for member in self._members])
        return super()._raw(inputs)

    def _untransform(self, raw: Floats) -> Floats:
        link = self._members[0].final.link
        assert link
        inner = link.respond(raw, ["prediction"])["prediction"].reshape(-1, raw.shape[-1])
        return np.asarray(self.estimator.transformer_.inverse_transform(inner)).reshape(raw.shape)

    def _calibrated_logits(self, inputs: Any) -> Array:
        probabilities = np.array(self.estimator.predict_proba(inputs), dtype=float)
        if self.estimator.method == "sigmoid" and probabilities[:, 0].min() < 1e-4:
            # It is one minus the other class's, and has lost its digits.
            probabilities[:, 0] = _mirrored(self.estimator).predict_proba(inputs)[:, 1]
        logs = np.log(np.maximum(probabilities, _TINY))
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        outer, marked = found.markers, []
        for member in self._members:
            found.markers = {}
            member.find_columns(origins, found)
            marked.append(found.markers)
        # A marker is a gap only if it is one to all of them.
        found.markers = outer | {
            column: marker
            for column, marker in (marked[0] if marked else {}).items()
            if all((column, marker) in markers.items() for markers in marked)
        }

    def lost_in_refits(self, has_weights: bool) -> Iterator[str]:
        for member in self._members:
            yield from member.final.lost_in_refits(has_weights)

    def notices(self) -> Iterator[Notice]:
        for member in self._members:
            yield from member.final.notices()

    @property
    def versions(self) -> dict[str, str]:
        return {name: v for member in self._members for name, v in member.final.versions.items()}


def _mirrored(calibrated: Estimator) -> Estimator:
    """Return a copy whose sigmoids give the probability of the other class."""
    twin = copy.copy(calibrated)
    twin.calibrated_classifiers_ = [copy.copy(fold) for fold in calibrated.calibrated_classifiers_]
    for fold in twin.calibrated_classifiers_:
        sigmoid = copy.copy(fold.calibrators[0])
        sigmoid.a_, sigmoid.b_, fold.calibrators = -sigmoid.a_, -sigmoid.b_, [sigmoid]
    return twin


def _own_family(estimator: Estimator) -> type[Predictor]:
    name = type(estimator).__name__
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    kinds = (is_classifier, is_regressor, is_outlier_detector)
    if not is_estimator or not any(is_kind(estimator) for is_kind in kinds):
        raise InputError(
            "unsupported_model",
            f"The model is a {name}, not a classifier or regressor. Give the fitted estimator "
            "or Pipeline itself, or make a model of a function with from_function.",
        )
    try:
        if hasattr(estimator, "fit"):
            check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(
            "unfitted_model", f"The {name} is not fitted. Call its fit method before saving it."
        ) from None
    if is_outlier_detector(estimator):
        return OutlierPredictor
    if not hasattr(estimator, "predict"):
        raise InputError(
            "unsupported_model", f"The {name} cannot predict. A search needs refit=True."
        )
    return Wrapper if members(estimator) or kind_of(estimator) in _ALIKE else ScikitLearnPredictor
