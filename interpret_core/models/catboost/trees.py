"""Reading CatBoost's trees from its JSON export."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from interpret_core.errors import Unsupported
from interpret_core.models.forest import Forest, join_trees
from interpret_core.models.link import Link
from interpret_core.types import Array, Floats

# A symmetric tree has leaves that no training row reached, and shares of nothing are undefined.
_LEAST_COVER = 1e-9


class _Tree(NamedTuple):
    # -1 for a leaf.
    feature: Array
    threshold: Array
    left: Array
    right: Array
    cover: Array
    value: Array


def _export(model: Any) -> Any:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        model.save_model(str(path), format="json")
        return json.loads(path.read_bytes())


def leaf_weights(model: Any, n_outputs: int) -> Floats:
    """The weight of the training rows in each leaf. It is empty where that cannot be read."""
    if n_outputs == 1:  # CatBoost's own method fails for more.
        return np.asarray(model.get_leaf_weights())
    trees = [] if model.get_text_feature_indices() else _export(model).get("oblivious_trees", [])
    return np.array([weight for tree in trees for weight in tree.get("leaf_weights", ())])


def read_trees(
    model: Any, link: Link, to_scores: Callable[[Floats], Floats], places: list[int]
) -> Forest:
    """Read a model that takes only numbers.

    `to_scores` makes raw scores of a leaf's values. `places` has each input's position in training.
    """
    content = _export(model)
    scale, bias = content["scale_and_bias"]
    if "oblivious_trees" in content:
        trees = [_symmetric(tree) for tree in content["oblivious_trees"]]
    else:
        trees = [_nested(tree) for tree in content["trees"]]
    joined = _Tree(*map(np.concatenate, zip(*trees, strict=True)))
    features = content["features_info"]["float_features"]
    # Splits count only the numeric columns of training. The last entry serves the leaves' -1.
    inputs = np.full(features[-1]["feature_index"] + 2, -1)
    gaps_go_left = np.ones(len(inputs), dtype=bool)
    for one in features:
        inputs[one["feature_index"]] = places.index(one["flat_feature_index"])
        gaps_go_left[one["feature_index"]] = one["nan_value_treatment"] != "AsTrue"
    nodes = join_trees(
        np.array([len(tree.feature) for tree in trees]),
        np.zeros(len(trees)),
        feature=inputs[joined.feature],
        threshold=joined.threshold.astype(np.float32),
        left=joined.left,
        right=joined.right,
        gap_left=gaps_go_left[joined.feature],
        cover=joined.cover,
        value=to_scores(joined.value * scale),
    )
    offset = np.broadcast_to(np.array(bias or 0, dtype=float), joined.value.shape[1])
    return Forest(nodes, to_scores(offset), link, np.float32)


def _symmetric(tree: dict[str, Any]) -> _Tree:
    """Level by level. Split i sets bit i of a leaf's number, so the last split is the root."""
    splits = (tree["splits"] or [])[::-1]
    n_leaves = 2 ** len(splits)
    if len(tree.get("leaf_weights") or ()) != n_leaves:
        raise Unsupported("the model does not record how many rows reached its leaves")
    widths = 2 ** np.arange(len(splits) + 1)
    weights = np.maximum(tree["leaf_weights"], _LEAST_COVER)
    leaves = np.array(tree["leaf_values"], dtype=float).reshape(n_leaves, -1)
    left = 2 * np.arange(2 * n_leaves - 1) + 1
    return _Tree(
        feature=np.repeat([*(split["float_feature_index"] for split in splits), -1], widths),
        threshold=np.repeat([*(split["border"] for split in splits), 0.0], widths),
        left=left,
        right=left + 1,
        cover=np.concatenate([weights.reshape(width, -1).sum(axis=1) for width in widths]),
        value=np.vstack([np.zeros_like(leaves[1:]), leaves]),
    )


def _nested(root: dict[str, Any]) -> _Tree:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes))
        if "split" in node:
            nodes += [node["left"], node["right"]]
    cover = np.zeros(len(nodes))
    value = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    for at, node in reversed(list(enumerate(nodes))):
        if "split" in node:
            cover[at] = cover[left[at]] + cover[left[at] + 1]
        else:
            cover[at], value[at] = max(node["weight"], _LEAST_COVER), node["value"]
    splits = [node.get("split", {}) for node in nodes]
    return _Tree(
        feature=np.array([split.get("float_feature_index", -1) for split in splits]),
        threshold=np.array([split.get("border", 0.0) for split in splits]),
        left=np.array(left),
        right=np.array(left) + 1,
        cover=cover,
        value=value,
    )
