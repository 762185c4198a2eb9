"""What a report and a comparison show."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from interpret_core.display.bars import Bar, bar_chart
from interpret_core.display.chart import Spec
from interpret_core.display.curves import Curves, Line
from interpret_core.display.sections import (
    MOST_BARS,
    Section,
    Table,
    by_subject,
    importance_sections,
    left_out,
    most_moved,
    pair_chart,
    scale_title,
    selection_section,
)
from interpret_core.display.style import interval_text
from interpret_core.methods.compare.result import CompareResult, EffectChange
from interpret_core.methods.findings import level_shift, matched, number, spread
from interpret_core.methods.report.disagreements import leaves_range
from interpret_core.methods.report.result import ReportResult
from interpret_core.planning.results import Effect, EffectResult, Scale

_MOST_OUTPUTS, _MOST_CHANGED_CURVES = 3, 9
_SCORES = "Greater is better for every metric; those that start with neg_ are losses, negated."
_CURVES = (
    "Partial dependence (PD) gives every row the same value; the faint grey marks are single rows "
    "(ICE). Accumulated local effects (ALE) change rows only a little, and are drawn at PD's "
    "level. The M-plot is the mean prediction of the rows near each value, so it includes the "
    "effects of whatever goes with the feature. Bands are 95% intervals, and grey bars show where "
    "the rows lie. Each chart has its own scale."
)


def report_sections(report: ReportResult) -> Iterator[Section]:
    rows = [
        [
            s.metric,
            number(s.value, digits=4),
            interval_text(s.ci, digits=4),
            "" if s.constant is None else number(s.constant, digits=4),
        ]
        for s in report.scores
    ]
    note = (
        " Constant is the score of ignoring every feature. On rows that the model was trained on, "
        "scores and importances are optimistic."
    )
    table = Table(["Metric", "Model", "95% interval", "Constant"], rows)
    if rows:
        yield Section("Score", _SCORES + note, table=table)
    yield from importance_sections(report.permutation_importance, most_metrics=1)
    if charts := list(_effect_charts(report)):
        yield Section("Effects of the leading features", _CURVES, charts)
    if report.interaction_strength:
        yield _interactions(report)
    if report.drop_importance:
        yield from importance_sections(report.drop_importance, most_metrics=1)
    if report.feature_selection:
        yield selection_section(report.feature_selection)


def _effect_charts(report: ReportResult) -> Iterator[Spec]:
    if not (report.partial_dependence and report.ale):
        return
    for effects in by_subject(report.partial_dependence.effects):
        shown = most_moved(effects, _MOST_OUTPUTS if len(effects) <= _MOST_OUTPUTS else 1)
        for dependence, local in matched(shown, report.ale.effects):
            lines = [
                Line.of("PD", dependence),
                Line.of("ALE", local, level_shift(dependence, local)),
            ]
            lines += _conditional_line(report.conditional_dependence, dependence)
            notes = [f"The output that moves most, of {len(effects)}"] * (len(shown) < len(effects))
            if report.ale.scale == "probability" and leaves_range(dependence, local):
                notes.append("ALE is a sum of steps, which here leaves the range 0 to 1")
            yield Curves(
                dependence.features[0],
                dependence.categorical[0],
                scale_title(report.partial_dependence.scale, dependence.output),
                lines,
                dependence.counts,
                dependence.missing.rows if dependence.missing else 0,
                dependence.ice.values if dependence.ice else (),
                notes,
            ).chart()


def _conditional_line(result: EffectResult | None, dependence: Effect) -> list[Line]:
    found = matched([dependence], result.effects if result else [])
    # Its band is wide wherever rows are few, and would hide the other two.
    return [replace(Line.of("M-plot", effect), band=None) for _, effect in found]


def _interactions(report: ReportResult) -> Section:
    search = report.interaction_strength
    assert search
    sought = f"Pairs of the leading features were ranked by Friedman's H² on {search.n_rows} rows."
    if not report.pair_ale:
        return Section("Interactions", f"{sought} None stands out enough to draw.")
    charts = []
    for effects in by_subject(report.pair_ale.effects):
        h2 = max(one.h2 for one in search.interactions if one.features == effects[0].features)
        bound = "up to" if len(effects) > 1 else "="
        charts.append(pair_chart(report.pair_ale, effects, f"H² {bound} {number(h2)}"))
    note = (
        " Colour is what a pair adds to its two separate effects (second-order ALE). Crosses mark "
        "cells without rows."
    )
    if report.pair_ale.scale == "raw":
        note += " The raw score is on the model's link scale, such as log-odds or a logarithm."
    return Section("Interactions", sought + note, charts)


def compare_sections(result: CompareResult) -> Iterator[Section]:
    if result.scores:
        yield from _score_changes(result)
    yield from _effect_changes(result)


def _score_changes(result: CompareResult) -> Iterator[Section]:
    header = ["Model", "Against", "Change", "95% interval"]
    rows = [
        [
            s.metric,
            *(number(x, digits=4) for x in (s.model, s.against)),
            number(s.change, "+"),
            interval_text(s.ci),
        ]
        for s in result.scores
    ]
    note = " Both models were scored on the same rows, and intervals are paired by row."
    yield Section("Score", _SCORES + note, table=Table(["Metric", *header], rows))

    metric = result.scores[0].metric
    own = [one for one in result.importances if one.metric == metric]
    shown = sorted(own, key=lambda one: -abs(one.change))[:MOST_BARS]
    rows = [
        [i.feature, number(i.model), number(i.against), number(i.change, "+"), interval_text(i.ci)]
        for i in shown
    ]
    bars = [Bar(one.feature, one.change, one.ci) for one in shown]
    yield Section(
        "Importance",
        f"The fall in {metric} when a feature is shuffled, with the same shuffles for both models."
        + left_out(len(shown), len(own), "largest changes"),
        [bar_chart("Change in importance", "Model minus against, with its 95% interval", bars)],
        Table(["Feature", *header], rows),
    )


def _effect_changes(result: CompareResult) -> Iterator[Section]:
    if result.scale and result.effects:
        moved = sorted(
            result.effects, key=lambda e: -spread(np.array(e.change), np.array(e.counts))
        )
        yield Section(
            "Effects",
            "Partial dependence on the same grids. Where the other curve leaves the band, the "
            "models differ by more than the paired 95% interval. Grey bars show where the rows lie."
            + left_out(_MOST_CHANGED_CURVES, len(moved), "curves that changed most"),
            [_changed_curve(one, result.scale) for one in moved[:_MOST_CHANGED_CURVES]],
        )


def _changed_curve(one: EffectChange, scale: Scale) -> Spec:
    against = np.array(one.against)
    lines = [
        Line("Model", one.grid, np.array(one.model), against[:, None] + np.array(one.ci)),
        Line("Against", one.grid, against),
    ]
    axis = scale_title(scale, one.output)
    return Curves(one.feature, one.categorical, axis, lines, one.counts).chart()
