"""The sections of a page about performance."""

from collections.abc import Sequence
from itertools import groupby

from interpret_core.display.chart import Spec
from interpret_core.display.charts.agreement import Pair, diagonal_chart, pairs_chart
from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.sections import Section, Table, left_out
from interpret_core.display.text import named, shorten
from interpret_core.errors import counted
from interpret_core.methods.cuts import group_text, where_text
from interpret_core.methods.performance.outcomes import outcome_words
from interpret_core.methods.performance.schemas import (
    Calibration,
    ClassScore,
    Kind,
    PerformanceParams,
    Segment,
    WeakSpot,
)
from interpret_core.methods.scores import Score, score_table
from interpret_core.metrics.words import as_read, interval_as_read, metric_words
from interpret_core.planning.cutoffs import Cutoff
from interpret_core.planning.rule import DecisionRule
from interpret_core.types import Label

_MOST_CHARTS, _MOST_ROWS, _MOST_CONFUSED, _MOST_WORST = 6, 30, 4, 10


def loss_words(metric: str) -> str:
    return "share of errors" if metric == "accuracy" else metric_words(metric)


def score_section(
    scores: Sequence[Score], deviance_explained: float | None, params: PerformanceParams
) -> Section:
    table = score_table(scores)
    note = (
        "Constant is the score of ignoring every feature. On rows that the model was trained on, "
        "scores are optimistic."
    )
    if deviance_explained is not None:
        table.rows.append(["Share of deviance explained", number(deviance_explained), "", "0"])
    return Section("Score", note + _threshold_note(params), table=table)


def _threshold_note(params: PerformanceParams) -> str:
    if params.threshold is None or params.positive_class is None:
        return ""
    words = outcome_words(DecisionRule.of(params), params.positive_class)
    return f" Rows {words} count as that class."


def _axis(kind: Kind, output: Label | None) -> str:
    of = "" if output is None else f" of output {output}"
    return {
        "mean": f"Mean target{of}",
        "probability": f"Share of {output}",
        "confidence": "Share of rows classed rightly",
        "coverage": f"Share of targets up to the prediction{of}",
        "selection": "Share of the positive class",
    }[kind]


def calibration_section(outputs: Sequence[Calibration]) -> Section:
    shown = sorted(outputs, key=lambda one: not one.off)
    rows = []
    for one in shown[:_MOST_ROWS]:
        digits, ratio = digits_for([own.predicted for own in one.bins]) + 1, ["", ""]
        if one.actual_over_expected is not None:
            ci = [end / one.predicted for end in one.ci]
            ratio = [number(one.actual_over_expected), interval_text(ci)]
        means = [number(value, digits=digits) for value in (one.predicted, one.observed)]
        rows.append([_axis(one.kind, one.output), *means, *ratio])
    header = ["All rows", "Predicted", "Observed", "Actual over expected", "95% interval"]
    width = 5 if any(row[3] for row in rows) else 3
    note = (
        "The rows are sorted by their prediction and cut into up to ten groups of equal weight. "
        "In a calibrated model, what is observed in each group matches what was predicted. "
        "Whiskers are 95% intervals."
    )
    return Section(
        "Calibration",
        note
        + left_out(_MOST_CHARTS, len(shown), "charts of the outputs that are off or come first")
        + left_out(_MOST_ROWS, len(shown), "first rows of the table"),
        [_calibration_chart(one) for one in shown[:_MOST_CHARTS]],
        Table(header[:width], [row[:width] for row in rows]),
    )


def _calibration_chart(own: Calibration) -> Spec:
    pairs = [
        Pair(f"Group {place}", one.rows, one.predicted, one.observed, one.ci)
        for place, one in enumerate(own.bins, start=1)
    ]
    if own.kind == "coverage":  # every group has the same predicted share
        return pairs_chart("From low predictions to high", _axis(own.kind, own.output), pairs)
    return diagonal_chart(_axis(own.kind, own.output), pairs)


def class_section(
    classes: Sequence[ClassScore],
    params: PerformanceParams,
    cutoff: Cutoff | None,
    has_weights: bool,
) -> Section:
    header = ["Actual class", "Rows", "Precision", "Recall"]
    rows = [
        [str(one.label), f"{one.rows:,}", _share(one.precision), _share(one.recall)]
        for one in classes[:_MOST_ROWS]
    ]
    note = (
        "Precision is the share of a class's predictions that are right, and recall the share of "
        "its rows that are found."
    )
    if len(classes) <= _MOST_CONFUSED:
        header += [f"Predicted {shorten(one.label, 20)}" for one in classes]
        for row, one in zip(rows, classes, strict=True):
            row += [number(n) if has_weights else f"{n:,.0f}" for n in one.confusion]
        note += " The last columns add up the rows' weights." * has_weights
    else:
        header.append("Most often taken for")
        for place, (row, one) in enumerate(zip(rows, classes, strict=False)):
            count, other = max((n, -i) for i, n in enumerate(one.confusion) if i != place)
            label = shorten(classes[-other].label, 20)
            row.append(f"{label} ({percent(count / sum(one.confusion))})" if count else "")
    if cutoff and cutoff.basis == "likeliest":
        note += " Each row is predicted as its likeliest class, since no threshold was given."
    elif cutoff and cutoff.basis == "model":
        note += " The predictions are the model's own labels."
    note += _threshold_note(params) + left_out(len(rows), len(classes), "first classes")
    return Section("Classes", note, table=Table(header, rows))


