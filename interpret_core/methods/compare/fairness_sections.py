"""The sections of a comparison about one entry of `protected`."""

from collections.abc import Sequence

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out
from interpret_core.display.text import shorten
from interpret_core.methods.compare.schemas import FairnessChange, GapChange, GroupFlips
from interpret_core.methods.performance.outcomes import outcome_words
from interpret_core.planning.rule import DecisionRule


def fairness_section(changes: Sequence[FairnessChange], header: list[str]) -> Section:
    """`header` names the two models, the change and its interval."""
    first = changes[0]
    rows = [_row(one) for one in (first, *filter(None, [first.opposite]), *changes[1:])]
    note = (
        "A ratio is the lowest group's rate over the highest's, so a higher one is fairer. A "
        "difference is the highest minus the lowest, so a lower one is fairer. The change is "
        f"{header[0]} minus {header[1]}, and its interval is paired by row."
    )
    if first.opposite:
        note += " Either outcome may be the one that people want, so the table has both."
    if any(one.change is None for one in changes):
        note += " A cell is empty if there is only one group, or if every rate of a ratio is 0."
    heading = f"Fairness by {shorten(first.column, 60)}"
    return Section(heading, note, table=Table(["Measure", *header], rows))


def _row(one: GapChange) -> list[str]:
    name = one.measure.replace("_", " ").capitalize()
    if not one.measure.startswith("mean"):
        name += ", other classes" if one.outcome is None else f", {shorten(one.outcome, 30)}"
    if one.measure == "mean_prediction_difference":
        cells = ["" if x is None else number(x) for x in (one.model, one.against, one.change)]
        return [name, *cells, interval_text(one.ci)]
    cells = ["" if x is None else f"{x:.3f}" for x in (one.model, one.against)]
    change = "" if one.change is None else f"{one.change:+z.3f}"
    return [name, *cells, change, " to ".join(f"{end:z.3f}" for end in one.ci or ())]


def group_section(
    rates: GapChange, flips: Sequence[GroupFlips], rule: DecisionRule, header: list[str]
) -> Section:
    """Without a cut-off a regressor has no flips, and the groups' means are shown alone."""
    by_level, column = {one.level: one for one in flips}, shorten(rates.column, 60)
    moves = {level: new - old for level, (new, old) in rates.groups.items()}
    order = sorted(moves, key=lambda k: -(by_level[k].rows if flips else abs(moves[k])))
    shown = [level for level in moves if level in order[:MOST_BARS]]
    missing = left_out(len(shown), len(moves), "groups that change most")
    if not flips:
        digits = digits_for(list(rates.groups.values()))
        rows = [[k, *(number(x, digits=digits) for x in rates.groups[k])] for k in shown]
        note = f"Each group's mean prediction under both models.{missing}"
        return Section(f"Predictions by {column}", note, table=Table(["Group", *header[:2]], rows))
    rows = [
        [
            k,
            f"{own.n_rows:,}",
            *map(percent, rates.groups[k]),
            f"{own.gained:,}",
            f"{own.lost:,}",
            percent(own.share),
        ]
        for k in shown
        for own in [by_level[k]]
    ]
    note = (
        f"Each model's column has the share {outcome_words(rule, rates.outcome)}. A row has gained "
        f"that outcome if only {header[0]} gives it, and has lost it if only {header[1]} does."
    )
    axis = f"Change in the share that gets {shorten(rates.outcome, 20)}, in percentage points"
    bars = [Bar(level, 100 * moves[level]) for level in shown]
    return Section(
        f"Who is flipped, by {column}",
        note + missing,
        [bar_chart(rates.column, axis, bars, [f"{header[0]} minus {header[1]}"])],
        Table(["Group", "Rows", *header[:2], "Gained", "Lost", "Flipped"], rows),
    )
