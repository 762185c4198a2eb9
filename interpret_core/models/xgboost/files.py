"""Load XGBoost's JSON or UBJSON, and check the indices that XGBoost follows unchecked."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from interpret_core.models.loading.archive import Archive, Node, type_name
from interpret_core.models.loading.checks import check_splits, require, unreadable, within
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.loading.settings import tame_booster
from interpret_core.models.xgboost import versions
from interpret_core.models.xgboost.ubjson import read_ubjson, write_ubjson

START = re.compile(rb'(?=(?s:.*?)learner)\s*\{(\s*"|[LlIiU]\0*[\x06\x07])(learner|version|Config)')
DESCRIPTION = 'an XGBoost JSON or UBJSON file (save_model("model.ubj"))'
_BOOSTER = "xgboost.core.Booster"
_WRAPPERS = ("XGBClassifier", "XGBRegressor", "XGBRFClassifier", "XGBRFRegressor", "XGBRanker")
TYPES = frozenset({_BOOSTER, *(f"xgboost.sklearn.{name}" for name in _WRAPPERS)})


def load(path: Path) -> Any:
    xgboost = require_extra("xgboost")
    booster = xgboost.Booster(model_file=bytearray(_for_installed(path.read_bytes().lstrip())))
    _check_trees(booster)
    return _as_its_wrapper(booster) if booster.attr("scikit_learn") else booster


def _as_its_wrapper(booster: Any) -> Any:
    """A wrapper marks the files that it saves, and leaves out the rounds after an early stop."""
    best = booster.attr("best_iteration")
    kind = json.loads(booster.save_config())["learner"]["gradient_booster"]["name"]
    return booster if best is None or kind == "gblinear" else booster[: int(best) + 1]


def save(estimator: Any) -> bytes | None:
    if hasattr(estimator, "fit"):
        return None
    booster = estimator.copy()
    booster.set_attr(scikit_learn=None)  # whoever once saved it, it is bare now
    return bytes(booster.save_raw("json"))


def prepare(node: Node, archive: Archive) -> None:
    if type_name(node) != _BOOSTER:
        return
    state = node["content"]
    require(state["__loader__"] == "DictNode", "its XGBoost booster")
    handle = state["content"]["handle"]
    require(handle["__loader__"] == "BytearrayNode", "its XGBoost booster")
    for part in (state, handle):  # An id could stand for any earlier node.
        part.pop("__id__", None)
    archive.rewrite(handle, _for_installed)


def settle(part: Any) -> None:
    xgboost = require_extra("xgboost")
    if isinstance(part, xgboost.Booster):
        _check_trees(part)
        part.set_param({"nthread": 1, "device": "cpu"})
    elif isinstance(part, xgboost.XGBModel):
        versions.mend_wrapper(part)
        tame_booster(vars(part), vars(part).get("kwargs") or {})


def _for_installed(data: bytes) -> bytes:
    """A model, or the snapshot of one that a pickle holds, as the installed release reads it."""
    is_binary = data[1:2].isalpha()
    try:
        if is_binary:
            document = read_ubjson(data)
        else:
            document = json.loads(data.decode(errors="surrogateescape"), strict=False)
    except (ValueError, RecursionError) as error:
        raise unreadable(
            "The XGBoost file is damaged or cut short. Save it again with save_model."
        ) from error
    installed = require_extra("xgboost").__version__
    if not versions.restate(document.get("Model", document), installed):
        return data
    if is_binary:
        return write_ubjson(document)
    # XGBoost's parser does not decode escapes of Unicode.
    text = json.dumps(document, ensure_ascii=False, default=np.ndarray.tolist)
    return text.encode(errors="surrogateescape")


def _check_trees(booster: Any) -> None:
    learner = json.loads(booster.save_raw("json"))["learner"]
    shape = learner["learner_model_param"]
    n_features = int(shape["num_feature"])
    n_outputs = max(int(shape["num_class"]), int(shape.get("num_target", 1)), 1)
    model = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])["model"]
    if "weights" in model:
        require(len(model["weights"]) == (n_features + 1) * n_outputs, "its weights")
    require(within(model.get("tree_info", ()), n_outputs), "its number of outputs")
    for tree in model.get("trees", ()):
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        splits = left != -1
        children = np.concatenate([left[splits], right[splits]])
        check_splits(children, np.array(tree["split_indices"])[splits], len(left), n_features)
