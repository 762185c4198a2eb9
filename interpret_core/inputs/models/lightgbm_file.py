"""Load LightGBM's text, after checking the indices that LightGBM follows unchecked."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interpret_core.inputs.models.detect import unreadable
from interpret_core.inputs.models.extras import require_extra
from interpret_core.inputs.models.trees import check_splits, require, within


def load(path: Path) -> Any:
    lightgbm = require_extra("lightgbm")
    text = path.read_text(encoding="utf-8-sig")
    return lightgbm.Booster(model_str=check_lightgbm_text(text))


def check_lightgbm_text(text: str) -> str:
    """Return the text in a form that is safe to give to LightGBM."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    body, _, tail = text.partition("\nend of trees")
    if not re.search(r"\nend of parameters\s*(pandas_categorical:.*(\]|null)\s*)?\Z", tail):
        raise unreadable("The LightGBM file is cut short. Save it again with save_model.")
    header, *trees = (_entries(block) for block in body.split("\nTree="))
    n_features = int(header["max_feature_idx"]) + 1
    per_round = int(header.get("num_tree_per_iteration", header["num_class"]))
    require(per_round == int(header["num_class"]) > 0, "its number of classes")
    require(len(trees) % per_round == 0, "its number of trees")
    if classes := re.search(r"num_class:(\d+)", header.get("objective", "")):
        require(int(classes[1]) == per_round, "its number of classes")
    for tree in trees:
        _check_lightgbm_tree(tree, n_features)
    # Given these offsets, LightGBM parses in threads and aborts on any error. Without, it raises.
    return re.sub(r"(?m)^tree_sizes=.*\n", "", text)


def _entries(block: str) -> dict[str, str]:
    lines = [line.partition("=") for line in block.split("\n") if line]
    entries = {key: value for key, _, value in lines}
    require(len(entries) == len(lines), "its repeated entries")
    return entries


def _check_lightgbm_tree(tree: dict[str, str], n_features: int) -> None:
    def integers(key: str) -> NDArray[np.int64]:
        return np.array(tree.get(key, "").split(), dtype=np.int64)

    n_leaves = int(tree["num_leaves"])
    require(len(tree["leaf_value"].split()) == n_leaves > 0, "a tree's leaves")
    require(within(integers("leaf_features"), n_features), "a tree's feature indices")
    if n_leaves == 1:
        return
    children = np.concatenate([integers("left_child"), integers("right_child")])
    require(len(children) == 2 * (n_leaves - 1), "a tree's child indices")
    require(within(~children[children < 0], n_leaves), "a tree's leaf indices")
    check_splits(children[children >= 0], integers("split_feature"), n_leaves - 1, n_features)
    categorical = integers("decision_type") & 1 == 1
    if categorical.any():
        sets = np.array(tree["threshold"].split(), dtype=float)[categorical]
        bounds = integers("cat_boundaries")
        require(within(sets, len(bounds) - 1), "a tree's categories")
        require(within(bounds, len(integers("cat_threshold")) + 1), "a tree's categories")
