"""The facts about a model that are enough to judge a request without loading it."""

import re
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from interpret_core.errors import InputError
from interpret_core.estimators.links import has_raw_scores, objective_of, xgboost_learner
from interpret_core.estimators.prune import weight_keyword
from interpret_core.estimators.structure import flatten, kind_of, library_of, members, unwrap
from interpret_core.types import Estimator, Label, Task, as_label

Ability = Literal["probability", "raw", "refit", "weighted_refit", "trees"]

_TREE_KINDS = re.compile(
    "(DecisionTree|ExtraTrees?|RandomForest|(Hist)?GradientBoosting)(Regressor|Classifier)"
)


class ModelInfo(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    estimator: str
    """The class of the step that predicts."""
    task: Task
    features: list[str] | None
    """The columns that the model takes, or null if it was fitted without names."""
    n_features: int
    classes: list[Label] | None
    n_outputs: int
    """The number of targets."""
    abilities: list[str]
    """Any of `probability`, `raw`, `refit`, `weighted_refit` and `trees`; an open set."""
    default_metrics: list[str]
    """Empty if no metric suits the model's own loss; a request must then name one."""
    statistic: str = "mean"
    """What it predicts of the target: `mean`, `quantile`, `expectile`, `rank` or `survival`."""
    quantiles: list[float] | None = None
    """For each output, the quantile or expectile that it predicts."""
    tweedie_power: float | None = None
    """The power of the Tweedie deviance that it was trained on."""


def describe(estimator: Estimator) -> ModelInfo:
    _require_fitted_predictor(estimator)
    steps = flatten(estimator)
    first, final = steps[0], steps[-1]
    classes = _classes(estimator)
    features = _feature_names(first)
    n_features = len(features) if features else getattr(first, "n_features_in_", None)
    if n_features is None:
        raise InputError(
            "unsupported_model",
            f"The model's first step, {type(first).__name__}, does not say which columns it takes. "
            "Start the pipeline with a ColumnTransformer and fit it on a table.",
        )
    abilities = _abilities(estimator, final, classes)
    return ModelInfo(
        estimator=type(final).__name__,
        task="regression" if classes is None else "binary" if len(classes) == 2 else "multiclass",
        features=features,
        n_features=n_features,
        classes=classes,
        n_outputs=1 if classes else _count_targets(final),
        abilities=list(abilities),
        default_metrics=_default_metrics(final, classes, abilities),
    )


def is_tree_model(final: Estimator) -> bool:
    if library_of(final) == "xgboost":
        return bool(xgboost_learner(final)["gradient_booster"]["name"] != "gblinear")
    return library_of(final) == "lightgbm" or bool(_TREE_KINDS.fullmatch(kind_of(final)))


def _require_fitted_predictor(estimator: Estimator) -> None:
    name = type(estimator).__name__
    is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not is_estimator or not (is_classifier(estimator) or is_regressor(estimator)):
        raise InputError(
            "unsupported_model",
            f"The model is a {name}, not a classifier or regressor. "
            "Give the fitted scikit-learn estimator or Pipeline itself.",
        )
    try:
        if hasattr(estimator, "fit"):
            check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(
            "unfitted_model", f"The {name} is not fitted. Call its fit method before saving it."
        ) from None
    if not hasattr(estimator, "predict"):
        raise InputError(
            "unsupported_model", f"The {name} cannot predict. A search needs refit=True."
        )


def _classes(estimator: Estimator) -> list[Label] | None:
    if not is_classifier(estimator):
        return None
    final = flatten(estimator)[-1]
    binarizer = getattr(final, "_label_binarizer", getattr(final, "label_binarizer_", None))
    multilabel = getattr(binarizer, "y_type_", "") == "multilabel-indicator"
    if multilabel or np.ndim(estimator.classes_[0]):
        raise InputError(
            "unsupported_model",
            "The classifier predicts several targets at once. Explain one model per target.",
        )
    if len(estimator.classes_) < 2:
        raise InputError(
            "unsupported_model", "The classifier knows one class only. Fit it on at least two."
        )
    return [as_label(label) for label in estimator.classes_]


def _feature_names(first: Estimator) -> list[str] | None:
    names = [str(name) for name in getattr(first, "feature_names_in_", [])]
    made_up = library_of(first) == "lightgbm" and names[:1] == ["Column_0"]
    return None if made_up or not names else names


def _count_targets(final: Estimator) -> int:
    kind = kind_of(final)
    if kind in ("MultiOutputRegressor", "RegressorChain"):
        return len(final.estimators_)
    if inner := members(final):
        return _count_targets(flatten(inner[0])[-1])
    if hasattr(final, "n_outputs_"):
        return int(final.n_outputs_)
    if not final.__sklearn_tags__().target_tags.multi_output and library_of(final) == "sklearn":
        return 1
    try:
        return int(np.size(final.predict(np.ones((1, final.n_features_in_)))))
    except (AttributeError, TypeError, ValueError):
        return 1  # a made-up row may not suit it; the width is checked on real predictions


def _abilities(
    estimator: Estimator, final: Estimator, classes: list[Label] | None
) -> list[Ability]:
    refit = hasattr(final, "fit")
    able: dict[Ability, bool] = {
        "probability": classes is not None and hasattr(estimator, "predict_proba"),
        "raw": classes is None or has_raw_scores(final, len(classes)),
        "refit": refit,
        "weighted_refit": refit and weight_keyword(unwrap(estimator)) is not None,
        "trees": is_tree_model(final),
    }
    return [ability for ability, has in able.items() if has]


def _default_metrics(
    final: Estimator, classes: list[Label] | None, abilities: list[Ability]
) -> list[str]:
    if classes:
        return ["neg_log_loss", "accuracy"] if "probability" in abilities else ["accuracy"]
    objective = objective_of(final)
    if objective not in ("poisson", "gamma"):
        return ["r2"]
    # A GLM's own score is its deviance on another scale, so R² would be a stranger to it.
    is_glm = hasattr(final, "_base_loss")
    return [f"neg_mean_{objective}_deviance", *([] if is_glm else ["r2"])]
