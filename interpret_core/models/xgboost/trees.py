"""Reading XGBoost's trees from its JSON."""

from typing import Any

import numpy as np

from interpret_core.errors import Unsupported
from interpret_core.models.forest import Nodes, join_trees
from interpret_core.types import Array


def read_trees(boosting: dict[str, Any]) -> Nodes:
    model = boosting.get("gbtree", boosting)["model"]
    # DART's weights moved into the model in 3.4.
    weights = (boosting | model).get("weight_drop") or np.ones(len(model["trees"]))
    trees = model["trees"]
    if not trees or any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise Unsupported("the model has no trees with one number per leaf")
    sizes = np.array([len(tree["left_children"]) for tree in trees])

    def column(key: str, dtype: Any = int) -> Array:
        return np.concatenate([np.array(tree[key], dtype) for tree in trees])

    left, right, number = (
        column("left_children"),
        column("right_children"),
        column("split_conditions", np.float32),
    )
    # XGBoost sends the listed categories right, so those splits are mirrored.
    mirrored = column("split_type") > 0
    left_codes = {
        int(root + node): np.array(tree["categories"][start : start + size], dtype=int)
        for root, tree in zip(np.cumsum(sizes) - sizes, trees, strict=True)
        for node, start, size in zip(
            tree["categories_nodes"],
            tree["categories_segments"],
            tree["categories_sizes"],
            strict=True,
        )
    }
    return join_trees(
        sizes,
        np.array(model["tree_info"]),
        feature=np.where(left < 0, -1, column("split_indices")),
        # It compares with "<", which for float32 is "<=" the number before.
        threshold=np.nextafter(number, np.float32(-np.inf)),
        left=np.where(mirrored, right, left),
        right=np.where(mirrored, left, right),
        gap_left=(column("default_left") > 0) ^ mirrored,
        cover=column("sum_hessian", float),
        value=number * np.repeat(weights, sizes),
        left_codes=left_codes,
    )
