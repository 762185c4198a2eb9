"""The engine for multi-layer perceptrons: a changed column changes only its part of layer one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from interpret_core.data.rows import Data
from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Change, Checkpoint
from interpret_core.engines.encoding import Encoding
from interpret_core.kernel import kernel
from interpret_core.models.matrix import as_matrix
from interpret_core.models.model import Model
from interpret_core.types import Floats, Indices

_ACTIVATIONS = {"identity": np.positive, "logistic": expit, "tanh": np.tanh}
# A tile's hidden values should stay in the cache from one layer to the next.
_TILE_VALUES = 2**15


class NetworkEngine(AdditiveEngine):
    name = "network"

    def __init__(self, model: Model, data: Data, checkpoint: Checkpoint) -> None:
        super().__init__(model, data, checkpoint)
        assert model.final.link
        self.link, owners = model.final.link, model.steps.owners()
        self.encoding = Encoding(
            model, data, checkpoint, model.steps, owners, lambda inputs: as_matrix(inputs, float)
        )
        layers, self._activation = model.final.network()
        self.first_layer, *self._later = layers
        self._n_outputs = len(layers[-1].biases)
        self.tile_rows = max(64, _TILE_VALUES // max(len(layer.biases) for layer in layers))

    def raw_of(self, table: Floats) -> Floats:
        weights, biases = self.first_layer
        return self.through_later_layers(table.T @ weights, biases[None].astype(float))

    def _raw_unchanged(self) -> Floats:
        return np.asarray(self._forward([], 1, None)[0])

    def _raw(self, change: Change) -> Floats:
        encoding = self.encoding
        replaced = [
            (encoding.features_of(s.column), encoding.pool(s.column, s.values).T, s.picks)
            for s in change.swaps
        ]
        return self._forward(replaced, change.copies, change.rows)

    def _raw_shifts(self, changes: Sequence[Change]) -> list[Floats]:
        return [
            np.concatenate([self.sum_parts(self._raw(p) - self.raw) for p in self.split(change)])
            for change in changes
        ]

    def _forward(
        self, replaced: list[tuple[Indices, Floats, Indices]], copies: int, rows: Indices | None
    ) -> Floats:
        """`replaced` has each column's features, their values, and the picks among those."""
        rows = np.arange(len(self.data)) if rows is None else rows
        weights, biases = self.first_layer
        staying = weights.astype(float)
        for features, _, _ in replaced:
            staying[features] = 0
        raw = np.empty((copies, len(rows), self._n_outputs))
        for start in range(0, len(rows), self.tile_rows):
            self.checkpoint()
            tile = slice(start, start + self.tile_rows)
            shared = self.encoding.table[:, rows[tile]].T @ staying + biases
            for copy in range(copies):
                added = np.zeros((1, len(biases)))
                for features, pool, picks in replaced:
                    chosen = picks[copy] if picks.shape[1] == 1 else picks[copy, tile]
                    added = added + np.dot(pool[chosen], weights[features])
                raw[copy, tile] = self.through_later_layers(shared, added)
        return raw

    def through_later_layers(self, values: Floats, added: Floats) -> Floats:
        """The raw scores, where the first layer gives `values + added`."""
        for weights, biases in self._later:
            if self._activation == "relu":  # several times as fast as numpy's two passes
                add_and_rectify(values, added, hidden := np.empty_like(values))
            else:
                hidden = _ACTIVATIONS[self._activation](values + added)
            values, added = hidden @ weights, biases[None].astype(float)
        return values + added


@kernel
def add_and_rectify(values: Floats, added: Floats, out: Floats) -> None:
    """`added` has one row, or as many as `values`."""
    for row in range(len(values)):
        own = added[row % len(added)]
        for unit in range(len(own)):
            out[row, unit] = max(values[row, unit] + own[unit], 0.0)
