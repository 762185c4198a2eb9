"""Which columns go together, numeric and categorical alike.

The measure is the first canonical correlation between two columns, with numbers as ranks and
categories as indicators. For two numeric columns that is the size of Spearman's correlation.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from interpret_core.data.rows import Data, Feature
from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices

STRONG = 0.7
_SAMPLE_ROWS = 1_000
_BLOCK_COLUMNS = 256
# Rarer levels are pooled: two of them that met by chance would look like a perfect association.
_RARE_SHARE, _RARE_ROWS = 0.02, 5
# Without the tenth of the rows that adds most to an association, this much of it must be left.
_BULK_SHARE, _IN_BULK = 0.9, 0.45
# Grouping holds the strength of every pair, so a longer chain is taken in pieces.
_LONGEST_CHAIN = 2_048


@dataclass(frozen=True)
class Associations:
    # Sets of at least two columns, of which every pair is strongly associated.
    groups: list[list[int]]
    # For each column, its closest partner and how close that is; 0 where none is strong.
    partner: Indices
    strength: Floats
    # False if no two columns come close, so that any rule would find no group.
    has_candidates: bool

    @property
    def loose_pairs(self) -> list[list[int]]:
        """Pair each column that fits in no group with the group's member that it goes with."""
        grouped = {column for group in self.groups for column in group}
        tied = np.flatnonzero(self.strength).tolist()
        return [[c, int(self.partner[c])] for c in tied if c not in grouped]


def find_associations(data: Data) -> Associations:
    bases = encode(data, data.sample(_SAMPLE_ROWS), whiten=True)
    n, table = len(bases), _Strengths(bases, data.categorical)
    chain, partner, strength = np.arange(n), np.zeros(n, dtype=np.intp), np.zeros(n)
    for first in range(0, n, _BLOCK_COLUMNS):
        block = np.arange(first, min(first + _BLOCK_COLUMNS, n))
        found = table.between(block, np.arange(n))
        partner[block], strength[block] = found.argmax(axis=1), found.max(axis=1)
        if found.any():
            i, j = np.nonzero(found)
            links = coo_array((np.ones(len(i), bool), (chain[first + i], chain[j])), shape=(n, n))
            chain = connected_components(links, directed=False)[1][chain]
    chains = [np.flatnonzero(chain == own) for own in np.unique(chain[strength > 0])]
    groups = [
        group
        for columns in chains
        for start in range(0, len(columns), _LONGEST_CHAIN)
        for group in table.groups(columns[start : start + _LONGEST_CHAIN])
    ]
    return Associations(sorted(groups), partner, strength, bool(chains or table.exact))


class _Strengths:
    def __init__(self, bases: list[Floats], categorical: frozenset[int]) -> None:
        self._bases = bases
        self._widths = np.array([basis.shape[1] for basis in bases])
        self._has_levels = np.isin(np.arange(len(bases)), list(categorical))
        self.exact: dict[tuple[int, int], float] = {}

    def between(self, some: Indices, others: Indices) -> Floats:
        """Return the strength of each pair, or 0 where it is not strong."""
        left, right = (np.hstack([self._bases[c] for c in own]) for own in (some, others))
        found = (left.T @ right) ** 2
        for axis, own in enumerate((self._widths[some], self._widths[others])):
            found = np.add.reduceat(found, np.cumsum(own) - own, axis=axis)
        # The Frobenius norm: exact if either column is numeric, and otherwise an upper bound.
        found = np.sqrt(found) * (some[:, None] != others)
        roots = np.sqrt(self._widths)
        least = np.maximum(STRONG, (roots[some, None] + roots[others] + 2) / np.sqrt(len(left)))
        has_levels = self._has_levels[some, None] | self._has_levels[others]
        for i, j in np.argwhere(has_levels & (found >= least)):
            pair = min(some[i], others[j]), max(some[i], others[j])
            if pair not in self.exact:
                self.exact[pair] = _over_the_bulk(self._bases[pair[0]], self._bases[pair[1]])
            found[i, j] = self.exact[pair]
        return np.where(found >= least, found.clip(max=1), 0)

    def groups(self, chain: Indices) -> list[list[int]]:
        """Group by complete linkage, so that the two ends of a chain are not taken for twins."""
        if len(chain) < 2:
            return []
        distances = squareform(1 - self.between(chain, chain).round(9), checks=False)
        labels = fcluster(linkage(distances, "complete"), 1 - STRONG / 2, "distance")
        found = [chain[labels == label].tolist() for label in np.unique(labels)]
        return [group for group in found if len(group) > 1]


