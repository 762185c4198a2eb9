"""An estimator of scikit-learn's, or one that keeps to its conventions."""

import copy
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model._base import LinearClassifierMixin, LinearModel

from interpret_core.errors import Unsupported
from interpret_core.models.columns import Columns, Origin
from interpret_core.models.forest import Forest
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link, named_link
from interpret_core.models.portable.estimators import ebm_link, ebm_loss, is_ebm
from interpret_core.models.predictor import (
    Layer,
    LeastSquares,
    Loss,
    Network,
    Predictor,
    several_labels,
)
from interpret_core.models.scikit_learn import trees
from interpret_core.models.scikit_learn.steps import find_columns
from interpret_core.models.scikit_learn.structure import kind_of
from interpret_core.types import Array, Estimator, Floats, Response

_TREES = re.compile(
    "(DecisionTree|ExtraTrees?|RandomForest|(Hist)?GradientBoosting)(Regressor|Classifier)"
)
# These predict the first of their most probable classes.
_BY_PROBABILITY = re.compile("(DecisionTree|ExtraTrees?|RandomForest)Classifier")
# These do so unless rounding decides. Others need not at all (SVC, tuned thresholds).
_BY_PROBABILITY_IF_CLEAR = re.compile(
    "((Hist)?GradientBoosting|MLP|KNeighbors)Classifier|LogisticRegression(CV)?"
    "|CalibratedClassifierCV|.*NB"
)
_LOGISTIC = re.compile(
    "((Hist)?GradientBoosting|MLP)Classifier|LogisticRegression(CV)?|LinearDiscriminantAnalysis"
)
_OTHER_LINEAR = ("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "SGDRegressor")


class ScikitLearnPredictor(Predictor):
    library = "sklearn"

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        self.kind = kind = kind_of(estimator)
        self.features = [str(name) for name in getattr(estimator, "feature_names_in_", ())] or None
        self.n_features = getattr(estimator, "n_features_in_", None)
        self.can_refit = hasattr(estimator, "fit")
        self.has_trees = bool(_TREES.fullmatch(kind))
        self.is_least_squares = kind in ("LinearRegression", "Ridge")
        self.is_linear = kind in _OTHER_LINEAR or bool(
            kind and isinstance(estimator, LinearModel | LinearClassifierMixin)
        )
        self.is_network = kind.startswith("MLP")
        self._encoder = getattr(estimator, "_preprocessor", None) if self.has_trees else None
        if kind.startswith("Hist") and self._encoder is not None:
            self.inner_steps = [self._encoder]  # it also moves the categories to the front
        if is_classifier(estimator):
            self._describe_classifier()
        else:
            self.n_outputs, self.loss = self._count_targets(), _loss(estimator)
            # A class from another package may hide any link inside its `predict`.
            self.link = Link("log" if _has_log_link(estimator) else "identity") if kind else None
        if is_ebm(estimator):
            self.link = named_link(ebm_link(estimator), len(self.classes or ()))
            self.offset_keyword = "init_score"

    def _describe_classifier(self) -> None:
        own = self.estimator
        binarizer = getattr(own, "_label_binarizer", getattr(own, "label_binarizer_", None))
        if getattr(binarizer, "y_type_", "") == "multilabel-indicator" or np.ndim(own.classes_[0]):
            raise several_labels()
        self.classes, is_binary = list(own.classes_), len(own.classes_) == 2
        by_pairs = getattr(own, "decision_function_shape", None) == "ovo" and not is_binary
        has_scores = hasattr(own, "decision_function") or self.kind == "MLPClassifier"
        gives: dict[Response, bool] = {
            "probability": hasattr(own, "predict_proba"),
            "raw": has_scores and not by_pairs,
        }
        self.scales = [scale for scale, has in gives.items() if has]
        loss = getattr(own, "loss", "")
        # A linear model without probabilities needs the link for its labels alone.
        if _LOGISTIC.fullmatch(self.kind) or (
            self.is_linear
            and ("probability" not in self.scales or (is_binary and loss == "log_loss"))
        ):
            self.link = Link("logit" if is_binary else "softmax", 2 if loss == "exponential" else 1)

    def _count_targets(self) -> int:
        own = self.estimator
        if self.kind == "RegressorChain":
            return len(own.estimators_)
        if hasattr(own, "n_outputs_"):
            return int(own.n_outputs_)
        if self.kind and not own.__sklearn_tags__().target_tags.multi_output:
            return 1
        try:
            return int(np.size(own.predict(np.ones((1, own.n_features_in_)))))
        except (AttributeError, TypeError, ValueError):
            return 1  # a made-up row may not suit it; the width is checked on real predictions

    def predict(self, inputs: Any, response: Response) -> Any:
        own = self.estimator
        if response == "label":
            return pd.Index(own.classes_).get_indexer(own.predict(inputs))
        if response == "probability":
            return own.predict_proba(inputs)
        return own.predict(inputs) if response == "prediction" else self._raw(inputs)

    def _raw(self, inputs: Any) -> Any:
        own = self.estimator
        if self.kind.startswith("MLP"):
            linear = copy.copy(own)
            linear.out_activation_ = "identity"
            return linear._forward_pass_fast(inputs)
        if self.classes:
            return own.decision_function(inputs)
        is_log = self.link and self.link.kind == "log"
        return np.log(own.predict(inputs)) if is_log else own.predict(inputs)

    def labels_from(self, probabilities: Array) -> Array | None:
        if _BY_PROBABILITY_IF_CLEAR.fullmatch(self.kind):
            leading = probabilities > probabilities.max(axis=1, keepdims=True) - 1e-6
            is_settled = np.count_nonzero(leading) == len(probabilities)
        else:
            is_settled = bool(_BY_PROBABILITY.fullmatch(self.kind))
        return probabilities.argmax(axis=1) if is_settled else None

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        if self._encoder is None:
            return
        find_columns([self._encoder], origins, found)
        if isinstance(self.estimator.categorical_features, str):  # A refit finds them by type.
            for position in np.flatnonzero(self.estimator.is_categorical_):
                found.add_levels(origins[position], typed=True)

    def forest(self) -> Forest:
        if self._encoder is not None and not self.inner_steps:
            raise Unsupported("the trees split on categories")
        if "Boosting" not in self.kind:
            return trees.read_averaged(self.estimator)
        assert self.link
        if self.kind.startswith("Hist"):
            return trees.read_histogram_boosting(self.estimator, self.link)
        return trees.read_gradient_boosting(self.estimator, self.link)

    def split_gains(self) -> Floats:
        if self.kind.startswith("Hist"):
            return trees.histogram_gains(self.estimator)
        return np.asarray(np.nan_to_num(self.estimator.feature_importances_))

    def network(self) -> Network:
        own = self.estimator
        if not self.is_linear:
            return Network(list(map(Layer, own.coefs_, own.intercepts_)), own.activation)
        slopes = own.coef_.toarray() if sparse.issparse(own.coef_) else own.coef_
        return Network([Layer(slopes.reshape(-1, own.n_features_in_).T, own.intercept_)])

    def least_squares(self) -> LeastSquares:
        own, penalty = self.estimator, getattr(self.estimator, "alpha", 0)
        is_direct = getattr(own, "solver", "auto") in ("auto", "cholesky", "svd")
        if own.positive or not is_direct or np.ndim(penalty):
            raise Unsupported("the model is not fitted by one direct solution")
        return LeastSquares(penalty, own.fit_intercept)

    def lost_in_refits(self, has_weights: bool) -> Iterator[str]:
        own = self.estimator
        if has_weights or not self.has_trees or self.kind.startswith("Hist"):
            return
        if getattr(own, "bootstrap", False):  # which weighs rows by how often they were drawn
            was_weighted = getattr(own, "_sample_weight", None) is not None
        else:
            first = np.ravel(getattr(own, "estimators_", [own]))[0].tree_
            was_weighted = not np.allclose(first.weighted_n_node_samples, first.n_node_samples)
        if was_weighted and getattr(own, "class_weight", None) is None:
            yield "weights"


def _loss(estimator: Estimator) -> Loss:
    kind = kind_of(estimator)
    if is_ebm(estimator):
        name, parameters = ebm_loss(estimator)
        return Loss(name, tuple(parameters))
    if kind == "TweedieRegressor":
        name = {0: "", 1: "poisson", 2: "gamma"}.get(estimator.power, "tweedie")
        return Loss(name, (estimator.power,))
    if kind in ("PoissonRegressor", "GammaRegressor"):
        return Loss(kind.removesuffix("Regressor").lower())
    name = str(getattr(estimator, "loss", None) or getattr(estimator, "criterion", None))
    if kind == "QuantileRegressor" or (kind and name == "quantile"):
        is_classic = kind == "GradientBoostingRegressor"
        return Loss("quantile", (estimator.alpha if is_classic else estimator.quantile,))
    if name == "absolute_error":
        return Loss("median")
    return Loss(name) if name in ("poisson", "gamma") else Loss()


def _has_log_link(estimator: Estimator) -> bool:
    """A tree that splits by Poisson deviance still predicts plain means."""
    if kind_of(estimator) == "TweedieRegressor":
        return bool(estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0))
    if kind_of(estimator).startswith("Hist"):
        return type(estimator._loss.link).__name__ == "LogLink"
    return not hasattr(estimator, "criterion") and _loss(estimator).name in ("poisson", "gamma")
