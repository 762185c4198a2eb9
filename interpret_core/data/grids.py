"""Where along a numeric column to look. Each function takes its values sorted, without gaps."""

import math

import numpy as np

from interpret_core.kernel import kernel
from interpret_core.types import Array, Indices

_MASS_SHARE = 0.1


def tally(ordered: Array) -> tuple[Array, Indices]:
    """Return the distinct values, and how many rows hold each."""
    bounds = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return ordered[bounds[:-1]], bounds[1:] - bounds[:-1]


def spread_points(ordered: Array, size: int) -> Array:
    """Pick up to `size` values: both extremes, the very common ones, and quantiles of the rest."""
    return _spread(*_tally_of_repeats(ordered), size)


def _tally_of_repeats(ordered: Array) -> tuple[Array, Indices | None]:
    return (ordered, None) if (ordered[1:] != ordered[:-1]).all() else tally(ordered)


def _spread(values: Array, counts: Indices | None, size: int) -> Array:
    if len(values) <= size:
        return values
    if counts is None:  # the same, but quicker
        inner = 1 + np.arange(1, size - 1) * (len(values) - 2) // (size - 1)
        return np.asarray(values[np.concatenate([[0], inner, [-1]])])
    chosen = np.zeros(len(values), dtype=bool)
    chosen[[0, -1]] = True
    while left := size - np.count_nonzero(chosen):
        rest = np.where(chosen, 0, counts)
        n_rest = int(rest.sum())
        common = rest > n_rest // (left + 1)
        if not common.any():
            ranks = np.arange(1, left + 1) * n_rest // (left + 1)
            chosen[np.searchsorted(np.cumsum(rest), ranks, side="right")] = True
            break
        chosen |= common
    return values[chosen]


def curve_points(ordered: Array, size: int) -> Array:
    """Choose points as `spread_points` does, but move up to a third into a thin tail."""
    distinct = _tally_of_repeats(ordered)
    points = _spread(*distinct, size)
    if len(points) < size or size < 9:
        return points
    n_steps, scale, numbers = size // 3 + 1, log_scale(ordered), points.astype(float) / 2
    if not scale and (numbers[1:] - numbers[:-1]).max() < (numbers[-1] - numbers[0]) / n_steps:
        return points
    wanted = even_points(ordered[0], ordered[-1], n_steps + 1, scale)
    # The stretches around the inner ones that hold no point yet.
    bounds = points.searchsorted(_halfway(wanted))
    wanted = wanted[1:-1][bounds[1:] == bounds[:-1]]
    above = ordered.searchsorted(wanted).clip(1, len(ordered) - 1)
    closest = ordered[above - (wanted - ordered[above - 1] < ordered[above] - wanted)]
    extra = set(closest.tolist()).difference(points.tolist())
    if not extra:
        return points
    chosen = extra.union(_spread(*distinct, size - len(extra)).tolist())
    return np.array(sorted(chosen), dtype=ordered.dtype)


def log_scale(ordered: Array) -> float | None:
    """For a long tail, find the c for which log(1 + value / c) spreads the values out."""
    low, high = float(ordered[0]), float(ordered[-1])
    rest = ordered[ordered.searchsorted(ordered[0], side="right") :]
    if low < 0 or len(rest) < 5 or rest[len(rest) * 4 // 5] - low >= 0.15 * (high - low):
        return None
    small = float(rest[len(rest) // 50])
    return small if high > 30 * small else None


def even_points(low: float, high: float, count: int, scale: float | None = None) -> Array:
    """Choose points at equal steps, on the `log_scale` if there is one."""
    shares = np.arange(count) / (count - 1)
    if scale:
        points = scale * np.expm1(
            math.log1p(low / scale) * (1 - shares) + math.log1p(high / scale) * shares
        )
    else:
        points = low * (1 - shares) + high * shares
    points[0], points[-1] = low, high
    return np.maximum.accumulate(points)  # rounding may have undone the order


def mass_points(ordered: Array, bins: int) -> Array:
    """Find the values that hold a tenth of the rows and enough of them for two intervals."""
    run = math.ceil(len(ordered) * max(_MASS_SHARE, 2 / bins))
    starts = ordered[: max(len(ordered) - run + 1, 0)]
    return np.unique(starts[starts == ordered[run - 1 :]])


def interval_edges(ordered: Array, bins: int, binning: str) -> Array:
    masses = mass_points(ordered, bins) if binning == "auto" else ordered[:0]
    others = ordered[~np.isin(ordered, masses)] if len(masses) else ordered
    if len(masses) and len(distinct := tally(ordered)[0]) <= bins + 1:
        return distinct
    # Integer arithmetic: np.quantile rounds otherwise than Apley and Zhu's definition.
    n_intervals = bins - len(masses)
    ranks = -(-np.arange(1, n_intervals + 1) * len(others) // n_intervals) - 1
    return np.unique(np.concatenate([masses, others[:1], others[ranks]]))


def interval_of(values: Array, edges: Array) -> Indices:
    """Intervals are (low, high]; the first includes its low edge."""
    inner = edges[1:-1]
    return (
        count_below(inner, values) if values.dtype.kind == "f" else np.searchsorted(inner, values)
    )


def count_below(ordered: Array, values: Array) -> Indices:
    """Search as `np.searchsorted` does, but several times faster for having no branches."""
    counts = np.zeros(len(values), dtype=np.intp)
    if len(ordered):
        _search(
            np.require(ordered, float, ["C", "W"]), np.require(values, float, ["C", "W"]), counts
        )
    return counts


@kernel
def _search(ordered: Array, values: Array, counts: Indices) -> None:
    """Search by quarters, since the compiler would turn a choice of halves into a branch."""
    size = len(ordered)
    while size >= 4:
        step = size // 4
        low, middle, high = ordered[step - 1 :], ordered[2 * step - 1 :], ordered[3 * step - 1 :]
        for i in range(len(values)):
            at, value = np.uint64(counts[i]), values[i]
            passed = np.int64(low[at] < value) + (middle[at] < value) + (high[at] < value)
            counts[i] += step * passed
        size -= 3 * step
    for _ in range(size):
        for i in range(len(values)):
            counts[i] += ordered[np.uint64(counts[i])] < values[i]


def nearest(values: Array, points: Array) -> Indices:
    """Find the position of the point nearest to each value. The points may be in any order."""
    order = np.argsort(points)
    return np.asarray(order[np.searchsorted(_halfway(points[order]), values)])


def count_nearest(ordered: Array, points: Array) -> Indices:
    order = np.argsort(points)
    ends = np.searchsorted(ordered, _halfway(points[order]), side="right")
    bounds, counts = np.concatenate([[0], ends, [len(ordered)]]), np.empty(len(points), np.intp)
    counts[order] = bounds[1:] - bounds[:-1]
    return counts


def _halfway(points: Array) -> Array:
    return np.asarray(points[:-1] / 2 + points[1:] / 2)
