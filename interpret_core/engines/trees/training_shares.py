"""The mean of a sum of trees, with each branch weighted as it was in training."""

import numpy as np

from interpret_core.engines.kernel import kernel
from interpret_core.engines.trees.forest import Forest, Nodes, goes_left
from interpret_core.types import Floats, Mask


def training_means(forest: Forest, points: Floats, is_set: Mask) -> Floats:
    """The raw score at `points`, (features, points). Only the features in `is_set` count."""
    sums = np.zeros((points.shape[1], len(forest.offset)))
    _add_leaves(forest.nodes, np.array(points.T, dtype=float, order="C"), is_set, sums)
    return np.asarray(forest.offset + sums / forest.divisor)


@kernel
def _add_leaves(nodes: Nodes, points: Floats, is_set: Mask, means: Floats) -> None:
    waiting, shares = np.empty(nodes.depth + 2, np.int32), np.empty(nodes.depth + 2)
    for tree, root in enumerate(nodes.roots):
        for point in range(len(points)):
            waiting[0], shares[0], top = root, 1.0, 1
            while top:
                top -= 1
                node, share = waiting[top], shares[top]
                feature, left = nodes.feature[node], node + 1
                right = nodes.end[left] if feature >= 0 else -1
                if feature < 0:
                    for k in range(nodes.value.shape[1]):
                        means[point, nodes.first_output[tree] + k] += share * nodes.value[node, k]
                elif is_set[feature]:
                    waiting[top] = left if goes_left(nodes, node, points[point, feature]) else right
                    top += 1
                else:
                    both = nodes.cover[left] + nodes.cover[right]
                    to_left = nodes.cover[left] / both if both > 0 else 0.5
                    waiting[top], shares[top] = left, share * to_left
                    waiting[top + 1], shares[top + 1] = right, share * (1 - to_left)
                    top += 2
