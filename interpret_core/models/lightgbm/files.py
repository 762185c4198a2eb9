"""Load LightGBM's text, after checking the indices that LightGBM follows unchecked."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interpret_core.models.lightgbm import versions
from interpret_core.models.loading.archive import Archive, Node, type_name
from interpret_core.models.loading.checks import check_splits, require, unreadable, within
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.loading.settings import check_plain_text, tame_booster

START = re.compile(rb"(\xef\xbb\xbf)?tree\r?\nversion=")
DESCRIPTION = 'a LightGBM text file (save_model("model.txt"))'
_BOOSTER = "lightgbm.basic.Booster"
TYPES = frozenset(
    {
        _BOOSTER,
        "lightgbm.sklearn.LGBMClassifier",
        "lightgbm.sklearn.LGBMRegressor",
        "lightgbm.sklearn.LGBMRanker",
    }
)


def load(path: Path) -> Any:
    lightgbm = require_extra("lightgbm")
    text = path.read_text(encoding="utf-8-sig")
    return lightgbm.Booster(model_str=_checked_text(text))


def save(estimator: Any) -> bytes | None:
    return None if hasattr(estimator, "fit") else bytes(estimator.model_to_string().encode())


def prepare(node: Node, archive: Archive) -> None:
    if type_name(node) != _BOOSTER:
        return
    state = node["content"]
    require(state["__loader__"] == "DictNode", "its LightGBM booster")
    state.pop("__id__", None)  # An id could stand for any earlier node.
    for key in state["content"].keys() & {"_handle", "handle"}:
        handle = state["content"][key]
        require(handle["__loader__"] == "JsonNode", "its LightGBM booster")
        handle.pop("__id__", None)
        handle["content"] = json.dumps(_checked_text(json.loads(handle["content"])))


def settle(part: Any) -> None:
    if isinstance(part, require_extra("lightgbm").LGBMModel):
        versions.mend_wrapper(part)
        extra = vars(part).get("_other_params") or {}
        tame_booster(vars(part), extra)
        for name, value in (*extra.items(), *vars(part).items()):
            check_plain_text(name, [value])


def _checked_text(text: str) -> str:
    """Return the text in a form that is safe to give to LightGBM."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    saved = re.search(r"(?m)^version=(.*)", text)
    installed = require_extra("lightgbm").__version__
    versions.check_format(saved[1] if saved else "(none recorded)", installed)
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
        _check_tree(tree, n_features)
    # Given these offsets, LightGBM parses in threads and aborts on any error. Without, it raises.
    return re.sub(r"(?m)^tree_sizes=.*\n", "", text)


def _entries(block: str) -> dict[str, str]:
    lines = [line.partition("=") for line in block.split("\n") if line]
    entries = {key: value for key, _, value in lines}
    require(len(entries) == len(lines), "its repeated entries")
    return entries


def _check_tree(tree: dict[str, str], n_features: int) -> None:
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
