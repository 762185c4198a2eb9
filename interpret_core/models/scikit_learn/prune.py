"""An unfitted copy of a model that takes fewer columns."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import has_fit_parameter

from interpret_core.models.columns import table_origins
from interpret_core.models.families import family_of
from interpret_core.models.portable.estimators import is_sampler
from interpret_core.models.scikit_learn.lineage import branches, conform, follow
from interpret_core.models.scikit_learn.structure import (
    flatten,
    is_skipped,
    kind_of,
    members,
    resamples,
    unwrap,
)
from interpret_core.types import Estimator, Mask

_ONE_PER_COLUMN = {
    "categories",
    "drop",
    "feature_contri",
    "feature_types",
    "feature_weights",
    "min_categories",
    "monotone_constraints",
    "monotonic_cst",
    "n_bins",
}
_COLUMN_LISTS = {"categorical_features", "categorical_feature", "categorical_column"}
_COLUMN_GROUPS = {"interaction_cst", "interaction_constraints"}
_AT_MOST_THE_COLUMNS = {"max_features", "k", "n_features_to_select", "min_features_to_select"}
_REDUCERS = {
    "PCA",
    "IncrementalPCA",
    "TruncatedSVD",
    "FastICA",
    "FactorAnalysis",
    "NMF",
    "PLSRegression",
    "LinearDiscriminantAnalysis",
}


@dataclass(frozen=True)
class _Kept:
    """Which of a step's inputs remain."""

    mask: Mask
    names: Sequence[str] = ()

    def __len__(self) -> int:
        return int(self.mask.sum())

    def has(self, column: Any) -> bool:
        if isinstance(column, str):
            return column not in self.names or bool(self.mask[self.names.index(column)])
        return bool(self.mask[column])

    def select(self, columns: Any) -> list[Any]:
        """The names that remain, and the positions as they now are."""
        position = np.cumsum(self.mask) - 1
        return [c if isinstance(c, str) else int(position[c]) for c in columns if self.has(c)]


def prune(fitted: Estimator, mask: Mask, seed: int) -> Estimator | None:
    """A copy for the columns in `mask`, or None if the model would be left with no input."""
    pruned = _prune(fitted, mask, at_source=True)
    if pruned is not None:
        _make_repeatable(pruned, seed)
    return pruned


def weight_keyword(estimator: Estimator) -> str | None:
    """The argument of `fit` that brings weights to every predictor inside, if there is one."""
    estimator = unwrap(estimator)
    if resamples(estimator):  # The weights would not follow the rows that it adds or drops.
        return None
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    kind, inside = kind_of(estimator), members(estimator)
    if kind == "TransformedTargetRegressor":
        return weight_keyword(inside[0])
    if any(weight_keyword(member) != "sample_weight" for member in inside):
        return None
    takes = kind.startswith(("Voting", "Stacking")) or has_fit_parameter(estimator, "sample_weight")
    return "sample_weight" if takes else None


def fit_prefix(clone: Estimator) -> str:
    """What an argument of `fit` must start with to reach the step that predicts."""
    if isinstance(clone, Pipeline):
        name, last = clone.steps[-1]
        return f"{name}__{fit_prefix(last)}"
    return fit_prefix(clone.regressor) if kind_of(clone) == "TransformedTargetRegressor" else ""


def _prune(step: Estimator, mask: Mask, at_source: bool = False) -> Estimator | None:
    if not mask.any():
        return None
    step = unwrap(step)
    if is_skipped(step):
        return "passthrough"
    if isinstance(step, Pipeline):
        return _prune_pipeline(step, mask, at_source)
    kept = _Kept(mask, list(getattr(step, "feature_names_in_", ())))
    if isinstance(step, ColumnTransformer) and hasattr(step, "transformers_"):
        return _prune_columns(step, kept, at_source)
    family = family_of(step)
    if family and (pruned := family.clone_for(step, mask)) is not None:
        return pruned
    pruned = clone(step)
    if isinstance(step, FeatureUnion):
        pruned.transformer_list = _prune_named(step.transformer_list, mask, at_source)
        return pruned if pruned.transformer_list else None
    params = step.get_params(deep=False)
    wanted = params | (family.recorded_params(step) if family else {})
    changes = {name: _adjust(step, name, value, kept) for name, value in wanted.items()}
    inner = _prune_members(step, mask, at_source)
    if any(member is None for member in inner.values()):
        return None
    changes |= inner | _tolerate_unseen_levels(step)
    return pruned.set_params(**{n: v for n, v in changes.items() if v is not params.get(n)})


def _prune_pipeline(pipeline: Estimator, mask: Mask, at_source: bool) -> Estimator | None:
    steps = []
    for name, step in pipeline.steps:
        width = getattr(step, "n_features_in_", len(mask))
        if width != len(mask):
            mask = np.ones(width, dtype=bool)
        steps.append((name, _prune(step, mask, at_source)))
        if steps[-1][1] is None:
            return None
        if name != pipeline.steps[-1][0] and not (is_skipped(step) or is_sampler(step)):
            mask, at_source = _remaining_outputs(step, mask), False
    return copy.copy(pipeline).set_params(steps=steps, memory=None)


