"""Sets of rows that are alike, for shuffling a feature without leaving the data."""

from collections.abc import Sequence

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from interpret_core.data.association import encode
from interpret_core.data.rows import Data
from interpret_core.types import Indices

_MOST_LEAVES = 32
_FEWEST_ROWS = 30
_TRAINING_ROWS = 10_000


class Neighbourhoods:
    def __init__(self, data: Data) -> None:
        self._data = data
        encoded = encode(data, np.arange(len(data)))
        # By name, so that the tree breaks ties alike however the columns are ordered.
        order = np.argsort(np.array(data.frame.columns, dtype=str))
        self._owner = np.repeat(order, [encoded[column].shape[1] for column in order])
        self._encoded = np.hstack([encoded[column] for column in order], dtype=np.float32)
        self._encoded *= np.sqrt(len(data))

    def of(self, columns: Sequence[int]) -> Indices:
        """Each row's leaf, from 0, in a shallow tree that predicts `columns` from the rest."""
        own = np.isin(self._owner, columns)
        if own.all():
            return np.zeros(len(self._data), dtype=np.intp)
        others, rows = self._encoded[:, ~own], self._data.sample(_TRAINING_ROWS)
        tree = DecisionTreeRegressor(
            max_leaf_nodes=_MOST_LEAVES, min_samples_leaf=_FEWEST_ROWS, random_state=self._data.seed
        ).fit(others[rows], self._encoded[rows][:, own])
        return np.unique(tree.apply(others), return_inverse=True)[1]
