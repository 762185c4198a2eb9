"""Drawing shuffles, and tallying what they cost a score."""

from collections.abc import Iterator

import numpy as np

from interpret_core.kernel import kernel
from interpret_core.metrics import Scores
from interpret_core.planning.intervals import critical_value
from interpret_core.types import Floats, Indices


def draw_shuffles(n_rows: int, n_repeats: int, seed: int, block_size: int) -> Iterator[Indices]:
    """Blocks of the permutations that scikit-learn draws for this seed, for every feature."""
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    order, donors = np.arange(n_rows), np.arange(n_rows)
    for start in range(0, n_repeats, block_size):
        block = np.empty((min(block_size, n_repeats - start), n_rows), donors.dtype)
        for shuffle in block:
            random.shuffle(order)
            shuffle[:] = donors = donors[order]
        yield block


class Tally:
    """One metric's drops over the repeats, and each row's share of them.

    A row has two roles: it takes another row's value, and it gives its own away. The variance
    of the mean drop is that of the two roles' sum, less the shuffling noise that this counts twice.
    """

    def __init__(self, baseline: Scores, shares: Floats) -> None:
        self.drops: list[float] = []
        self._baseline, self._shares = baseline, shares
        self._as_taker, self._as_giver = np.zeros(len(shares)), np.zeros(len(shares))
        self._squares = 0.0

    def add(self, scores: Scores, donors: Indices) -> None:
        drops = self._baseline.values - scores.values
        if scores.influence is not None and self._baseline.influence is not None:
            shares = self._shares
            centres = np.vecdot(self._baseline.influence, shares) - np.vecdot(
                scores.influence, shares
            )
            influence = np.ascontiguousarray(scores.influence)
            self._squares += _credit_rows(
                self._baseline.influence[0],
                influence,
                centres,
                shares,
                donors,
                self._as_taker,
                self._as_giver,
            )
        self.drops += drops.tolist()

    def half_width(self, alike: Indices | None) -> float | None:
        if self._baseline.influence is None:
            return None
        n_repeats, giver = len(self.drops), self._as_giver
        if alike is not None:  # what a neighbourhood shares is already in the takers' credit
            giver = giver - (np.bincount(alike, giver) / np.bincount(alike))[alike]
        both = self._as_taker + giver
        variance = (both @ both - self._squares) / n_repeats**2
        from_shuffling = np.var(self.drops) / max(n_repeats - 1, 1)
        return critical_value(len(both)) * float(np.sqrt(max(variance, from_shuffling)))


@kernel
def _credit_rows(
    before: Floats,
    after: Floats,
    centres: Floats,
    shares: Floats,
    donors: Indices,
    as_taker: Floats,
    as_giver: Floats,
) -> float:
    """Credit each change in a row's influence to it and to its donor. Gives the sum of squares."""
    squares = 0.0
    for repeat in range(len(after)):
        for row in range(len(shares)):
            credit = (before[row] - after[repeat, row] - centres[repeat]) * shares[row]
            as_taker[row] += credit
            as_giver[np.uint64(donors[repeat, row])] += credit
            squares += credit * credit
    return squares
