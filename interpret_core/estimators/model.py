"""One way to ask any fitted estimator for predictions."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.errors import InputError
from interpret_core.estimators.categories import Categories, find_categories
from interpret_core.estimators.describe import describe
from interpret_core.estimators.links import raw_scores
from interpret_core.estimators.options import ModelOptions
from interpret_core.estimators.structure import flatten, library_of
from interpret_core.inputs.models.native import wrap_booster
from interpret_core.types import Array, Estimator, Predictions, Response

# These predict the first of their most probable classes.
_BY_PROBABILITY = re.compile("(DecisionTree|ExtraTrees?|RandomForest|LGBM|XGB)Classifier")
# These do so unless rounding decides. Others need not at all (SVC, tuned thresholds).
_BY_PROBABILITY_IF_CLEAR = re.compile(
    "((Hist)?GradientBoosting|MLP|KNeighbors)Classifier|LogisticRegression(CV)?|CalibratedClassifierCV|.*NB"
)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence what a model would repeat for every batch; results carry warnings of their own."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


class Predictor:
    """A fitted estimator whose answers all have the shape (rows, outputs)."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        *self.steps, self.final = flatten(estimator)

    def respond(
        self, inputs: Any, responses: Collection[Response], n_steps_done: int = 0
    ) -> Predictions:
        """All the responses, from one pass through the transformers."""
        inputs = transform(self.steps[n_steps_done:], inputs)
        with _calling_model():
            return require_finite(self._answer(inputs, responses))

    def _answer(self, inputs: Any, responses: Collection[Response]) -> Predictions:
        answers: Predictions = {}
        if "prediction" in responses:
            answers["prediction"] = _as_floats(self.final.predict(inputs))
        if "raw" in responses:
            answers["raw"] = _as_floats(raw_scores(self.final, inputs))
        if "probability" in responses:
            answers["probability"] = _as_floats(self.final.predict_proba(inputs))
        if "label" in responses:
            if "probability" in answers and self._predicts_most_probable(answers["probability"]):
                labels = answers["probability"].argmax(axis=1)
            else:
                labels = pd.Index(self.final.classes_).get_indexer(self.final.predict(inputs))
            answers["label"] = labels[:, None]
        return answers

    def _predicts_most_probable(self, probabilities: Array) -> bool:
        name = (
            type(self.final).__name__
            if library_of(self.final) in ("sklearn", "lightgbm", "xgboost")
            else ""
        )
        if _BY_PROBABILITY_IF_CLEAR.fullmatch(name):
            leading = probabilities > probabilities.max(axis=1, keepdims=True) - 1e-6
            return bool(np.count_nonzero(leading) == len(probabilities))
        return bool(_BY_PROBABILITY.fullmatch(name))


class Model(Predictor):
    """The model to explain, with what is known about it."""

    def __init__(self, estimator: Estimator, options: ModelOptions | None = None) -> None:
        self.options = options or ModelOptions()
        estimator = wrap_booster(estimator)
        with quiet():
            self.info = describe(estimator)
        super().__init__(estimator)

    @cached_property
    def categories(self) -> Categories:
        return find_categories(self.estimator, self.info.n_features)

    @property
    def responses(self) -> list[Response]:
        """Those from which the others follow."""
        if self.info.classes is None:
            return ["prediction"]
        scales: list[Response] = ["probability", "raw"]
        return [scale for scale in scales if scale in self.info.abilities] or ["label"]

    def inputs(self, frame: pd.DataFrame) -> Any:
        """The table in the form that the model was fitted on."""
        takes_frame = self.info.features or self.categories.typed or self.categories.unplaced
        return frame if takes_frame else frame.to_numpy()

    def placeholder(self, n_rows: int) -> pd.DataFrame:
        """Made-up rows that the transformers accept, for when there is no dataset."""
        known = self.categories
        names = self.info.features or [f"x{i}" for i in range(self.info.n_features)]
        columns: dict[str, Any] = {}
        for position, name in enumerate(names):
            levels = [level for level in known.levels.get(position, []) if not pd.isna(level)]
            value = levels[0] if levels else "text" if position in known.text else 1.0
            dtype = pd.CategoricalDtype(levels or [value]) if position in known.typed else None
            columns[name] = pd.Series([value] * n_rows, dtype=dtype)
        return pd.DataFrame(columns)


def transform(steps: Iterable[Estimator], inputs: Any) -> Any:
    with _calling_model():
        for step in steps:
            inputs = step.transform(inputs)
    return inputs


@contextmanager
def _calling_model() -> Iterator[None]:
    try:
        with quiet():
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise InputError(
            "prediction_failed", f"The model could not predict: {type(error).__name__}: {cause}."
        ) from error


def require_finite(answers: Predictions) -> Predictions:
    if not all(np.isfinite(values).all() for values in answers.values()):
        raise InputError(
            "prediction_failed",
            "The model's predictions include NaN or infinity. "
            "Look for values outside the range that its transformers can take.",
        )
    return answers


def _as_floats(values: Any) -> Array:
    # float32 stays: scikit-learn clips a log loss at the precision of the probabilities.
    array = np.asarray(values)
    array = array.astype(array.dtype if array.dtype.kind == "f" else float)  # never a batch's view
    return array.reshape(len(array), -1)
