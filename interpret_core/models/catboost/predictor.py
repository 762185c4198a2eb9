"""A CatBoost model: its loss, its link, and its categories and text."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.special import log_expit, logit, softmax

from interpret_core.errors import InputError, Unsupported
from interpret_core.models.catboost import files
from interpret_core.models.catboost.cloning import clone_for
from interpret_core.models.catboost.columns import recorded_columns
from interpret_core.models.catboost.trees import leaf_weights, read_trees
from interpret_core.models.columns import Columns, Origin, untouched
from interpret_core.models.forest import Forest
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link
from interpret_core.models.matrix import as_text
from interpret_core.models.portable.frames import is_polars
from interpret_core.models.predictor import Loss, OwnAnswer, Predictor, several_labels
from interpret_core.notices import Notice
from interpret_core.types import Array, Estimator, Floats, Mask, Response

_RANKING = "PairLogit PairLogitPairwise YetiRank YetiRankPairwise LambdaMart StochasticFilter "
_RANKING += "StochasticRank QueryCrossEntropy QueryRMSE QuerySoftMax GroupQuantile"
_LOSSES = {
    **dict.fromkeys(_RANKING.split(), "rank"),
    **dict.fromkeys(["Quantile", "MultiQuantile", "LogLinQuantile"], "quantile"),
    "Expectile": "expectile",
    "MAE": "median",
    "Poisson": "poisson",
    "Tweedie": "tweedie",
    "Cox": "hazard",
    "SurvivalAft": "survival",
}
# LogLinQuantile has none, since it predicts the logarithm of its quantile.
_LOSS_PARAMETERS = {
    **dict.fromkeys(["Quantile", "MultiQuantile", "Expectile"], "alpha"),
    "Tweedie": "variance_power",
}


class CatBoostPredictor(Predictor):
    library = "catboost"
    files = files
    has_trees = True
    offset_keyword = "baseline"

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        if not estimator.is_fitted():
            raise InputError(
                "unfitted_model",
                f"The {self.name} is not fitted. Call its fit method before saving it.",
            )
        if estimator.get_embedding_feature_indices():
            raise InputError(
                "unsupported_model",
                "The CatBoost model takes embeddings, and a table's cell holds one value. "
                "Fit it with a column for each dimension.",
            )
        names, recorded = estimator.feature_names_, recorded_columns(estimator)
        self.features = None if names == list(map(str, recorded)) else names
        # For each of its inputs, the position in training. Without names, none can be left out.
        n_given = max(recorded[-1] + 1, getattr(estimator, "n_features_in_", None) or 0)
        self._places = recorded if self.features else list(range(n_given))
        self.n_features = len(self._places)
        self._has_dropped = self._places != list(range(self.n_features))
        self._categories = [self._places.index(i) for i in estimator.get_cat_feature_indices()]
        self._texts = [self._places.index(i) for i in estimator.get_text_feature_indices()]
        # `sum_models` keeps the loss, but not the parameters by which `predict` applies its link.
        self._is_sum = not estimator.get_metadata().get("params")
        self._objective, settings = _objective(estimator.get_metadata())
        self._is_bare = self.name == "CatBoost"
        self._width = len(estimator.get_leaf_values()) // estimator.get_tree_leaf_counts().sum()

        key = _LOSS_PARAMETERS.get(self._objective)
        levels = tuple(map(float, settings.get(key, "0.5").split(","))) if key else ()
        self.loss = Loss(_LOSSES.get(self._objective, ""), levels)
        self.can_refit = not (self._is_bare or self._is_sum or self.name == "CatBoostRanker")
        if self._is_sum and self.loss.name in ("poisson", "tweedie"):
            self.loss = Loss()
        has_classes = self._is_bare and self.loss.name != "rank" and len(estimator.classes_)
        if has_classes or self.name == "CatBoostClassifier":
            self._describe_classifier()
        else:
            self.n_outputs = self._to_scores(np.zeros(self._width)).size
            self.link = Link("log" if self.loss.name in ("poisson", "tweedie") else "identity")

    @classmethod
    def takes(cls, estimator: Estimator) -> bool:
        return super().takes(estimator) and hasattr(estimator, "predict")

    def _describe_classifier(self) -> None:
        if self._objective in ("MultiLogloss", "MultiCrossEntropy"):
            raise several_labels()
        self.classes = list(self.estimator.classes_) or list(range(max(self._width, 2)))
        self.scales = ["probability", "raw"]
        if self._objective == "MultiClassOneVsAll":
            self.link = Link("other", inverse=_one_against_all) if self._width > 2 else None
        elif self._width == 1:
            recorded = self.estimator.get_metadata().get("binclass_probability_threshold", "0.5")
            self.link = Link("logit", threshold=logit(float(recorded)))
        else:
            self.link = Link("logit" if self._width == 2 else "softmax")

    def _to_scores(self, values: Floats) -> Floats:
        if self._objective == "RMSEWithUncertainty":
            return values[..., :1]  # the mean, without its variance
        return np.diff(values) if self.classes and self._width == 2 else values

    def predict(self, inputs: Any, response: Response) -> Any:
        raw = self._ask(self._readable(inputs))
        if self.link:
            return self.link.respond(self._to_scores(raw), [response])[response]
        if response == "label":
            return raw.argmax(axis=1)
        return raw if response == "raw" else _one_against_all(raw)

    def labels_from(self, probabilities: Array) -> Array | None:
        return None if self.link and self.link.threshold else probabilities.argmax(axis=1)

    def _ask(self, inputs: Any) -> Floats:
        catboost, n_rows = sys.modules["catboost"], inputs.shape[0]
        if self._has_dropped:  # It would look for its categories where training had them.
            kinds = {"cat_features": self._categories, "text_features": self._texts}
            inputs = catboost.Pool(inputs, thread_count=1, **kinds)
        raw = catboost.CatBoost.predict(
            self.estimator, inputs, prediction_type="RawFormulaVal", thread_count=1
        )
        return np.asarray(raw).reshape(n_rows, -1)

    def _readable(self, inputs: Any) -> Any:
        """CatBoost hashes a level's text, and takes neither a gap nor a fraction for a level."""
        inputs = inputs.to_pandas() if is_polars(inputs) else inputs
        if self.features and inputs.shape[1] > len(self.features):  # Steps still give them all.
            is_frame = isinstance(inputs, pd.DataFrame)
            inputs = inputs[self.features] if is_frame else inputs[:, self._places]
        if not self._categories and not self._texts:
            return inputs
        given = pd.DataFrame(inputs)
        frame, flags = given.copy(deep=False), []
        for position in (*self._categories, *self._texts):
            column = given.iloc[:, position]
            if column.hasnans:
                raise InputError(
                    "invalid_data",
                    f"The column {column.name!r} has gaps, and CatBoost takes none in a category "
                    "or a text. Fill them with the text that stood for a gap in training.",
                )
            if position in self._categories and _holds_flags(column):
                column = column.astype(int)
                flags.append(position)
            frame[frame.columns[position]] = pd.Series(as_text(column), frame.index, dtype=object)
        for position in flags:
            if self._knows_as_words(frame, position):
                frame.isetitem(position, np.where(given.iloc[:, position], "True", "False"))
        return frame

    def _knows_as_words(self, frame: pd.DataFrame, position: int) -> bool:
        """Whether it knows a flag as "True" and "False". It knows real booleans as 1 and 0."""
        answers = []
        for word in ("True", "False"):
            trial = frame.copy(deep=False)
            trial.isetitem(position, np.full(len(frame), word, dtype=object))
            answers.append(self._ask(trial))
        return not np.array_equal(answers[0], answers[1])

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        """CatBoost leaves adding an offset to its caller."""
        if self._is_bare or self._objective == "MultiClassOneVsAll":
            raw = np.asarray(whole.predict(inputs, prediction_type="RawFormulaVal"))
            return OwnAnswer("raw", self._to_scores(raw.reshape(len(raw), -1)))
        answer = super().ask_as_owner(whole, inputs, offset)
        return answer if self.classes else answer._replace(values=self._to_scores(answer.values))

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        for position, origin in enumerate(origins):
            if position in self._categories:
                found.add_levels(origin)
                found.spelt |= untouched([origin])
            elif position in self._texts:
                found.text |= untouched([origin])
                found.gapless_text |= untouched([origin])
            else:
                found.numbers |= untouched([origin])

    def forest(self) -> Forest:
        if self._categories or self._texts:
            raise Unsupported("CatBoost splits on statistics of its categories and texts")
        if self.link is None:
            raise Unsupported(f"the loss {self._objective!r} has no known link here")
        return read_trees(self.estimator, self.link, self._to_scores, self._places)

    def split_gains(self) -> Floats:
        """CatBoost records no gains. This is how far its splits move the prediction."""
        changes = self.estimator.get_feature_importance(
            type="PredictionValuesChange", thread_count=1
        )
        by_place = np.zeros(max(len(changes), self._places[-1] + 1))
        by_place[: len(changes)] = np.nan_to_num(changes)
        return by_place[self._places]

    @classmethod
    def clone_for(cls, estimator: Estimator, kept: Mask) -> Estimator:
        return clone_for(estimator, kept)

    def lost_in_refits(self, has_weights: bool) -> Iterator[str]:
        params = self.estimator.get_all_params()
        if has_weights or any(map(params.get, ("class_weights", "scale_pos_weight"))):
            return
        weights = leaf_weights(self.estimator, self._width)
        if not np.allclose(weights, np.round(weights), rtol=0, atol=1e-3):
            yield "weights"

    def notices(self) -> Iterator[Notice]:
        if self._is_sum and self._objective in ("Poisson", "Tweedie"):
            message = (
                f"The model is a sum of {self._objective} models. As in CatBoost's predict, its "
                "prediction is the logarithm of the mean."
            )
            yield Notice(code="predicts_logarithm", message=message, features=[])

    @property
    def versions(self) -> dict[str, str]:
        return {self.library: sys.modules[self.library].__version__}


def _objective(metadata: Any) -> tuple[str, dict[Any, str]]:
    """The loss and its settings. A sum of models has them apart from its parameters."""
    loss = json.loads(metadata.get("params") or "{}").get("loss_function")
    loss = loss or json.loads(metadata.get("loss_function") or "{}")
    return loss.get("type", ""), loss.get("params", {})


def _holds_flags(column: "pd.Series[Any]") -> bool:
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return infer_dtype(column.cat.categories if is_category else column) == "boolean"


def _one_against_all(raw: Floats) -> Floats:
    """Each class has a probability of its own, so they need scaling to add up to 1."""
    return np.asarray(softmax(log_expit(raw), axis=-1))
