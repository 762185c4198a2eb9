"""What a comparison takes, gives and shows. Every `change` is `model` minus `against`."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.lines import Curves, Line
from interpret_core.display.numbers import column_text, interval_text, number, percent
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out
from interpret_core.display.text import shorten
from interpret_core.methods.effects.distribution import Distribution
from interpret_core.methods.effects.effect import feature_chart
from interpret_core.methods.spreads import spread
from interpret_core.methods.summary import Summary, SummaryParams, bounds
from interpret_core.metrics.words import as_read, interval_as_read, is_loss, metric_words, worsening
from interpret_core.planning.cutoffs import Cutoff
from interpret_core.planning.results import Scale, Schema, scale_title, tidy
from interpret_core.types import Label

_NUMBERS = ["model", "against", "change", "low", "high"]
_MOST_CURVES = 9


class CompareParams(SummaryParams):
    grid_size: int = Field(default=20, ge=2)
    """The most points for the curve of a numeric feature."""
    threshold: float | None = None
    """Both models select a row if its probability of `positive_class`, or a regressor's
    prediction, is at least this. Without it, each classifier's own labels count."""


class ScoreChange(Schema):
    metric: str
    model: float
    against: float
    change: float
    """`model` minus `against`. Above zero, `model` is better."""
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row."""


class ImportanceChange(Schema):
    feature: str
    metric: str
    model: float
    """The importance in `model`, which is 0 if it does not take the feature."""
    against: float
    change: float
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row and by shuffle."""


class EffectChange(Schema):
    """Partial dependence on one grid. It is flat for a model that does not take the feature."""

    feature: str
    output: Label | None
    grid: list[Label]
    categorical: bool
    counts: list[int]
    """How many rows lie nearest to each grid point."""
    distribution: Distribution | None = None
    model: list[float]
    against: list[float]
    change: list[float]
    ci: list[tuple[float, float]]
    """A 95% interval for `change` at each point, paired by row."""


class Flips(Schema):
    """The rows that the two models decide differently."""

    rows: int
    """How many rows are decided differently."""
    n_rows: int | None = None
    """How many rows were looked at, including those that have no target."""
    share: float
    """The share of the rows, or of their weight, that is decided differently."""
    ci: tuple[float, float]
    """Wilson's 95% interval for `share`."""
    cutoff: Cutoff | None = None
    """How `model` decided."""
    against_cutoff: Cutoff | None = None
    """How `against` decided."""

    @property
    def is_at_likeliest(self) -> bool:
        """Whether either model gave each row its likeliest class, for lack of a stated cut-off."""
        return any(one and one.basis == "likeliest" for one in (self.cutoff, self.against_cutoff))

    def rule_text(self, positive: Label | None) -> str:
        """Say at which cut-off the flips were counted. A stored result may not know."""
        if not (self.cutoff and self.against_cutoff):
            return ""
        what = "prediction" if positive is None else f"probability of {positive!r}"
        if self.cutoff.basis == "threshold":
            return f"This is counted at a {what} of {self.cutoff.threshold:g}."
        ours, theirs = (_own_rule(one, what) for one in (self.cutoff, self.against_cutoff))
        rules = ours if ours == theirs else f"{ours} for the model, and {theirs} for 'against'"
        text = f"This is counted with each model's own labels: on these rows, {rules}."
        if self.is_at_likeliest:
            text += " Set 'threshold' if you decide at another cut-off."
        return text


def _own_rule(cutoff: Cutoff, what: str) -> str:
    if cutoff.threshold is None:
        return "the likeliest class" if cutoff.basis == "likeliest" else "no cut-off that is known"
    if cutoff.basis == "likeliest":
        return f"a cut-off of 0.5 in the {what}"
    return f"a cut-off of about {number(cutoff.threshold)} in the {what}"


class CompareResult(Summary):
    _title = "Model comparison"

    method: Literal["compare"] = "compare"
    params: CompareParams
    against_sha256: str | None = None
    scores: list[ScoreChange]
    """Each metric for both models. It is empty if no metric is named and none suits both."""
    flipped: Flips | None
    """Where the two models decide differently. It is null for regressors without a `threshold`."""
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
        for one in self.effects:
            points = zip(one.grid, one.model, one.against, one.change, one.ci, strict=True)
            rows += [
                {"part": "effects", "feature": one.feature, "at": at, "output": one.output}
                | dict(zip(_NUMBERS, (*numbers, *ci), strict=True))
                for at, *numbers, ci in points
            ]
        return tidy(rows, ["part", "feature", "at", "output", "metric"], _NUMBERS)

    def sections(self) -> Iterator[Section]:
        names = [self._origin.get(role, role) for role in ("Model", "Against")]
        header = [*(shorten(name, 40) for name in names), "Change", "95% interval"]
        if self.scores:
            rows = [_score_row(one) for one in self.scores]
            note = (
                "Both models were scored on the same rows. The change is the first minus the "
                "second, and its interval is paired by row."
            )
            yield Section("Score", note, table=Table(["Metric", *header], rows))
            yield _importance_section(self.importances, self.scores[0].metric, header)
        if self.flipped:
            yield _flip_section(self.flipped, self.params.positive_class)
        if self.scale and self.effects:
            yield _effect_section(self.effects, self.scale, names)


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
    shown = sorted(own, key=lambda one: -abs(one.change))[:MOST_BARS]
    bars = [Bar(one.feature, one.change, one.ci) for one in shown]
    among = [value for one in shown for value in (one.model, one.against)]
    rows = [_row(one.feature, [one.model, one.against, one.change], one.ci, among) for one in shown]
    return Section(
        "Importance",
        f"{worsening(metric)} when a feature is shuffled, with the same shuffles for both models."
        + left_out(len(shown), len(own), "largest changes"),
        [bar_chart("Change in importance", f"{header[0]} minus {header[1]}", bars)],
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
