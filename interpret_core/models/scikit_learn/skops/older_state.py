"""Give an estimator from another scikit-learn the attributes that the installed one reads."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.cross_decomposition._pls import _PLS
from sklearn.ensemble._forest import BaseForest
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, RidgeClassifierCV
from sklearn.linear_model._glm import _GeneralizedLinearRegressor
from sklearn.linear_model._stochastic_gradient import BaseSGD
from sklearn.preprocessing import SplineTransformer
from sklearn.svm._base import BaseLibSVM
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier
from sklearn.utils._param_validation import make_constraint

from interpret_core.models.loading.parameters import add_new_parameters, defaults
from interpret_core.models.loading.versions import Series

_OTHER_DEFAULTS = (None, "auto", "warn", "deprecated", ("X_val",))


def turn_counts_into_shares(estimator: Any) -> None:
    """Leaves held counts before 1.4, and still do if a later release only saved the model again."""
    if isinstance(estimator, DecisionTreeClassifier) and hasattr(estimator, "tree_"):
        values = estimator.tree_.value
        if np.abs(values[:1].sum(axis=2) - 1).max(initial=0) > 1e-9:
            totals = values.sum(axis=2, keepdims=True)
            np.divide(values, totals, out=values, where=totals > 0)


def mend(estimator: Any, writer: Series) -> None:
    if type(estimator).__module__.startswith("sklearn."):
        _rename_parameters(estimator)
        add_new_parameters(estimator, type(estimator))
        _restore_defaults(estimator)
    _mend_fitted(estimator, writer)


def _rename_parameters(estimator: Any) -> None:
    state = vars(estimator)
    if hasattr(state.get("base_estimator"), "fit") and state.get("estimator") is None:
        state["estimator"], state["base_estimator"] = state["base_estimator"], "deprecated"
    if "base_estimator_" in state:
        state.setdefault("estimator_", state["base_estimator_"])
    if isinstance(state.get("n_alphas"), int) and state.get("alphas", 0) is None:
        state["alphas"] = state["n_alphas"]
    if isinstance(state.get("n_iter"), int) and state.get("max_iter", 0) is None:
        state["max_iter"] = state["n_iter"]
    if (
        isinstance(estimator, BaseDecisionTree | BaseForest)
        and state.get("criterion") == "friedman_mse"
    ):
        state["criterion"] = "squared_error"
    if isinstance(estimator, LogisticRegression) and state.get("penalty") == "none":
        state["penalty"] = None
    if type(estimator) is LogisticRegression and state["l1_ratio"] is None:
        state["l1_ratio"] = 1.0 if state["penalty"] == "l1" else 0.0
    if isinstance(estimator, BaseSGD) and state.get("learning_rate") == "optimal":
        state["eta0"] = state.get("eta0") or 0.01  # Unused, but 0 is no longer accepted.


def _restore_defaults(estimator: Any) -> None:
    """Replace what stood for "the default" in the other release, where this one refuses it."""
    state, kind = vars(estimator), estimator.__class__
    for name, default in defaults(kind).items():
        value = state[name]
        if isinstance(value, str | tuple | None) and value in _OTHER_DEFAULTS:
            allowed = getattr(kind, "_parameter_constraints", {}).get(name)
            if isinstance(allowed, list) and not _satisfies(value, allowed):
                state[name] = default


def _satisfies(value: Any, constraints: list[Any]) -> bool:
    return any(make_constraint(each).is_satisfied_by(value) for each in constraints)


def _mend_fitted(estimator: Any, writer: Series) -> None:
    state = vars(estimator)
    if isinstance(estimator, SimpleImputer) and "_fit_dtype" in state:
        state.setdefault("_fill_dtype", state["_fit_dtype"])
    if isinstance(estimator, RidgeClassifier | RidgeClassifierCV) and "_label_binarizer" in state:
        state.setdefault("classes_", state["_label_binarizer"].classes_)
    if isinstance(estimator, BaseLibSVM) and "support_" in state:
        state.setdefault("_effective_probability", state["probability"] is True)
    if isinstance(estimator, BaseDecisionTree) and "tree_" in state:
        state.setdefault("is_categorical_", None)
    if isinstance(estimator, BaseHistGradientBoosting) and "_predictors" in state:
        state.setdefault("_preprocessor", None)
    if isinstance(estimator, BaseGradientBoosting) and state.get("_loss", "") is None:
        _mend_gradient_boosting(estimator)
    if isinstance(estimator, _GeneralizedLinearRegressor) and "_base_loss" in state:
        state["_base_loss"] = estimator._get_loss()  # `score` needs what old files left out of it.
    if isinstance(estimator, SplineTransformer) and "bsplines_" in state:
        state.setdefault("_unique_knot_mask", np.zeros(len(state["bsplines_"]), dtype=bool))
    # Histogram boosting with categories holds such a check, whose argument was renamed in 1.6.
    if isinstance(check := state.get("func"), partial) and "force_all_finite" in check.keywords:
        check.keywords["ensure_all_finite"] = check.keywords.pop("force_all_finite")
    if isinstance(estimator, _PLS) and writer < (1, 5) and "coef_" in state:
        state["coef_"] = state["coef_"] / state["_x_std"]  # `predict` used to do that.
    if isinstance(estimator, ColumnTransformer) and "_name_to_fitted_passthrough" in state:
        fitted = state.pop("_name_to_fitted_passthrough")  # Up to 1.3 these were kept apart.
        steps = state.get("transformers_", ())
        state["transformers_"] = [(name, fitted.get(name, step), on) for name, step, on in steps]


def _mend_gradient_boosting(model: Any) -> None:
    """Up to 1.3 it had losses of its own, whose start for several classes was not centred."""
    first_stage = model.estimators_[0]
    model.n_trees_per_iteration_ = len(first_stage)
    model._loss = model._get_loss(sample_weight=None)
    if len(first_stage) > 1 and model.init_ != "zero":
        priors = model.init_.predict_proba(np.zeros((1, 1)))
        centre = np.log(priors.clip(np.finfo(np.float32).eps)).mean()
        for tree in first_stage:
            tree.tree_.value[:] += centre / model.learning_rate
