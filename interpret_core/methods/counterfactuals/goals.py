"""The outcomes that a request may name, as goals for a search."""

from typing import NoReturn

import numpy as np

from interpret_core.data.levels import Levels
from interpret_core.engines.counterfactuals.base import Goal
from interpret_core.errors import InputError, listing
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams
from interpret_core.models.info import ModelInfo
from interpret_core.planning.decider import Decider
from interpret_core.planning.rule import Bounds
from interpret_core.planning.scope import Scope
from interpret_core.types import Floats, Label, Mask, Predictions, Response

_LEAST_PROBABILITY = 1e-15


class Decision(Goal):
    """A class, or one side of a regressor's threshold."""

    def __init__(self, decider: Decider, wanted: int, info: ModelInfo) -> None:
        self._decider, self._wanted = decider, wanted
        self.label: Label | None = decider.outcomes[wanted]
        self._shown = wanted if decider.positive is None else decider.positive
        scales: list[Response] = ["probability", "raw"] if decider.is_classifier else []
        self._scale = next((one for one in scales if one in info.abilities), decider.response)
        self.responses = list(dict.fromkeys([decider.response, self._scale]))

    def conditions(self, answers: Predictions) -> list[Mask]:
        return [self._decider.decide(answers) == self._wanted]

    def closeness(self, answers: Predictions) -> Floats:
        scores = answers[self._scale].astype(float)
        if self._scale == "label":
            return np.zeros(len(scores))
        if scores.shape[1] == 1:
            return scores[:, 0] if self._wanted else -scores[:, 0]
        if self._scale == "probability":
            scores = np.log(np.maximum(scores, _LEAST_PROBABILITY))
        return np.asarray(scores[:, self._wanted] - np.delete(scores, self._wanted, 1).max(axis=1))

    def prediction(self, answers: Predictions) -> Floats:
        values = answers[self._scale]
        if self._scale in ("label", "raw"):
            return np.full(len(values), np.nan)
        return np.asarray(values[:, self._shown if self._scale == "probability" else 0])


class Range(Goal):
    """A regressor's prediction, or the probability of the positive class, between two ends."""

    label: Label | None = None

    def __init__(self, bounds: Bounds, positive: int | None) -> None:
        self._low = -np.inf if bounds.low is None else float(bounds.low)
        self._high = np.inf if bounds.high is None else float(bounds.high)
        self._shown = positive or 0
        self.responses = ["prediction" if positive is None else "probability"]

    def conditions(self, answers: Predictions) -> list[Mask]:
        values = self.prediction(answers)
        return [values >= self._low, values <= self._high]

    def closeness(self, answers: Predictions) -> Floats:
        values = self.prediction(answers).astype(float)
        return np.asarray(np.minimum(values - self._low, self._high - values))

    def prediction(self, answers: Predictions) -> Floats:
        return np.asarray(answers[self.responses[0]][:, self._shown])


def goals_of(params: CounterfactualsParams, scope: Scope) -> list[Decision | Range]:
    """Give the one goal that the request names, or else both of two outcomes."""
    if isinstance(params.to, Bounds):
        return [Range(params.to, scope.positive(params.positive_class))]
    decider = Decider.of(params, scope.info)
    assert decider
    wanted = [0, 1] if params.to is None else [Levels(decider.outcomes).find(params.to)]
    return [Decision(decider, one, scope.info) for one in wanted]


def resolve_goal(params: CounterfactualsParams, scope: Scope) -> Label | Bounds | None:
    """Refuse an outcome that this model cannot give, and return `to` in the model's spelling."""
    info, to = scope.info, params.favourable if params.to is None else params.to
    if info.classes is None and info.n_outputs > 1:
        raise InputError(
            "unsupported_method",
            f"counterfactuals needs one prediction for each row, and this {info.estimator} gives "
            f"{info.n_outputs}. Use a model of one target.",
        )
    if isinstance(to, Bounds):
        _check_range(to, params, scope)
        return to
    if (decider := Decider.of(params, info)) is None:
        _refuse(
            "A regressor has no classes. Set 'to' to a range of predictions, such as "
            "{\"low\": 100}, or state a 'threshold'."
        )
    if to is None and not decider.is_binary:
        _refuse(
            f"Say which class the rows are to get. Set 'to' to one of {listing(decider.outcomes)}."
        )
    if to is None:
        return None
    if (position := Levels(decider.outcomes).find(to)) < 0:
        _refuse(
            f"The model has no outcome {to!r}. Set 'to' to one of {listing(decider.outcomes)}.",
            "unknown_labels" if info.classes else "invalid_params",
        )
    return decider.outcomes[position]


def _check_range(to: Bounds, params: CounterfactualsParams, scope: Scope) -> None:
    given, info = [end for end in (to.low, to.high) if end is not None], scope.info
    ends = [end for end in given if not isinstance(end, str | bool)]
    if not ends or len(ends) < len(given):
        _refuse("A range in 'to' needs a number as 'low', as 'high' or as both.")
    if ends != sorted(ends):
        _refuse(f"'to' has an empty range, from {ends[0]:g} to {ends[1]:g}. Swap 'low' and 'high'.")
    if info.classes is None:
        return
    if "probability" not in info.abilities:
        _refuse(f"This {info.estimator} gives no probabilities. Set 'to' to a class.")
    if scope.positive(params.positive_class) is None:
        _refuse("A range in 'to' is of one class's probability. Name it in 'positive_class'.")
    if not all(0 <= end <= 1 for end in ends):
        _refuse("For a classifier, a range in 'to' is of a probability. Give ends from 0 to 1.")


def _refuse(message: str, code: str = "invalid_params") -> NoReturn:
    raise InputError(code, message, option="to")
