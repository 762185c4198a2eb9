"""What a forest's Shapley values cost. It is counted and never timed, so all machines agree."""

from dataclasses import dataclass

import numpy as np

from interpret_core.engines.shapley import pairs, tables
from interpret_core.types import Floats, Indices

# Nanoseconds, roughly: for a table's entry, a row in a table, a pair at a leaf, and a leaf's visit.
_ENTRY, _ROW, _PAIR, _VISIT = 0.2, 1.0, 15.0, 200.0
_UNIT = 2.0**32
# A unit that has to pay for passing tables may be longer, so as to lose no more than this factor.
_MOST_WASTE = 3
# The default background lets one row's pairs reach this many leaves of each tree.
_LEAVES_PER_TREE, _FEWEST_TREES, _FEWEST_BACKGROUND = 2500, 100, 32
_SLOTS = np.arange(pairs.MOST_SLOTS + 1)


@dataclass(frozen=True)
class Costs:
    # Both are by a leaf's number of slots, and leave out the leaves with kept tables: how many
    # leaves there are, and how many of them one pair of rows reaches.
    n_leaves: Indices
    reached: Floats
    # The slots of all the leaves with kept tables.
    n_kept_slots: int

    def affordable_background(self, n_trees: int) -> int:
        allowed = _LEAVES_PER_TREE * max(n_trees, _FEWEST_TREES)
        return max(int(allowed / max(self.reached.sum(), 2.0**-30)), _FEWEST_BACKGROUND)

    def most_passing_slots(self, n_rows: int, n_background: int) -> int:
        """Finds up to how many slots a table that is made for these rows is quicker than pairs."""
        return int(self._totals(n_rows, n_background).argmin())

    def unit_rows(self, n_background: int) -> int:
        """Finds how many rows take a few seconds."""
        sizes = 2 ** np.arange(16)
        totals = np.array([self._totals(int(n), n_background).min() for n in sizes])
        each = totals / sizes
        thrifty = sizes[each <= _MOST_WASTE * each.min()].min()
        return int(sizes[totals <= _UNIT].max(initial=thrifty))

    def _totals(self, n_rows: int, n_background: int) -> Floats:
        """Gives the cost for each number of slots up to which leaves get passing tables."""
        d = _SLOTS
        table = _ENTRY * (d + 6) * d * 2.0**d + _ROW * (n_background + n_rows * d) + 2 * _VISIT
        n_pairs = n_rows * n_background * self.reached
        by_pairs = _PAIR * n_pairs + _VISIT * np.minimum(n_pairs, self.n_leaves)
        changes = np.cumsum(self.n_leaves * table - by_pairs)[: tables.MOST_SLOTS + 1]
        return np.asarray(changes + by_pairs.sum() + _ROW * n_rows * self.n_kept_slots)
