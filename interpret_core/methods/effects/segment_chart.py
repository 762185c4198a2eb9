"""A feature's curves by segment, in one chart."""

from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from interpret_core.display.chart import Spec
from interpret_core.display.charts.lines import Line
from interpret_core.display.charts.style import COLOURS
from interpret_core.display.text import shorten, width
from interpret_core.errors import counted
from interpret_core.methods.cuts import Condition, group_text, where_text
from interpret_core.methods.effects.effect import Effect, curve_chart, line

SEGMENTS_LEGEND = (
    " A segment's curve rests on its own rows, and is drawn only over the values that they have."
)
_LEGEND_WIDTH = 22


def segment_chart(effects: list[Effect], axis: str, notes: list[str]) -> Spec:
    """The effects are of one output, and the first is that of all rows."""
    whole, *segments = effects
    sizes = [one.segment_rows or 0 for one in segments]
    largest = np.sort(np.argsort(np.negative(sizes), kind="stable")[: len(COLOURS) - 1])
    shown = [segments[i] for i in largest]
    labels, key = _labels(shown)
    if len(shown) < len(segments):
        key.append(f"The {len(shown)} largest of {counted(len(segments), 'segment')}")
    lines = [_where_rows_lie(label, one) for label, one in zip(labels, shown, strict=True)]
    lines = [replace(line("All rows", whole), band=None), *lines]
    return curve_chart(whole, axis, lines, [*key, *notes])


def _labels(segments: list[Effect]) -> tuple[list[str], list[str]]:
    """Gives the legend's labels, and the notes that say what they stand for."""
    rules = [one.segment or [] for one in segments]
    columns = {condition.column for rule in rules for condition in rule}
    texts = [_short_text(rule[0]) for rule in rules]
    if len(columns) == 1 and max(map(width, texts)) <= _LEGEND_WIDTH:
        return texts, [f"By {shorten(columns.pop(), 60)!r}"]
    letters = list(ascii_uppercase[: len(rules)])
    return letters, [f"{a}: {where_text(rule)}" for a, rule in zip(letters, rules, strict=True)]


def _short_text(condition: Condition) -> str:
    if condition.low is None or condition.high is None:
        return group_text(condition)
    return group_text(condition).removeprefix("over ").replace(", up to ", " to ")


def _where_rows_lie(label: str, effect: Effect) -> Line:
    own, filled = line(label, effect), np.flatnonzero(effect.counts or ())
    if not len(filled):
        return own
    if not effect.categorical[0]:
        # ALE counts the rows between two points, and partial dependence those near one.
        is_between = len(effect.counts or ()) < len(own.grid)
        grid = np.array(own.grid)
        ends = grid[np.concatenate([filled, filled + is_between])]
        filled = np.flatnonzero((grid >= min(ends)) & (grid <= max(ends)))
    band = None if own.band is None else own.band[filled]
    return replace(
        own, grid=[own.grid[i] for i in filled.tolist()], values=own.values[filled], band=band
    )
