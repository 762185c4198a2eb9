"""Reading scikit-learn's trees, forests and both kinds of boosting."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import is_classifier

from interpret_core.engines.base import Unsupported
from interpret_core.engines.link import Link
from interpret_core.engines.trees.forest import Forest, Nodes, join_trees
from interpret_core.estimators.links import has_log_link
from interpret_core.estimators.structure import kind_of
from interpret_core.types import Array, Estimator


def read_averaged(final: Estimator) -> Forest:
    """A single tree or a forest."""
    trees = getattr(final, "estimators_", [final])
    nodes = _classic_nodes(trees, np.zeros(len(trees)), 1)
    link = Link("vote" if is_classifier(final) else "identity")
    return Forest(nodes, np.zeros(nodes.value.shape[1]), link, np.float32, len(trees))


def read_gradient_boosting(final: Estimator) -> Forest:
    start = final.init_
    is_constant = kind_of(start).startswith("Dummy") and start.strategy not in (
        "stratified",
        "uniform",
    )
    if start != "zero" and not is_constant:
        raise Unsupported("the boosting starts from an estimator of its own")
    n_rounds, n_outputs = final.estimators_.shape
    outputs = np.tile(np.arange(n_outputs), n_rounds)
    nodes = _classic_nodes(final.estimators_.ravel(), outputs, final.learning_rate)
    offset = final._raw_predict_init(np.zeros((1, final.n_features_in_), np.float32))[0]
    link = Link("identity")
    if is_classifier(final):
        scale = 2.0 if final.loss == "exponential" else 1.0
        link = Link("logit" if n_outputs == 1 else "softmax", scale, ties_up=True)
    return Forest(nodes, offset, link, np.float32)


def read_histogram_boosting(final: Estimator) -> Forest:
    if not isinstance(final.loss, str):
        raise Unsupported("the model has a loss of its own")
    trees = [tree for one_round in final._predictors for tree in one_round]
    sizes, n_outputs = np.array([len(tree.nodes) for tree in trees]), final.n_trees_per_iteration_
    records = join_records([tree.nodes for tree in trees])
    is_leaf, tree_of = records["is_leaf"] > 0, np.repeat(np.arange(len(trees)), sizes)
    left_codes = {
        int(node): set_bits(trees[tree_of[node]].raw_left_cat_bitsets[records["bitset_idx"][node]])
        for node in np.flatnonzero((records["is_categorical"] > 0) & ~is_leaf)
    }
    nodes = join_trees(
        sizes,
        np.arange(len(trees)) % n_outputs,
        feature=np.where(is_leaf, -1, records["feature_idx"]),
        threshold=records["num_threshold"],
        left=records["left"],
        right=records["right"],
        gap_left=records["missing_go_to_left"],
        cover=records["count"],
        value=records["value"],
        left_codes=left_codes,
    )
    if is_classifier(final):
        link = Link("logit" if n_outputs == 1 else "softmax")
    else:
        link = Link("log" if has_log_link(final) else "identity")
    return Forest(nodes, final._baseline_prediction.ravel(), link, np.float64)


def set_bits(words: Array) -> Array:
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


def join_records(arrays: Sequence[Array]) -> Array:
    """As bytes, since numpy copies records field by field."""
    return np.concatenate([np.ascontiguousarray(a).view(np.uint8) for a in arrays]).view(
        arrays[0].dtype
    )


def _classic_nodes(trees: Sequence[Estimator], first_output: Array, scale: float) -> Nodes:
    states = [tree.tree_.__getstate__() for tree in trees]
    records = join_records([state["nodes"] for state in states])
    return join_trees(
        np.array([state["node_count"] for state in states]),
        first_output,
        feature=np.where(records["left_child"] < 0, -1, records["feature"]),
        threshold=records["threshold"],
        left=records["left_child"],
        right=records["right_child"],
        gap_left=records["missing_go_to_left"],
        cover=records["weighted_n_node_samples"],
        value=np.concatenate([state["values"] for state in states]) * scale,
    )
