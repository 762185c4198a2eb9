"""The concordance index, for models whose predictions only put the rows in order."""

import numpy as np

from interpret_core.kernel import kernel
from interpret_core.metrics.base import Scores, Truth, undefined
from interpret_core.types import Array, Floats, Indices


def concordance(truth: Truth, predicted: Array, censored: bool) -> Scores:
    """Of the pairs of rows whose targets have a known order, the share predicted in that order.

    With `censored`, a target of -t says that the event came later than t, as in XGBoost's Cox loss.
    """
    y, shares = truth.y, truth.shares
    is_known = y >= 0 if censored else np.ones(len(y), bool)
    # A row that is censored at some time outlasts those whose event is at that time.
    places = 2 * _ranks(np.abs(y) if censored else y) + ~is_known
    order = np.argsort(places)

    def agreement(ranks: Indices) -> Floats:
        """For each row, the summed shares of its partners in order; a tie counts half."""
        higher = _below(order[::-1].copy(), places, ranks.max() - ranks, shares.copy())
        return np.asarray(_below(order, places, ranks, shares * is_known) + higher * is_known)

    partners = 2 * agreement(np.zeros(len(y), np.intp))
    if not (pairs := truth.mean(partners)):
        raise undefined("No two of the scored rows have targets whose order is known.")
    agreeing = np.array([agreement(_ranks(one)) for one in predicted])
    values = truth.mean(agreeing) / pairs
    return Scores(values, 2 * (agreeing - values[:, None] * partners) / pairs)


def _ranks(values: Array) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _below(order: Indices, places: Indices, ranks: Indices, weights: Floats) -> Floats:
    """The weight of the rows at an earlier place with a lower rank, and half that of equal rank."""
    sums, at_rank, tree = np.zeros(len(order)), np.zeros(len(order)), np.zeros(len(order) + 1)
    _sum_below(order, places, ranks, weights, at_rank, tree, sums)
    return sums


@kernel
def _sum_below(
    order: Indices,
    places: Indices,
    ranks: Indices,
    weights: Floats,
    at_rank: Floats,
    tree: Floats,
    sums: Floats,
) -> None:
    """`tree` is a Fenwick tree over the ranks of the rows that were added so far."""
    n_added = 0
    for row in order:
        while places[order[n_added]] != places[row]:
            earlier = order[n_added]
            at_rank[ranks[earlier]] += weights[earlier]
            node = ranks[earlier] + 1
            while node < len(tree):
                tree[node] += weights[earlier]
                node += node & -node
            n_added += 1
        sums[row], node = at_rank[ranks[row]] / 2, ranks[row]
        while node:
            sums[row] += tree[node]
            node -= node & -node
