"""The interface of a family of models. Only describing itself and predicting are required."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from interpret_core.errors import InputError, Unsupported
from interpret_core.models.columns import Columns, Origin
from interpret_core.models.forest import Forest
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link
from interpret_core.models.loading.format import Format
from interpret_core.models.portable.answers import UnrankedLabels
from interpret_core.notices import Notice
from interpret_core.types import Array, Estimator, Floats, Mask, Predictions, Response

ANOMALY_SCORE = Notice(
    code="anomaly_score",
    message="The prediction is the model's anomaly score, its decision_function. A lower score is "
    "more abnormal, and a row below 0 is an outlier.",
    features=[],
)
_PROBABILITY_ROUNDING = 1e-4


@dataclass(frozen=True)
class Loss:
    """What a regressor was trained on, where that is not a plain error."""

    # poisson, gamma, tweedie, median, quantile, expectile, rank, survival, hazard or anomaly.
    name: str = ""
    # Tweedie's power, or one quantile or expectile for each output.
    parameters: tuple[float, ...] = ()


class Layer(NamedTuple):
    # (inputs, outputs)
    weights: Floats
    biases: Floats


class Network(NamedTuple):
    """Dense layers, whose last gives the raw score. A linear model has one."""

    layers: list[Layer]
    # Between the layers: identity, logistic, tanh or relu.
    activation: str = "identity"


class LeastSquares(NamedTuple):
    penalty: float
    has_intercept: bool


class OwnAnswer(NamedTuple):
    response: Response
    # (rows, outputs)
    values: Array
    has_offset: bool = False


class Predictor(ABC):
    """The step of a model that predicts. A family of models is a subclass."""

    # The package whose objects it takes.
    library: ClassVar[str] = ""
    files: Format | None = None

    features: list[str] | None = None
    n_features: int | None = None
    # None for a regressor.
    classes: Sequence[Any] | None = None
    n_outputs = 1
    # What it gives besides labels or predictions. A regressor with a link gives "raw" anyway.
    scales: Collection[Response] = ()
    # From raw scores to the other responses. It is None where the model does not tell it.
    link: Link | None = None
    loss = Loss()
    # The value that it gives to a cell which a sparse matrix leaves out.
    absent = 0.0
    has_trees = False
    is_linear = False
    is_network = False
    is_least_squares = False
    can_refit = False
    # The argument of `fit` that takes an offset.
    offset_keyword: str | None = None
    # Transformers of its own, between its inputs and its trees.
    inner_steps: Sequence[Estimator] = ()
    # Whether it needs `try_out` to know what it gives.
    needs_trial = False
    # Whether its answers are to have an offset added; see `for_offsets`.
    has_offset = False

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        self.estimator = estimator
        self.name = type(estimator).__name__

    @classmethod
    def takes(cls, estimator: Estimator) -> bool:
        """Whether this family reads the object. Another package's subclass may act otherwise."""
        return type(estimator).__module__.partition(".")[0] == cls.library

    @abstractmethod
    def predict(self, inputs: Any, response: Response) -> Any:
        """Return one row of numbers for each row. A label is a position among `classes`."""

    def labels_from(self, probabilities: Array) -> Array | None:
        """Return the labels if the probabilities decide them, which saves a call of the model."""
        return None

    def respond(self, inputs: Any, responses: Collection[Response]) -> Predictions:
        """Return each response as an array of (rows, outputs)."""
        answers: Predictions = {
            r: _as_floats(self.predict(inputs, r)) for r in responses if r != "label"
        }
        if "label" in responses:
            labels = self.labels_from(answers["probability"]) if "probability" in answers else None
            labels = self.predict(inputs, "label") if labels is None else labels
            answers["label"] = np.asarray(labels, dtype=np.intp).reshape(-1, 1)
        if "raw" in answers and len(self.classes or ()) == answers["raw"].shape[1] == 2:
            answers["raw"] = np.diff(answers["raw"])  # only their difference is the log-odds
        return {response: answers[response] for response in responses}

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        """Call the whole model as its owner would. This predictor is its last step."""
        if self.classes is None:
            return OwnAnswer("prediction", _as_floats(whole.predict(inputs)))
        if "probability" in self.scales:
            return OwnAnswer("probability", _as_floats(whole.predict_proba(inputs)))
        labels = pd.Index(self.classes).get_indexer(whole.predict(inputs))
        return OwnAnswer("label", labels[:, None])

    def try_out(self, inputs: Any) -> None:  # noqa: B027
        """Learn from a few rows what the model does not say of itself."""

    def find_columns(self, origins: list[Origin], found: Columns) -> None:  # noqa: B027
        """Add to `found` what the model records about its inputs, such as their levels."""

    def for_offsets(self) -> Self:
        """Return a copy that predicts at an offset of 0, so that any offset can be added."""
        twin = copy.copy(self)
        twin.has_offset = True
        return twin

    def forest(self) -> Forest:
        raise Unsupported("the model is no sum of trees")

    def split_gains(self) -> Floats:
        """Return, for each input of the trees, the total gain of the splits on it."""
        raise Unsupported("the model has no splits")

    def network(self) -> Network:
        raise Unsupported("the model has no coefficients")

    def least_squares(self) -> LeastSquares:
        raise Unsupported("the model is not fitted by one direct solution")

    @classmethod
    def recorded_params(cls, estimator: Estimator) -> dict[str, Any]:
        """Return parameters that make a clone repeat what `fit` was told, if it was fitted."""
        return {}

    def fit_keywords(self, clone: Estimator) -> dict[str, Any]:
        """Return the arguments that a clone's `fit` needs besides `recorded_params`."""
        return {}

    @classmethod
    def clone_for(cls, estimator: Estimator, kept: Mask) -> Estimator | None:
        """Return an unfitted copy for the `kept` inputs, or None to use scikit-learn's `clone`."""
        return None

    def lost_in_refits(self, has_weights: bool) -> Iterator[str]:
        """Name what the model was visibly trained with, and a refit would lack."""
        yield from ()

    def notices(self) -> Iterator[Notice]:
        """Yield the warnings that every result about this model carries."""
        yield from ()

    @property
    def versions(self) -> dict[str, str]:
        return {}


@contextmanager
def quiet() -> Iterator[None]:
    """Silence what a model would repeat for every batch; results carry warnings of their own."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def calling_model() -> Iterator[None]:
    try:
        with quiet():
            yield
    except (InputError, MemoryError):
        raise
    except UnrankedLabels as error:
        raise InputError("prediction_failed", str(error)) from error
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise InputError(
            "prediction_failed", f"The model could not predict: {type(error).__name__}: {cause}."
        ) from error


def several_labels() -> InputError:
    return InputError(
        "unsupported_model",
        "The classifier predicts several targets at once. Explain one model per target.",
    )


def both_classes(probabilities: Any) -> Array:
    """Add the first class's column where a model gives only the second's probability."""
    values = np.asarray(probabilities).reshape(len(probabilities), -1)
    return np.hstack([1 - values, values]) if values.shape[1] == 1 else values


def are_probabilities(values: Array) -> bool:
    excess = values @ np.ones(values.shape[1], values.dtype) - 1
    return bool(max(-values.min(), np.abs(excess).max()) <= _PROBABILITY_ROUNDING)


def _as_floats(values: Any) -> Array:
    # float32 stays: scikit-learn clips a log loss at the precision of the probabilities.
    array = np.asarray(values)
    array = array.astype(array.dtype if array.dtype.kind == "f" else float)  # never a batch's view
    return array.reshape(len(array), -1)
