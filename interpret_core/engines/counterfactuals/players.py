"""What may change in a row, to which values of the reference, and at what cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.rows import Feature
from interpret_core.types import Floats, Indices, Mask

# The cost of an option is the fee for each player that changes, plus each one's shift.
FEE = 0.1
# The shift of a changed level, a filled gap or a group.
JUMP = 0.5
_GAP = -1


class Values:
    """The distinct values that a column of the reference has, in their order if they have one.

    A cell's *place* is the position of its value. It is halfway between two positions for a value
    that the reference lacks, and -1 for a gap.
    """

    def __init__(
        self, feature: Feature, shares: Floats, order: "pd.Index[Any] | None" = None
    ) -> None:
        self.feature = feature
        # The levels from the lowest up, if the caller's table states that.
        self.order = order if feature.categorical else None
        rows = np.flatnonzero(~feature.gaps & (shares > 0))
        # The values on a scale of numbers. Levels without an order have none.
        self.numbers: Floats | None = None
        if feature.categorical:
            codes = pd.factorize(feature.values.take(rows))[0]
        else:
            self.numbers, codes = np.unique(feature.numbers[rows], return_inverse=True)
        # A row of the reference that has each value.
        self.donors = np.zeros(codes.max(initial=-1) + 1, np.intp)
        self.donors[codes[::-1]] = rows[::-1]
        self.shares = np.bincount(codes, shares[rows]) / (shares[rows].sum() or 1)
        if feature.categorical:
            ranked = self._order_levels()
            self.donors, self.shares = self.donors[ranked], self.shares[ranked]
            codes = np.argsort(ranked)[codes]
        self.codes = np.full(len(shares), _GAP)
        self.codes[rows] = codes
        # A value's rank is the middle of its share. `rank` also reads the ends between values.
        self._ranks = np.append(0, np.cumsum(self.shares.repeat(2)) / 2)

    def __len__(self) -> int:
        return len(self.donors)

    @cached_property
    def levels(self) -> list[Any]:
        return self.feature.values.take(self.donors).tolist()

    def rank(self, places: Floats) -> Floats:
        """A gap gets the rank of the median, near which it is filled."""
        ranks = self._ranks[np.maximum(2 * places + 1, 0).astype(np.intp)]
        return np.where(places == _GAP, 0.5, ranks)

    def numbers_of(self, cells: "pd.Series[Any]") -> Floats:
        """Put cells on the scale of `numbers`."""
        if self.order is not None:
            codes = self.order.get_indexer(pd.Index(cells.astype(object)))
            return np.where(codes < 0, np.nan, codes)
        if self.feature.categorical:
            return np.array([c if isinstance(c, Real) else np.nan for c in cells.tolist()], float)
        return self.feature.numbers_of(cells)

    def places(self, cells: "pd.Series[Any]") -> Floats:
        if self.numbers is None:
            found = np.array([self._positions.get(cell, -0.5) for cell in cells.tolist()], float)
            return np.where(cells.array.isna(), _GAP, found)
        numbers = self.numbers_of(cells)
        below, up_to = (np.searchsorted(self.numbers, numbers, side) for side in ("left", "right"))
        return np.where(np.isnan(numbers), _GAP, (below + up_to - 1) / 2)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {level: position for position, level in enumerate(self.levels)}

    def _order_levels(self) -> Indices:
        """Levels without an order go from the commonest down, so that those win ties."""
        numbers = self.numbers_of(self.feature.values.take(self.donors))
        if np.isnan(numbers).any():
            return np.argsort(-self.shares.round(12), kind="stable")
        self.numbers = np.sort(numbers)
        return np.argsort(numbers)


@dataclass(frozen=True)
class Column:
    """How one column may change."""

    values: Values
    # Which of the values it may get.
    allowed: Mask
    # It is 1 if the column may only increase, and -1 if it may only decrease.
    direction: int = 0

    def permits(self, codes: Indices, place: float) -> Mask:
        """Mark the values to which a cell may change. A gap has no direction to move in."""
        permitted = np.append(self.allowed, False)[codes] & (codes != place)
        if self.direction:
            permitted &= ((codes - place) * self.direction > 0) & (place != _GAP)
        return np.asarray(permitted)


class Player:
    """One column or a group. Its *candidates* are the new values that it may get."""

    def __init__(self, name: str, columns: Sequence[Column], shares: Floats) -> None:
        self.name, self.columns = name, columns
        self.positions = [column.values.feature.position for column in columns]
        first = columns[0].values
        # The candidates' ranks, which rise. It is None if every change is a jump.
        self.ranks: Floats | None = None
        if len(columns) == 1:
            self.codes = np.flatnonzero(columns[0].allowed)[None]
            self.donors = first.donors[self.codes[0]]
            self.ranks = None if first.feature.categorical else first.rank(self.codes[0])
        else:
            rows = np.flatnonzero(shares)
            table = pd.DataFrame({i: one.values.codes[rows] for i, one in enumerate(columns)})
            kinds = table.groupby(list(table), sort=False).ngroup().to_numpy()
            common = np.argsort(-np.bincount(kinds, shares[rows]).round(12), kind="stable")
            self.donors = rows[np.unique(kinds, return_index=True)[1][common]]
            self.codes = np.stack([column.values.codes[self.donors] for column in columns])

    def __len__(self) -> int:
        return len(self.donors)

    def shifts(self, places: Floats) -> Floats:
        """Give each candidate's shift from a row's places, or infinity if it is not allowed."""
        own = places[self.positions]
        if len(own) == 1:
            permitted = self.columns[0].permits(self.codes[0], own[0])
        else:
            stays = self.codes == own[:, None]
            moves = [
                c.permits(*pair) for c, *pair in zip(self.columns, self.codes, own, strict=True)
            ]
            permitted = (stays | moves).all(axis=0) & ~stays.all(axis=0)
        return np.where(permitted, self.shift(places, slice(None)), np.inf)

    def shift(self, places: Floats, candidates: Any) -> Any:
        """Give the shift to candidates that are known to be allowed."""
        place = places[self.positions[0]]
        if self.ranks is None or place == _GAP:
            return JUMP
        return np.abs(self.ranks[candidates] - self.columns[0].values.rank(place))

    def spans(self, places: Floats) -> Floats:
        """Describe a ranked player in many rows, without a number for each candidate.

        For each row it gives the first and the last allowed candidate, the nearest of those, the
        row's own rank, and whether it has a gap.
        """
        assert self.ranks is not None
        (column,), own = self.columns, places[:, self.positions[0]]
        first, last = np.zeros(len(own), np.intp), np.full(len(own), len(self) - 1)
        if column.direction > 0:
            first = np.searchsorted(self.codes[0], own, "right")
        elif column.direction < 0:
            last = np.searchsorted(self.codes[0], own, "left") - 1
        last = np.where((own == _GAP) & bool(column.direction), -1, last)
        rank = column.values.rank(own)
        nearest = np.searchsorted((self.ranks[1:] + self.ranks[:-1]) / 2, rank)
        return np.column_stack([first, last, nearest, rank, own == _GAP])
