"""Reading scikit-learn's trees, forests and both kinds of boosting."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import is_classifier

from interpret_core.errors import Unsupported
from interpret_core.models.forest import Forest, Nodes, join_trees, set_bits
from interpret_core.models.link import Link
from interpret_core.models.scikit_learn.structure import kind_of
from interpret_core.types import Array, Estimator, Floats


def read_averaged(final: Estimator) -> Forest:
    """A single tree or a forest."""
    trees = getattr(final, "estimators_", [final])
    nodes = _classic_nodes(trees, np.zeros(len(trees)), 1)
    if is_classifier(final) and not np.allclose(nodes.value[nodes.roots].sum(axis=1), 1):
        raise Unsupported("its leaves hold counts, as before scikit-learn 1.4")
    link = Link("vote" if is_classifier(final) else "identity")
    return Forest(nodes, np.zeros(nodes.value.shape[1]), link, np.float32, len(trees))


def read_gradient_boosting(final: Estimator, link: Link) -> Forest:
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
    return Forest(nodes, offset, link, np.float32)


def read_histogram_boosting(final: Estimator, link: Link) -> Forest:
    if not isinstance(final.loss, str):
        raise Unsupported("the model has a loss of its own")
    trees = [tree for one_round in final._predictors for tree in one_round]
    sizes, n_outputs = np.array([len(tree.nodes) for tree in trees]), final.n_trees_per_iteration_
    records = _join_records([tree.nodes for tree in trees])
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
    return Forest(nodes, final._baseline_prediction.ravel(), link, np.float64)


def histogram_gains(final: Estimator) -> Floats:
    records = _join_records([tree.nodes for one_round in final._predictors for tree in one_round])
    splits = records[records["is_leaf"] == 0]
    return np.bincount(splits["feature_idx"], splits["gain"], final.n_features_in_).astype(float)


def _join_records(arrays: Sequence[Array]) -> Array:
    """As bytes, since numpy copies records field by field."""
    return np.concatenate([np.ascontiguousarray(a).view(np.uint8) for a in arrays]).view(
        arrays[0].dtype
    )


def _classic_nodes(trees: Sequence[Estimator], first_output: Array, scale: float) -> Nodes:
    states = [tree.tree_.__getstate__() for tree in trees]
    records = _join_records([state["nodes"] for state in states])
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