def _share(value: float | None) -> str:
    return "none" if value is None else percent(value)


def weak_spot_section(spots: Sequence[WeakSpot]) -> Section:
    first, words = spots[0], loss_words(spots[0].metric)
    rows = [
        [where_text(one.conditions), f"{one.rows:,}", number(one.loss), number(one.expected_loss)]
        for one in spots
    ]
    note = (
        f"Here the {words} is well above both that of all rows, {number(first.overall_loss)}, and "
        "what is usual for such predictions. Some of the rows found each spot, and the others "
        "confirmed it."
    )
    header = ["Where", "Rows", words[0].upper() + words[1:], "Usual"]
    return Section("Weak spots", note, table=Table(header, rows))


def segment_section(
    segments: Sequence[Segment], compared: Kind | None, outputs: Sequence[Calibration]
) -> Section:
    columns = [list(own) for _, own in groupby(segments, lambda one: one.conditions[0].column)]
    shown = sorted(columns, key=_sure_gap, reverse=True)[:_MOST_CHARTS]
    metric = next(iter(segments[0].scores))
    if compared is None:
        charts = [_score_bars(own, metric) for own in shown]
        note, which = "The score within each group of rows, with its 95% interval.", "first columns"
    else:
        axis = _axis(compared, outputs[0].output if outputs else None)
        charts = [pairs_chart(own[0].conditions[0].column, axis, _pairs(own)) for own in shown]
        note = "Observed beside predicted in each group of rows, with a 95% interval."
        which = "columns where they differ most"
        if len(outputs) > 1 and compared != "confidence":
            note += f" The charts are of {outputs[0].output!r}, one of {len(outputs)} outputs."
    return Section("Segments", note + left_out(len(shown), len(columns), which), charts)


def worst_section(
    segments: Sequence[Segment], overall: Score, n_rows: int, params: PerformanceParams
) -> Section:
    """The segments of all columns by their score, below that of all rows."""
    metric, words = overall.metric, metric_words(overall.metric)
    scored = [(value, one) for one in segments if (value := one.scores[metric]) is not None]
    worst = sorted(scored, key=lambda pair: pair[0])[:_MOST_WORST]
    listed = [("All rows", n_rows, overall.value, overall.ci)]
    listed += [(where_text(one.conditions), one.rows, value, one.ci) for value, one in worst]
    rows = [
        [
            name,
            f"{n:,}",
            number(as_read(metric, value)),
            interval_text(interval_as_read(metric, ci)),
        ]
        for name, n, value, ci in listed
    ]
    missed = dict.fromkeys(map(str, params.by or ()), n_rows)
    for one in segments:
        missed[one.conditions[0].column] -= one.rows
    note = f"The groups of {named(list(missed))} with the worst {words}, the worst first."
    note += left_out(len(worst), len(scored), "worst groups")
    if n_unscored := len(segments) - len(scored):
        note += f" The {words} is not defined for {counted(n_unscored, 'group')}."
    if gaps := [f"{counted(n, 'row')} of {named([name])}" for name, n in missed.items() if n]:
        gaps[_MOST_CHARTS:] = ["rows of other columns"] * (len(gaps) > _MOST_CHARTS)
        note += (
            f" Left out, since their levels have under {params.min_rows} rows or are too many: "
            f"{', '.join(gaps)}."
        )
    header = ["Worst group", "Rows", metric_words(metric, capital=True), "95% interval"]
    return Section("Worst groups", note, table=Table(header, rows))


def _pairs(segments: Sequence[Segment]) -> list[Pair]:
    return [
        Pair(group_text(one.conditions[0], 3), one.rows, one.predicted, one.observed, ci)
        for one in segments
        if one.predicted is not None and one.observed is not None and (ci := one.observed_ci)
    ]


def _sure_gap(segments: Sequence[Segment]) -> float:
    """How far predictions lie outside the intervals, summed over the rows."""
    return sum(
        one.rows * max(ci[0] - one.predicted, one.predicted - ci[1], 0)
        for one in segments
        if one.predicted is not None and (ci := one.observed_ci)
    )


def _score_bars(segments: Sequence[Segment], metric: str) -> Spec:
    bars = [
        Bar(group_text(one.conditions[0]), as_read(metric, value), interval_as_read(metric, one.ci))
        for one in segments
        if (value := one.scores[metric]) is not None
    ]
    return bar_chart(segments[0].conditions[0].column, metric_words(metric, capital=True), bars)
