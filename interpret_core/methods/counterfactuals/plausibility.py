"""Telling whether a changed row still looks like a real one, by its pairs of values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from interpret_core.data.rows import Data, Feature
from interpret_core.engines.counterfactuals.players import Values
from interpret_core.types import Indices

_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 1_000, 10_000, 200_000
# A column is cut into this many bands at most: its deciles or commonest levels, and its gaps.
_BANDS = 22
# If the two columns were independent, a pair of bands would have at least this many rows.
_EXPECTED_ROWS = 10


class Plausibility:
    """A pair of values is far from real rows if its bands have none, though chance gives many."""

    def __init__(self, reference: Data) -> None:
        n_columns = reference.frame.shape[1]
        size = int(np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS))
        rows = np.sort(reference.shuffled[reference.shares[reference.shuffled] > 0][:size])
        self._n_intervals = int(np.clip(np.sqrt(len(rows) / (2 * _EXPECTED_ROWS)), 2, 10))
        self._values = [
            Values(Feature(p, column, p in reference.categorical), np.ones(len(rows)))
            for p, (_, column) in enumerate(reference.frame.take(rows).items())
        ]
        self._bands = np.stack([self._band(one, one.codes) for one in self._values])
        self._is_empty: dict[int, Indices] = {}

    def far_pairs(
        self, frame: pd.DataFrame, changed: Sequence[Sequence[int]]
    ) -> list[tuple[int, int] | None]:
        """For each row, give a changed column and another whose values do not go together."""
        cells = zip(self._values, frame.items(), strict=True)
        bands = np.column_stack([self._band(one, one.places(own)) for one, (_, own) in cells])
        others = np.arange(len(self._values))

        def far_pair(own: Indices, columns: Sequence[int]) -> tuple[int, int] | None:
            for column in columns:
                if (is_empty := self._empty_with(column)[own[column], others, own]).any():
                    return column, int(is_empty.argmax())
            return None

        return [far_pair(*pair) for pair in zip(bands, changed, strict=True)]

    def _band(self, values: Values, places: Indices) -> Indices:
        if values.feature.categorical:
            bands = np.where(places % 1, _BANDS - 2, np.minimum(places, _BANDS - 2))
        else:
            bands = np.minimum(values.rank(places) * self._n_intervals, self._n_intervals - 1)
        return np.where(places == -1, _BANDS - 1, bands).astype(np.intp)

    def _empty_with(self, column: int) -> Indices:
        """Mark the far pairs, as (the column's bands, other columns, their bands)."""
        if column not in self._is_empty:
            n_columns, n_rows = self._bands.shape
            cells = (self._bands[column] * n_columns + np.arange(n_columns)[:, None]) * _BANDS
            counts = np.bincount((cells + self._bands).ravel(), minlength=n_columns * _BANDS**2)
            counts = counts.reshape(_BANDS, n_columns, _BANDS)
            expected = counts.sum(axis=2, keepdims=True) * counts.sum(axis=0) / n_rows
            self._is_empty[column] = (counts == 0) & (expected >= _EXPECTED_ROWS)
        return self._is_empty[column]
