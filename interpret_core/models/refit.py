"""Fitting a model again, on other rows and fewer columns."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin

from interpret_core.errors import InputError, listing
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import require_finite
from interpret_core.models.model import Model
from interpret_core.models.predictor import calling_model, quiet
from interpret_core.models.scikit_learn.prune import fit_prefix, prune
from interpret_core.models.scikit_learn.steps import Steps
from interpret_core.models.scikit_learn.structure import contains_search, flatten
from interpret_core.models.scikit_learn.wrappers import Chain
from interpret_core.notices import Notice
from interpret_core.types import Array, Estimator, Floats, Mask, Predictions, Response

_POWERS = {"poisson": 1.0, "gamma": 2.0}


class Refit:
    """A clone of the model for the columns in `mask`, fitted to these rows.

    `y` is (rows, outputs), or positions of classes. With no column left, it is a constant.
    """

    def __init__(
        self,
        model: Model,
        mask: Mask,
        frame: pd.DataFrame,
        y: Array,
        weights: Floats | None,
        offset: Floats | None,
        seed: int,
    ) -> None:
        self._model, self._mask = model, mask
        if model.final.classes:
            y = np.asarray(model.final.classes)[y]
        elif model.info.n_targets == 1:
            y = y[:, 0]
        model.settle_frames(frame)
        try:
            with quiet():
                estimator = prune(model.estimator, mask, seed)
                self._is_constant = estimator is None
                if estimator is not None:
                    try:
                        self._fit(estimator, self._inputs(frame), y, weights, offset)
                    except ValueError:
                        if not _selects_nothing(estimator):
                            raise
                        estimator, self._is_constant = None, True
                if estimator is None:
                    estimator = _constant(model, seed, has_offset=offset is not None)
                    self._fit(estimator, self._inputs(frame), y, weights, offset)
                self._estimator, self._chain = estimator, Chain.of(estimator, ModelOptions())
        except (InputError, MemoryError):
            raise
        except Exception as error:
            lost = "" if mask.all() else f" without {listing(frame.columns[~mask])}"
            raise InputError(
                "refit_failed",
                f"The model could not be fitted again{lost}: "
                f"{type(error).__name__}: {str(error)[:300].rstrip('. ')}. "
                "permutation_importance needs no refit.",
            ) from error

    def as_model(self, frame: pd.DataFrame) -> Model | None:
        """Return the clone as a model of the kept columns, which `frame` holds, unless constant."""
        if self._is_constant:
            return None
        options = ModelOptions(missing_value=self._model.options.missing_value)
        model = Model(self._estimator, options, sample=frame)
        return model.for_table(frame, has_offset=self._model.final.has_offset)

    def _inputs(self, frame: pd.DataFrame) -> Any:
        if self._is_constant:
            return np.ones((len(frame), 1))
        return self._model.call(lambda inputs: inputs, self._model.inputs(frame, self._mask))

    def _fit(
        self,
        estimator: Estimator,
        inputs: Any,
        y: Array,
        weights: Floats | None,
        offset: Floats | None,
    ) -> None:
        final = self._model.final
        keywords = final.fit_keywords(flatten(estimator)[-1])
        if offset is not None and final.offset_keyword:
            n_scores = len(final.classes or ()) if len(final.classes or ()) > 2 else final.n_outputs
            offset = np.broadcast_to(offset, (len(offset), n_scores)).copy()
            keywords[final.offset_keyword] = offset[:, 0] if n_scores == 1 else offset
        elif offset is not None:
            y, weights = _without_offset(self._model, y, weights, offset)
        if weights is not None:
            keywords["sample_weight"] = weights
        prefix = fit_prefix(estimator)
        estimator.fit(inputs, y, **{prefix + name: value for name, value in keywords.items()})

    def respond(
        self, frame: pd.DataFrame, responses: Collection[Response], offset: Floats | None
    ) -> Predictions:
        chain, inputs = self._chain, self._inputs(frame)
        with calling_model():
            if offset is not None:
                raw = chain._replace(final=chain.final.for_offsets()).respond(inputs, ["raw"])[
                    "raw"
                ]
                return self._model.with_offset(raw, offset, responses)
            if "raw" in responses and "raw" not in chain.final.scales:
                answers = chain.respond(inputs, {"probability", "label"})
                shares = answers["probability"]
                answers["raw"] = shares[:, -1:] if shares.shape[1] == 2 else shares
            else:
                answers = chain.respond(inputs, responses)
        return self._for_all_classes(require_finite(answers))

    def _for_all_classes(self, answers: Predictions) -> Predictions:
        """A fold may lack some of the classes that the original model knows."""
        known = list(self._model.final.classes or ())
        seen = np.array([known.index(label) for label in self._chain.final.classes or ()])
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


def _selects_nothing(estimator: Estimator) -> bool:
    """Whether a pipeline's fit ended because one of its steps kept no column."""
    selectors = (step for step in flatten(estimator)[:-1] if isinstance(step, SelectorMixin))
    with suppress(NotFittedError):
        return any(not step.get_support().any() for step in selectors)
    return False


def _constant(model: Model, seed: int, *, has_offset: bool) -> Estimator:
    if has_offset or model.info.statistic != "mean":
        # Only its own loss knows the best constant, so it gets one column that says nothing.
        return prune(model.final.estimator, np.arange(model.final.n_features or 1) == 0, seed)
    return DummyClassifier() if model.info.classes else DummyRegressor()


def _without_offset(
    model: Model, y: Array, weights: Floats | None, offset: Floats
) -> tuple[Array, Floats | None]:
    """Targets and weights that have the same loss, for a `fit` that takes no offset."""
    link, loss = model.final.link, model.final.loss
    offset = offset[:, 0] if y.ndim == 1 else offset
    if link and link.kind == "identity" and loss.name not in _POWERS:
        return y - offset, weights
    power = loss.parameters[0] if loss.parameters else _POWERS.get(loss.name)
    if link and link.kind == "log" and power is not None and y.ndim == 1:
        return y / np.exp(offset), np.exp(offset * (2 - power)) * (
            1 if weights is None else weights
        )
    raise InputError(
        "unsupported_method",
        f"A {model.info.estimator} cannot be fitted with an offset. Leave 'offset' out, or use "
        "permutation_importance.",
    )


def refit_steps(model: Model, frame: pd.DataFrame, seed: int) -> tuple[Steps, Any]:
    """The model's transformers alone, fitted to these rows, and what they make of them."""
    inputs, transformers = model.inputs(frame), list[Estimator]()
    if model.steps:
        transformers = flatten(prune(model.estimator, np.ones(frame.shape[1], bool), seed))[:-1]
    with quiet():
        for step in transformers:
            inputs = step.fit_transform(inputs)
    return Steps(transformers, frame.shape[1]), inputs


def refit_notices(model: Model, has_weights: bool) -> Iterator[Notice]:
    """How a refit differs from the fit that made the model."""
    if contains_search(model.estimator):
        message = "Refits keep the hyperparameters that the search chose; it is not run again."
        yield Notice(code="search_not_repeated", message=message, features=[])
    if lost := dict.fromkeys(model.final.lost_in_refits(has_weights)):
        advice = " Name the weights in 'weight'." if "weights" in lost else ""
        message = f"The model was fitted with {' and '.join(lost)}, which the refits lack.{advice}"
        yield Notice(code="refit_differs", message=message, features=[])
