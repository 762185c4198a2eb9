"""The four pictures of Shapley values, and the sections that hold them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.display.chart import Spec
from interpret_core.display.charts.axes import feature_axis
from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.dots import Swarm, scatter_chart, swarm_chart
from interpret_core.display.charts.waterfall import waterfall_chart
from interpret_core.display.numbers import digits_for, number, point_text
from interpret_core.display.sections import MOST_BARS, Section, Table, bar_table, left_out
from interpret_core.errors import counted
from interpret_core.methods.shapley.attribution import Attribution, Cell
from interpret_core.planning.results import Importance, Scale, scale_title
from interpret_core.types import Floats, Label

_MOST_SWARMS, _MOST_LEVELS, _MOST_STEPS, _MOST_PANELS, _MOST_OUTPUTS = 10, 16, 10, 6, 3
# Up to this many rows each get a waterfall. More get the pictures of many rows.
_FEW_ROWS = 6
RAW_NOTE = " The raw score is on the model's link scale, such as log-odds or a logarithm."


@dataclass
class Pictures:
    """Its fields are a result's."""

    scale: Scale
    features: list[str]
    categorical: list[str]
    importances: list[Importance]
    attributions: list[Attribution]
    data: list[list[Cell]]
    n_rows: int
    background_rows: int

    def sections(self) -> Iterator[Section]:
        n_held = len(self.data)
        if self.n_rows > 1:
            yield self._importance_section()
        if n_held > _FEW_ROWS:
            yield from self._sections_of_many_rows()
        if n_held:
            yield self._row_section(range(n_held if n_held <= _FEW_ROWS else 1))

    def beeswarm(self, attribution: Attribution) -> Spec:
        values = np.array(attribution.values)
        swarms = [
            Swarm(self.features[column], values[:, column], self._ranks(column))
            for column in self._leading(attribution)[:_MOST_SWARMS]
        ]
        return swarm_chart("Each row's Shapley values", [], self._axis(attribution), swarms)

    def dependence(self, column: int, attribution: Attribution | None) -> Spec:
        one = attribution or self.attributions[int(np.argmax(self.importances[column].values))]
        name, values = self.features[column], np.array([own[column] for own in one.values])
        points = self._points(column)
        if points.nunique() < 3:
            return self._by_level(column, values, self._axis(one))
        notes: list[str] = []
        is_placed = points.notna().to_numpy()
        x, place = feature_axis(np.unique(points[is_placed]).tolist(), notes)
        if n_gaps := np.count_nonzero(~is_placed):
            mean = number(values[~is_placed].mean(), "+")
            notes.append(f"Rows without a finite value: {n_gaps:,}, with a mean of {mean}")
        along = place(points[is_placed].tolist())
        return scatter_chart(name, notes, x, along, self._axis(one), values[is_placed])

    def waterfall(self, position: int, attribution: Attribution | None) -> Spec:
        one = attribution or self._likeliest(position)
        steps = [(label, amount) for label, amount, _ in self._steps(position, one)]
        axis = scale_title(self.scale, one.output)
        ends = ("Mean of the background", one.base), ("This row", one.predictions[position])
        return waterfall_chart(f"Row {one.rows[position]}", axis, ends[0], steps, ends[1])

    def _importance_section(self) -> Section:
        shown = sorted(self.importances, key=lambda one: -one.mean)[:MOST_BARS]
        bars = [Bar(one.feature, one.mean, one.ci) for one in shown]
        axis, first = "Mean absolute Shapley value", self.attributions[0]
        what = scale_words(self.scale, first.output)
        if len(self.attributions) > 1:
            what = f"{scale_words(self.scale, None)} of an output"
        note = (
            f"How far each feature moves a row's {what} from its mean over the background, up or "
            f"down, on average over all {self.n_rows:,} rows.{self._method}"
        )
        return Section(
            "Shapley importance",
            note + left_out(len(bars), len(self.features), "largest"),
            [bar_chart("Shapley importance", axis, bars)],
            bar_table(axis, bars),
        )

    def _sections_of_many_rows(self) -> Iterator[Section]:
        n_held, shown = len(self.data), self.attributions[:_MOST_OUTPUTS]
        which = f"the first {n_held:,}" if n_held < self.n_rows else f"the {n_held:,}"
        dots = f"Each dot is one of {which} rows; crowds are thinned, and the extremes kept."
        note = (
            f"{dots} To the right of zero, the feature raises the row's prediction. The colour is "
            "the rank of the row's own value, and grey where that is a category or is missing."
            + left_out(_MOST_SWARMS, len(self.features), "most important features")
            + left_out(len(shown), len(self.attributions), "first outputs")
        )
        yield Section("Shapley values of the rows", note, [self.beeswarm(one) for one in shown])
        columns = [c for c in self._leading(None)[:_MOST_PANELS] if self.importances[c].mean]
        note = (
            f"What a feature adds, against its own value. {dots} Where rows with one value get "
            "different amounts, the feature acts together with others"
            f"{'' if shown[0].errors is None else ', or the sampling shows'}."
            + left_out(len(columns), len(self.features), "most important features")
        )
        if columns:
            yield Section("Shapley dependence", note, [self.dependence(c, None) for c in columns])

    def _row_section(self, positions: Sequence[int]) -> Section:
        one = self._likeliest(0)
        note = (
            "The features lead, one after another, from the mean prediction over the background "
            f"to the row's own. Rows count from 0.{self._method * (self.n_rows == 1)}"
        )
        charts = [self.waterfall(position, None) for position in positions]
        if len(positions) > 1:
            return Section("Why these rows", note, charts)
        digits, width = digits_for([one.base, one.predictions[0]]), 2 + (one.errors is not None)
        rows = [
            ["Mean of the background", number(one.base, digits=digits), ""],
            *([label, number(x, "+"), error] for label, x, error in self._steps(0, one)),
            ["This row", number(one.predictions[0], digits=digits), ""],
        ]
        header = ["Step", scale_title(self.scale, one.output), "Standard error"]
        table = Table(header[:width], [row[:width] for row in rows])
        return Section(f"Why row {one.rows[0]}", note, charts, table)

    @property
    def _method(self) -> str:
        how = "exact" if self.attributions[0].errors is None else "sampled"
        size, link = counted(self.background_rows, "row"), RAW_NOTE * (self.scale == "raw")
        return f" The values are {how}, against a background of {size}.{link}"

    def _steps(self, position: int, one: Attribution) -> list[tuple[str, float, str]]:
        """Labels, amounts and errors, from the largest down. The smallest are added up."""
        values, cells = np.array(one.values[position]), self.data[position]
        order = np.argsort(-np.abs(values), kind="stable")
        n_shown = min(max(int(np.count_nonzero(values)), 1), _MOST_STEPS)
        n_shown += len(order) == n_shown + 1
        steps = [
            (
                f"{self.features[j]} = {_cell_text(cells[j])}",
                float(values[j]),
                number(one.errors[position][j], digits=2) if one.errors else "",
            )
            for j in order[:n_shown]
        ]
        if len(rest := order[n_shown:]):
            steps.append((f"{len(rest):,} other features", float(values[rest].sum()), ""))
        return steps

    def _by_level(self, column: int, values: Floats, axis: str) -> Spec:
        """The levels that weigh most, so that a rare one with a large effect stays."""
        rows = defaultdict(list)
        for row, cells in enumerate(self.data):
            rows[_cell_text(cells[column], digits=15)].append(row)
        sizes = Counter({level: float(values[own] @ values[own]) for level, own in rows.items()})
        swarms = [
            Swarm(level, values[rows[level]], None) for level, _ in sizes.most_common(_MOST_LEVELS)
        ]
        notes = [f"The {_MOST_LEVELS} of {len(rows):,} levels that move the rows most"]
        swarms.sort(key=lambda swarm: -swarm.values.mean())
        return swarm_chart(self.features[column], notes * (len(rows) > len(swarms)), axis, swarms)

    def _likeliest(self, position: int) -> Attribution:
        if self.scale == "prediction":
            return self.attributions[0]
        return max(self.attributions, key=lambda one: one.predictions[position])

    def _leading(self, attribution: Attribution | None) -> list[int]:
        outputs = [k for k, one in enumerate(self.attributions) if attribution in (None, one)]
        columns: list[int] = np.argsort(
            -self._sizes[:, outputs].sum(axis=1), kind="stable"
        ).tolist()
        return columns

    @cached_property
    def _sizes(self) -> Floats:
        return np.array([one.values for one in self.importances])

    def _points(self, column: int) -> "pd.Series[Any]":
        """The rows' own numbers or times. Any other value is a gap here."""
        cells = pd.Series([row[column] for row in self.data], dtype=object)
        if self.features[column] in self.categorical:
            return cells.where(np.zeros(len(cells), bool))
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        return numbers.where(np.isfinite(numbers)) if numbers.notna().any() else cells

    def _ranks(self, column: int) -> Floats:
        """From 0 to 1, or NaN."""
        points = self._points(column).dropna()
        ranks = np.full(len(self.data), np.nan)
        if points.nunique() > 1:
            along = feature_axis(np.unique(points).tolist(), [])[1](points.tolist())
            own = pd.Series(along).rank().to_numpy()
            ranks[points.index] = (own - own.min()) / np.ptp(own)
        return ranks

    def _axis(self, attribution: Attribution) -> str:
        return f"Added to the {scale_words(self.scale, attribution.output)}"


def scale_words(scale: Scale, output: Label | None) -> str:
    """Within a sentence."""
    title = scale_title(scale, output)
    return title[:1].lower() + title[1:]


def _cell_text(cell: Cell, digits: int = 5) -> str:
    if isinstance(cell, dict):
        return ", ".join(_cell_text(own, digits) for own in cell.values())
    return "(missing)" if cell is None else point_text(cell, digits)
