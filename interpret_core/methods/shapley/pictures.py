"""The four pictures of Shapley values, and the sections that hold them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from interpret_core.display.chart import Spec
from interpret_core.display.charts.axes import feature_axis
from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.dots import Swarm, scatter_chart, swarm_chart
from interpret_core.display.charts.waterfall import waterfall_chart
from interpret_core.display.numbers import digits_for, number, point_text
from interpret_core.display.sections import (
    MOST_BARS,
    Section,
    Table,
    bar_table,
    left_out,
    most_features,
)
from interpret_core.errors import all_of, counted
from interpret_core.methods.shapley.attribution import (
    Attribution,
    Cell,
    RowSample,
    sampled_positions,
)
from interpret_core.planning.results import Importance, Scale, scale_title
from interpret_core.types import Floats, Label

_MOST_SWARMS, _MOST_LEVELS, _MOST_STEPS, _MOST_PANELS, _MOST_OUTPUTS = 10, 16, 10, 6, 12
# Up to this many rows each get a waterfall. More get the pictures of many rows.
FEW_ROWS = 6
RAW_NOTE = " The raw score is on the model's link scale, such as log-odds or a logarithm."


class _Row(NamedTuple):
    """One row's way from the base to its prediction, for one output."""

    output: Label | None
    base: float
    prediction: float
    values: Floats
    errors: list[float] | None


