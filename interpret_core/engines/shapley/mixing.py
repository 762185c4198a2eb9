"""What the explainers for any model share: they ask a mixer, and never for the same row twice."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.engines.base import Checkpoint
from interpret_core.engines.shapley.base import Explainer, Game, Values, without_noise
from interpret_core.engines.shapley.mixers import Batch, Mixer
from interpret_core.types import Floats


class MixingExplainer(Explainer):
    def __init__(self, mixer: Mixer[Any], game: Game, shares: Floats) -> None:
        self._mixer, self._shares, self._n_players = mixer, shares, len(game.players)
        self.n_background, self.base = len(shares), shares @ mixer.baseline
        self.n_bytes = 8 * mixer.width * len(shares)

    @abstractmethod
    def _values(
        self, frame: pd.DataFrame, batch: Batch[Any], checkpoint: Checkpoint
    ) -> tuple[Floats, Floats | None]:
        """Gives the values of the active players, and their errors."""

    def _explain(self, frame: pd.DataFrame, checkpoint: Checkpoint) -> Values:
        batch, active = self._mixer.take(frame), self._mixer.active
        values = np.zeros((len(frame), self._n_players, len(self.base)))
        errors = None if self.is_exact else np.zeros_like(values)
        if len(active):
            found = self._values(frame, batch, checkpoint)
            usual = self._shares @ np.abs(self._mixer.baseline)
            size = np.maximum(np.abs(batch.predictions), usual)[:, None]
            for whole, own in zip((values, errors), found, strict=True):
                if whole is not None and own is not None:
                    whole[:, active] = without_noise(own, size)
        return Values(batch.predictions, values, errors)
