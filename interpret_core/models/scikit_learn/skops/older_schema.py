"""Restate the nodes of a skops schema that the installed scikit-learn could not even build."""

import io
import json
import sys
from collections.abc import Iterable
from functools import partial

import numpy as np
import sklearn
from sklearn.tree._tree import NODE_DTYPE
from skops.io._trusted_types import SKLEARN_ESTIMATOR_TYPE_NAMES

from interpret_core.models.loading.archive import Archive, Node, npy, type_name
from interpret_core.models.scikit_learn.skops.versions import PROVED, refusal

_TREES_TAKE_LEVELS = "split_kind" in NODE_DTYPE.names  # Since 1.10.
_ESTIMATORS = frozenset(SKLEARN_ESTIMATOR_TYPE_NAMES)
# Up to 1.3, each method that a scorer may call had a class.
_SCORERS = {
    "sklearn.metrics._scorer._PredictScorer": "predict",
    "sklearn.metrics._scorer._ProbaScorer": "predict_proba",
    "sklearn.metrics._scorer._ThresholdScorer": ["decision_function", "predict_proba"],
}


def other_version(nodes: Iterable[Node]) -> str | None:
    """The release that saved the file, unless it is ours. Refuses one that is not proved."""
    versions = set()
    for node in nodes:
        content = node.get("content")
        if not isinstance(content, dict):
            continue
        if isinstance(content.get("_sklearn_version"), dict):
            versions.add(str(content["_sklearn_version"].get("content")).strip('"')[:30])
        if type_name(node) in _ESTIMATORS and "_sklearn_version" not in content["content"]:
            versions.add("(no version recorded)")
    others = sorted(versions - {sklearn.__version__})
    for version in others:
        PROVED.check(version, sklearn.__version__)
    return others[0] if others else None


def restate(nodes: Iterable[Node], archive: Archive, version: str) -> None:
    for node in nodes:
        name = type_name(node)
        if node["__loader__"] == "TreeNode":
            _restate_tree(node, archive, version)
        elif _is_old_loss(node):
            _replace(node, _plain(None))
        elif name == "sklearn.compose._column_transformer._RemainderColsList":  # In 1.5 and 1.6.
            _replace(node, node["content"]["content"]["data"])
        elif name == "sklearn.model_selection._classification_threshold._CurveScorer":  # In 1.5.
            node["__module__"] = "sklearn.metrics._scorer"
        elif name in _SCORERS:
            node["__class__"], state = "_Scorer", node["content"]
            state["content"]["_response_method"] = _plain(_SCORERS[name])
            state["key_types"]["content"] += state["key_types"]["content"][:1]


def _is_old_loss(node: Node) -> bool:
    """These can no longer be built. Predicting does not need them, and fitting makes its own."""
    if node["__module__"] in ("_loss", "sklearn._loss._loss"):
        return bool(node["__loader__"] == "ObjectNode")
    return bool(node["__loader__"] == "SGDNode" or node["__module__"].endswith("._gb_losses"))


def _plain(value: object) -> Node:
    kind = {"__module__": "builtins", "__class__": "str", "__loader__": "JsonNode"}
    return {**kind, "content": json.dumps(value)}


def _replace(node: Node, other: Node) -> None:
    node.clear()
    node.update(other)


def _restate_tree(node: Node, archive: Archive, version: str) -> None:
    arguments = node["__reduce__"]["args"]["content"]
    if (len(arguments) > 3) == _TREES_TAKE_LEVELS:
        return
    if _TREES_TAKE_LEVELS:
        n_features = json.loads(arguments[0]["content"])
        arguments.append(archive.add_array(np.broadcast_to(np.int8(-1), n_features)))
    else:
        del arguments[3:]
    archive.rewrite(node["content"]["content"]["nodes"], partial(_restate_splits, version))


def _restate_splits(version: str, data: bytes) -> bytes:
    saved = np.load(io.BytesIO(data), allow_pickle=False)
    if "split_kind" in saved.dtype.names and (saved["split_kind"] > 0).any():
        raise refusal(version, "Trees that split on categories came with 1.10.")
    splits = np.zeros(saved.shape, dtype=NODE_DTYPE)
    for field in set(NODE_DTYPE.names) & set(saved.dtype.names):
        splits[field] = saved[field]
    if _TREES_TAKE_LEVELS:
        splits["split_kind"] = np.where(saved["left_child"] == -1, -1, 0)
    return npy(splits)


def not_installed(names: list[str]) -> list[str]:
    """The types of scikit-learn that it has no longer, or not yet: trusting them cannot help."""
    parts = [name.rpartition(".") for name in names if name.startswith("sklearn.")]
    return [f"{path}.{name}" for path, _, name in parts if not hasattr(sys.modules.get(path), name)]