@dataclass
class Pictures:
    """Draws a result, whose fields it is given. Outputs go by their position in `attributions`."""

    scale: Scale
    classes: list[Label] | None
    features: list[str]
    categorical: list[str]
    importances: list[Importance]
    attributions: list[Attribution]
    data: Sequence[list[Cell]]
    sample: RowSample | None
    n_rows: int
    # This is true if `max_rows` has made the `n_rows` a sample of the table.
    is_sampled: bool
    seed: int
    background_rows: int
    has_threshold: bool

    def sections(self, example: int = 0) -> Iterator[Section]:
        """Of many rows, the one at the position `example` gets a waterfall."""
        n_held = len(self.data)
        if self.n_rows > 1:
            yield self._importance_section()
        if n_held > FEW_ROWS:
            yield from self._sections_of_many_rows()
        if n_held:
            yield self._row_section(range(n_held) if n_held <= FEW_ROWS else [example])

    def beeswarms(self) -> list[Spec]:
        """Draws one panel for each output. Of very many, it takes those that matter most."""
        n_outputs, bases = len(self.attributions), np.array([a.base for a in self.attributions])
        # On the raw scale a rare class has large values, so classes go by how likely they are.
        sizes = self._sizes.sum(axis=0) if self.scale == "prediction" else bases
        shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_OUTPUTS]).tolist()
        which = "targets that move most" if self.scale == "prediction" else "likeliest classes"
        choice = f"Drawn: the {len(shown)} {which}, of {n_outputs:,}" * (len(shown) < n_outputs)
        return [self.beeswarm(output, choice) for output in shown]

    def beeswarm(self, output: int, choice: str = "") -> Spec:
        one, values = self.attributions[output], np.asarray(self._dots.values[output])
        swarms = [
            Swarm(self.features[column], values[:, column], self._ranks(column))
            for column in self._leading(output)[: most_features(_MOST_SWARMS)]
        ]
        notes = [self._which_rows, self._which_output(one.output), choice]
        notes += _which_features(len(swarms), len(self.features))
        return swarm_chart("Each row's Shapley values", notes, self._axis(one), swarms)

    def dependence(self, column: int, output: int | None) -> Spec:
        why = ": the one that it moves most" * (output is None and len(self.attributions) > 1)
        if output is None:
            output = int(np.argmax(self.importances[column].values))
        one, values = self.attributions[output], np.asarray(self._dots.values[output])[:, column]
        notes = [self._which_rows, self._which_output(one.output, why)]
        points = self._points(column)
        if points.nunique() < 3:
            return self._by_level(column, values, self._axis(one), notes)
        is_placed = points.notna().to_numpy()
        x, place = feature_axis(np.unique(points[is_placed]).tolist(), notes)
        if n_gaps := np.count_nonzero(~is_placed):
            mean = number(values[~is_placed].mean(), "+")
            notes.append(f"Rows without a finite value: {n_gaps:,}, with a mean of {mean}")
        along, name = place(points[is_placed].tolist()), self.features[column]
        return scatter_chart(name, notes, x, along, self._axis(one), values[is_placed])

    def waterfall(self, position: int, output: int | None) -> Spec:
        row, first = self._row(position, output), self.attributions[0]
        steps = [(label, amount) for label, amount, _ in self._steps(position, row)]
        notes = [self._which_output(row.output)]
        if first.predicted_classes:
            opening = "The decision is" if self.has_threshold else "The model predicts"
            notes.append(f"{opening} {first.predicted_classes[position]}")
        start, end = ("Mean of the background", row.base), ("This row", row.prediction)
        axis = scale_title(self.scale, row.output)
        return waterfall_chart(f"Row {first.rows[position]}", axis, start, steps, end, notes)

    def _importance_section(self) -> Section:
        shown = sorted(self.importances, key=lambda one: -one.mean)[: most_features(MOST_BARS)]
        bars = [Bar(one.feature, one.mean, one.ci) for one in shown]
        axis, first = "Mean absolute Shapley value", self.attributions[0]
        what = scale_words(self.scale, first.output)
        rows = f"a random {self.n_rows:,} rows" if self.is_sampled else all_of(self.n_rows, "row")
        notes = [f"Over {rows}", self._which_output(first.output)]
        if len(self.attributions) > 1:
            what = f"{scale_words(self.scale, None)} of an output"
            kind = "targets" if self.scale == "prediction" else "classes"
            notes[1] = f"The mean of {len(self.attributions):,} {kind}"
        notes += _which_features(len(bars), len(self.features))
        note = (
            f"How far each feature moves a row's {what} from its mean over the background, up or "
            f"down, on average over {rows}.{self._method}"
        )
        return Section(
            "Shapley importance",
            note + left_out(len(bars), len(self.features), "largest"),
            [bar_chart("Shapley importance", axis, bars, notes)],
            bar_table(axis, bars),
        )

    def _sections_of_many_rows(self) -> Iterator[Section]:
        swarms = self.beeswarms()
        dots = "Each dot is a row. Crowds of dots are thinned."
        note = (
            f"{dots} To the right of zero, the feature raises the row's prediction. The colour is "
            "the rank of the row's own value, and grey where that is a category or is missing."
            + left_out(_MOST_SWARMS, len(self.features), "most important features")
            + left_out(len(swarms), len(self.attributions), "leading outputs")
        )
        yield Section("Shapley values of the rows", note, swarms)
        leading = self._leading(None)[: min(most_features(_MOST_PANELS), _MOST_PANELS)]
        columns = [c for c in leading if self.importances[c].mean]
        note = (
            f"What a feature adds, against its own value. {dots} Where rows with one value get "
            "different amounts, the feature acts together with others"
            f"{'' if self.attributions[0].errors is None else ', or the sampling shows'}."
            + left_out(len(columns), len(self.features), "most important features")
        )
        if columns:
            yield Section("Shapley dependence", note, [self.dependence(c, None) for c in columns])

    def _row_section(self, positions: Sequence[int]) -> Section:
        one = self._row(positions[0], None)
        note = (
            "The features lead, one after another, from the mean prediction over the background "
            f"to the row's own. Rows count from 0.{self._method * (self.n_rows == 1)}"
        )
        charts = [self.waterfall(position, None) for position in positions]
        if len(positions) > 1:
            return Section("Why these rows", note, charts)
        digits, width = digits_for([one.base, one.prediction]), 2 + (one.errors is not None)
        rows = [
            ["Mean of the background", number(one.base, digits=digits), ""],
            *([label, number(x, "+"), error] for label, x, error in self._steps(positions[0], one)),
            ["This row", number(one.prediction, digits=digits), ""],
        ]
        header = ["Step", scale_title(self.scale, one.output), "Standard error"]
        table = Table(header[:width], [row[:width] for row in rows])
        return Section(f"Why row {self.attributions[0].rows[positions[0]]}", note, charts, table)

    @property
    def _method(self) -> str:
        how = "exact" if self.attributions[0].errors is None else "sampled"
        size, link = counted(self.background_rows, "row"), RAW_NOTE * (self.scale == "raw")
        return f" The values are {how}, against a background of {size}.{link}"

    def _steps(self, position: int, one: _Row) -> list[tuple[str, float, str]]:
        """Gives labels, amounts and errors, from the largest down. The smallest are added up."""
        values, cells = one.values, self.data[position]
        order = np.argsort(-np.abs(values), kind="stable")
        n_shown = min(max(int(np.count_nonzero(values)), 1), most_features(_MOST_STEPS))
        n_shown += len(order) == n_shown + 1
        steps = [
            (
                f"{self.features[j]} = {cell_text(cells[j])}",
                float(values[j]),
                number(one.errors[j], digits=2) if one.errors else "",
            )
            for j in order[:n_shown]
        ]
        if len(rest := order[n_shown:]):
            steps.append((counted(len(rest), "other feature"), float(values[rest].sum()), ""))
        return steps

    def _by_level(self, column: int, values: Floats, axis: str, notes: list[str]) -> Spec:
        """Draws the levels that weigh most, so that a rare one with a large effect stays."""
        rows = defaultdict(list)
        for row, cell in enumerate(self._cells[column]):
            rows[cell_text(cell, digits=15)].append(row)
        sizes = Counter({level: float(values[own] @ values[own]) for level, own in rows.items()})
        swarms = [
            Swarm(level, values[rows[level]], None) for level, _ in sizes.most_common(_MOST_LEVELS)
        ]
        if len(rows) > len(swarms):
            notes.append(f"The {_MOST_LEVELS} of {len(rows):,} levels that move the rows most")
        swarms.sort(key=lambda swarm: -swarm.values.mean())
        return swarm_chart(self.features[column], notes, axis, swarms)

    def _row(self, position: int, output: int | None) -> _Row:
        """Unless an output is named, it is the one that the row's reasons explain."""
        one = self._likeliest(position) if output is None else self.attributions[output]
        values, prediction = np.array(one.values[position]), one.predictions[position]
        errors = None if one.errors is None else one.errors[position]
        if output is None and one.reasons_for == "predicted_class" and one.predicted_classes:
            label, whole = one.predicted_classes[position], float(self.scale == "probability")
            if self.classes and label != one.output:  # the other of two classes mirrors this one
                return _Row(label, whole - one.base, whole - prediction, 0 - values, errors)
        return _Row(one.output, one.base, prediction, values, errors)

    def _likeliest(self, position: int) -> Attribution:
        if self.scale == "prediction":
            return self.attributions[0]
        labels = self.attributions[0].predicted_classes
        label = labels[position] if labels else None
        return max(self.attributions, key=lambda a: (a.output == label, a.predictions[position]))

    def _leading(self, output: int | None) -> list[int]:
        sizes = self._sizes.sum(axis=1) if output is None else self._sizes[:, output]
        columns: list[int] = np.argsort(-sizes, kind="stable").tolist()
        return columns

    @cached_property
    def _dots(self) -> RowSample:
        """The rows to draw. They are the same whether or not the result holds all rows."""
        if self.sample:
            return self.sample
        n_held, width = len(self.data), len(self.features) * len(self.attributions)
        drawn = sampled_positions(n_held, n_held, width, self.seed).tolist()
        return RowSample.model_construct(
            rows=[self.attributions[0].rows[i] for i in drawn],
            values=[np.asarray(one.values)[drawn] for one in self.attributions],
            data=[self.data[i] for i in drawn],
        )

    @cached_property
    def _cells(self) -> list[tuple[Cell, ...]]:
        """The drawn rows' own values, by feature."""
        return list(zip(*self._dots.data, strict=True))

    @property
    def _which_rows(self) -> str:
        n_drawn, n_held = len(self._dots.rows), len(self.data)
        if self.sample is None and n_held < self.n_rows:  # a stored result may have no sample
            return f"From the first {n_held:,} of {self.n_rows:,} rows"
        if self.is_sampled:
            return f"From a random {counted(n_drawn, 'row')}"
        if n_drawn < self.n_rows:
            return f"From a random {n_drawn:,} of {self.n_rows:,} rows"
        return f"From {all_of(n_drawn, 'row')}"

    def _which_output(self, label: Label | None, why: str = "") -> str:
        """Says nothing where the axis tells all: for one target, or for one of two classes."""
        if self.classes and len(self.classes) > 2:
            return f"Class {label}, of {len(self.classes):,} classes{why}"
        if not self.classes and len(self.attributions) > 1:
            return f"Output {label}, of {len(self.attributions):,} outputs{why}"
        return ""

    @cached_property
    def _sizes(self) -> Floats:
        return np.array([one.values for one in self.importances])

    def _points(self, column: int) -> "pd.Series[Any]":
        """Gives the drawn rows' own numbers or times. Any other value is a gap here."""
        cells = pd.Series(self._cells[column], dtype=object)
        if self.features[column] in self.categorical:
            return cells.where(np.zeros(len(cells), bool))
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        return numbers.where(np.isfinite(numbers)) if numbers.notna().any() else cells

    def _ranks(self, column: int) -> Floats:
        """Ranks run from 0 to 1, and are NaN for a category or a gap."""
        points = self._points(column).dropna()
        ranks = np.full(len(self._dots.rows), np.nan)
        if points.nunique() > 1:
            along = feature_axis(np.unique(points).tolist(), [])[1](points.tolist())
            own = pd.Series(along).rank().to_numpy()
            ranks[points.index] = (own - own.min()) / np.ptp(own)
        return ranks

    def _axis(self, attribution: Attribution) -> str:
        return f"Added to the {scale_words(self.scale, attribution.output)}"


def _which_features(n_shown: int, n_all: int) -> list[str]:
    return [f"The {n_shown} most important of {n_all:,} features"] * (n_shown < n_all)


def scale_words(scale: Scale, output: Label | None) -> str:
    """Names the scale as it stands within a sentence."""
    title = scale_title(scale, output)
    return title[:1].lower() + title[1:]


def cell_text(cell: Cell, digits: int = 5) -> str:
    if isinstance(cell, dict):
        return ", ".join(cell_text(own, digits) for own in cell.values())
    return "(missing)" if cell is None else point_text(cell, digits)
