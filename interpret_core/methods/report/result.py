"""What a report takes, gives and shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.sections import Opening, Section
from interpret_core.display.text import named
from interpret_core.methods.drift.result import DriftResult
from interpret_core.methods.effects.ale import AleResult
from interpret_core.methods.effects.conditional_dependence import ConditionalDependenceResult
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.effects.partial_dependence import PartialDependenceResult
from interpret_core.methods.importance.drop_column import DropResult
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.monotonicity import Direction, Monotonicity, monotonicity_section
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.performance.schemas import ColumnRefs
from interpret_core.methods.report import sections
from interpret_core.methods.report.ranking import single_importances
from interpret_core.methods.report.verdict import further_findings, verdict_lines
from interpret_core.methods.scores import Score, score_table
from interpret_core.methods.selection.result import SelectionResult
from interpret_core.methods.shapley.result import ShapleyResult
from interpret_core.methods.summary import Summary, SummaryParams, bounds
from interpret_core.planning.params import Features
from interpret_core.planning.results import Importance, Result, tidy
from interpret_core.types import Label

_LABELS = ["part", "feature", "at", "feature_2", "at_2", "output", "metric"]
_RENAMED = dict.fromkeys(["mean", "h2", "score"], "value")
_RENAMED |= {"ci_low": "low", "ci_high": "high", "features": "feature"}
_SCORES_NOTE = (
    "Constant is the score of ignoring every feature. On rows that the model was trained on, "
    "scores and importances are optimistic."
)
_OWN_LABELS = " With no target, accuracy is the share of rows that keep the model's own label."
# Fewer rows have no picture of their spread.
_FEW_ROWS = 6


class ReportParams(SummaryParams):
    groups: Mapping[str, Features] | Literal["auto"] | None = "auto"
    """Columns to shuffle as one, as `{name: [columns]}`. `auto` groups associated columns."""
    top: int = Field(default=6, ge=0, le=24)
    """How many of the most important features get curves."""
    pairs: int = Field(default=3, ge=0, le=12)
    """How many of the strongest interactions among those features get a surface."""
    include: Sequence[Literal["drop_importance", "feature_selection"]] = ()
    """Methods that fit the model again, which run only if they are named here."""
    protected: ColumnRefs = ()
    """Columns whose groups to compare, as in `performance`. They need not be features."""
    threshold: float | None = None
    """From which probability, or prediction, a row counts as selected, as in `performance`."""
    expect: Mapping[str, Direction] | None = None
    """Which way each row's prediction should move as a feature rises, by feature."""
    budget: int | None = Field(default=500_000, ge=1)
    """About how many predictions to ask of a model that no fast engine reads. Null for no limit."""


class ReportResult(Summary):
    _title = "Model report"

    method: Literal["report"] = "report"
    params: ReportParams
    estimator: str
    classes: list[Label] | None = None
    scores: list[Score]
    """Empty if there is no target, or if no metric is named and the model has no default one."""
    permutation_importance: PermutationResult
    """Empty where `scores` is, except that a model of labels alone is held against its own."""
    ungrouped_importance: PermutationResult | None
    """The members of groups, each shuffled by itself."""
    partial_dependence: PartialDependenceResult | None
    conditional_dependence: ConditionalDependenceResult | None
    ale: AleResult | None
    interaction_strength: InteractionResult | None
    pair_ale: AleResult | None
    """What each of the strongest pairs adds to its two separate effects."""
    drop_importance: DropResult | None
    feature_selection: SelectionResult | None
    shapley: ShapleyResult | None = None
    """Of a sample of the rows."""
    performance: PerformanceResult | None = None
    drift: DriftResult | None = None
    """Against `reference`, if there is one."""
    reference_sha256: str | None = None
    monotonicity: list[Monotonicity] = Field(default_factory=list)
    """One for each feature in `expect`."""

    def to_frame(self) -> pd.DataFrame:
        rows: list[dict[Any, Any]] = [dict(s, part="scores") | bounds(s.ci) for s in self.scores]
        for name, own in self:
            if isinstance(own, ShapleyResult):
                rows += [dict(i, part=name, value=i.mean) | bounds(i.ci) for i in own.importances]
            elif isinstance(own, DriftResult):
                rows += _drift_rows(own)
            elif isinstance(own, Result):
                frame = own.to_frame().rename(columns=_RENAMED)
                inner = "." + frame["part"] if "part" in frame else ""
                rows += frame.assign(part=name + inner).to_dict("records")
        rows += [
            {"part": "monotonicity", "feature": one.feature, "metric": name, "value": value}
            for one in self.monotonicity
            for name, value in (("share", one.share), ("largest", one.largest))
        ]
        return tidy(rows, _LABELS, ["value", "low", "high"])

    def single_importances(self) -> list[Importance]:
        """Each column's importance when it is shuffled alone, from the largest down."""
        return single_importances(self.permutation_importance, self.ungrouped_importance)

    def opening(self) -> Opening:
        target = f" for {named(list(dict.fromkeys(self.target)))}" if self.target else ""
        subject = (
            self.estimator + target + (f" ({len(self.classes)} classes)" if self.classes else "")
        )
        weight = f", weighted by {named([self.weight])}" if self.weight else ""
        earlier = f", against {self.drift.n_reference_rows:,} of a reference" if self.drift else ""
        subject += f", on {self.n_rows:,} rows{weight}{earlier}."
        verdict = verdict_lines(subject, self.findings)
        further = list(further_findings(self.findings))
        return replace(super().opening(), verdict=list(verdict), findings=further)

    def sections(self) -> Iterator[Section]:
        if self.scores:
            yield Section("Score", _SCORES_NOTE, table=score_table(self.scores))
        grouped = self.permutation_importance
        for one in sections.importance_sections(grouped, self.ungrouped_importance, self.n_rows):
            yield replace(one, note=one.note + _OWN_LABELS * (not self.scores))
        if self.partial_dependence and self.ale:
            curves = self.partial_dependence, self.ale, self.conditional_dependence
            yield from sections.effect_sections(*curves, len(self.classes or ()))
        if self.monotonicity:
            yield monotonicity_section(self.monotonicity)
        if self.interaction_strength:
            yield sections.interaction_section(self.interaction_strength, self.pair_ale)
        if self.shapley and len(self.shapley.data) > _FEW_ROWS:
            yield from sections.shapley_sections(self.shapley, bool(self.scores))
        if self.performance:
            yield from self.performance.details()
        for one in self.drift.sections() if self.drift else ():
            yield replace(
                one, heading=f"Against the reference: {one.heading[0].lower()}{one.heading[1:]}"
            )
        for refitted in filter(None, (self.drop_importance, self.feature_selection)):
            yield from islice(refitted.sections(), 1)

    def _subject(self) -> list[str]:
        return [self.estimator, *super()._subject()]


def _drift_rows(drift: DriftResult) -> Iterator[dict[str, Any]]:
    """The change of each score, and each feature's measures."""
    for score in drift.scores:
        own = {"part": "drift.scores", "metric": score.metric, "value": score.change}
        yield own | bounds(score.ci)
    for one in drift.features:
        for name in ("psi", "outside_range", "contribution"):
            own = {"part": "drift.features", "feature": one.feature, "metric": name}
            yield own | {"value": getattr(one, name)}
