"""Load XGBoost's JSON or UBJSON, and check the indices that XGBoost follows unchecked."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from interpret_core.inputs.models.extras import require_extra
from interpret_core.inputs.models.trees import check_splits, require, within
from interpret_core.inputs.models.ubjson import check_ubjson


def load(path: Path) -> Any:
    xgboost = require_extra("xgboost")
    data = path.read_bytes().lstrip()
    if data[1:2].isalpha():
        check_ubjson(data)
    booster = xgboost.Booster(model_file=bytearray(data))
    check_xgboost(booster)
    return booster


def check_xgboost(booster: Any) -> None:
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