def _remaining_outputs(step: Estimator, mask: Mask) -> Mask:
    for part in flatten(step):
        inputs = conform(table_origins(len(mask)), getattr(part, "n_features_in_", None))
        outputs = follow([part], inputs)
        if isinstance(part, SelectorMixin) or kind_of(part) in _REDUCERS:
            # These choose again among whatever is left.
            mask = np.arange(len(outputs)) < mask.sum()
        else:
            left = set(np.flatnonzero(mask).tolist())
            mask = np.array(
                [bool(o.columns & left) if o.opaque else o.columns <= left for o in outputs]
            )
    return mask


def _prune_columns(transformer: Estimator, kept: _Kept, at_source: bool) -> Estimator | None:
    specified = {name: columns for name, _, columns in transformer.transformers}
    resolved = {name: columns for name, _, columns in transformer.transformers_}
    used = {name: (part, positions) for name, part, positions in branches(transformer)}
    parts, remainder, has_output = [], "drop", False
    for name, positions in transformer._transformer_to_input_indices.items():
        part = _prune(used[name][0], kept.mask[positions], at_source) if name in used else None
        has_output |= part is not None
        if name == "remainder":
            remainder = "drop" if part is None else part
            continue
        by_name = np.asarray(resolved[name]).dtype.kind in "UO" and kept.names
        columns: Any = kept.select([kept.names[i] for i in positions] if by_name else positions)
        if callable(specified[name]) and not at_source:
            columns = specified[name]  # earlier steps may give other columns in each fold
        elif columns and np.isscalar(resolved[name]):
            columns = columns[0]
        # A part without output stays, so that its columns do not fall to the remainder.
        parts.append((name, "drop" if part is None else part, columns))
    pruned = clone(transformer)
    pruned.transformers, pruned.remainder = parts, remainder
    return pruned if has_output else None


def _prune_members(step: Estimator, mask: Mask, at_source: bool) -> dict[str, Any]:
    if hasattr(step, "named_estimators_"):
        named = _prune_named(list(step.named_estimators_.items()), mask, at_source)
        return {"estimators": named}
    for name in ("estimator", "regressor"):
        template = step.get_params(deep=False).get(name)
        if hasattr(template, "get_params"):
            is_fitted = hasattr(step, "n_features_in_")
            inner = next(iter(members(step) if is_fitted else []), template)
            return {name: _prune(inner, mask, at_source)}
    return {}


def _prune_named(
    named: list[tuple[str, Estimator]], mask: Mask, at_source: bool
) -> list[tuple[str, Estimator]] | None:
    pruned = [
        (name, None if part == "drop" else _prune(part, mask, at_source)) for name, part in named
    ]
    if all(part is None for _, part in pruned):
        return None
    return [(name, "drop" if part is None else part) for name, part in pruned]


def _adjust(step: Estimator, name: str, value: Any, kept: _Kept) -> Any:
    """A parameter's value for the remaining columns."""
    if isinstance(value, str) and value[:1] in ("(", "["):  # XGBoost's spelling of constraints
        if name not in ("monotone_constraints", "interaction_constraints"):
            return value
        parsed = json.loads(value.replace("(", "[").replace(",)", "]").replace(")", "]"))
        adjusted = _adjust(step, name, parsed, kept)
        return tuple(adjusted) if value[0] == "(" else adjusted and json.dumps(adjusted)
    counts_columns = name in _AT_MOST_THE_COLUMNS and not kind_of(step).endswith("Vectorizer")
    if counts_columns or (name == "n_components" and kind_of(step) in _REDUCERS):
        return min(int(value), len(kept)) if isinstance(value, Integral) else value
    if name in _ONE_PER_COLUMN and isinstance(value, dict):
        return {column: entry for column, entry in value.items() if kept.has(column)}
    if not isinstance(value, list | tuple | np.ndarray):
        return value
    is_mask = name in _COLUMN_LISTS and np.asarray(value).dtype == bool
    if name in _ONE_PER_COLUMN or is_mask:
        entries = [entry for entry, keep in zip(value, kept.mask, strict=False) if keep]
        return tuple(entries) if isinstance(value, tuple) else entries
    if name in _COLUMN_LISTS:
        return kept.select(value) or None
    if name in _COLUMN_GROUPS:
        return [group for group in map(kept.select, value) if group] or None
    return np.asarray(value)[:, kept.mask] if name == "knots" else value


def _tolerate_unseen_levels(step: Estimator) -> dict[str, Any]:
    """Let an encoder accept unseen levels, since a rare one may occur only in a test fold."""
    if getattr(step, "handle_unknown", None) != "error":
        return {}
    if kind_of(step) == "OrdinalEncoder":
        return {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    return {"handle_unknown": "ignore"} if kind_of(step) == "OneHotEncoder" else {}


def _make_repeatable(estimator: Estimator, seed: int) -> None:
    for name, value in estimator.get_params(deep=True).items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
        elif (
            getattr(value, "shuffle", False)
            and hasattr(value, "split")
            and value.random_state is None
        ):
            splitter = copy.copy(value)
            splitter.random_state = seed
            estimator.set_params(**{name: splitter})
