"""Decisions and their reasons, as the page and the table of a result show them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import number
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out
from interpret_core.errors import all_of
from interpret_core.methods.shapley.attribution import Attribution, Reason, ReasonCount
from interpret_core.methods.shapley.pictures import FEW_ROWS, cell_text, scale_words
from interpret_core.planning.results import Scale
from interpret_core.types import Label


@dataclass
class Letters:
    """Shows a result that has a decision rule, whose fields it is given."""

    scale: Scale
    features: list[str]
    attributions: list[Attribution]
    counts: list[ReasonCount]
    counted_rows: int
    n_rows: int
    favourable: Label | None

    @property
    def example(self) -> int:
        """The position of the first row that lacks the favourable outcome, if there is one."""
        decisions = self.attributions[0].predicted_classes or ()
        return next((i for i, label in enumerate(decisions) if label != self.favourable), 0)

    def sections(self) -> Iterator[Section]:
        n_held = len(self.attributions[0].rows)
        if self.n_rows > FEW_ROWS:
            yield self._count_section()
        yield from map(self._row_section, range(n_held) if n_held <= FEW_ROWS else [self.example])

    def columns(self, one: Attribution, part: slice) -> dict[str, Any]:
        """Gives further columns for the tidy table, which has a line for each row and feature."""
        width, n_rows = len(self.features), len(one.rows[part])
        places = {name: place for place, name in enumerate(self.features)}
        ranks = np.full(n_rows * width, np.nan)
        words = np.full((2, len(ranks)), None, object)
        for row, reasons in enumerate(one.reasons[part]):
            for rank, reason in enumerate(reasons, 1):
                line = row * width + places[reason.feature]
                ranks[line], words[:, line] = rank, (reason.code, reason.text)
        decisions = one.predicted_classes[part] if one.predicted_classes else [None] * n_rows
        probabilities = one.probabilities[part] if one.probabilities else [np.nan] * n_rows
        given = {count.feature: count.rows for count in self.counts}
        return {
            "decision": pd.Series(np.array(decisions, object).repeat(width), dtype=object),
            "probability": np.repeat(probabilities, width).astype(float),
            "reason": ranks,
            "code": pd.Series(words[0], dtype=object),
            "text": pd.Series(words[1], dtype=object),
            "times_given": np.tile([given.get(name, 0) for name in self.features], n_rows),
        }

    def _count_section(self) -> Section:
        heading, whom = "How often each reason is given", all_of(self.n_rows, "row")
        if self.favourable is not None:
            whom = f"the rows that do not get {self.favourable!r}"
            whom += f" ({self.counted_rows:,} of {self.n_rows:,})"
        if not self.counts:
            return Section(heading, f"No reason is given among {whom}.")
        shown = self.counts[:MOST_BARS]
        note = (
            f"The reasons of {whom}. A row can have several. One that is worth less than a "
            "twentieth of all that pushes its way is not given."
            + left_out(len(shown), len(self.counts), "commonest")
        )
        bars = [Bar(_label(one), one.rows) for one in shown]
        chart = bar_chart("Reasons", "Rows that get the reason", bars, [f"Among {whom}"])
        rows = [
            [_label(one), f"{one.rows:,}", f"{one.share:.1%}", f"{one.first:,}"] for one in shown
        ]
        return Section(heading, note, [chart], Table(["Reason", "Rows", "Share", "First"], rows))

    def _row_section(self, position: int) -> Section:
        one = self._speaking(position)
        heading, note = f"Reasons for row {one.rows[position]}", "Rows count from 0. "
        if one.predicted_classes:
            note += f"The decision is {one.predicted_classes[position]!r}"
            if one.probabilities:
                chance = number(one.probabilities[position], digits=4)
                note += f", and the probability of {one.output!r} is {chance}"
            note += ". "
        against = f"against {self.favourable!r}"
        if one.reasons_for != "unfavourable":
            is_own = one.reasons_for == "predicted_class"
            against = "for it" if is_own else f"for a higher {scale_words(self.scale, one.output)}"
        if not (reasons := one.reasons[position]):
            return Section(
                heading, f"{note}Compared with the background, nothing speaks {against}."
            )
        note += f"This is what speaks {against}, the strongest reason first."
        rows = [[_label(r), _values(r), number(r.contribution)] for r in reasons]
        header = ["Reason", "The row's values", f"Effect on the {scale_words(self.scale, None)}"]
        return Section(heading, note, table=Table(header, rows))

    def _speaking(self, position: int) -> Attribution:
        """Of several classes, the row's own gives the probability."""
        decisions = self.attributions[0].predicted_classes
        own = (a for a in self.attributions if decisions and a.output == decisions[position])
        return next(own, self.attributions[0])


def _values(reason: Reason) -> str:
    """A code's text does not name its columns, so their values do."""
    cells = reason.value if isinstance(reason.value, dict) else {reason.feature: reason.value}
    return ", ".join(f"{name} = {cell_text(cell)}" for name, cell in cells.items())


def _label(reason: Reason | ReasonCount) -> str:
    words = reason.feature if reason.code is None else f"{reason.code}: {reason.text}"
    return "(protected) " * reason.protected + words
