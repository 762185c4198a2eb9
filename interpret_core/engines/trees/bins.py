"""A forest and its inputs in whole numbers: a value's bin is how many thresholds lie below it."""

from typing import NamedTuple

import numpy as np

from interpret_core.data.grids import count_below
from interpret_core.kernel import kernel
from interpret_core.models.forest import Forest
from interpret_core.models.matrix import on_exact_grid
from interpret_core.models.model import Model
from interpret_core.types import Floats, Indices, Mask

GAP = -1


class Splits(NamedTuple):
    """The nodes as the kernels read them; see `Nodes`."""

    feature: Indices
    end: Indices
    # A bin goes left if `bin ^ flip <= limit`. Flipping the sign bit moves a gap to the far right.
    flip: Indices
    limit: Indices
    category_set: Indices
    # For a split by category, whether `bin + 1` goes left.
    category_sets: Mask
    value: Floats
    roots: Indices
    first_output: Indices


class Bins:
    def __init__(self, forest: Forest, n_features: int) -> None:
        nodes = forest.nodes
        by_category, n_codes = nodes.category_set >= 0, nodes.category_sets.shape[1]
        self._n_codes, self._categorical = n_codes, set(nodes.feature[by_category].tolist())
        numeric = np.flatnonzero((nodes.feature >= 0) & ~by_category)
        features = nodes.feature[numeric].astype(np.min_scalar_type(n_features))
        ends = np.bincount(features, minlength=n_features).cumsum()
        limit, self._thresholds = np.zeros(len(nodes.feature), np.int32), []
        for own in np.split(numeric[np.argsort(features, kind="stable")], ends[:-1]):
            thresholds, limit[own] = np.unique(nodes.threshold[own], return_inverse=True)
            self._thresholds.append(thresholds)
        # The highest bin of each feature. For categories, it stands for every unknown code.
        self.highest = np.array([len(thresholds) for thresholds in self._thresholds])
        self.highest[list(self._categorical)] = n_codes
        self.dtype = np.int16 if self.highest.max() < np.iinfo(np.int16).max else np.int32
        flip = np.where(nodes.gap_left, 0, np.iinfo(self.dtype).min).astype(np.int32)
        sets = np.zeros((len(nodes.category_sets), n_codes + 2), dtype=bool)
        sets[:, 1:-1], sets[nodes.category_set[by_category], 0] = (
            nodes.category_sets,
            nodes.gap_left[by_category],
        )
        value = np.where(nodes.feature[:, None] < 0, nodes.value, 0)
        if forest.link.kind != "vote":
            value = on_exact_grid(value, np.maximum.reduceat(np.abs(value), nodes.roots).sum())
        self.splits = Splits(
            nodes.feature,
            nodes.end,
            flip,
            limit ^ flip,
            nodes.category_set,
            sets,
            value,
            nodes.roots,
            nodes.first_output,
        )

    def of(self, values: Floats, features: Indices) -> Indices:
        """The bins of (features, rows)."""
        bins = np.empty(values.shape, self.dtype)
        for out, column, feature in zip(bins, values, features.tolist(), strict=True):
            if feature in self._categorical:
                out[:] = np.where((column >= 0) & (column < self._n_codes), column, self._n_codes)
            else:
                out[:] = count_below(self._thresholds[feature], column)
            np.copyto(out, GAP, where=np.isnan(column))
        return bins


def read_trees(model: Model) -> tuple[Forest, Bins]:
    """Read once and kept with the model. Of all that a request says, only an offset matters."""
    key = "trees at an offset of 0" if model.final.has_offset else "trees"
    if key not in model.kept:
        forest = model.final.forest()
        model.kept[key] = forest, Bins(forest, len(model.steps_before_splits.origins))
    reading: tuple[Forest, Bins] = model.kept[key]
    return reading


@kernel
def goes_left(splits: Splits, node: int, bin: int) -> bool:
    if splits.category_set[node] >= 0:
        return bool(splits.category_sets[splits.category_set[node], bin + 1])
    return bool(bin ^ splits.flip[node] <= splits.limit[node])
