"""Partial dependence of a tree model from its own training shares, with no dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.base import Change, Unsupported
from interpret_core.engines.trees.bins import Bins
from interpret_core.engines.trees.read import input_origins, read_forest, steps_before_splits
from interpret_core.engines.trees.training_shares import training_means
from interpret_core.errors import InputError
from interpret_core.estimators.lineage import Origin
from interpret_core.estimators.model import Model, quiet, transform
from interpret_core.estimators.structure import kind_of
from interpret_core.grids import spread_points
from interpret_core.methods.dependence_grid import Axis, chosen_levels, chosen_numbers
from interpret_core.notices import Notice
from interpret_core.types import Estimator, Floats, Label

_INVERSES: dict[Any, Any] = {np.log: np.exp, np.log1p: np.expm1, np.sqrt: np.square}
_BATCH_CELLS = 2**22


class TrainingBackground:
    def __init__(self, model: Model, names: list[str]) -> None:
        try:
            self._forest = read_forest(model.final)
        except Unsupported as reason:
            raise InputError(
                "unsupported_method",
                f"Background 'training' cannot be used, as {reason}. Name a dataset and leave "
                "'background' out.",
            ) from None
        self._model, self._names = model, names
        self._origins = input_origins(model)
        self._bins = Bins(self._forest, len(self._origins))
        self.has_link = not self._forest.link.is_linear("prediction")

    def means(self, change: Change) -> Floats:
        columns = {swap.column for swap in change.swaps}
        is_set = np.array([bool(origin.columns & columns) for origin in self._origins])
        if any(
            not origin.columns <= columns
            for origin, own in zip(self._origins, is_set, strict=True)
            if own
        ):
            raise InputError(
                "unsupported_method",
                "The pipeline mixes it with other features before the trees. Use a dataset as "
                "the background.",
            )
        size = max(1, _BATCH_CELLS // max(len(self._origins), len(self._names)))
        parts = (change.part(slice(start, start + size)) for start in range(0, change.copies, size))
        return np.concatenate(
            [training_means(self._forest, self._bins, self._points(p), is_set) for p in parts]
        )

    def _points(self, change: Change) -> Floats:
        frame = self._model.placeholder(change.copies)
        for swap in change.swaps:
            assert swap.values is not None
            frame.isetitem(swap.column, swap.values.take(swap.picks[:, 0]).array)
        return self._forest.matrix(
            transform(steps_before_splits(self._model), self._model.inputs(frame))
        )

    def axis(self, column: int, given: Sequence[Label] | None, size: int) -> Axis:
        known = [v for v in self._model.categories.levels.get(column, []) if not pd.isna(v)]
        if known:
            dtype = self._model.placeholder(1).dtypes.iloc[column]
            return Axis(column, chosen_levels(given or known, known, dtype), True)
        if given is not None:
            return Axis(column, pd.Series(chosen_numbers(given)), False)
        if column in self._model.categories.columns | self._model.categories.text:
            raise InputError(
                "invalid_params", "The model does not list its levels. Give 'grid_values'."
            )
        splits = self._split_points(column)
        if not len(splits):
            name = self._names[column]
            message = f"No tree splits on the value of {name!r}, so its effect is flat everywhere."
            unused = Notice(code="unused_feature", message=message, features=[name])
            return Axis(column, pd.Series([1.0]), False, notices=[unused])
        return Axis(column, pd.Series(spread_points(_around(splits), size)), False)

    def _split_points(self, column: int) -> Floats:
        nodes = self._forest.nodes
        found = [np.empty(0)]
        for feature, origin in enumerate(self._origins):
            if column in origin.columns:
                thresholds = np.unique(nodes.threshold[nodes.feature == feature])
                # A split of gaps from values has a threshold beyond every value.
                found.append(_before_steps(origin, thresholds[np.abs(thresholds) < 1e38]))
        return np.unique(np.concatenate(found))


def _around(splits: Floats) -> Floats:
    """A point in each stretch between splits, and one beyond either end."""
    # Splits closer than float32 can tell apart have no point between them.
    apart = np.diff(splits) > 1e-6 * np.maximum(np.abs(splits[1:]), np.abs(splits[:-1]))
    gaps = np.diff(splits)[apart]
    margin = (np.median(gaps) if len(gaps) else min(abs(splits[0]), 1) or 1) / 2
    # A column whose splits are all positive may be unable to go below zero.
    first = splits[0] / 2 if 1e-30 < splits[0] <= margin else splits[0] - margin
    return np.concatenate([[first], splits[:-1][apart] + gaps / 2, [splits[-1] + margin]])


def _before_steps(origin: Origin, thresholds: Floats) -> Floats:
    """Thresholds in the units of the table's own column."""
    if len(thresholds) and (origin.opaque or origin.column is None):
        raise _no_grid()
    for step, position in reversed(origin.path):
        if len(thresholds):
            with quiet():
                thresholds = _invert(step, position, thresholds)
    return thresholds[np.isfinite(thresholds)]


def _invert(step: Estimator, position: int, thresholds: Floats) -> Floats:
    kind = kind_of(step)
    if kind == "MissingIndicator":
        return thresholds[:0]
    if kind == "KBinsDiscretizer":
        return np.asarray(step.bin_edges_[position][1:-1])
    if kind == "Binarizer":
        return np.array([step.threshold], dtype=float)
    if kind == "FunctionTransformer" and step.func in _INVERSES:
        return np.asarray(_INVERSES[step.func](thresholds))
    if not kind.endswith(("Scaler", "PowerTransformer", "QuantileTransformer")):
        raise _no_grid()
    scaled = np.zeros((len(thresholds), step.n_features_in_))
    scaled[:, position] = thresholds
    return np.asarray(step.inverse_transform(scaled))[:, position]


def _no_grid() -> InputError:
    return InputError(
        "unsupported_method",
        "Its splits cannot be traced back through the pipeline. Give 'grid_values' or a dataset.",
    )
