"""scikit-learn's wrappers around any estimator, and what each does to the link scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import skops.io
from scipy.special import logit
from sklearn import ensemble, model_selection
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.interpret_core.models.drawn.case import MARKER, Case, draw_target, pick

_CALIBRATIONS = ("sigmoid", "isotonic", "temperature")
_FOR_CLASSES = ("search", "voting", "bagging", "one_vs_rest", *_CALIBRATIONS)
WRAPPERS = {
    "real": ("search", "voting", "bagging", "log_target", "power_target", "per_target"),
    "binary": (*_FOR_CLASSES, "fixed_threshold", "tuned_threshold"),
    "multiclass": _FOR_CLASSES,
}


@dataclass
class Unfitted:
    estimator: object
    target: str
    # The fitted estimator's scales, as functions of what it is given.
    scales: Callable


def own_scales(model):
    """Those that an estimator's public methods give."""
    if not is_classifier(model):
        return {"prediction": model.predict, "raw": model.predict}
    methods = {"probability": "predict_proba", "raw": "decision_function"}
    return {scale: getattr(model, name) for scale, name in methods.items() if hasattr(model, name)}


def wrap(rng, inner, wrapper):
    estimator, target = inner.estimator, inner.target
    if wrapper == "none":
        return inner
    if wrapper == "search":
        search = model_selection.GridSearchCV(estimator, {}, cv=2)
        return Unfitted(search, target, lambda model: inner.scales(model.best_estimator_))
    if wrapper in ("fixed_threshold", "tuned_threshold"):
        cut = model_selection.FixedThresholdClassifier(estimator, threshold=0.3)
        if wrapper == "tuned_threshold":
            cut = model_selection.TunedThresholdClassifierCV(estimator, cv=2, thresholds=5)
        return Unfitted(cut, target, lambda model: inner.scales(model.estimator_))
    if wrapper in _CALIBRATIONS:
        options = {"method": wrapper, "cv": 2, "ensemble": pick(rng, True, False)}
        return Unfitted(CalibratedClassifierCV(estimator, **options), target, _calibrated)
    if wrapper in ("log_target", "power_target"):
        link = {"func": np.log, "inverse_func": np.exp}
        if wrapper == "power_target":
            link = {"transformer": PowerTransformer()}
        return Unfitted(TransformedTargetRegressor(estimator, **link), "positive", _transformed)
    if wrapper == "per_target":
        return Unfitted(MultiOutputRegressor(estimator), "several", partial(_per_target, inner))
    return Unfitted(_ensemble(estimator, wrapper), target, own_scales)


def _ensemble(estimator, wrapper):
    if wrapper == "one_vs_rest":
        return OneVsRestClassifier(estimator)
    classifies = is_classifier(estimator)
    if wrapper == "bagging":
        bagging = ensemble.BaggingClassifier if classifies else ensemble.BaggingRegressor
        return bagging(estimator, n_estimators=2, random_state=0)
    tree = DecisionTreeClassifier if classifies else DecisionTreeRegressor
    members = [("drawn", estimator), ("tree", tree(max_depth=2, random_state=0))]
    if not classifies:
        return ensemble.VotingRegressor(members, weights=[2, 1])
    voting = "soft" if hasattr(estimator, "predict_proba") else "hard"
    return ensemble.VotingClassifier(members, voting=voting, weights=[2, 1])


def _calibrated(model):
    scales = {"probability": model.predict_proba}
    if model.method != "isotonic" and len(model.classes_) == 2:
        scales["raw"] = lambda rows: logit(model.predict_proba(rows)[:, 1])
    elif model.method == "temperature":
        scales["raw"] = lambda rows: _centred(np.log(model.predict_proba(rows)))
    return scales


def _centred(logs):
    return logs - logs.mean(axis=1, keepdims=True)


def _per_target(inner, model):
    def raw(rows):
        return np.column_stack([inner.scales(one)["raw"](rows) for one in model.estimators_])

    return {"prediction": model.predict, "raw": raw}


def _transformed(model):
    def raw(rows):
        return model.transformer_.transform(model.predict(rows).reshape(-1, 1))

    return {"prediction": model.predict, "raw": raw}


def encode(rng, inner, rows, gaps):
    """Put the steps before it that give it plain numbers without gaps."""
    imputer = SimpleImputer(missing_values=MARKER if gaps == "marker" else np.nan)
    numbers = [name for name in rows if name != "zone"]
    parts = [(make_pipeline(imputer, StandardScaler()), numbers)]
    if "zone" in rows:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        ordinal = OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        )
        parts.append((pick(rng, one_hot, ordinal), ["zone"]))

    def scales(model):
        return {
            scale: lambda rows, last=last: last(model[0].transform(rows))
            for scale, last in inner.scales(model[-1]).items()
        }

    pipeline = make_pipeline(make_column_transformer(*parts), inner.estimator)
    return Unfitted(pipeline, inner.target, scales)


def fit(unfitted, rows, explained, signal, traits, **told):
    model = unfitted.estimator.fit(rows, draw_target(signal, unfitted.target), **told)
    savers = {"model.skops": partial(skops.io.dump, model)}
    return Case(model, explained, unfitted.scales(model), traits, savers)
