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

from .boosters import booster_in
from .messages import Fault
from .pipelines import first_readers, flatten, is_a, mended
from .subject import Subject, made_up, package_of, plain

# Their models say what they are, and need not be tried out.
LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
# These predict their most probable class, which spares a second pass.
_BY_PROBABILITY = re.compile(
    "(DecisionTree|ExtraTrees|RandomForest|(Hist)?GradientBoosting|MLP|LGBM)Classifier"
    "|LogisticRegression"
)
# The parameters in which the libraries keep a quantile. The first that is set counts.
_QUANTILES = ("quantile", "quantile_alpha", "alpha")


class Estimator(Subject):
    def find_columns(self) -> None:
        *self.steps, self.final = parts = flatten(self.model)
        self.name, first = type(self.final).__name__, parts[0]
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
            with suppress(Exception):  # a sound model may refuse made-up rows
                self.n_outputs = int(np.size(self.output(self.inputs(self.trial_rows().head(1)))))
            return
        super().find_answers()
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
    return levels


def _names_behind_own_steps(parts: list[Any]) -> list[Any] | None:
    """Those that a later step recorded, without the columns that the steps before it make."""
    place = next((i for i, part in enumerate(parts) if hasattr(part, "feature_names_in_")), 0)
    names = plain(getattr(parts[place], "feature_names_in_", []))
    levels = _levels(parts[place], names)

    def suffice(columns: list[Any]) -> bool:
        rows = made_up(columns, levels)
        with suppress(Exception):
            for step in parts[:place]:
                rows = step.transform(rows)
            return list(rows.columns) == names
        return False

    kept = list(names)
    for name in reversed(names):
        if suffice([other for other in kept if other != name]):
            kept.remove(name)
    return kept if kept and suffice(kept) else None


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
