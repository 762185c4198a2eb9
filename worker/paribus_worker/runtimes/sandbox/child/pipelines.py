"""Looking through pipelines and the estimators that hold others, in any version of scikit-learn."""

from __future__ import annotations

from importlib import import_module
from typing import Any, Iterator

import pandas as pd

from interpret_core.models.portable.estimators import as_fitted, is_sampler, package_of


def is_a(thing: Any, *names: str) -> bool:
    """A subclass from elsewhere may act otherwise, so it is none."""
    return type(thing).__name__ in names and package_of(thing) in ("sklearn", "imblearn")


def flatten(model: Any) -> list[Any]:
    """The steps that act in a prediction, in their order."""
    if is_a(model, "FrozenEstimator"):
        return flatten(model.estimator)
    if package_of(model) == "sklearn" and hasattr(model, "best_estimator_"):
        return flatten(model.best_estimator_)
    if not is_a(model, "Pipeline"):
        return [as_fitted(model)]
    steps = [step for _, step in model.steps if not (step is None or isinstance(step, str))]
    return [part for step in steps if not is_sampler(step) for part in flatten(step)]


def first_readers(model: Any, columns: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """The steps that the table's columns reach unchanged, filled gaps aside, each with its own."""
    step: Any = next((step for step in flatten(model) if not is_a(step, "SimpleImputer")), None)
    if is_a(step, "ColumnTransformer") and len(columns) == step.n_features_in_:
        places = getattr(step, "_transformer_to_input_indices", {})
        for name, part, _ in step.transformers_:
            yield from first_readers(part, [columns[place] for place in places.get(name, [])])
    elif members := _members(step):
        for member in members:
            yield from first_readers(member, columns)
    else:
        yield step, columns


def _members(model: Any) -> list[Any]:
    """The fitted models inside it that see the same columns."""
    name = type(model).__name__ if package_of(model) == "sklearn" else ""
    if name == "CalibratedClassifierCV":
        return [getattr(model.calibrated_classifiers_[0], "estimator", None)]
    if name.startswith(("Voting", "Stacking", "OneVs", "MultiOutput")):
        return list(model.estimators_)
    inner = "regressor_" if name == "TransformedTargetRegressor" else "estimator_"
    is_wrapper = name == "TransformedTargetRegressor" or "ThresholdClassifier" in name
    return [getattr(model, inner)] if is_wrapper else []


def mended(part: Any, samplers: list[str], seen: set[int]) -> Any:
    """The same model, changed in place, without what skops cannot save and no prediction needs."""
    if isinstance(part, pd.Index):
        return part.tolist()
    if type(part) in (list, tuple):
        return type(part)(mended(item, samplers, seen) for item in part)
    if type(part) is dict:
        return {name: mended(item, samplers, seen) for name, item in part.items()}
    if is_a(part, "Pipeline") and package_of(part) == "imblearn":
        samplers += [type(step).__name__ for _, step in part.steps if is_sampler(step)]
        acting = [pair for pair in part.steps if not is_sampler(pair[1])]
        return import_module("sklearn.pipeline").Pipeline(mended(acting, samplers, seen))
    if package_of(part) == "sklearn" and hasattr(part, "__dict__") and id(part) not in seen:
        seen.add(id(part))
        for name, value in list(vars(part).items()):
            vars(part)[name] = mended(value, samplers, seen)
    return part
