"""Restate a model that one release of XGBoost saved as the installed release expects it.

XGBoost ignores entries that it does not know and assumes those that it does, so a file from
another release can load and then predict other numbers, or crash its loader.
"""

from typing import Any

import numpy as np

from interpret_core.models.loading.parameters import add_new_parameters
from interpret_core.models.loading.versions import Proved, Series, series

PROVED = Proved(
    "XGBoost",
    writers=((1, 6), (1, 7), (2, 0), (2, 1), *((3, minor) for minor in range(6))),
    readers=((3, 2), (3, 3), (3, 4), (3, 5)),
)


def restate(model: dict[str, Any], installed: str) -> bool:
    """Change the document in place, or refuse it. Tell whether it changed."""
    saved = ".".join(map(str, model.get("version", ["(no version recorded)"])))[:30]
    PROVED.check(saved, installed)
    writer, reader = series(saved), series(installed)
    if writer is None or reader is None or writer == reader:
        return False
    learner = model["learner"]
    if reason := _obstacle(learner, writer, reader):
        raise PROVED.refusal(saved, installed, reason)
    return (
        _place_dart_weights(learner, reader)
        | _list_vector_leaves(learner)
        | _name_poisson_step(learner["objective"], reader)
    )


def _obstacle(learner: dict[str, Any], writer: Series, reader: Series) -> str | None:
    objective = learner["objective"]["name"]
    several = int(learner["learner_model_param"].get("num_target", 1)) > 1
    if objective == "reg:expectileerror" and reader < (3, 3):
        return "Expectile regression came with 3.3."
    if objective == "reg:quantileerror" and several and (writer < (3, 4)) != (reader < (3, 4)):
        return "Since 3.4 several quantiles are put in order, so the two predict other numbers."
    if reader < (3, 5) <= writer and "c" in learner.get("feature_types", ()):
        return "Since 3.5 the levels of categories are kept in another form."
    booster = learner["gradient_booster"]
    drops = "weight_drop" in booster or "weight_drop" in booster.get("model", ())
    if reader < (3, 3) and drops and _vector_leaf_trees(learner):
        return "DART with a vector in each leaf came with 3.3."
    return None


def _name_poisson_step(objective: dict[str, Any], reader: Series) -> bool:
    """3.5 leaves out this entry, which earlier releases require and use only to train."""
    entry = "poisson_regression_param"
    if objective["name"] != "count:poisson" or entry in objective or reader >= (3, 5):
        return False
    objective[entry] = {"max_delta_step": "0.7"}
    return True


def _place_dart_weights(learner: dict[str, Any], reader: Series) -> bool:
    """They lay in a booster of their own up to 3.2, beside the trees in 3.3, then among them."""
    booster = learner["gradient_booster"]
    plain = booster.get("gbtree", booster)
    weights = booster.pop("weight_drop", plain["model"].pop("weight_drop", ()))
    if len(weights) == 0:
        return False
    if reader < (3, 3):
        learner["gradient_booster"] = {"name": "dart", "gbtree": plain, "weight_drop": weights}
    else:
        (plain if reader == (3, 3) else plain["model"])["weight_drop"] = weights
        learner["gradient_booster"] = plain
    return True


def _list_vector_leaves(learner: dict[str, Any]) -> bool:
    """Before 3.2, a tree with a vector in each leaf kept them among the weights of all nodes."""
    old = [tree for tree in _vector_leaf_trees(learner) if "leaf_weights" not in tree]
    for tree in old:
        is_leaf = np.asarray(tree["left_children"]) == -1
        weights = np.asarray(tree["base_weights"], dtype=np.float32).reshape(len(is_leaf), -1)
        tree["leaf_weights"] = weights[is_leaf].ravel()
        right = np.where(is_leaf, is_leaf.cumsum() - 1, tree["right_children"])
        tree["right_children"] = right.astype(np.int32)
        for unrecorded in ("loss_changes", "sum_hessian"):
            tree.setdefault(unrecorded, np.zeros(len(is_leaf), dtype=np.float32))
    return bool(old)


def _vector_leaf_trees(learner: dict[str, Any]) -> list[dict[str, Any]]:
    booster = learner["gradient_booster"]
    trees = booster.get("gbtree", booster)["model"].get("trees", ())
    return [tree for tree in trees if int(tree["tree_param"]["size_leaf_vector"]) > 1]


def mend_wrapper(wrapper: Any) -> None:
    add_new_parameters(wrapper, *type(wrapper).__mro__[:-1])
