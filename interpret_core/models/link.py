"""From a model's raw scores to each of its responses."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import ndtr

from interpret_core.errors import InputError
from interpret_core.types import Array, Floats, Mask, Predictions, Response


@dataclass(frozen=True)
class Link:
    # With "vote", the raw scores are class probabilities already. "other" needs `inverse`.
    kind: Literal["identity", "log", "logit", "softmax", "vote", "other"]
    # What the raw score is multiplied by on its way into the link.
    scale: float = 1.0
    # The precision of the model's own answers.
    dtype: type[np.floating[Any]] = np.float64
    # From raw scores to predictions or probabilities, along the last axis.
    inverse: Callable[[Floats], Floats] | None = None
    # The raw score above which the second of two classes is predicted.
    threshold: float = 0.0

    def is_linear(self, response: Response) -> bool:
        """Whether the mean response is the mean raw score."""
        plain = self.kind in ("identity", "vote") and self.scale == 1
        return response == "raw" or (plain and response != "label")

    def near_ties(self, raw: Floats) -> Mask:
        """Mark the rows whose predicted class depends on how the model itself rounds."""
        if self.kind == "vote":  # votes are added just as the model adds them
            return np.zeros(raw.shape[:-1], dtype=bool)
        if self.kind == "logit":
            margin = np.abs(raw[..., 0] - self.threshold)
        else:
            margin = np.diff(np.partition(raw, -2, axis=-1)[..., -2:])[..., 0]
        return np.asarray(margin < (1e-5 if self.dtype == np.float32 else 1e-9))

    def respond(self, raw: Floats, responses: Collection[Response]) -> Predictions:
        answers = {response: self._respond(raw, response) for response in responses}
        return require_finite(answers) if self.kind in ("log", "other") else answers

    def _respond(self, raw: Floats, response: Response) -> Array:
        if response == "label":
            if raw.shape[-1] == 1:
                return (raw > self.threshold).astype(np.intp)
            return np.asarray(raw.argmax(axis=-1, keepdims=True))
        if not self.is_linear(response):
            with np.errstate(over="ignore"):
                raw = self._invert(raw, response)
        return raw.astype(self.dtype, copy=False)

    def _invert(self, raw: Floats, response: Response) -> Floats:
        if self.inverse:
            return self.inverse(raw)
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


_INVERSES: dict[str, Callable[[Floats], Floats]] = {
    "probit": ndtr,
    "cloglog": lambda raw: -np.expm1(-np.exp(raw)),
    "loglog": lambda raw: np.exp(-np.exp(-raw)),
    "log": np.exp,
    "identity": np.positive,
    "sqrt": np.square,
    "inverse": np.reciprocal,
    "inverse_squared": lambda raw: raw**-0.5,
}
# For the links that a classifier may have, the raw score at which both classes are as likely.
_MIDDLES = {
    "probit": 0.0,
    "cloglog": np.log(np.log(2)),
    "loglog": -np.log(np.log(2)),
    "log": np.log(0.5),
    "identity": 0.5,
}


def named_link(name: str | None, n_classes: int) -> Link | None:
    """The link that a model names, or None if it is unknown. A regressor has no classes."""
    if name in ("logit", "softmax"):
        return Link("softmax" if n_classes > 2 else "logit")
    if name is None or name not in (_MIDDLES if n_classes else _INVERSES):
        return None
    inverse = _INVERSES[name]
    if n_classes:

        def of_both(raw: Floats) -> Floats:
            return np.concatenate([1 - inverse(raw), inverse(raw)], axis=-1)

        return Link("other", inverse=of_both, threshold=_MIDDLES[name])
    if name in ("identity", "log"):
        return Link("log" if name == "log" else "identity")
    return Link("other", inverse=inverse)


def require_finite(answers: Predictions) -> Predictions:
    if not all(np.isfinite(values).all() for values in answers.values()):
        raise InputError(
            "prediction_failed",
            "The model's predictions include NaN or infinity. "
            "Look for values outside the range that its transformers can take.",
        )
    return answers


def logistic(scores: Floats, scale: float) -> Floats:
    """Apply the logistic function with NumPy's `exp`, which is faster than SciPy's `expit`."""
    result = scores * -scale
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.reciprocal(result, out=result)
