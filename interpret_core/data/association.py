"""Which columns go together, numeric and categorical alike.

The measure is the first canonical correlation between two columns, with numbers as ranks and
categories as indicators. For two numeric columns that is the size of Spearman's correlation.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from interpret_core.data.rows import Data, Feature
from interpret_core.kernel import kernel
from interpret_core.types import Floats, Indices

STRONG = 0.7
_SAMPLE_ROWS = 1_000
_BLOCK_COLUMNS = 256
# Rarer levels are pooled: two of them that met by chance would look like a perfect association.
_RARE_SHARE, _RARE_ROWS = 0.02, 5


@dataclass(frozen=True)
class Associations:
    # Sets of columns that a chain of strong associations joins, each with at least two members.
    groups: list[list[int]]
    # For each column in a group, its closest partner and how close that is.
    partner: Indices
    strength: Floats


def find_associations(data: Data) -> Associations:
    bases = encode(data, data.sample(_SAMPLE_ROWS), whiten=True)
    widths = np.array([basis.shape[1] for basis in bases])
    starts, stacked, n = np.cumsum(widths) - widths, np.hstack(bases), len(bases)
    group, partner, strength = np.arange(n), np.zeros(n, dtype=np.intp), np.zeros(n)
    for first in range(0, n, _BLOCK_COLUMNS):
        block = slice(first, min(first + _BLOCK_COLUMNS, n))
        squares = (np.hstack(bases[block]).T @ stacked) ** 2
        by_row = np.add.reduceat(squares, starts[block] - starts[first], axis=0)
        # The Frobenius norm: exact if either column is numeric, and otherwise an upper bound.
        found = np.sqrt(np.add.reduceat(by_row, starts, axis=1))
        np.fill_diagonal(found[:, first:], 0)
        both_wide = np.outer(widths[block] > 1, widths > 1)
        for i, j in np.argwhere(both_wide & (found >= STRONG)):
            found[i, j] = np.linalg.norm(bases[first + i].T @ bases[j], ord=2)
        by_chance = (np.sqrt(widths[block, None]) + np.sqrt(widths) + 2) / np.sqrt(len(stacked))
        found[found < np.maximum(STRONG, by_chance)] = 0
        partner[block], strength[block] = found.argmax(axis=1), found.max(axis=1).clip(max=1)
        if found.any():
            i, j = np.nonzero(found)
            links = coo_array((np.ones(len(i), bool), (group[first + i], group[j])), shape=(n, n))
            group = connected_components(links, directed=False)[1][group]
    joined = dict.fromkeys(group[strength > 0].tolist())
    return Associations([np.flatnonzero(group == g).tolist() for g in joined], partner, strength)


def encode(data: Data, rows: Indices, whiten: bool = False) -> list[Floats]:
    """Each column as centred numbers, (rows, width), in which a gap is zero."""
    sample = data.frame.take(rows)
    numeric = [j for j in range(sample.shape[1]) if j not in data.categorical]
    for j, dtype in enumerate(sample.dtypes):
        if dtype.kind not in "iuf" and j not in data.categorical:
            column = sample.iloc[:, j]
            sample.isetitem(j, Feature(j, column, categorical=False).numbers)
    ranks = _centred_ranks(sample.iloc[:, numeric].to_numpy(dtype=float, na_value=np.nan).T)
    encoded = {j: column[:, None] for j, column in zip(numeric, ranks, strict=True)}
    for j in data.categorical:
        indicators = _indicators(pd.factorize(sample.iloc[:, j])[0])
        encoded[j] = _orthonormal(indicators) if whiten else indicators / np.sqrt(len(rows))
    return [encoded[j] for j in range(sample.shape[1])]


def unseen_share(data: Data, first: int, second: int) -> float:
    """The share of random pairings of two columns that fall where no row does."""
    cells = [_coarse(data, column, data.sample(5 * _SAMPLE_ROWS)) for column in (first, second)]
    counts = np.zeros([axis.max() + 1 for axis in cells])
    np.add.at(counts, tuple(cells), 1)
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
    """Ranks along the last axis, ties averaged, scaled to length one."""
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


def _orthonormal(columns: Floats) -> Floats:
    sizes, directions = np.linalg.eigh(columns.T @ columns)
    # The pool of rare levels counts only if it is not itself rare.
    real = sizes > _RARE_ROWS / 2
    if not real.any():
        return np.zeros((len(columns), 1))
    return np.asarray(columns @ (directions[:, real] / np.sqrt(sizes[real])))
