"""The p-value of a difference between two tables' shares of the same bins."""

import numpy as np
from scipy.special import chdtrc
from scipy.stats import hypergeom

from interpret_core.types import Floats, Indices

# A chi-square test needs this many rows of the smaller table in each bin, so rarer bins are joined.
_FEWEST_ROWS = 5
# If rare bins hold more of the rows than this, joining them can hide a gross difference.
_MOSTLY_RARE = 0.2
# An exact test is slow, so only the most lopsided sets of bins get one.
_EXACT_TESTS = 20


def p_value(ours: Floats, theirs: Floats, n: float, m: float, is_ordered: bool) -> float:
    """How often two samples of one distribution differ as much. They have `n` and `m` rows."""
    pooled = (n * ours + m * theirs) / (n + m)
    order = np.flatnonzero(pooled)
    if not is_ordered:
        # The order must not depend on which table a row is in, as the names of identifiers do.
        order = np.random.default_rng(0).permutation(order)
        order = order[np.argsort(pooled[order].round(12), kind="stable")]
    ours, theirs, pooled = ours[order], theirs[order], pooled[order]
    expected = pooled * min(n, m) * (1 + 1e-9)
    joined = _joined(expected)
    by_chi_square = _chi_square(
        np.array([np.bincount(joined, s) for s in (ours, theirs, pooled)]), n, m
    )
    if pooled[expected < _FEWEST_ROWS].sum() <= _MOSTLY_RARE:
        return by_chi_square
    return min(2 * by_chi_square, 2 * _fisher(ours * n, theirs * m), 1)


def _joined(expected: Floats) -> Indices:
    """Number the runs of neighbouring bins that together expect enough rows."""
    runs, run, filled = [], 0, 0.0
    for rows in expected.tolist():
        runs.append(run)
        filled += rows
        if filled >= _FEWEST_ROWS:
            run, filled = run + 1, 0.0
    return np.minimum(runs, max(run - 1, 0))


def _chi_square(shares: Floats, n: float, m: float) -> float:
    ours, theirs, pooled = shares
    statistic = ((ours - theirs) ** 2 / pooled).sum() / (1 / n + 1 / m)
    return float(chdtrc(len(pooled) - 1, statistic)) if len(pooled) > 1 else 1


def _fisher(ours: Floats, theirs: Floats) -> float:
    """Fisher's exact test of each bin and of each split in two, corrected for their number."""
    n, m = round(ours.sum()), round(theirs.sum())
    own, other = (np.concatenate([rows, rows.cumsum()[1:-2]]).round() for rows in (ours, theirs))
    both = own + other
    lopsided = np.abs(own * m - other * n) / np.sqrt(both * (n + m - both)).clip(1)
    tried = np.argsort(-lopsided, kind="stable")[:_EXACT_TESTS]
    law = (n + m, both[tried], n)
    tails = np.minimum(hypergeom.cdf(own[tried], *law), hypergeom.sf(own[tried] - 1, *law))
    return float(2 * len(own) * tails.min())
