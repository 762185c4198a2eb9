"""Compiling the kernels ahead of their first use: python -m interpret_core.warm_up"""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

import interpret_core
from interpret_core.data.rows import Feature
from interpret_core.engines.counterfactuals.conditions import read_conditions
from interpret_core.engines.counterfactuals.leaves import start_row
from interpret_core.engines.counterfactuals.linear import Terms, fill_heaps, search_terms
from interpret_core.engines.counterfactuals.players import Column, Player, Values
from interpret_core.engines.counterfactuals.sets import Sets
from interpret_core.engines.counterfactuals.trees import Work, search_trees
from interpret_core.engines.network import add_and_rectify
from interpret_core.engines.shapley.mixers import mix_terms
from interpret_core.engines.shapley.pairs import Pairs
from interpret_core.engines.shapley.paths import find_paths
from interpret_core.engines.shapley.tables import Tables
from interpret_core.engines.trees.bins import Bins, Splits
from interpret_core.engines.trees.interactions import Dependences, TreeTable
from interpret_core.engines.trees.small_trees import MOST_LEAVES
from interpret_core.engines.trees.sums import Replacement, TreeSums
from interpret_core.engines.trees.training_shares import training_means
from interpret_core.models.forest import Forest, join_trees
from interpret_core.models.link import Link
from interpret_core.types import Indices


def warm_up() -> None:
    """It starts no thread, so the process may fork afterwards."""
    for n_leaves in (2, MOST_LEAVES):  # small trees come in two widths
        _run_tree_kernels(np.array([2 * n_leaves - 1, 4 * MOST_LEAVES - 1]))
    add_and_rectify(*np.zeros((3, 2, 2)))
    terms, rows = np.zeros((1, 1, 1)), np.zeros(1, int)
    mix_terms(terms, terms, rows, rows, np.ones((1, 1), bool), terms[0])
    # The methods' own kernels, through a model that needs neither a compiled loop nor a thread.
    X = np.linspace(0, 1, 24).reshape(8, 3)
    constant = DummyRegressor().fit(X, X[:, 0])
    metrics = ["r2", "concordance_index"]
    interpret_core.permutation_importance(
        constant, X, X[:, 0], n_repeats=2, features=[0], metrics=metrics
    )
    interpret_core.ale(constant, X, features=[0])


def _run_tree_kernels(sizes: Indices) -> None:
    places = np.concatenate([np.arange(size) for size in sizes])
    ones = np.ones(len(places))
    nodes = join_trees(
        sizes,
        np.zeros(2),
        feature=np.where(places < np.repeat(sizes // 2, sizes), 0, -1),
        threshold=ones,
        left=2 * places + 1,
        right=2 * places + 2,
        gap_left=ones,
        cover=ones,
        value=ones,
    )
    forest, features = Forest(nodes, np.zeros(1), Link("identity"), np.float64), np.arange(2)
    bins, values = Bins(forest, len(features)), np.zeros((2, 2))
    training_means(forest, bins, values, np.ones(2, bool))
    _run_counterfactual_kernels(bins.splits, nodes.depth)
    for dtype in (np.int16, np.int32):
        table = bins.of(values, features).astype(dtype)
        sums = TreeSums(forest, bins, table, lambda: None)
        replaced = [Replacement(features, table, np.zeros((1, 2), int))]
        sums.by_row(replaced, 1, None, shifts=True)
        sums.grid_shifts((replaced, 1), None)
        _run_shapley_kernels(bins.splits, table)
        _run_interaction_kernels(bins.splits, table)


def _run_counterfactual_kernels(splits: Splits, depth: int) -> None:
    shares, own, picks = np.ones(1), np.zeros(1, int), np.full(1, -1)
    column = Column(Values(Feature(0, pd.Series([0.0]), False), shares), shares > 0)
    players, value = [Player("", [column], shares)], splits.value[:, 0].copy()
    conditions, _ = read_conditions(splits, value, players, [own], [own[None]])
    work, terms = Work.empty(splits, conditions, depth, 1), Terms.of([shares], 1)
    start_row(splits, conditions, work.row)
    search_trees(splits, conditions, work, Sets.empty(1, 1, True), 1.0, 1.0, 2.0, picks)
    fill_heaps(terms)
    search_terms(terms, Sets.empty(1, 1, False), 1.0, 1.0, 2.0, picks)


def _run_shapley_kernels(splits: Splits, table: Indices) -> None:
    paths, leaves = find_paths(splits, np.arange(len(table))), np.flatnonzero(splits.feature < 0)
    shares, places, values = np.ones(table.shape[1]), np.zeros(1, int), np.zeros((1, *table.shape))
    tables = Tables(splits, paths, leaves)
    tables.count(table, shares, lambda: None)
    tables.finish()
    tables.add(table, places, values, lambda: None)
    Pairs(splits, paths, leaves).add(table, table, shares, places, values, lambda: None)


def _run_interaction_kernels(splits: Splits, table: Indices) -> None:
    # Every other node splits the second column, so that there is a pair.
    feature = splits.feature.copy()
    feature[::2][feature[::2] == 0] = 1
    rows = TreeTable(splits._replace(feature=feature), np.arange(2), table, None, lambda: None)
    dependences = Dependences(rows, 0, 1)
    dependences.unexplained(np.ones(table.shape[1]))
    list(dependences.pairs({0, 1}))


if __name__ == "__main__":
    warm_up()
