"""A model that keeps to scikit-learn's conventions, perhaps at the end of a pipeline."""

from __future__ import annotations

import copy
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.models.portable.estimators import ebm_link, ebm_loss, is_ebm, package_of
from interpret_core.models.portable.frames import Frames

from .boosters import booster_in
from .messages import Fault
from .pipelines import first_readers, flatten, is_a, mended
from .subject import Subject, made_up, plain

# Their models say what they are, and need not be tried out.
LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
# These predict their most probable class, which spares a second pass.
_BY_PROBABILITY = re.compile(
    "(DecisionTree|ExtraTrees|RandomForest|(Hist)?GradientBoosting|MLP|LGBM)Classifier"
    "|LogisticRegression"
)
# The parameters in which the libraries keep a quantile. The first that is set counts.
_QUANTILES = ("quantile", "quantile_alpha", "alpha")
_HISTOGRAMS = ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor")
# The modules of scikit-learn whose regressors have no link, unless their loss names one.
_PLAIN = re.compile(r"sklearn\.(linear_model|tree|ensemble\._(forest|gb)|svm|neighbors)")
_LOG_OBJECTIVES = re.compile("(count:|reg:)?(poisson|gamma|tweedie)")
_PLAIN_OBJECTIVES = re.compile(
    "regression(_l[12])?|l[12]|mse|rmse|mae|huber|quantile"
    "|reg:(squared|absolute|quantile|pseudohuber)error"
)


class Estimator(Subject):
    def find_columns(self) -> None:
        *self.steps, self.final = parts = flatten(self.model)
        self.name, first = type(self.final).__name__, parts[0]
        if self.name == "CatBoost" and len(self.final.classes_):  # Its `predict` gives raw scores.
            with suppress(Exception):  # A ranker may list classes too.
                self.final = import_module("catboost").to_classifier(self.final)
        self._require_fitted_predictor()
        self.booster = booster_in(first, self.told)
        if self.booster:
            self.features, self.n_features = self.booster.features, self.booster.n_features
            self.coded, self.spelt = self.booster.coded, self.booster.spelt
        else:
            self.features = plain(getattr(first, "feature_names_in_", ())) or None
            self.n_features = getattr(first, "n_features_in_", None)
        if not self.columns:
            self.features = self.told_features() or _names_behind_own_steps(parts)
        self.levels = _levels(self.model, self.columns)
        for step, columns in first_readers(self.model, self.columns):
            self.text += columns if is_a(step, "CountVectorizer", "TfidfVectorizer") else []

    def _require_fitted_predictor(self) -> None:
        if package_of(self.final) != "sklearn":
            return
        if not any(name.endswith("_") for name in vars(self.final)):
            raise Fault("unfitted", name=self.name)
        if {"ClusterMixin", "DensityMixin"} & {kind.__name__ for kind in type(self.final).__mro__}:
            raise Fault("clusters", name=self.name)

    def find_answers(self) -> None:
        final = self.final
        classes = getattr(final, "classes_", None)
        has_classes = classes is not None and len(classes) > 0
        has_scores = hasattr(final, "decision_function") and hasattr(final, "offset_")
        self._is_detector = has_scores and not has_classes
        if self._is_detector or (package_of(final) in LIBRARIES and not has_classes):
            self.loss = ("anomaly", []) if self._is_detector else _loss(final)
            self.link = None if self._is_detector else _link(final)
            with suppress(Exception):  # a sound model may refuse made-up rows
                self.n_outputs = int(np.size(self.ask(self.output, self.trial_rows().head(1))))
            return
        super().find_answers()
        if is_ebm(final):
            self.link, self.loss = ebm_link(final), ebm_loss(final)
        by_pairs = getattr(final, "decision_function_shape", "") == "ovo"
        if self.classes and hasattr(final, "decision_function"):
            self.scales += [] if by_pairs and len(self.classes) > 2 else ["raw"]

    def inputs(self, frame: pd.DataFrame) -> Any:
        inputs = self.booster.inputs(frame) if self.booster else super().inputs(frame)
        for step in self.steps:
            inputs = step.transform(inputs)
        return inputs

    def predict(self, inputs: Any) -> Any:
        return (self.final.decision_function if self._is_detector else self.final.predict)(inputs)

    def respond(self, inputs: Any, responses: list[str]) -> dict[str, Any]:
        answers = super().respond(inputs, responses)
        if "raw" in answers and self.link == "log":
            answers["raw"] = np.log(answers["raw"])
        return answers

    def labels_follow_probabilities(self) -> bool:
        is_known = package_of(self.final) in LIBRARIES and _BY_PROBABILITY.fullmatch(self.name)
        return bool(is_known) or super().labels_follow_probabilities()

    def save(self, file: Path) -> list[str]:
        samplers: list[str] = []
        import_module("skops.io").dump(mended(copy.deepcopy(self.model), samplers, set()), file)
        return sorted(set(samplers))


