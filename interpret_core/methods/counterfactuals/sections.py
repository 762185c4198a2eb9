"""The sentences, charts and tables of a page of counterfactuals."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import digits_for, number, percent
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out
from interpret_core.errors import counted
from interpret_core.methods.counterfactuals.schemas import (
    Counterfactual,
    CounterfactualsParams,
    EarlierAdvice,
    Option,
    Recourse,
)
from interpret_core.planning.rule import Bounds
from interpret_core.types import Label

_MOST_ROWS = 25
_COST = (
    "A cost is 0.1 for each change, plus how far the value moves through the reference: 0.25 "
    "passes a quarter of its rows. A changed level counts as 0.5."
)
_NO_OPTION = {
    "impossible": "No allowed change gives the outcome. This is proved.",
    "not_found": "No option was found, though one may exist.",
}


def verdict(
    params: CounterfactualsParams, whole: Recourse, earlier: EarlierAdvice | None
) -> Iterator[tuple[str, str]]:
    outcome = _outcome(params.to)
    if not whole.rows:
        yield "Recourse", f"Every row has {outcome} already."
    else:
        text = (
            f"{counted(whole.rows, 'row', 'lack')} {outcome}. With up to "
            f"{counted(params.max_changes, 'change')}, {percent(whole.share_found or 0)} can get it"
        )
        text += f", at a median cost of {whole.median_cost:.2f}." if whole.median_cost else "."
        if whole.share_impossible:
            text += (
                f" For {percent(whole.share_impossible)} it is proved that nothing allowed works."
            )
        yield "Recourse", text
    if earlier and earlier.share_valid is not None:
        text = (
            f"Under the model in 'against', {counted(earlier.rows, 'row')} got advice. Under this "
            f"model, {percent(earlier.share_valid)} of it still works."
        )
        yield "Earlier advice", text
    elif earlier:
        yield "Earlier advice", "Under the model in 'against', no row got advice."


def lone_advice(held: Sequence[Counterfactual]) -> Iterator[tuple[str, str]]:
    """Where only one row lacks the outcome, its options are the answer."""
    lacking = [one for one in held if one.status != "already"]
    for place, own in enumerate(lacking[0].options if len(lacking) == 1 else (), 1):
        yield f"Option {place}", f"Change {_option_text(own)}, at a cost of {own.cost:.2f}."


def advice_section(whole: Recourse) -> Iterator[Section]:
    if not whole.advice:
        return
    bars = [Bar(str(one), 100 * one.share) for one in whole.advice]
    chart = bar_chart("The commonest advice", "% of the rows that have an option", bars)
    note = (
        "These changes are most often part of a row's cheapest option. They are advice about the "
        "model, and promise nothing about the world."
    )
    rows = [[str(one), percent(one.share)] for one in whole.advice]
    yield Section("The commonest advice", note, [chart], Table(["Advice", "Rows"], rows))


def group_sections(recourse: Sequence[Recourse]) -> Iterator[Section]:
    for column, entries in groupby(recourse, lambda one: one.column):
        groups = [one for one in entries if one.rows]
        largest = sorted(groups, key=lambda one: -one.rows)[:MOST_BARS]
        shown = {
            f"{one.level} ({counted(one.rows, 'row')})": one for one in groups if one in largest
        }
        shares = [Bar(name, 100 * (one.share_found or 0)) for name, one in shown.items()]
        costs = [Bar(name, one.median_cost) for name, one in shown.items() if one.median_cost]
        charts = [
            bar_chart(f"Who has an option, by {column}", "% of those who lack the outcome", shares)
        ]
        if costs:
            charts.append(bar_chart(f"What it costs, by {column}", "Median cost", costs))
        header = ["Group", "Rows", "Have an option", "Median cost", "Commonest advice"]
        rows = [
            [
                str(one.level),
                f"{one.rows:,}",
                percent(one.share_found or 0),
                "" if one.median_cost is None else f"{one.median_cost:.2f}",
                "".join(map(str, one.advice[:1])),
            ]
            for one in shown.values()
        ]
        note = "Only the rows that lack the outcome count here."
        if len(shown) < len(groups):
            note += f" Shown: the {len(shown)} largest groups, of {len(groups):,}."
        yield Section(f"Recourse by {column}", note, charts, Table(header, rows))


def row_section(
    held: Sequence[Counterfactual], n_lacking: int, output: Label | None
) -> Iterator[Section]:
    lacking = [one for one in held if one.status != "already"]
    if not (shown := lacking[:_MOST_ROWS]):
        return
    values = [one.prediction for one in shown]
    values += [own.prediction for one in shown for own in one.options]
    digits = digits_for([value for value in values if value is not None] or [0])

    def text(prediction: float | None) -> str:
        return "" if prediction is None else number(prediction, digits=digits)

    rows = []
    for one in shown:
        row, before = f"Row {one.row}", text(one.prediction)
        for own in one.options:
            words = _option_text(own)
            rows.append([f"{row}: {words}", f"{own.cost:.2f}", before, text(own.prediction)])
        if not one.options:
            rows.append([f"{row}: {_NO_OPTION[one.status]}", "", before, ""])
    scale = "the prediction" if output is None else f"the probability of {output!r}"
    note = f"Each line is one option. Rows count from 0. Before and after give {scale}. {_COST}"
    if len(lacking) < n_lacking:
        note += f" Shown: the first {len(shown)} of the {n_lacking:,} rows that lack the outcome."
    else:
        note += left_out(len(shown), n_lacking, "first rows that lack the outcome")
    charts = []
    if len(shown) == 1 and shown[0].options:
        bars = [Bar(str(own), own.cost) for own in shown[0].options]
        charts.append(bar_chart(f"The options of row {shown[0].row}", "Cost", bars))
    yield Section("Options", note, charts, Table(["Change", "Cost", "Before", "After"], rows))


def _option_text(option: Option) -> str:
    return str(option) + " (unlike any real row)" * option.extrapolation


def _outcome(to: Label | Bounds | None) -> str:
    if to is None:
        return "the other outcome"
    if not isinstance(to, Bounds):
        return f"the outcome {to!r}"
    if to.low is not None and to.high is not None:
        return f"a prediction from {to.low:g} to {to.high:g}"
    return (
        f"a prediction of at most {to.high:g}"
        if to.low is None
        else f"a prediction of at least {to.low:g}"
    )
