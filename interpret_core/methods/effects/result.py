"""What the results of the effect methods share."""

from collections.abc import Iterator
from math import prod
from typing import ClassVar

import numpy as np
import pandas as pd

from interpret_core.display.chart import Spec
from interpret_core.display.numbers import digits_for, number
from interpret_core.display.sections import MOST_PANELS, Section, Table, left_out
from interpret_core.display.style import COLOURS
from interpret_core.methods.effects.effect import (
    Effect,
    by_subject,
    curve_chart,
    line,
    most_moved,
    pair_chart,
    reach,
)
from interpret_core.planning.results import Result, Scale, scale_title, tidy

_LABELS, _NUMBERS = ["feature", "at", "feature_2", "at_2", "output"], ["value", "low", "high"]
_LEGEND = " Bands are 95% intervals; grey bars show where the rows lie; crosses mark no rows."


class EffectResult(Result):
    # The name of its curves, the sentences above them, and whether they are changes from the mean.
    _label: ClassVar[str]
    _note: ClassVar[str]
    _is_local: ClassVar[bool] = False

    scale: Scale
    effects: list[Effect]

    def to_frame(self) -> pd.DataFrame:
        return pd.concat(self.frame_chunks(), ignore_index=True)

    def frame_chunks(self) -> Iterator[pd.DataFrame]:
        yield tidy([], _LABELS, _NUMBERS)
        yield from map(_points, self.effects)

    def sections(self) -> Iterator[Section]:
        subjects = by_subject(self.effects)
        shown = sorted(subjects, key=lambda own: -max(map(reach, own)))[:MOST_PANELS]
        # A pair's extremes may lie in cells without rows.
        rows = [_extremes(own) for own in shown if len(own[0].features) == 1]
        header = ["Feature", f"Lowest {self._label}", f"Highest {self._label}"]
        yield Section(
            "Effects",
            self._note + _LEGEND + left_out(len(shown), len(subjects), "widest effects"),
            list(map(self._chart, shown)),
            Table(header, rows) if rows else None,
        )

    def _chart(self, effects: list[Effect]) -> Spec:
        first, is_alone = effects[0], len(effects) == 1
        if len(first.features) == 2:
            return pair_chart(effects, self.scale, self._is_local)
        shown = most_moved(effects, len(COLOURS))
        axis = scale_title(self.scale, first.output if is_alone else None, self._is_local)
        lines = [line(self._label if is_alone else str(one.output), one) for one in shown]
        notes = [f"The {len(shown)} outputs that move most, of {len(effects)}"] * (shown != effects)
        return curve_chart(first, axis, lines, notes, with_ice=is_alone)


def _extremes(effects: list[Effect]) -> list[str]:
    values = np.array([one.values for one in effects])
    ends = [number(end, digits=digits_for(values)) for end in (values.min(), values.max())]
    return [effects[0].features[0], *ends]


def _points(effect: Effect) -> pd.DataFrame:
    """A row for each point of the grid, and a last one for gaps."""
    shape, gap = tuple(map(len, effect.grid)), effect.missing and effect.missing.value
    n_points = prod(shape)
    labels = np.full((len(_LABELS), n_points + (gap is not None)), None, object)
    numbers = np.full((len(_NUMBERS), labels.shape[1]), np.nan)
    for axis, places in enumerate(np.indices(shape).reshape(len(shape), -1)):
        labels[2 * axis].fill(effect.features[axis])
        labels[2 * axis + 1, :n_points] = np.array(effect.grid[axis], object)[places]
    labels[-1].fill(effect.output)
    surfaces = [effect.values, *dict(effect.band or {}).values()]
    numbers[: len(surfaces), :n_points] = np.reshape(surfaces, (len(surfaces), -1))
    numbers[0, n_points:] = gap
    frame = pd.DataFrame(labels.T, columns=_LABELS, dtype=object)
    return pd.concat([frame, pd.DataFrame(numbers.T, columns=_NUMBERS)], axis=1)