def _levels(model: Any, columns: list[Any]) -> dict[Any, list[Any]]:
    levels: dict[Any, list[Any]] = {}
    for step, names in first_readers(model, columns):
        is_encoder = is_a(step, "OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
        if is_encoder and len(step.categories_) == len(names):
            levels.update(zip(names, map(plain, step.categories_)))
        elif is_a(step, *_HISTOGRAMS) and getattr(step, "_preprocessor", None) is not None:
            levels.update(_levels(step._preprocessor, names))
    return levels


def _names_behind_own_steps(parts: list[Any]) -> list[Any] | None:
    """Those that a later step recorded, without the columns that the steps before it make."""
    place = next((i for i, part in enumerate(parts) if hasattr(part, "feature_names_in_")), 0)
    names = plain(getattr(parts[place], "feature_names_in_", []))
    levels = _levels(parts[place], names)

    def transformed(rows: Any) -> Any:
        for step in parts[:place]:
            rows = step.transform(rows)
        return rows

    def suffice(columns: list[Any]) -> bool:
        with suppress(Exception):
            return list(Frames(parts).call(transformed, made_up(columns, levels)).columns) == names
        return False

    kept = list(names)
    for name in reversed(names):
        if suffice([other for other in kept if other != name]):
            kept.remove(name)
    return kept if kept and suffice(kept) else None


def _link(regressor: Any) -> str | None:
    """The link of a library's regressor, where that is surely the identity or the logarithm."""
    params = regressor.get_params()
    if package_of(regressor) == "sklearn":
        loss = getattr(regressor, "_base_loss", None) or getattr(regressor, "_loss", None)
        if hasattr(loss, "link"):
            name = type(getattr(loss, "link", None)).__name__
            return {"IdentityLink": "identity", "LogLink": "log"}.get(name)
        is_plain = _PLAIN.match(type(regressor).__module__) and not hasattr(regressor, "family")
        return "identity" if is_plain and "estimator" not in params else None
    if not type(regressor).__name__.endswith("Regressor") or params.get("reg_sqrt"):
        return None
    objective = params.get("objective") or params.get("loss_function") or "rmse"
    if _LOG_OBJECTIVES.match(str(objective).lower()):
        return "log"
    return "identity" if _PLAIN_OBJECTIVES.fullmatch(str(objective).lower()) else None


def _loss(regressor: Any) -> tuple[str, list[float]]:
    """What it was trained on, where a plain error would judge it unfairly."""
    params = regressor.get_params()
    words = (type(regressor).__name__, params.get("loss"), params.get("objective"))
    text = " ".join(word for word in words if isinstance(word, str)).lower()
    if "quantile" in text:
        level = next((params[name] for name in _QUANTILES if params.get(name) is not None), 0.9)
        return "quantile", np.ravel(level).tolist()
    if re.search("absolute|_l1| l1| mae", text):
        return "median", []
    return next((name for name in ("poisson", "gamma", "rank") if name in text), ""), []
