"""What the results of the effect methods share."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import ClassVar

import numpy as np
import pandas as pd

from interpret_core.display.chart import Spec
from interpret_core.display.charts.axes import axis_text
from interpret_core.display.charts.style import COLOURS
from interpret_core.display.numbers import column_text, digits_for, grid_text
from interpret_core.display.sections import MOST_PANELS, Section, Table, left_out, most_features
from interpret_core.display.text import named, shorten
from interpret_core.methods.cuts import where_text
from interpret_core.methods.effects.effect import (
    Effect,
    by_subject,
    curve_chart,
    line,
    most_moved,
    pair_chart,
    reach,
)
from interpret_core.methods.effects.segment_chart import SEGMENTS_LEGEND, segment_chart
from interpret_core.planning.results import Result, Scale, scale_title, tidy
from interpret_core.types import Label

_LABELS, _NUMBERS = ["feature", "at", "feature_2", "at_2", "output"], ["value", "low", "high"]
CURVES_LEGEND = (
    " Bands are 95% intervals, and grey bars show where the rows lie, by weight if there is one. "
    "A line is faint between two points that are far apart, where nothing was measured."
)
_ICE_LEGEND = " The thin grey marks are single rows (ICE), whose mean over all rows is the curve."
_PAIR_LEGEND = " Crosses mark cells without rows."
_MOST_SAID = 3


class EffectResult(Result):
    # These name the curves, describe them, and say whether they are changes from the mean.
    _label: ClassVar[str]
    _note: ClassVar[str]
    _is_local: ClassVar[bool] = False

    scale: Scale
    effects: list[Effect]

    def to_frame(self) -> pd.DataFrame:
        return pd.concat(self.frame_chunks(), ignore_index=True)

    def frame_chunks(self) -> Iterator[pd.DataFrame]:
        has_segments = self._by is not None
        yield tidy([], _LABELS + ["segment"] * has_segments, _NUMBERS)
        for effect in self.effects:
            frame = _points(effect)
            if has_segments:
                text = where_text(effect.segment) if effect.segment else None
                frame.insert(len(_LABELS), "segment", pd.Series(text, frame.index, object))
            yield frame

    def sections(self) -> Iterator[Section]:
        subjects = by_subject(self.effects)
        widest = sorted(subjects, key=lambda own: -max(map(reach, own)))
        shown = widest[: most_features(MOST_PANELS)]
        singles = [one for own in shown for one in own if len(one.features) == 1]
        note = self._sentences() + self._searched_segments(widest) + CURVES_LEGEND * bool(singles)
        note += _ICE_LEGEND * any(one.ice for one in singles)
        note += _PAIR_LEGEND * any(len(own[0].features) == 2 for own in shown)
        note += SEGMENTS_LEGEND * any(one.segment for one in singles)
        yield Section(
            "Effects",
            note + left_out(len(shown), len(subjects), "widest effects"),
            [chart for own in shown for chart in self._charts(own)],
            # A pair's extremes may lie in cells without rows.
            self._extremes([own for own in shown if len(own[0].features) == 1]),
        )

    @property
    def _by(self) -> object:
        return getattr(vars(self)["params"], "by", None)

    def _searched_segments(self, subjects: list[list[Effect]]) -> str:
        """Says what `by="auto"` found, which a reader without the charts would not learn."""
        by = self._by
        found = {
            own[0].features[0]: dict.fromkeys(where_text(e.segment) for e in own if e.segment)
            for own in subjects
            if len(own[0].features) == 1
            if (by.get(own[0].features[0]) if isinstance(by, Mapping) else by) == "auto"
        }
        sentences = [
            f" The effect of {named([name])} differs among the rows where {'; where '.join(own)}."
            for name, own in found.items()
            if own
        ][:_MOST_SAID]
        if names := [name for name, own in found.items() if not own]:
            sentences += [f" No segment was found in which the effect of {named(names)} differs."]
        return "".join(sentences)

    def _sentences(self) -> str:
        return self._note

    def _axis(self, output: Label | None) -> str:
        return scale_title(self.scale, output, self._is_local)

    def _charts(self, effects: list[Effect]) -> Iterator[Spec]:
        first = effects[0]
        if len(first.features) == 2:
            axis = self._axis(max(effects, key=reach).output)
            yield pair_chart(effects, self.scale, self._is_local, axis=axis)
            return
        segments, effects = effects, [one for one in effects if not one.segment]
        shown = most_moved(effects, len(COLOURS))
        notes = [f"The {len(shown)} outputs that move most, of {len(effects)}"] * (shown != effects)
        if len(segments) > len(effects):
            for one in shown:
                own = [other for other in segments if other.output == one.output]
                yield segment_chart(own, self._axis(one.output), notes)
        elif len(effects) == 1 or first.ice:  # several outputs' single rows could not be told apart
            for one in shown:
                yield curve_chart(one, self._axis(one.output), [line(self._label, one)], notes)
        else:
            lines = [line(str(one.output), one) for one in shown]
            yield curve_chart(first, self._axis(None), lines, notes)

    def _extremes(self, subjects: list[list[Effect]]) -> Table | None:
        lowest, highest = f"Lowest {self._label}", f"Highest {self._label}"
        subjects = [[one for one in own if not one.segment] for own in subjects]
        header = ["Feature", "Output", lowest, "at", highest, "at"]
        rows = [_ends(one) for own in subjects for one in most_moved(own, len(COLOURS))]
        if all(len(own) == 1 for own in subjects):
            header, *rows = (row[:1] + row[2:] for row in [header, *rows])
        return Table(header, rows) if rows else None


def _ends(effect: Effect) -> list[str]:
    values, grid = np.array(effect.values), effect.grid[0]
    points = grid_text(grid) if effect.categorical[0] else axis_text(grid)
    low, high = column_text([values.min(), values.max()], digits_for(values))
    where = [shorten(points[i], 40) for i in (values.argmin(), values.argmax())]
    return [effect.features[0], shorten(effect.output, 40), low, where[0], high, where[1]]


def _points(effect: Effect) -> pd.DataFrame:
    """Makes a row for each point of the grid, and a last one for gaps."""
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
