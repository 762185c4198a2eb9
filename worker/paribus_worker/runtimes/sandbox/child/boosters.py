"""Bare boosters, and what they know of the columns of the wrappers around them."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.models.portable.estimators import package_of

from .subject import Subject


class LightGBM(Subject):
    def find_columns(self) -> None:
        self.name, self.n_features = "LightGBMBooster", self.model.num_feature()
        names, self._text = self.model.feature_name(), self.model.model_to_string(num_iteration=1)
        self.features = None if names[0] == "Column_0" else names
        listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", self._text, re.MULTILINE)
        self._categories = sorted(map(int, listed[1].split(","))) if listed else []
        if len(self._categories) != len(self.model.pandas_categorical or ()):
            self._categories = []

    def find_answers(self) -> None:
        if re.search(r"^objective=(binary|cross_entropy|multiclass)\b", self._text, re.MULTILINE):
            self.classes = list(range(max(self.model.num_model_per_iteration(), 2)))
            self.scales = ["probability"]
        else:
            self.n_outputs = self.model.num_model_per_iteration()

    def inputs(self, frame: pd.DataFrame) -> Any:
        """LightGBM gives each category the code that it had in training."""
        return _with_categories(super().inputs(frame), self._categories)

    def save(self, file: Path) -> list[str]:
        self.model.save_model(str(file))
        return []


class XGBoost(Subject):
    def find_columns(self) -> None:
        self.name, self.n_features = "XGBoostBooster", self.model.num_features()
        self.features, kinds = self.model.feature_names, self.model.feature_types or ()
        self._categories = [position for position, kind in enumerate(kinds) if kind == "c"]
        # Only since 3.1 does it record levels, and give each the code that it had in training.
        if self._categories and not re.search(rb'"enc": ?\[\{', self.model.save_raw("json")):
            self.coded = self._categories

    def find_answers(self) -> None:
        learner = json.loads(self.model.save_config())["learner"]
        objective, shape = learner["objective"]["name"], learner["learner_model_param"]
        if objective in ("binary:logistic", "binary:hinge", "multi:softprob", "multi:softmax"):
            self.classes = list(range(max(int(shape["num_class"]), 2)))
            self.scales = ["probability"] if objective.endswith(("logistic", "softprob")) else []
        else:
            self.n_outputs = int(shape.get("num_target", 1))

    def inputs(self, frame: pd.DataFrame) -> Any:
        return _with_categories(super().inputs(frame), self._categories)

    def predict(self, inputs: Any) -> Any:
        marker = self.told.get("missing_value")
        matrix = sys.modules["xgboost"].DMatrix(
            inputs, missing=np.nan if marker is None else marker, enable_categorical=True
        )
        return self.model.predict(matrix)

    def save(self, file: Path) -> list[str]:
        bare = self.model.copy()
        bare.set_attr(scikit_learn=None)
        file.write_bytes(bare.save_raw("json"))
        return []


class CatBoost(Subject):
    """Its models are all wrappers, so this only knows their columns."""

    def find_columns(self) -> None:
        own, categories = self.model, self.model.get_cat_feature_indices()
        # After `drop_unused_features`, positions still count the columns of training.
        others = [*own._object._get_float_feature_indices(), *own.get_text_feature_indices()]
        self._places = sorted([*categories, *others])
        if own.feature_names_ == list(map(str, self._places)):
            n_trained = getattr(own, "n_features_in_", None) or 0
            self._places = list(range(max(self._places[-1] + 1, n_trained)))
        else:
            self.features = own.feature_names_
        self.n_features = len(self._places)
        self.spelt = [self._places.index(place) for place in categories]

    def find_answers(self) -> None:
        pass

    def inputs(self, frame: pd.DataFrame) -> Any:
        """It hashes a category's text, and takes a whole number there only as an integer."""
        frame = frame.copy(deep=False)
        frame.columns = pd.Index(self.columns)
        for name in frame.columns[self.spelt]:
            codes, levels = pd.factorize(frame[name])
            spelt = [_as_level(level) for level in levels]
            frame[name] = np.array([*spelt, np.nan], dtype=object)[codes]
        for place in sorted(set(range(self._places[-1])) - set(self._places)):
            frame.insert(place, f"dropped {place}", 0.0)
        return frame


BOOSTERS: dict[str, type[Subject]] = {"lightgbm": LightGBM, "xgboost": XGBoost}


def booster_in(wrapper: Any, told: dict[str, Any]) -> Subject | None:
    package = package_of(wrapper)
    if package == "lightgbm":
        return LightGBM(wrapper.booster_, told)
    if package == "xgboost":
        return XGBoost(wrapper.get_booster(), told)
    return CatBoost(wrapper, told) if package == "catboost" else None


def _as_level(value: Any) -> Any:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else value
    return str(value)


def _with_categories(inputs: Any, positions: list[int]) -> Any:
    if not positions or not isinstance(inputs, pd.DataFrame):
        return inputs
    return inputs.astype({inputs.columns[position]: "category" for position in positions})
