"""From a model's raw scores to each of its responses."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from interpret_core.estimators.model import require_finite
from interpret_core.types import Array, Floats, Predictions, Response


@dataclass(frozen=True)
class Link:
    # With "vote", the raw scores are class probabilities already.
    kind: Literal["identity", "log", "logit", "softmax", "vote"]
    # What the raw score is multiplied by on its way into the link.
    scale: float = 1.0
    # The precision of the model's own answers.
    dtype: type[np.floating[Any]] = np.float64
    # Whether a raw score of exactly zero predicts the second class.
    ties_up: bool = False

    def is_linear(self, response: Response) -> bool:
        """Whether the mean response is the mean raw score."""
        plain = self.kind in ("identity", "vote") and self.scale == 1
        return response == "raw" or (plain and response != "label")

    def respond(self, raw: Floats, responses: Collection[Response]) -> Predictions:
        answers = {response: self._respond(raw, response) for response in responses}
        return require_finite(answers) if self.kind == "log" else answers

    def _respond(self, raw: Floats, response: Response) -> Array:
        if response == "label":
            if self.kind == "logit":
                return (raw >= 0 if self.ties_up else raw > 0).astype(np.intp)
            return np.asarray(raw.argmax(axis=-1, keepdims=True))
        if not self.is_linear(response):
            with np.errstate(over="ignore"):
                raw = self._invert(raw, response)
        return raw.astype(self.dtype, copy=False)

    def _invert(self, raw: Floats, response: Response) -> Floats:
        if self.kind == "logit":
            second = logistic(raw, self.scale)
            return np.concatenate([1 - second, second], -1) if response == "probability" else second
        scores = raw if self.scale == 1 else raw * self.scale
        if self.kind == "log":
            return np.exp(scores)
        if self.kind == "softmax":
            powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
            return np.asarray(powers / powers.sum(axis=-1, keepdims=True))
        return scores


def logistic(scores: Floats, scale: float) -> Floats:
    """numpy's exp is vectorised where scipy's expit is not."""
    result = scores * -scale
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)
