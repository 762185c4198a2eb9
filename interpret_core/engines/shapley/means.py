"""The mean Shapley values of one table against all of another, for one output.

Where every row's own values would cost too much, the two tables are shuffled and paired off, so
that each row takes part with exactly its weight. The gains within the pairs then still add up to
the difference of the two means, and several such pairings give a standard error.
"""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from interpret_core.data.rows import Data
from interpret_core.engines.base import Checkpoint, Engine
from interpret_core.engines.shapley import background_of, of_sum, unit_predictions
from interpret_core.engines.shapley.base import Explainer, Game, rows_within_memory
from interpret_core.engines.shapley.enumerated import MOST_PLAYERS, EnumeratedExplainer
from interpret_core.engines.shapley.mixers import active_players, choose_mixer
from interpret_core.engines.shapley.sampled import paired_gains
from interpret_core.errors import Unsupported
from interpret_core.types import Floats, Indices

# In predictions: what exact values may cost in any case.
_AFFORDABLE = 2**21
_FEWEST_PAIRINGS, _MOST_PAIRINGS, _ENOUGH_PAIRS = 4, 64, 2**13
_MOST_SLICES = 1000


class MeanValues:
    """Its `n_parts` parts may be computed anywhere, and are then combined."""

    def __init__(
        self, engine: Engine, game: Game, rows: Data, reference: Data, checkpoint: Checkpoint
    ) -> None:
        self._engine, self._game, self._checkpoint = engine, game, checkpoint
        self._rows, self._reference = rows, reference
        self._active = active_players(engine, game)
        n_pairs = len(rows) + len(reference)
        n_pairings = min(max(_ENOUGH_PAIRS // n_pairs, _FEWEST_PAIRINGS), _MOST_PAIRINGS)
        by_pairings = 2 * len(self._active) * n_pairs * n_pairings
        self._exact = self._exact_explainer(max(_AFFORDABLE, by_pairings))
        self.name = self._exact.name if self._exact else "sampled"
        # A pairing is cut into slices that take a few seconds.
        slices = -(-by_pairings // (n_pairings * unit_predictions(engine)))
        self._n_slices = min(max(slices, 1), _MOST_SLICES)
        self.n_parts = n_pairings * self._n_slices
        if self._exact:
            self._part_rows = min(self._exact.unit_rows, rows_within_memory(len(game.players)))
            self.n_parts = -(-len(rows) // self._part_rows)

    def part(self, number: int) -> Floats:
        """Gives one number for each player."""
        if self._exact:
            span = slice(number * self._part_rows, (number + 1) * self._part_rows)
            found = self._exact.explain(self._rows.frame.iloc[span], self._checkpoint)
            return np.asarray(self._rows.shares[span] @ found.values[..., 0])
        (pairing, place), n_active = divmod(number, self._n_slices), len(self._active)
        random = np.random.default_rng([self._rows.seed, 7, pairing])
        rows, others, shares = (
            np.array_split(whole, self._n_slices)[place]
            for whole in _pairing(self._rows.shares, self._reference.shares, random)
        )
        if place:
            random = np.random.default_rng([self._rows.seed, 7, pairing, place])
        sums, step = np.zeros(len(self._game.players)), rows_within_memory(32 * n_active)
        for start in range(0, len(rows), step):
            some = slice(start, start + step)
            background = self._reference.frame.take(others[some]).reset_index(drop=True)
            mixer = choose_mixer(self._engine, self._game, background)
            batch = mixer.take(self._rows.frame.take(rows[some]).reset_index(drop=True))
            places = np.arange(len(background))
            orders = random.permuted(np.tile(np.arange(n_active), (len(places), 1)), axis=1)
            gains = paired_gains(mixer, batch, places, places, orders, self._checkpoint)
            sums[self._active] += shares[some] @ gains[..., 0]
        return sums

    def combine(self, parts: Sequence[Sequence[float]]) -> tuple[Floats, Floats | None]:
        """Gives the means, and their standard errors unless they are exact."""
        if self._exact:
            return np.sum(parts, axis=0), None
        sums = np.reshape(parts, (-1, self._n_slices, len(self._game.players))).sum(axis=1)
        return sums.mean(axis=0), sums.std(axis=0, ddof=1) / np.sqrt(len(sums))

    def _exact_explainer(self, budget: int) -> Explainer | None:
        background, n_rows, n_active = (
            background_of(self._reference),
            len(self._rows),
            len(self._active),
        )
        with suppress(Unsupported):
            found = of_sum(self._engine, self._game, background, self._checkpoint)
            if found and found.row_cost * (n_rows + found.n_background) <= budget:
                return found
        cost = n_rows * len(background.frame) * 2**n_active
        if n_active and (n_active > MOST_PLAYERS or cost > budget):
            return None
        mixer = choose_mixer(self._engine, self._game, background.frame)
        found = EnumeratedExplainer(mixer, self._game, background.shares)
        found.unit_rows = max(1, int(unit_predictions(self._engine) / found.row_cost))
        return found


def _pairing(
    ours: Floats, theirs: Floats, random: np.random.Generator
) -> tuple[Indices, Indices, Floats]:
    """Each table's shares are laid end to end in a random order. Rows that overlap make a pair."""
    first, second = (random.permutation(np.flatnonzero(shares)) for shares in (ours, theirs))
    our_ends, their_ends = ours[first].cumsum()[:-1], theirs[second].cumsum()[:-1]
    starts = np.unique(np.concatenate([[0], our_ends, their_ends]))
    rows = first[np.searchsorted(our_ends, starts, side="right")]
    others = second[np.searchsorted(their_ends, starts, side="right")]
    return rows, others, np.diff(starts, append=1)
