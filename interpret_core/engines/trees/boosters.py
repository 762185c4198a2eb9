"""Reading LightGBM's and XGBoost's trees."""

import json
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import is_classifier

from interpret_core.engines.base import Unsupported
from interpret_core.engines.link import Link
from interpret_core.engines.trees.forest import Forest, join_trees
from interpret_core.engines.trees.scikit_learn import set_bits
from interpret_core.estimators.categories import booster_of
from interpret_core.types import Array, Estimator

_LIGHTGBM_LINKS: dict[str, Any] = {
    **dict.fromkeys(
        ["regression", "regression_l1", "huber", "fair", "quantile", "mape"], "identity"
    ),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}
_XGBOOST_LINKS: dict[str, Any] = {
    **dict.fromkeys(
        ["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"], "identity"
    ),
    **dict.fromkeys(["reg:absoluteerror", "reg:quantileerror"], "identity"),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], "log"),
    **dict.fromkeys(["binary:logistic", "reg:logistic"], "logit"),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], "softmax"),
}
# The bits of LightGBM's `decision_type`.
_BY_CATEGORY, _DEFAULT_LEFT, _ZERO_IS_GAP, _NAN_IS_GAP = 1, 2, 4, 8


def read_lightgbm(final: Estimator) -> Forest:
    text = booster_of(final).model_to_string().partition("\nend of trees")[0]
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.splitlines())
        for block in text.split("\nTree=")
    )
    objective, *options = header.get("objective", "custom").split()
    if objective not in _LIGHTGBM_LINKS or "sqrt" in options:
        raise Unsupported(f"LightGBM's objective {objective!r} is not a known link")
    if not trees or any(tree.get("is_linear") == "1" for tree in trees):
        raise Unsupported("the model has no trees with constant leaves")
    n_outputs = int(header["num_tree_per_iteration"])
    scale = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    scale /= len(trees) // n_outputs if "average_output" in header else 1
    n_leaves = np.array([int(tree["num_leaves"]) for tree in trees])
    sizes = 2 * n_leaves - 1
    # Each tree becomes its splits, then its leaves.
    is_split = np.concatenate([np.arange(size) < size // 2 for size in sizes])

    def column(at_splits: str | None, at_leaves: str | None = None, fill: float = 0) -> Array:
        values = np.full(len(is_split), float(fill))
        for key, where in ((at_splits, is_split), (at_leaves, ~is_split)):
            if key:
                numbers = " ".join(tree.get(key) or "0" * (key == at_leaves) for tree in trees)
                values[where] = np.array(numbers.split(), dtype=float)
        return values

    def children(key: str) -> Array:
        child = column(key).astype(int)
        return np.where(child < 0, np.repeat(n_leaves - 1, sizes) + ~child, child)

    kind, threshold = column("decision_type").astype(int), column("threshold")
    by_category = kind & _BY_CATEGORY > 0
    if (kind[~by_category] & _ZERO_IS_GAP).any():
        raise Unsupported("LightGBM treats zero as missing here")
    tree_of, left_codes = np.repeat(np.arange(len(trees)), sizes), {}
    for node in np.flatnonzero(by_category).tolist():
        tree, at = trees[tree_of[node]], int(threshold[node])
        start, stop = map(int, tree["cat_boundaries"].split()[at : at + 2])
        left_codes[node] = set_bits(np.array(tree["cat_threshold"].split()[start:stop], np.uint32))
    nodes = join_trees(
        sizes,
        np.arange(len(trees)) % n_outputs,
        feature=column("split_feature", fill=-1),
        threshold=threshold,
        left=children("left_child"),
        right=children("right_child"),
        # A split that saw no gaps in training takes one for a zero.
        gap_left=np.where(kind & _NAN_IS_GAP, kind & _DEFAULT_LEFT > 0, threshold >= 0)
        & ~by_category,
        cover=column("internal_count", "leaf_count"),
        value=column(None, "leaf_value"),
        left_codes=left_codes,
    )
    return Forest(nodes, np.zeros(n_outputs), Link(_LIGHTGBM_LINKS[objective], scale), np.float64)


def used_rounds(final: Estimator) -> Any:
    """XGBoost's booster without the rounds that followed an early stop."""
    booster = booster_of(final)
    best = booster.attr("best_iteration")
    return booster if best is None else booster[: int(best) + 1]


def read_xgboost(final: Estimator) -> Forest:
    learner = json.loads(used_rounds(final).save_raw("json"))["learner"]
    objective, boosting = learner["objective"]["name"], learner["gradient_booster"]
    kind = _XGBOOST_LINKS.get(objective)
    if kind is None or (is_classifier(final) and kind not in ("logit", "softmax")):
        raise Unsupported(f"XGBoost's objective {objective!r} is not a known link")
    if not np.isnan(getattr(final, "missing", np.nan)):
        raise Unsupported("XGBoost treats a number as missing here")
    model = boosting.get("gbtree", boosting)["model"]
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
    nodes = join_trees(
        sizes,
        np.array(model["tree_info"]),
        feature=np.where(left < 0, -1, column("split_indices")),
        # It compares with "<", which for float32 is "<=" the number before.
        threshold=np.nextafter(number, np.float32(-np.inf)),
        left=np.where(mirrored, right, left),
        right=np.where(mirrored, left, right),
        gap_left=(column("default_left") > 0) ^ mirrored,
        cover=column("sum_hessian", float),
        value=number * np.repeat(boosting.get("weight_drop", np.ones(len(trees))), sizes),
        left_codes=left_codes,
    )
    start = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32).astype(
        float
    )
    start = np.log(start) if kind == "log" else logit(start) if kind == "logit" else start
    offset = start + np.zeros(max(model["tree_info"]) + 1)
    return Forest(nodes, offset, Link(kind), np.float32, absent=np.nan)
