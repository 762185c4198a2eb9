"""How far one feature's values in a dataset differ from those in the reference."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import betabinom

from interpret_core.data.rows import Feature
from interpret_core.display.charts.axes import axis_text
from interpret_core.display.numbers import point_text
from interpret_core.methods.drift.same_values import without_rounding
from interpret_core.methods.drift.significance import p_value
from interpret_core.types import Array, Floats, Indices, Mask, as_point, as_points

# A population stability index under this is small.
LARGE_PSI = 0.1
# The share that stands in for a smaller one, whose logarithm would swamp the rest.
_LEAST_SHARE = 1e-4
_MOST_BINS = 16
_GAP = "(missing)"


class _Binned(NamedTuple):
    # Each row's bin, first for the reference and then for the dataset. Gaps are in the last bin.
    bins: Indices
    labels: list[str]
    # Which of the dataset's rows lie beyond the reference's range or levels.
    is_outside: Mask
    # How many of the reference's rows would be outside the range of its other rows.
    n_lone: int


def measure_shift(both: Feature, reference: Floats, dataset: Floats) -> dict[str, Any]:
    """Measure a feature, given the rows' shares in each table, which are all above 0.

    `both` has the reference's rows and then the dataset's.
    """
    both = without_rounding(both, len(reference))
    is_ordered = not both.categorical and not both.gaps[: len(reference)].all()
    binned = (_by_decile if is_ordered else _by_level)(both, reference)
    theirs = np.bincount(binned.bins[: len(reference)], reference, len(binned.labels))
    ours = np.bincount(binned.bins[len(reference) :], dataset, len(binned.labels))
    p, q = np.maximum(ours, _LEAST_SHARE), np.maximum(theirs, _LEAST_SHARE)
    psi = (p - q) @ np.log(p / q)
    n, m = 1 / (dataset @ dataset), 1 / (reference @ reference)
    outside = min(float(dataset[binned.is_outside].sum()), 1)
    return {
        "psi": float(psi),
        "p_value": p_value(ours, theirs, n, m, is_ordered),
        "outside_range": outside,
        "outside_p_value": _as_many_outside(binned, len(reference)),
        "bins": _shown(binned.labels, ours, theirs),
    }


def _by_decile(both: Feature, shares: Floats) -> _Binned:
    """Bins include their upper edge. A value that is several deciles has a bin to itself."""
    numbers, is_known = both.numbers.astype(float), ~both.gaps[: len(shares)]
    known = numbers[: len(shares)][is_known]
    order = np.argsort(known)
    ordered, passed = known[order], shares[is_known][order].cumsum()
    # Rounding must not decide whether exactly a tenth of the rows has been passed.
    places = np.searchsorted(passed, passed[-1] * (np.arange(1, 10) / 10 - 1e-11))
    edges, counts = np.unique(ordered[places], return_counts=True)
    masses = edges[counts > 1]
    cuts = np.union1d(edges, np.nextafter(masses[masses > -np.inf], -np.inf))
    bins = np.where(both.gaps, len(cuts) + 1, np.searchsorted(cuts, numbers))
    ours = numbers[len(shares) :]
    is_outside = (ours < ordered[0]) | (ours > ordered[-1])
    return _Binned(bins, [*_interval_labels(both, cuts, edges), _GAP], is_outside, 1)


def _interval_labels(both: Feature, cuts: Floats, edges: Array) -> list[str]:
    """Name each bin. A cut that is not a decile lies just below one that has its own bin."""
    points = as_points(both.timeline.values(edges)) if both.timeline else edges.tolist()
    texts = axis_text(points)
    ends = [(texts[np.searchsorted(edges, cut)], cut in edges) for cut in cuts]
    labels = []
    for low, high in pairwise([None, *ends, None]):
        below = high and f"{'up to' if high[1] else 'under'} {high[0]}"
        if low and not low[1]:
            labels.append(low[0])
        else:
            labels.append(", ".join(filter(None, [low and f"over {low[0]}", below])))
    return labels


def _by_level(both: Feature, shares: Floats) -> _Binned:
    labels = [point_text(as_point(level), 15) for level in both.levels.tolist()]
    bins = np.where(both.codes < 0, len(labels), both.codes)
    counts = np.bincount(bins[: len(shares)], minlength=len(labels) + 1)
    is_new = np.append(counts[:-1] == 0, False)
    n_lone = int(np.count_nonzero(counts[:-1] == 1))
    return _Binned(bins, [*labels, _GAP], is_new[bins[len(shares) :]], n_lone)


def _as_many_outside(binned: _Binned, m: int) -> float:
    """How often chance leaves at least as many rows outside a reference of `m` rows.

    Each lone row of the reference, and one more, stands for values that it has not seen.
    """
    n, n_outside = len(binned.is_outside), np.count_nonzero(binned.is_outside)
    if not n_outside or binned.n_lone >= m:
        return 1
    chances = betabinom.pmf(np.arange(n_outside, n + 1), n, binned.n_lone + 1, m - binned.n_lone)
    return min(float(chances.sum()), 1)


def _shown(labels: list[str], ours: Floats, theirs: Floats) -> list[dict[str, Any]]:
    used = np.flatnonzero(ours + theirs)
    n_kept = len(used) if len(used) <= _MOST_BINS else _MOST_BINS - 1
    by_change = used[np.argsort(-np.abs(ours - theirs)[used], kind="stable")]
    groups = [(labels[own], [own]) for own in np.sort(by_change[:n_kept])]
    if len(rest := by_change[n_kept:]):
        groups.append((f"({len(rest):,} others)", rest.tolist()))
    return [
        {"label": label, "dataset": float(ours[own].sum()), "reference": float(theirs[own].sum())}
        for label, own in groups
    ]
