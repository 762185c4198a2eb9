"""From partial dependences at each row to H², strengths and shares of variance."""

from typing import Any, TypeAlias

import numpy as np

from interpret_core.types import Floats

Pair: TypeAlias = tuple[int, int]
_ALL = slice(None)


class Measures:
    """Takes the single features first, and then the pairs. Values are (rows, outputs).

    They may come for all outputs at once, or for a slice of the outputs at a time.
    """

    def __init__(self, prediction: Floats, shares: Floats, rounding: Floats) -> None:
        self._shares, self._rounding = shares, rounding
        self._total = self._floored(self.variance(prediction), _ALL)
        # This is the prediction, less all the effects so far.
        self._rest = prediction.copy(order="F")
        # Each has H² and the strength, by output.
        self.singles: dict[int, tuple[Floats, Floats]] = {}
        self.pairs: dict[Pair, tuple[Floats, Floats]] = {}
        self._shown: dict[int, Floats] = {}

    def centre(self, values: Floats) -> Floats:
        return np.asarray(values - self._shares @ values)

    def variance(self, values: Floats, outputs: slice = _ALL) -> Floats:
        return self._unrounded(self._shares @ self.centre(values) ** 2, outputs)

    def add_single(
        self, column: int, dependence: Floats, excess: Floats | float, outputs: slice = _ALL
    ) -> None:
        """`excess` is the variance of its interaction with all the other features."""
        h2, strength = self.singles.setdefault(column, (self._zeros(), self._zeros()))
        excess = self._unrounded(excess, outputs)
        h2[outputs], strength[outputs] = excess / self._total[outputs], np.sqrt(excess)
        self._rest[:, outputs] -= dependence
        self._shown.setdefault(column, self._zeros())[outputs] = self._explained(outputs)

    def add_pair(self, pair: Pair, pure: Floats, separate: Floats, outputs: slice = _ALL) -> None:
        """`pure` is what the pair adds to `separate`, the sum of its two single dependences."""
        h2, strength = self.pairs.setdefault(pair, (self._zeros(), self._zeros()))
        excess, joint = self.variance(pure, outputs), self.variance(pure + separate, outputs)
        h2[outputs], strength[outputs] = excess / self._floored(joint, outputs), np.sqrt(excess)
        self._rest[:, outputs] -= pure

    def shares(self, n_listed: int) -> list[dict[str, Any]]:
        """Gives the fields of each output's `VarianceShares`."""
        shown = np.array(list(self._shown.values())).T.tolist()
        return [
            {"main": own[-1], "pairs": whole - own[-1], "cumulative": own[:n_listed]}
            for own, whole in zip(shown, self._explained(_ALL).tolist(), strict=True)
        ]

    def _explained(self, outputs: slice) -> Floats:
        return np.asarray(1 - self.variance(self._rest[:, outputs], outputs) / self._total[outputs])

    def _unrounded(self, variance: Floats | float, outputs: slice) -> Floats:
        # Without this, a pair that does nothing would get one rounding error over another.
        return np.where(np.sqrt(variance) <= self._rounding[outputs], 0.0, variance)

    def _floored(self, variance: Floats, outputs: slice) -> Floats:
        return np.asarray(np.maximum(variance, self._rounding[outputs] ** 2))

    def _zeros(self) -> Floats:
        return np.zeros(len(self._rounding))
