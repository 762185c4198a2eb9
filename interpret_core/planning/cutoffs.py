"""The cut-off at which a prediction becomes a decision."""

from typing import Literal

import numpy as np

from interpret_core.errors import InputError, listing
from interpret_core.planning.results import Schema
from interpret_core.planning.scope import Scope
from interpret_core.types import Array, Indices, Label, Predictions

# Probabilities that are closer than this are tied for the likeliest.
_TIED = 1e-6


class Cutoff(Schema):
    """How rows got their predicted class, or were selected."""

    basis: Literal["threshold", "likeliest", "model"]
    """`threshold` if the request stated one. Otherwise the model's own labels count: `likeliest`
    if each row has its likeliest class, and `model` if they follow another rule."""
    threshold: float | None
    """The probability of the positive class, or the prediction, from which a row is selected.
    For `model` it is the least that is selected. It is null if no such number fits the labels."""


def cutoff_of(answers: Predictions, positive: int | None, threshold: float | None) -> Cutoff | None:
    """Read the cut-off from the answers for unchanged rows. A regressor has only a stated one."""
    if threshold is not None:
        return Cutoff(basis="threshold", threshold=threshold)
    if "label" not in answers:
        return None
    if "probability" not in answers:
        return Cutoff(basis="model", threshold=None)
    labels, probabilities = answers["label"][0, :, 0], answers["probability"][0]
    is_binary = probabilities.shape[1] == 2
    own = probabilities[np.arange(len(labels)), labels]
    if (own >= probabilities.max(axis=1) - _TIED).all():
        return Cutoff(basis="likeliest", threshold=0.5 if is_binary else None)
    scores, selected = probabilities[:, positive or 0], labels == positive
    least = float(scores[selected].min(initial=np.inf))
    is_cut = is_binary and selected.any() and least >= scores[~selected].max(initial=0)
    return Cutoff(basis="model", threshold=least if is_cut else None)


def labels_at(threshold: float, probabilities: Array, positive: int) -> Indices:
    """Give a row the positive class from the threshold up, and otherwise the likeliest other."""
    others = probabilities.astype(float)
    others[..., positive] = -1
    selected = probabilities[..., positive] >= threshold
    return np.where(selected, positive, others.argmax(axis=-1))[..., None]


def check_threshold(threshold: float | None, positive_class: Label | None, scope: Scope) -> None:
    """Refuse a threshold that cannot select rows of this model."""
    if threshold is None:
        return
    require_selection("threshold", positive_class, scope)
    info = scope.info
    if info.classes and "probability" not in info.abilities:
        fault = f"This {info.estimator} gives no probabilities. Leave 'threshold' out."
        raise InputError("invalid_params", fault, option="threshold")
    if info.classes:
        require_probability(threshold)


def require_probability(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        fault = f"A classifier's 'threshold' is a probability. Give 0 to 1, not {threshold:g}."
        raise InputError("invalid_params", fault, option="threshold")


def require_selection(parameter: str, positive_class: Label | None, scope: Scope) -> None:
    """Refuse a parameter that is about one class or prediction, if the model has several."""
    info = scope.info
    if info.classes is None and info.n_outputs > 1:
        fault = (
            f"{parameter!r} needs one prediction for each row, not {info.n_outputs}. Leave it out."
        )
        raise InputError("invalid_params", fault, option=parameter)
    if info.classes and scope.positive(positive_class) is None:
        fault = (
            f"{parameter!r} is about one class, and the model has {len(info.classes)}. "
            f"Set 'positive_class' to one of {listing(info.classes)}."
        )
        raise InputError("invalid_params", fault, option="positive_class")
