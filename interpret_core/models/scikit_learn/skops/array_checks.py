"""Check the indices and shapes that compiled code follows without looking."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from sklearn.ensemble import IsolationForest
from sklearn.ensemble._forest import BaseForest
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.neighbors import BallTree, KDTree
from sklearn.neighbors._base import NeighborsBase
from sklearn.svm._base import BaseLibSVM
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import Tree

from interpret_core.models.loading.checks import check_splits, require, within

_BITSET_WORDS = 8


def check_arrays(parts: list[Any]) -> None:
    for kind, fitted_attribute, check in _CHECKS:
        for part in parts:
            if isinstance(part, kind) and hasattr(part, fitted_attribute):
                check(part)
    # Last, because it runs a part of the model.
    for part in parts:
        if isinstance(part, BaseGradientBoosting) and hasattr(part, "estimators_"):
            start = part._raw_predict_init(np.zeros((1, part.n_features_in_), dtype=np.float32))
            require(start.shape == (1, part.estimators_.shape[1]), "its number of trees per stage")


def _tree(tree: Any) -> None:
    require(0 < tree.node_count <= tree.capacity, "a tree's number of nodes")
    splits = tree.children_left != -1
    children = np.concatenate([tree.children_left[splits], tree.children_right[splits]])
    check_splits(children, tree.feature[splits], tree.node_count, tree.n_features)
    require((tree.children_right[~splits] == -1).all(), "a tree's leaves")
    require(tree.n_outputs > 0 and tree.max_n_classes > 0, "a tree's outputs")


def _has_features(estimator: Any, n_features: Any) -> None:
    require(isinstance(estimator.tree_, Tree), "its trees")
    require(estimator.tree_.n_features == n_features, "a tree's number of features")


def _decision_tree(estimator: Any) -> None:
    _has_features(estimator, getattr(estimator, "n_features_in_", None))


def _ensemble(ensemble: Any) -> None:
    # An ensemble checks its input once, for all of its trees.
    members = ensemble.estimators_
    for member in members.flat if isinstance(members, np.ndarray) else members:
        _has_features(member, getattr(ensemble, "n_features_in_", None))


def _isolation_forest(forest: Any) -> None:
    for member, features in zip(forest.estimators_, forest.estimators_features_, strict=True):
        _has_features(member, len(features))
        require(len(features) <= forest.n_features_in_, "a tree's number of features")


def _hist_boosting(model: Any) -> None:
    bins = model._bin_mapper
    is_categorical = np.asarray(bins.is_categorical_, dtype=bool)
    require(is_categorical.shape == (model.n_features_in_,), "its categorical features")
    for feature in np.flatnonzero(is_categorical):
        require(within(bins.bin_thresholds_[feature], 32 * _BITSET_WORDS), "its categories")
    for predictor in (predictor for stage in model._predictors for predictor in stage):
        splits = predictor.nodes[predictor.nodes["is_leaf"] == 0]
        children = np.concatenate([splits["left"], splits["right"]])
        check_splits(children, splits["feature_idx"], len(predictor.nodes), model.n_features_in_)
        by_level = splits[splits["is_categorical"] != 0]
        require(is_categorical[by_level["feature_idx"]].all(), "a tree's categories")
        for bitsets in (predictor.raw_left_cat_bitsets, predictor.binned_left_cat_bitsets):
            require(bitsets.shape[1:] == (_BITSET_WORDS,), "a tree's categories")
            require(within(by_level["bitset_idx"], len(bitsets)), "a tree's categories")


def _svm(model: Any) -> None:
    n_vectors, n_classes = len(model.support_), len(model._n_support)
    n_pairs = n_classes * (n_classes - 1) // 2
    require(n_classes >= 2 and model._intercept_.shape == (n_pairs,), "its intercepts")
    require(model._dual_coef_.shape == (n_classes - 1, n_vectors), "its dual coefficients")
    require({len(model._probA), len(model._probB)} in ({0}, {n_pairs}), "its probabilities")
    require(len(model._probA) or not model._effective_probability, "its probabilities")
    if model._impl in ("c_svc", "nu_svc"):
        counts = model._n_support
        require(counts.min() >= 0 and counts.sum() == n_vectors, "its support vectors per class")
    if model.kernel == "precomputed" or callable(model.kernel):
        require(within(model.support_, model.shape_fit_[0]), "its support vectors")
    else:
        shape = (n_vectors, model.n_features_in_)
        require(model.support_vectors_.shape == shape, "its support vectors")


def _neighbour_tree(tree: Any) -> None:
    data, order, nodes, bounds, _, _, n_nodes, *_, weights = tree.__getstate__()
    n_rows, n_features = data.shape
    require(order.shape == (n_rows,) and within(order, n_rows), "a neighbour tree's rows")
    require(weights is None or weights.shape == (n_rows,), "a neighbour tree's weights")
    shape = (2 if isinstance(tree, KDTree) else 1, n_nodes, n_features)
    require(len(nodes) == n_nodes > 0 and bounds.shape == shape, "a neighbour tree's nodes")
    spans = (nodes["idx_start"], nodes["idx_end"])
    require(within(spans, n_rows + 1), "a neighbour tree's rows")
    require(within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, n_nodes), "a neighbour tree")


def _neighbours(model: Any) -> None:
    require(model._fit_X.shape[0] == model.n_samples_fit_, "its number of rows")
    if (targets := getattr(model, "_y", None)) is not None:
        require(len(targets) == model.n_samples_fit_, "its number of targets")
        if isinstance(getattr(model, "classes_", None), np.ndarray):
            require(within(targets, len(model.classes_)), "its classes")


def _sparse(matrix: Any) -> None:
    try:
        matrix.check_format(full_check=True)
    except ValueError:
        require(False, "a sparse matrix's indices")


def _spline(spline: Any) -> None:
    n_coefficients = len(spline.t) - spline.k - 1
    require(0 <= spline.k < n_coefficients <= len(spline.c), "a spline's knots")


_CHECKS: tuple[tuple[Any, str, Callable[[Any], None]], ...] = (
    (Tree, "node_count", _tree),
    (BaseDecisionTree, "tree_", _decision_tree),
    ((BaseForest, BaseGradientBoosting), "estimators_", _ensemble),
    (IsolationForest, "estimators_", _isolation_forest),
    (BaseHistGradientBoosting, "_predictors", _hist_boosting),
    (BaseLibSVM, "support_", _svm),
    ((KDTree, BallTree), "query", _neighbour_tree),
    (NeighborsBase, "_fit_X", _neighbours),
    ((sparse.spmatrix, sparse.sparray), "check_format", _sparse),
    (BSpline, "k", _spline),
)
