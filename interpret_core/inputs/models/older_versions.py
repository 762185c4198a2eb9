"""Give estimators saved by scikit-learn 1.7 and 1.8 the attributes that later releases read."""

import inspect
from functools import cache
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, RidgeClassifierCV
from sklearn.linear_model._stochastic_gradient import BaseSGD
from sklearn.svm._base import BaseLibSVM


def mend(part: Any) -> None:
    if not isinstance(part, BaseEstimator) or not type(part).__module__.startswith("sklearn."):
        return
    state = vars(part)
    # A new parameter's default keeps the behaviour from before it existed.
    kind: type = type(part)
    for name, default in _defaults(kind).items():
        state.setdefault(name, default)
    if isinstance(part, SimpleImputer) and "_fit_dtype" in state:
        state.setdefault("_fill_dtype", state["_fit_dtype"])
    if isinstance(part, RidgeClassifier | RidgeClassifierCV) and "_label_binarizer" in state:
        state.setdefault("classes_", state["_label_binarizer"].classes_)
    if isinstance(part, BaseLibSVM) and "support_" in state:
        state.setdefault("_effective_probability", state["probability"] is True)
    if type(part) is LogisticRegression and state["l1_ratio"] is None:
        state["l1_ratio"] = 1.0 if state["penalty"] == "l1" else 0.0
    if isinstance(part, BaseSGD) and state.get("learning_rate") == "optimal":
        state["eta0"] = state.get("eta0") or 0.01  # Unused, but 0 is no longer accepted.


@cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}
