"""The mean of a sum of trees, with each branch weighted as it was in training."""

import numpy as np

from interpret_core.engines.trees.bins import Bins, Splits, goes_left
from interpret_core.kernel import kernel
from interpret_core.models.forest import Forest
from interpret_core.types import Floats, Indices, Mask


def training_means(forest: Forest, bins: Bins, points: Floats, is_set: Mask) -> Floats:
    """The raw score at `points`, (features, points). Only the features in `is_set` count."""
    sums, size = np.zeros((points.shape[1], len(forest.offset))), forest.nodes.depth + 2
    binned = bins.of(points, np.arange(len(points))).astype(int)
    _add_leaves(
        bins.splits, forest.nodes.cover, binned, is_set, np.empty(size, int), np.empty(size), sums
    )
    return np.asarray(forest.offset + sums / forest.divisor)


@kernel
def _add_leaves(
    splits: Splits,
    cover: Floats,
    points: Indices,
    is_set: Mask,
    waiting: Indices,
    shares: Floats,
    sums: Floats,
) -> None:
    for tree, root in enumerate(splits.roots):
        for point in range(len(sums)):
            waiting[0], shares[0], top = root, 1.0, 1
            while top:
                top -= 1
                node, share = waiting[top], shares[top]
                feature = splits.feature[node]
                if feature < 0:
                    for k in range(splits.value.shape[1]):
                        sums[point, splits.first_output[tree] + k] += share * splits.value[node, k]
                    continue
                left, right = node + 1, splits.end[node + 1]
                if is_set[feature]:
                    waiting[top] = (
                        left if goes_left(splits, node, points[feature, point]) else right
                    )
                    top += 1
                else:
                    both = cover[left] + cover[right]
                    to_left = cover[left] / both if both > 0 else 0.5
                    waiting[top], shares[top] = left, share * to_left
                    waiting[top + 1], shares[top + 1] = right, share * (1 - to_left)
                    top += 2
