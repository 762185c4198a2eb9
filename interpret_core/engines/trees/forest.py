"""A sum of trees as flat arrays, and the rule by which a value takes a branch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from interpret_core.engines.kernel import kernel
from interpret_core.engines.link import Link
from interpret_core.types import Array, Floats, Indices, Mask


class Nodes(NamedTuple):
    """All the trees' nodes. Children are positions in these arrays; a leaf's feature is -1."""

    feature: Indices
    # Values up to and including the threshold go left.
    threshold: Floats
    left: Indices
    right: Indices
    gap_left: Mask
    # For a split by category, its row of `category_sets`; otherwise -1.
    category_set: Indices
    # Which codes go left. Every other code goes right.
    category_sets: Mask
    # How much of the training data reached the node.
    cover: Floats
    # (nodes, width): what a leaf adds to the outputs from its tree's `first_output` on.
    value: Floats
    roots: Indices
    first_output: Indices


@dataclass(frozen=True)
class Forest:
    nodes: Nodes
    offset: Floats
    link: Link
    # Whether the model rounds its inputs to float32 before it compares them.
    rounds_inputs: bool

    def matrix(self, inputs: Any) -> Floats:
        """The last step's inputs as the numbers that the splits compare."""
        if sparse.issparse(inputs):
            inputs = inputs.toarray()
        elif isinstance(inputs, pd.DataFrame):
            inputs = _with_codes(inputs).to_numpy(dtype=float, na_value=np.nan)
        with np.errstate(over="ignore"):
            return np.asarray(
                np.asarray(inputs, np.float32 if self.rounds_inputs else float), float
            )


def _with_codes(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            codes = frame.iloc[:, position].cat.codes.to_numpy()
            frame.isetitem(position, np.where(codes < 0, np.nan, codes))
    return frame


def join_trees(
    sizes: Array,
    first_output: Array,
    *,
    feature: Array,
    threshold: Array,
    left: Array,
    right: Array,
    gap_left: Array,
    cover: Array,
    value: Array,
    left_codes: dict[int, Array] | None = None,
) -> Nodes:
    """From trees laid end to end, whose children count from each tree's own root."""
    roots = np.cumsum(sizes) - sizes
    shift = np.repeat(roots, sizes)
    left_codes = left_codes or {}
    category_set = np.full(len(feature), -1, dtype=np.int32)
    category_set[list(left_codes)] = np.arange(len(left_codes))
    n_codes = max((int(codes.max(initial=0)) + 1 for codes in left_codes.values()), default=0)
    category_sets = np.zeros((len(left_codes), n_codes), dtype=bool)
    for row, codes in zip(category_sets, left_codes.values(), strict=True):
        row[codes] = True
    return Nodes(
        feature=np.maximum(feature, -1).astype(np.int32),
        threshold=np.array(threshold, dtype=float),
        left=(left + shift).astype(np.int32),
        right=(right + shift).astype(np.int32),
        gap_left=np.array(gap_left, dtype=bool),
        category_set=category_set,
        category_sets=category_sets,
        cover=np.array(cover, dtype=float),
        value=np.array(value, dtype=float, order="C").reshape(len(feature), -1),
        roots=roots.astype(np.int32),
        first_output=np.array(first_output, dtype=np.int32),
    )


@kernel
def goes_left(nodes: Nodes, node: int, value: float) -> bool:
    if np.isnan(value):
        return bool(nodes.gap_left[node])
    row = nodes.category_set[node]
    if row < 0:
        return bool(value <= nodes.threshold[node])
    return 0 <= value < nodes.category_sets.shape[1] and nodes.category_sets[row, int(value)]
