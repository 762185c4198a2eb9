"""Partial dependence of a tree model from its own training shares, with no dataset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from interpret_core.data.grids import spread_points
from interpret_core.engines.base import Change
from interpret_core.engines.trees.bins import Bins
from interpret_core.engines.trees.split_points import split_points
from interpret_core.engines.trees.training_shares import training_means
from interpret_core.errors import InputError, Unsupported
from interpret_core.methods.effects.dependence_grid import Axis, chosen_levels, chosen_numbers
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.types import Floats, Label

_BATCH_CELLS = 2**22


class TrainingBackground:
    def __init__(self, model: Model, names: list[str]) -> None:
        try:
            self._forest = model.final.forest()
        except Unsupported as reason:
            raise InputError(
                "unsupported_method",
                f"Background 'training' cannot be used, as {reason}. Name a dataset and leave "
                "'background' out.",
            ) from None
        self._model, self._names = model.for_table(None), names
        self._steps = model.steps_before_splits
        self._origins = self._steps.origins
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
        batches = (
            change.part(slice(start, start + size)) for start in range(0, change.copies, size)
        )
        return np.concatenate(
            [training_means(self._forest, self._bins, self._points(b), is_set) for b in batches]
        )

    def _points(self, change: Change) -> Floats:
        frame = self._model.placeholder(change.copies)
        for swap in change.swaps:
            assert swap.values is not None
            frame.isetitem(swap.column, swap.values.take(swap.picks[:, 0]).array)
        return self._forest.matrix(self._steps.transform(self._model.inputs(frame)))

    def axis(self, column: int, given: Sequence[Label] | None, size: int) -> Axis:
        known = [v for v in self._model.columns.levels.get(column, []) if not pd.isna(v)]
        if known:
            dtype = self._model.placeholder(1).dtypes.iloc[column]
            return Axis(column, chosen_levels(given or known, known, dtype), True)
        if given is not None:
            return Axis(column, pd.Series(chosen_numbers(given)), False)
        if column in self._model.columns.categorical | self._model.columns.text:
            raise InputError(
                "invalid_params", "The model does not list its levels. Give 'grid_values'."
            )
        splits = split_points(self._forest, self._steps, column)
        if not len(splits):
            name = self._names[column]
            message = f"No tree splits on the value of {name!r}, so its effect is flat everywhere."
            unused = Notice(code="unused_feature", message=message, features=[name])
            return Axis(column, pd.Series([1.0]), False, notices=[unused])
        return Axis(column, pd.Series(spread_points(_around(splits), size)), False)


def _around(splits: Floats) -> Floats:
    """Places a point in each stretch between splits, and one beyond either end."""
    # Splits closer than float32 can tell apart have no point between them.
    apart = np.diff(splits) > 1e-6 * np.maximum(np.abs(splits[1:]), np.abs(splits[:-1]))
    gaps = np.diff(splits)[apart]
    margin = (np.median(gaps) if len(gaps) else min(abs(splits[0]), 1) or 1) / 2
    # A column whose splits are all positive may be unable to go below zero.
    first = splits[0] / 2 if 1e-30 < splits[0] <= margin else splits[0] - margin
    return np.concatenate([[first], splits[:-1][apart] + gaps / 2, [splits[-1] + margin]])
