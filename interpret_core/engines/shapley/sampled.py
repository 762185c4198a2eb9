"""Sampled values for any model: players join in a random order, and then in the reverse order.

Each background row gets orders of its own. For the same number of predictions, that leaves far
less error than one order for the whole background. The gains along any order add up to the
difference of the two rows' predictions, so the values always add up.
"""

from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.base import Game, Values, rows_within_memory
from interpret_core.engines.shapley.mixers import Batch, Mixer
from interpret_core.engines.shapley.mixing import MixingExplainer
from interpret_core.types import Floats, Indices

# Pairs of orders for one row, over all background rows: in a stage, by `tolerance`, and at most.
_FEWEST_DRAWS, _STAGE_DRAWS, MOST_DRAWS = 32, 200, 3200


class SampledExplainer(MixingExplainer):
    name = "sampled"
    is_exact = False

    def __init__(
        self, mixer: Mixer[Any], game: Game, shares: Floats, tolerance: float, seed: int
    ) -> None:
        super().__init__(mixer, game, shares)
        self._tolerance, self._seed = tolerance, seed
        self._spread = np.sqrt(shares @ (mixer.baseline - self.base) ** 2)
        # Each stage gives every background row this many draws. A variance needs two.
        wanted = round(min(max(2 / tolerance, _FEWEST_DRAWS), _STAGE_DRAWS))
        self._repeats = max(2, -(-wanted // len(shares)))
        n_draws, n_active = self._repeats * len(shares), len(mixer.active)
        self._n_stages = max(1, MOST_DRAWS // n_draws)
        self.row_cost = 2 * n_draws * n_active
        self._row_cells = int(self.row_cost) * (10 + 4 * len(self.base))
        self.batch_rows = rows_within_memory(self._row_cells + mixer.width)

    def _explain(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Values:
        found = super()._explain(frame, checkpoint)
        is_rough = found.errors > self._allowed_errors(found.predictions)[:, None]
        return found._replace(n_rough=int(is_rough.any(axis=(1, 2)).sum()))

    def _allowed_errors(self, predictions: Floats) -> Floats:
        """(rows, outputs). A background without spread leaves the row's distance from it."""
        has_spread = self._spread > 1e-12 * np.abs(self.base)
        sizes = np.where(has_spread, self._spread, np.abs(predictions - self.base))
        return np.asarray(self._tolerance * sizes)

    def _values(
        self, frame: pd.DataFrame, batch: Batch[Any], checkpoint: Checkpoint
    ) -> tuple[Floats, Floats]:
        generators = [np.random.default_rng([self._seed, key]) for key in _row_keys(frame)]
        # By row, background row, player and output.
        shape = (len(frame), self.n_background, len(self._mixer.active), len(self.base))
        means, squares = np.zeros((2, *shape))
        values, errors = np.zeros((2, len(frame), *means.shape[2:]))
        allowed = self._allowed_errors(batch.predictions)[:, None]
        in_order = np.tile(np.arange(means.shape[2]), (self._repeats, self.n_background, 1))
        rows = np.arange(len(frame))
        for stage in range(1, self._n_stages + 1):
            orders = np.stack([generators[row].permuted(in_order, axis=-1) for row in rows])
            gains = self._gains(batch, rows, orders, checkpoint)
            # Chan's update of a mean and a sum of squares.
            own_mean, n_draws = gains.mean(axis=1), stage * self._repeats
            shift = own_mean - means[rows]
            squares[rows] += ((gains - own_mean[:, None]) ** 2).sum(axis=1)
            squares[rows] += shift**2 * (self._repeats * (stage - 1) / stage)
            means[rows] += shift / stage
            values[rows] = np.einsum("b,rbpo->rpo", self._shares, means[rows])
            variances = np.einsum("b,rbpo->rpo", self._shares**2, squares[rows])
            errors[rows] = np.sqrt(variances / (n_draws * (n_draws - 1)))
            rows = rows[(errors[rows] > allowed[rows]).any(axis=(1, 2))]
            if not len(rows):
                break
        return values, errors

    def _gains(
        self, batch: Batch[Any], rows: Indices, orders: Indices, checkpoint: Checkpoint
    ) -> Floats:
        """`orders` is (rows, repeats, background rows, steps). A long background goes in parts."""
        step = rows_within_memory(self._row_cells // self.n_background)
        parts = np.split(np.arange(self.n_background), range(step, self.n_background, step))
        own = rows[:, None, None]
        gains = [
            paired_gains(self._mixer, batch, own, some, orders[:, :, some], checkpoint)
            for some in parts
        ]
        return np.concatenate(gains, axis=2)


def paired_gains(
    mixer: Mixer[Any],
    batch: Batch[Any],
    rows: Indices,
    others: Indices,
    orders: Indices,
    checkpoint: Checkpoint,
) -> Floats:
    """What each player adds on the way from a background row to a row: in an order, and reversed.

    `orders` holds players along its last axis, and `rows` and `others` are broadcast to the rest.
    The gains have its shape, with players in place of steps, and then outputs.
    """
    shape, n_players = (2, *orders.shape), orders.shape[-1]
    row, other = (np.broadcast_to(index, shape[:-1]).ravel() for index in (rows, others))
    differs = np.broadcast_to(mixer.differs(batch, rows, others), shape).reshape(-1, n_players)
    orders = np.stack([orders, orders[..., ::-1]]).reshape(-1, n_players)
    # The step at which each player joins. One that changes nothing never does.
    joins = np.empty(orders.shape, np.int32)
    np.put_along_axis(joins, orders, np.arange(n_players), axis=1)
    joins[~differs] = n_players
    walk, step = np.nonzero(np.take_along_axis(differs, orders, axis=1))
    is_first, is_last = np.diff(walk, prepend=-1) != 0, np.diff(walk, append=-1) != 0
    asked, until = walk[~is_last], step[~is_last, None].astype(np.int32)
    after = np.empty((len(walk), mixer.baseline.shape[1]))
    after[is_last] = batch.predictions[row[walk[is_last]]]
    after[~is_last] = mixer.ask(
        batch, row[asked], other[asked], lambda at: joins[asked[at]] <= until[at], checkpoint
    )
    before = np.roll(after, 1, axis=0)
    before[is_first] = mixer.baseline[other[walk[is_first]]]
    gains = np.zeros((*orders.shape, after.shape[1]))
    gains[walk, orders[walk, step]] = after - before
    return np.asarray(gains.reshape(*shape, -1).mean(axis=0))


def _row_keys(frame: pd.DataFrame) -> list[int]:
    """Uses only a row's values, since its neighbours decide whether 1 is an int or a float."""
    texts = (repr([_plain(cell) for cell in row]) for row in frame.to_numpy(dtype=object))
    return [int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) for text in texts]


def _plain(cell: Any) -> float | str | None:
    if pd.isna(cell) is True:
        return None
    return float(cell) + 0.0 if isinstance(cell, Real | np.bool_) else str(cell)
