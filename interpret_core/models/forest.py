"""A sum of trees as flat arrays."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from interpret_core.kernel import kernel
from interpret_core.models.link import Link
from interpret_core.models.matrix import as_matrix
from interpret_core.types import Array, Floats, Indices, Mask


class Nodes(NamedTuple):
    """All the trees' nodes in preorder: a left child follows its parent, a subtree is a range."""

    # -1 for a leaf.
    feature: Indices
    # Values up to and including the threshold go left.
    threshold: Floats
    # Where the subtree ends. The right child is where the left child's subtree does.
    end: Indices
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
    # The most splits between any root and leaf.
    depth: int


@dataclass(frozen=True)
class Forest:
    """Its raw score is `offset` plus the sum of the trees over `divisor`."""

    nodes: Nodes
    offset: Floats
    link: Link
    # The precision in which the model compares its inputs with thresholds.
    precision: type[np.floating[Any]]
    divisor: int = 1
    # What a cell that a sparse matrix leaves out stands for.
    absent: float = 0.0
    # A number that the splits take for a gap.
    missing: float | None = None

    def matrix(self, inputs: Any) -> Floats:
        """The last step's inputs as the numbers that the splits compare, (columns, rows)."""
        values = as_matrix(inputs, self.precision, self.absent)
        if self.missing is None:
            return values
        return np.where(values == self.precision(self.missing), np.nan, values)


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
    left_codes = left_codes or {}
    category_set = np.full(len(feature), -1, dtype=np.int32)
    category_set[list(left_codes)] = np.arange(len(left_codes))
    n_codes = max((int(codes.max(initial=0)) + 1 for codes in left_codes.values()), default=0)
    category_sets = np.zeros((len(left_codes), n_codes), dtype=bool)
    for row, codes in zip(category_sets, left_codes.values(), strict=True):
        row[codes] = True
    feature = feature.astype(np.int32)
    order, end = np.empty(len(feature), int), np.empty(len(feature), np.int32)
    roots, stack = np.empty(len(sizes), np.int32), np.empty((sizes.max() + 2, 2), int)
    children = np.stack([left, right], dtype=np.int32, casting="unsafe")
    n_nodes, depth = _preorder(sizes.astype(int), feature, children, stack, order, end, roots)
    order, end = order[:n_nodes], end[:n_nodes]
    return Nodes(
        feature=feature[order],
        threshold=threshold[order].astype(float, copy=False),
        end=end,
        gap_left=gap_left[order].astype(bool),
        category_set=category_set[order],
        category_sets=category_sets,
        cover=cover[order].astype(float, copy=False),
        value=value.reshape(len(feature), -1).take(order, axis=0).astype(float, copy=False),
        roots=roots,
        first_output=first_output.astype(np.int32),
        depth=depth,
    )


def set_bits(words: Array) -> Array:
    """The codes in a bit set, as the libraries store a split by category."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


@kernel
def _preorder(
    sizes: Indices,
    feature: Indices,
    children: Indices,
    stack: Indices,
    order: Indices,
    end: Indices,
    roots: Indices,
) -> tuple[int, int]:
    """Fills the last three. Gives how many nodes can be reached, and the greatest depth."""
    n_placed, first, deepest = 0, 0, 0
    for tree in range(len(sizes)):
        roots[tree], stack[0, 0], stack[0, 1], top = n_placed, first, 0, 1
        while top:
            top -= 1
            node, depth = stack[top, 0], stack[top, 1]
            if not first <= node < first + sizes[tree] or n_placed - roots[tree] == sizes[tree]:
                raise ValueError("the nodes do not form a tree")
            order[n_placed], deepest = node, max(deepest, depth)
            n_placed += 1
            if feature[node] >= 0:
                stack[top, 0], stack[top + 1, 0] = (
                    first + children[1, node],
                    first + children[0, node],
                )
                stack[top, 1] = stack[top + 1, 1] = depth + 1
                top += 2
        first += sizes[tree]
    for at in range(n_placed - 1, -1, -1):
        end[at] = at + 1 if feature[order[at]] < 0 else end[end[at + 1]]
    return n_placed, deepest