def _over_the_bulk(first: Floats, second: Floats) -> float:
    """Return the first canonical correlation, or 0 if a few rows make it, as a rare level may."""
    left, sizes, right = np.linalg.svd(first.T @ second)
    if sizes[0] < STRONG:
        return 0
    adds = ((first @ left[:, 0]) * (second @ right[0]) * len(first)).round(6)
    bulk = adds <= np.quantile(adds, _BULK_SHARE, method="higher")
    first, second = (_orthonormal(b[bulk] - b[bulk].mean(axis=0), 0.05) for b in (first, second))
    if not first.any() and not second.any():  # both vary only in those rows, and so are twins
        return float(sizes[0])
    return float(sizes[0]) * (np.linalg.norm(first.T @ second, ord=2) >= _IN_BULK).item()


def encode(data: Data, rows: Indices, whiten: bool = False) -> list[Floats]:
    """Code each column as centred numbers of the shape (rows, width), with zero for a gap."""
    sample = data.frame.take(rows)
    numeric = [j for j in range(sample.shape[1]) if j not in data.categorical]
    for j, dtype in enumerate(sample.dtypes):
        if dtype.kind not in "iuf" and j not in data.categorical:
            column = sample.iloc[:, j]
            sample.isetitem(j, Feature(j, column, categorical=False).numbers)
    numbers = sample.iloc[:, numeric] if data.categorical else sample
    ranks = _centred_ranks(numbers.to_numpy(dtype=float, na_value=np.nan).T)
    encoded = {j: column[:, None] for j, column in zip(numeric, ranks, strict=True)}
    for j in data.categorical:
        indicators = _indicators(pd.factorize(sample.iloc[:, j])[0])
        encoded[j] = _orthonormal(indicators) if whiten else indicators / np.sqrt(len(rows))
    return [encoded[j] for j in range(sample.shape[1])]


def unseen_share(data: Data, first: int, second: int) -> float:
    """Return the share of random pairings of two columns that fall where no row does."""
    rows = data.sample(5 * _SAMPLE_ROWS)
    down, across = (_coarse(data, column, rows) for column in (first, second))
    shape = down.max() + 1, across.max() + 1
    counts = np.bincount(down * shape[1] + across, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    # A cell in which few rows are expected may be empty by chance.
    return float(expected[(counts == 0) & (expected >= 2)].sum() / counts.sum())


def _coarse(data: Data, column: int, rows: Indices) -> Indices:
    feature = data.feature(column)
    if feature.categorical:
        codes = pd.factorize(feature.values.take(rows), use_na_sentinel=False)[0]
        by_frequency = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        return np.asarray(by_frequency[codes].clip(max=50))
    values = feature.numbers[rows]
    n_cells = int(np.clip(np.sqrt(len(rows) / 5), 2, 10))
    return np.searchsorted(np.sort(values)[np.arange(1, n_cells) * len(rows) // n_cells], values)


def _centred_ranks(columns: Floats) -> Floats:
    """Rank along the last axis with ties averaged, and scale the ranks to length one."""
    columns, ranks = np.require(columns, float, ["C", "W"]), np.zeros(columns.shape)
    _rank(columns, np.argsort(columns), np.count_nonzero(columns == columns, axis=1), ranks)
    return np.asarray(ranks / np.sqrt(np.vecdot(ranks, ranks)).clip(1)[:, None])


@kernel
def _rank(columns: Floats, orders: Indices, n_present: Indices, ranks: Floats) -> None:
    for j in range(len(columns)):
        column, order, start = columns[j], orders[j], 0
        for stop in range(1, n_present[j] + 1):
            if stop == n_present[j] or column[order[stop]] != column[order[start]]:
                for place in range(start, stop):
                    ranks[j, order[place]] = start + stop - n_present[j]
                start = stop


def _indicators(codes: Indices) -> Floats:
    present = codes >= 0
    counts = np.bincount(codes[present], minlength=1)
    common = counts >= max(_RARE_ROWS, _RARE_SHARE * len(codes))
    pooled = np.where(common, np.cumsum(common), 0)[codes[present]]
    indicators = np.zeros((len(codes), common.sum() + 1))
    if present.any():
        own = np.eye(common.sum() + 1)[pooled]
        indicators[present] = own - own.mean(axis=0)
    return indicators


def _orthonormal(columns: Floats, least: float = _RARE_ROWS / 2) -> Floats:
    """By default, the pool of rare levels counts only if it is not itself rare."""
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    real = sizes > least
    if not real.any():
        return np.zeros((len(columns), 1))
    return np.asarray(columns @ (directions[:, real] / np.sqrt(sizes[real])))
