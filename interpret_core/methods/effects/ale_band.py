"""The variance of an accumulated, centred curve: what a bootstrap over rows converges to."""

import numpy as np

from interpret_core.kernel import kernel
from interpret_core.methods.effects.ale_axis import Axis
from interpret_core.types import Floats, Indices


def curve_variance(
    axis: Axis,
    changes: Floats,
    shares: Floats,
    weights: Floats,
    means: Floats,
    sensitivity: Floats,
    values: Floats,
) -> Floats:
    """`changes` is (moves, outputs, rows). `means` and `sensitivity` to a row's share are by step.

    A unit of step s raises the points beyond s by one, and the centring lowers all by `beyond[s]`,
    the share of rows beyond it. So all the rows of a bin act on the curve through the same few
    factors, which take one form for points before the bin's steps, one between and one after.
    """
    (n_moves, n_outputs, _), n_bins, n_points = changes.shape, axis.n_bins, axis.n_steps + 1
    steps = np.arange(n_bins) + np.arange(1 - n_moves, 1)[:, None]
    exists, known = (steps >= 0) & (steps < axis.n_steps), steps.clip(0, axis.n_steps - 1)
    moments = np.zeros((n_outputs, n_moves + 1, n_moves + 1, n_bins))
    _add_moments(
        axis.bins, changes, np.ascontiguousarray(means[known].swapaxes(1, 2)), shares, moments
    )
    after = np.append(np.cumsum(weights[::-1])[::-1][1:], 0)
    beyond = after if axis.categorical else after + weights * axis.centres
    factors = np.empty((n_outputs, n_moves + 1, n_bins))
    factors[:, -1] = -axis.at_bins(values).T
    # Each form holds from the point after the last step passed, up to the next step.
    bounds = np.vstack([np.zeros(n_bins, int), steps + 1, np.full(n_bins, n_points)])
    variance = np.zeros((n_points + 1, n_outputs))
    for n_passed in range(n_moves + 1):
        passed = np.arange(n_moves)[:, None] < n_passed
        factors[:, :-1] = (passed - beyond[known]) * sensitivity[known] * exists
        term = np.einsum("kal,kbl,kabl->lk", factors, factors, moments)
        np.add.at(variance, bounds[n_passed], term)
        np.subtract.at(variance, bounds[n_passed + 1], term)
    if axis.off_centre is not None:  # the centring also varies with which edge the rows lie on
        variance[0] += np.bincount(axis.bins, (shares * axis.off_centre) ** 2, n_bins) @ means**2
    return np.asarray(variance.cumsum(axis=0)[:-1].clip(0))


@kernel
def _add_moments(
    bins: Indices, changes: Floats, centres: Floats, shares: Floats, moments: Floats
) -> None:
    """Sums by bin the products of the moves' deviations and of 1, times the share squared."""
    n_moves = len(changes)
    for k, a, b in np.ndindex(len(moments), n_moves + 1, n_moves + 1):
        sums = moments[k, a, b]
        if b < a:
            for i in range(len(sums)):
                sums[i] = moments[k, b, a, i]
            continue
        for row in range(len(bins)):
            at = np.uint64(bins[row])
            first = changes[a, k, row] - centres[a, k, at] if a < n_moves else 1.0
            second = changes[b, k, row] - centres[b, k, at] if b < n_moves else 1.0
            sums[at] += first * second * shares[row] * shares[row]
