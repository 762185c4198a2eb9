"""What a model learnt about its categorical inputs."""

from dataclasses import dataclass, field
from typing import Any

from interpret_core.errors import InputError
from interpret_core.estimators.lineage import Origin, conform, follow, table_origins
from interpret_core.estimators.structure import flatten, kind_of, library_of, members
from interpret_core.inputs.models.native import (
    lightgbm_feature_infos,
    lightgbm_levels,
    xgboost_levels,
)
from interpret_core.types import Estimator


@dataclass
class Categories:
    # The levels seen in training, by column; a gap among them is None or NaN.
    levels: dict[int, list[Any]] = field(default_factory=dict)
    # Columns that the model treats as categories, whether or not it kept their levels.
    columns: set[int] = field(default_factory=set)
    # Columns that must reach the model with pandas' `category` type.
    typed: set[int] = field(default_factory=set)
    # Columns of free text, which a vectorizer reads.
    text: set[int] = field(default_factory=set)
    # LightGBM keeps the levels of `category` columns in order, but not always whose they are.
    unplaced: list[list[Any]] = field(default_factory=list)

    def add(self, origin: Origin, levels: Any = None, *, typed: bool = False) -> None:
        if not origin.verbatim or origin.column is None:
            return
        self.columns.add(origin.column)
        if levels is not None:
            self.levels.setdefault(origin.column, list(levels))
        if typed:
            self.typed.add(origin.column)


def find_categories(estimator: Estimator, n_features: int) -> Categories:
    found = Categories()
    _search(estimator, table_origins(n_features), found)
    return found


def booster_of(estimator: Estimator) -> Any:
    return estimator.get_booster() if hasattr(estimator, "get_booster") else estimator.booster_


def _search(estimator: Estimator, inputs: list[Origin], found: Categories) -> None:
    def visit(step: Estimator, origins: list[Origin]) -> None:
        kind = kind_of(step)
        if kind in ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"):
            for origin, levels in zip(origins, step.categories_, strict=True):
                found.add(origin, levels)
        elif kind.endswith("Vectorizer"):
            found.text.update(*(origin.columns for origin in origins))

    *steps, final = flatten(estimator)
    inputs = conform(follow(steps, inputs, visit), getattr(final, "n_features_in_", None))
    if kind_of(final).startswith("HistGradientBoosting") and final._preprocessor is not None:
        follow([final._preprocessor], inputs, visit)
        if isinstance(final.categorical_features, str):
            for origin, categorical in zip(inputs, final.is_categorical_, strict=True):
                if categorical:
                    found.add(origin, typed=True)
    elif library_of(final) == "lightgbm":
        _lightgbm(booster_of(final), inputs, found)
    elif library_of(final) == "xgboost":
        _xgboost(booster_of(final), inputs, found)
    for member in members(final):
        _search(member, inputs, found)


def _lightgbm(booster: Any, inputs: list[Origin], found: Categories) -> None:
    for origin, info in zip(inputs, lightgbm_feature_infos(booster), strict=True):
        if info and info["values"]:
            found.add(origin)
    try:
        for position, levels in lightgbm_levels(booster).items():
            found.add(inputs[position], levels, typed=True)
    except InputError:
        if all(origin.verbatim for origin in inputs):
            found.unplaced = booster.pandas_categorical


def _xgboost(booster: Any, inputs: list[Origin], found: Categories) -> None:
    try:
        levels = xgboost_levels(booster)
    except InputError:  # a caller whose columns are categories already needs no stored levels
        levels = {}
    for position, kind in enumerate(booster.feature_types or []):
        if kind == "c":
            found.add(inputs[position], levels.get(position), typed=bool(booster.feature_names))
