"""What a comparison gives and shows. Every `change` is `model` minus `against`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.lines import Curves, Line
from interpret_core.display.numbers import column_text, interval_text, percent
from interpret_core.display.sections import (
    MOST_BARS,
    Opening,
    Section,
    Table,
    left_out,
    most_features,
)
from interpret_core.display.text import told_apart
from interpret_core.methods.compare.fairness_sections import fairness_section, group_section
from interpret_core.methods.compare.schemas import (
    CompareParams,
    EffectChange,
    FairnessChange,
    Flips,
    GapChange,
    ImportanceChange,
    ScoreChange,
)
from interpret_core.methods.effects.effect import feature_chart
from interpret_core.methods.performance.outcomes import NOT_MEASURED
from interpret_core.methods.spreads import spread
from interpret_core.methods.summary import Summary, bounds
from interpret_core.metrics.words import as_read, interval_as_read, is_loss, metric_words, worsening
from interpret_core.planning.results import Scale, scale_title, tidy
from interpret_core.planning.rule import DecisionRule, entry_name
from interpret_core.planning.scope import ABOUT
from interpret_core.types import Label

_NUMBERS = ["model", "against", "change", "low", "high"]
_MOST_CURVES = 9
_LONGEST_NAME, _LONGEST_IN_LEGEND = 60, 22


class CompareResult(Summary):
    _title = "Model comparison"

    method: Literal["compare"] = "compare"
    params: CompareParams
    against_sha256: str | None = None
    scores: list[ScoreChange]
    """Each metric for both models. It is empty if no metric is named and none suits both."""
    flipped: Flips | None
    """Where the two models decide differently. It is null for regressors without a `threshold`."""
    fairness: list[FairnessChange] = Field(default_factory=list)
    """Each measure of fairness under both models, for each entry of `protected`."""
    added: list[str]
    """Features that only `model` takes."""
    removed: list[str]
    """Features that only `against` takes."""
    importances: list[ImportanceChange]
    scale: Scale | None
    """The scale of the effects. It is null if the two models share no scale."""
    effects: list[EffectChange]

    def to_frame(self) -> pd.DataFrame:
        rows = [
            dict(one, part=part) | bounds(one.ci)
            for part in ("scores", "importances")
            for one in getattr(self, part)
        ]
        if flipped := self.flipped:
            rows.append({"part": "flipped", "change": flipped.share} | bounds(flipped.ci))
            rows += [
                {"part": "flipped_groups", "feature": one.column, "at": one.level}
                | {"output": flipped.outcome, "metric": name, "change": getattr(one, name)}
                for one in flipped.groups
                for name in ("share", "gained", "lost")
            ]
        for entry in self.fairness:
            rows += _fairness_rows(entry, entry.measure)
            if entry.opposite:
                rows += _fairness_rows(entry.opposite, f"opposite_{entry.measure}")
        for one in self.effects:
            points = zip(one.grid, one.model, one.against, one.change, one.ci, strict=True)
            rows += [
                {"part": "effects", "feature": one.feature, "at": at, "output": one.output}
                | dict(zip(_NUMBERS, (*numbers, *ci), strict=True))
                for at, *numbers, ci in points
            ]
        return tidy(rows, ["part", "feature", "at", "output", "metric"], _NUMBERS)

    def sections(self) -> Iterator[Section]:
        header = [*self._names(_LONGEST_NAME), "Change", "95% interval"]
        if self.scores:
            rows = [_score_row(one) for one in self.scores]
            note = (
                f"Both models were scored on the same rows. The change is {header[0]} minus "
                f"{header[1]}, and its interval is paired by row."
            )
            yield Section("Score", note, table=Table(["Metric", *header], rows))
            yield _importance_section(self.importances, self.scores[0].metric, header)
        if self.flipped:
            yield _flip_section(self.flipped, self.params.positive_class)
        if not self.params.protected:
            yield NOT_MEASURED
        for column in map(entry_name, self.params.protected):
            changes = [one for one in self.fairness if one.column == column]
            flips = (
                [one for one in self.flipped.groups if one.column == column] if self.flipped else []
            )
            yield fairness_section(changes, header)
            yield group_section(changes[0], flips, DecisionRule.of(self.params), header)
        if self.scale and self.effects:
            yield _effect_section(self.effects, self.scale, self._names(_LONGEST_IN_LEGEND))

    def opening(self) -> Opening:
        """A page knows the models' names, which the result's own sentences do not."""
        plain = super().opening()
        if not (self._origin.get("Model") and self._origin.get("Against")):
            return plain
        ours, theirs = self._names(_LONGEST_NAME)
        openings = {
            "The model is worse ": f"{ours} is worse than {theirs} ",
            "The model is better ": f"{ours} is better than {theirs} ",
            "The model is less fair ": f"{ours} is less fair than {theirs} ",
            "The model ": f"{ours} ",
            "Neither model ": f"Neither {ours} nor {theirs} ",
            ABOUT["against"]: f"For {theirs}: ",
        }

        def with_names(text: str) -> str:
            start = next((one for one in openings if text.startswith(one)), "")
            return openings.get(start, "") + text.removeprefix(start)

        findings = [(severity, with_names(text)) for severity, text in plain.findings]
        return replace(plain, findings=findings, warnings=list(map(with_names, plain.warnings)))

    def _names(self, most: int) -> list[str]:
        roles = ("Model", "Against")
        names = [self._origin.get(role) or role for role in roles]
        if names[0] == names[1]:
            names = [f"{role}: {names[0]}" for role in roles]
        return told_apart(names, most)


def _fairness_rows(one: GapChange, metric: str) -> list[dict[str, object]]:
    about = {"part": "fairness", "feature": one.column, "output": one.outcome, "metric": metric}
    rate = metric.replace("selection", "selection_rate").rpartition("_")[0]
    return [dict(one) | about | bounds(one.ci)] + [
        about | {"at": level, "metric": rate, "model": new, "against": old, "change": new - old}
        for level, (new, old) in one.groups.items()
    ]


def _flip_section(flips: Flips, positive: Label | None) -> Section:
    note = f"The rows that the two models decide differently. {flips.rule_text(positive)}"
    row = ["Flipped", f"{flips.rows:,}", percent(flips.share), " to ".join(map(percent, flips.ci))]
    return Section("Decisions", note, table=Table(["", "Rows", "Share", "95% interval"], [row]))


def _score_row(one: ScoreChange) -> list[str]:
    name = metric_words(one.metric, capital=True) + " (less is better)" * is_loss(one.metric)
    numbers = [as_read(one.metric, value) for value in (one.model, one.against, one.change)]
    return _row(name, numbers, interval_as_read(one.metric, one.ci), numbers)


def _row(
    name: str, numbers: list[float], ci: tuple[float, float] | None, among: list[float]
) -> list[str]:
    *both, change = column_text(numbers, 4, among)
    return [name, *both, "+" * (numbers[2] > 0) + change, interval_text(ci, 4, among)]


def _importance_section(
    importances: list[ImportanceChange], metric: str, header: list[str]
) -> Section:
    own = [one for one in importances if one.metric == metric]
    shown = sorted(own, key=lambda one: -abs(one.change))[: most_features(MOST_BARS)]
    bars = [Bar(one.feature, one.change, one.ci) for one in shown]
    among = [value for one in shown for value in (one.model, one.against)]
    rows = [_row(one.feature, [one.model, one.against, one.change], one.ci, among) for one in shown]
    return Section(
        "Importance",
        f"{worsening(metric)} when a feature is shuffled, with the same shuffles for both models."
        + left_out(len(shown), len(own), "largest changes"),
        [bar_chart("Change in importance", "Change", bars, [f"{header[0]} minus {header[1]}"])],
        Table(["Feature", *header], rows),
    )


def _effect_section(effects: list[EffectChange], scale: Scale, names: list[str]) -> Section:
    charts = []
    for one in sorted(effects, key=lambda one: -spread(one.change, one.counts))[:_MOST_CURVES]:
        against = np.array(one.against)
        lines = [
            Line(names[0], one.grid, np.array(one.model), against[:, None] + np.array(one.ci)),
            Line(names[1], one.grid, against),
        ]
        drawn = Curves(one.feature, scale_title(scale, one.output), lines)
        charts.append(feature_chart(drawn, one.categorical, one.distribution))
    note = (
        "Partial dependence on the same grids. Where the other curve leaves the band, the "
        "models differ by more than the paired 95% interval. Grey bars show where the rows lie."
    )
    if len(outputs := dict.fromkeys(one.output for one in effects)) > 1:
        note += f" Each feature has a curve for each of {len(outputs)} outputs."
    note += left_out(_MOST_CURVES, len(effects), "curves that changed most")
    return Section("Effects", note, charts)
