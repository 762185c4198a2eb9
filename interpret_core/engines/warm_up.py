"""Compiling the kernels ahead of their first use: python -m interpret_core.engines.warm_up"""

import numpy as np

from interpret_core.engines.base import add_by_part
from interpret_core.engines.link import Link
from interpret_core.engines.trees.by_row import MOST_LEAVES
from interpret_core.engines.trees.forest import Forest, join_trees
from interpret_core.engines.trees.sums import Replacement, TreeSums
from interpret_core.engines.trees.training_shares import training_means


def warm_up() -> None:
    """It calls no model and starts no thread, so the process may fork afterwards."""
    sizes = np.array([3, 4 * MOST_LEAVES - 1])
    places = np.concatenate([np.arange(size) for size in sizes])
    ones = np.ones(len(places))
    nodes = join_trees(
        sizes,
        np.zeros(2),
        feature=np.where(places < np.repeat(sizes // 2, sizes), 0, -1),
        threshold=ones,
        left=2 * places + 1,
        right=2 * places + 2,
        gap_left=ones,
        cover=ones,
        value=ones,
    )
    for precision in (np.float32, np.float64):
        forest = Forest(nodes, np.zeros(1), Link("identity"), precision)
        table = np.zeros((2, 2), precision)
        sums = TreeSums(forest, table, lambda: None)
        replaced = [Replacement(np.arange(1), table[:1], np.zeros((1, 2), int))]
        sums.row_shifts(replaced, 1, None)
        sums.grid_shifts(replaced, 1, None)
    training_means(forest, table, np.ones(2, bool))
    add_by_part(np.zeros((1, 1, 1)), np.zeros(1), np.zeros(1, np.intp), np.zeros((1, 1, 1)))


if __name__ == "__main__":
    warm_up()
