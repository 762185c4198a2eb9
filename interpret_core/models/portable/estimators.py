"""What estimators in scikit-learn's style say of themselves, read without their libraries."""

from __future__ import annotations

import copy
import re
from typing import Any

_EBM_LINKS = {"identity": "identity", "log": "log", "logit": "logit", "mlogit": "softmax"}


def package_of(thing: Any) -> str:
    return type(thing).__module__.partition(".")[0]


def is_sampler(step: Any) -> bool:
    """A sampler of imbalanced-learn acts in training, and never in a prediction."""
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


def as_fitted(estimator: Any) -> Any:
    """A `FixedThresholdClassifier` around a fitted model predicts without a `fit` of its own.

    It then lacks the attributes that `fit` sets, so this gives a copy that has them.
    """
    is_fixed = type(estimator).__name__ == "FixedThresholdClassifier"
    if not is_fixed or hasattr(estimator, "estimator_") or not hasattr(estimator, "classes_"):
        return estimator
    fitted = copy.copy(estimator)
    fitted.estimator_ = inner = as_fitted(estimator.estimator)
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(inner, name):
            setattr(fitted, name, getattr(inner, name))
    return fitted


def is_ebm(estimator: Any) -> bool:
    """Whether it is a fitted explainable boosting machine of InterpretML."""
    return package_of(estimator) == "interpret" and hasattr(estimator, "link_")


def ebm_link(ebm: Any) -> str | None:
    return _EBM_LINKS.get(ebm.link_)


def ebm_loss(ebm: Any) -> tuple[str, list[float]]:
    """The deviance that it was trained on, if any, and Tweedie's power."""
    name, _, settings = str(getattr(ebm, "objective_", ebm.objective)).partition("_deviance")
    if name == "tweedie":
        power = re.search(r"variance_power\s*=\s*([\d.]+)", settings)
        return name, [float(power[1]) if power else 1.5]
    return name if name in ("poisson", "gamma") else "", []
