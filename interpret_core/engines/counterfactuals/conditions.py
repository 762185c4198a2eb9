"""A forest's splits as conditions on the players' candidates. They depend on no row."""

from typing import NamedTuple

import numpy as np

from interpret_core.engines.counterfactuals.players import Player
from interpret_core.engines.trees.bins import GAP, Splits, goes_left
from interpret_core.errors import Unsupported
from interpret_core.kernel import kernel
from interpret_core.types import Array, Floats, Indices

_MOST_WORDS = 2**24


class Conditions(NamedTuple):
    """What the path to each node asks of the player on which the node's parent splits.

    If a player's bins rise or fall with its ranks, that is a run of its candidates. Otherwise its
    candidates fall into *kinds* that no split tells apart, and it is a set of kinds, held as bits.
    """

    # The player on which a node splits. It is -1 for a leaf, and for a column that may not change.
    player: Indices
    # The first and last candidate of a run. For a set, `low` is where its bits start in `words`.
    low: Indices
    high: Indices
    words: Array
    # How many words a player's sets take. It is 0 for a player with runs.
    n_words: Indices
    # Where each player's candidates or kinds start in `ranks`, and in a row's `shifts`.
    first: Indices
    ranks: Floats
    # What each leaf adds to the score.
    value: Floats


def read_conditions(
    splits: Splits,
    value: Floats,
    players: list[Player],
    features: list[Indices],
    pools: list[Array],
) -> tuple[Conditions, dict[int, Indices]]:
    """Also gives each candidate's kind, for the players that have sets."""
    n_features = max([splits.feature.max(), *(own.max(initial=0) for own in features)]) + 1
    is_used = np.bincount(splits.feature + 1, minlength=n_features + 1)[1:] > 0
    by_category = set(splits.feature[splits.category_set >= 0].tolist())
    owners, starts = np.full(n_features + 1, -1, np.int32), np.zeros(n_features, np.intp)
    kinds, ranks, bins, n_bins = {}, list[Floats](), [np.zeros(0, np.int32)], 0
    for number, (player, own, pool) in enumerate(zip(players, features, pools, strict=True)):
        used, pool = own[is_used[own]], pool[is_used[own]].astype(np.int32)
        if player.ranks is None or by_category & set(used.tolist()) or not _is_monotone(pool):
            kinds[number], holders = _kinds(pool)
            pool = pool[:, holders]
            ranks.append(np.zeros(len(holders)))
        else:
            ranks.append(player.ranks)
        owners[used], starts[used] = number, n_bins + pool.shape[1] * np.arange(len(used))
        bins.append(pool.ravel())
        n_bins += pool.size
    sizes = np.array([len(own) for own in ranks], np.intp)
    n_words = np.where([number in kinds for number in range(len(players))], -(-sizes // 64), 0)
    splits_on = owners[splits.feature]
    if (n_all := 2 * int(np.append(n_words, 0)[splits_on].sum())) > _MOST_WORDS:
        raise Unsupported("the trees tell too many levels or groups of values apart")
    low, high = np.zeros((2, len(splits_on)), np.int32)
    first, flat = np.cumsum([0, *sizes]), np.concatenate(ranks)
    words = np.zeros(n_all, np.int64)
    conditions = Conditions(splits_on, low, high, words, n_words, first, flat, value)
    fill_conditions(splits, conditions, np.concatenate(bins), starts, np.full_like(splits_on, -1))
    return conditions, kinds


def _is_monotone(pool: Indices) -> bool:
    steps = np.diff(pool)
    return bool((pool != GAP).all() and ((steps >= 0).all(1) | (steps <= 0).all(1)).all())


def _kinds(pool: Indices) -> tuple[Indices, Indices]:
    """Give each candidate's kind and each kind's first candidate, in the candidates' order."""
    rows = np.vstack([np.zeros(pool.shape[1], pool.dtype), pool]).T.copy()
    keys = rows.view(f"V{rows.strides[0]}").ravel()
    _, holders, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(holders))[kinds], np.sort(holders)


@kernel
def fill_conditions(
    splits: Splits, conditions: Conditions, bins: Indices, starts: Indices, parent: Indices
) -> None:
    low, high, words, n_used = conditions.low, conditions.high, conditions.words, 0
    for node in range(len(parent)):
        if splits.feature[node] < 0:
            continue
        player, left, right = conditions.player[node], node + 1, splits.end[node + 1]
        parent[left] = parent[right] = node
        if player < 0:
            continue
        above = node
        while parent[above] >= 0 and conditions.player[parent[above]] != player:
            above = parent[above]
        is_first, start = parent[above] < 0, starts[splits.feature[node]]
        size = conditions.first[player + 1] - conditions.first[player]
        n_words = conditions.n_words[player]
        if n_words:
            low[left], low[right], n_used = n_used, n_used + n_words, n_used + 2 * n_words
            for kind in range(size):
                word, bit = kind >> 6, 1 << (kind & 63)
                if is_first or words[low[above] + word] & bit:
                    child = left if goes_left(splits, node, bins[start + kind]) else right
                    words[low[child] + word] |= bit
            continue
        side, cut, stop = goes_left(splits, node, bins[start]), 1, size
        while cut < stop:
            middle = (cut + stop) // 2
            if goes_left(splits, node, bins[start + middle]) == side:
                cut = middle + 1
            else:
                stop = middle
        first, last = 0 if is_first else low[above], size - 1 if is_first else high[above]
        lower, upper = left if side else right, right if side else left
        low[lower], high[lower] = first, min(last, cut - 1)
        low[upper], high[upper] = max(first, cut), last
