"""Partial dependence beside the ALE of the same feature and output."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from interpret_core.methods.effects.effect import Effect
from interpret_core.types import Floats

_PROBABILITY_MARGIN = 0.05


class Match:
    """`first` is partial dependence and `second` ALE, at the points of the first."""

    def __init__(self, dependence: Effect, local: Effect) -> None:
        self.dependence, self.local = dependence, local
        own, other = dependence.grid[0], local.grid[0]
        place = {point: i for i, point in enumerate(other)}
        kept = [i for i, point in enumerate(own) if point in place]
        places = [float(place[own[i]]) for i in kept]
        # On other rows ALE has other edges. Within its widest intervals it says nothing.
        if len(kept) < len(other) and not local.categorical[0] and not isinstance(own[0], str):
            kept = list(range(len(own)))
            places = np.interp(np.array(own), np.array(other), np.arange(len(other))).tolist()
        self._kept, self._places = kept, places
        self.points = [own[i] for i in kept]
        self.counts = np.take(dependence.counts or [1] * len(own), kept)
        self.first, self.second = np.take(dependence.values, kept), self._of_local(local.values)

    def _of_local(self, values: object) -> Floats:
        own = np.array(values, dtype=float)
        return np.asarray(np.interp(self._places, np.arange(len(own)), own))

    @property
    def first_width(self) -> Floats:
        return np.take(_half_width(self.dependence), self._kept)

    @property
    def second_width(self) -> Floats:
        return self._of_local(_half_width(self.local))

    @cached_property
    def shift(self) -> float:
        """The amount that lifts the centred ALE to the mean of partial dependence over the rows."""
        return float(np.average(self.first - self.second, weights=self.counts))

    @property
    def leaves_range(self) -> bool:
        """Whether the lifted ALE leaves the range of a probability."""
        lifted = np.array(self.local.values) + self.shift
        return bool(np.abs(lifted - 0.5).max() > 0.5 + _PROBABILITY_MARGIN)


def matches(dependences: list[Effect], locals_: list[Effect]) -> Iterator[Match]:
    for one in dependences:
        if (local := counterpart(one, locals_)) and (match := Match(one, local)).counts.any():
            yield match


def counterpart(effect: Effect, others: list[Effect]) -> Effect | None:
    alike = (o for o in others if (o.features, o.output) == (effect.features, effect.output))
    return next(alike, None)


def _half_width(effect: Effect) -> Floats:
    assert effect.band
    # One side may have been cut off at what a prediction can be.
    return np.asarray(
        np.abs(np.subtract([effect.band.low, effect.band.high], effect.values)).max(0)
    )
