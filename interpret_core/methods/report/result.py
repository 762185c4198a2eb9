"""What a report gives and shows. Each part's field names the stage that fills it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.sections import Opening, Section
from interpret_core.display.text import named
from interpret_core.methods.drift.result import DriftResult
from interpret_core.methods.effects.ale import AleResult
from interpret_core.methods.effects.conditional_dependence import ConditionalDependenceResult
from interpret_core.methods.effects.interaction_result import InteractionResult
from interpret_core.methods.effects.partial_dependence import PartialDependenceResult
from interpret_core.methods.importance.drop_column import DropResult
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.monotonicity import Monotonicity
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.ranking import single_importances
from interpret_core.methods.report.stages import (
    curves,
    importance,
    interactions,
    refits,
    validation,
)
from interpret_core.methods.report.stages.base import Row, Stage
from interpret_core.methods.report.stages.shapley import SHAPLEY
from interpret_core.methods.report.verdict import further_findings, verdict_lines
from interpret_core.methods.scores import Score, score_table
from interpret_core.methods.selection.result import SelectionResult
from interpret_core.methods.shapley.result import ShapleyResult
from interpret_core.methods.summary import Summary, bounds
from interpret_core.planning.results import Importance, tidy
from interpret_core.types import Label

_LABELS = ["part", "feature", "at", "feature_2", "at_2", "output", "metric"]
_SCORES_NOTE = (
    "The constant is a prediction that ignores every feature. On rows that the model was trained "
    "on, scores and importances are too optimistic."
)


class ReportResult(Summary):
    _title = "Model report"

    method: Literal["report"] = "report"
    params: ReportParams
    estimator: str
    classes: list[Label] | None = None
    scores: list[Score]
    """The model's scores. The list is empty if there is no target, or if no metric is named and
    the model has no default one."""
    permutation_importance: Annotated[PermutationResult, importance.GROUPED]
    """The features' permutation importances. They are empty if the report has no scores, unless the
    model gives only labels: it is then scored against its own predictions."""
    ungrouped_importance: Annotated[PermutationResult | None, importance.UNGROUPED]
    """The importances of the groups' members, each shuffled alone."""
    partial_dependence: Annotated[PartialDependenceResult | None, curves.DEPENDENCE]
    conditional_dependence: Annotated[ConditionalDependenceResult | None, curves.CONDITIONAL]
    ale: Annotated[AleResult | None, curves.ALE]
    interaction_strength: Annotated[InteractionResult | None, interactions.SEARCH]
    pair_ale: Annotated[AleResult | None, interactions.SURFACES]
    """What each of the strongest pairs adds to its two separate effects."""
    segment_ale: Annotated[AleResult | None, interactions.SEGMENTS] = None
    """For each of the strongest pairs, the effect of one feature by segments of the other."""
    drop_importance: Annotated[DropResult | None, refits.DROP_IMPORTANCE]
    feature_selection: Annotated[SelectionResult | None, refits.FEATURE_SELECTION]
    shapley: Annotated[ShapleyResult | None, SHAPLEY] = None
    """The Shapley values of a random sample of the rows."""
    performance: Annotated[PerformanceResult | None, validation.PERFORMANCE] = None
    drift: Annotated[DriftResult | None, validation.DRIFT] = None
    """How the dataset differs from the job's `reference`, or null without one."""
    reference_sha256: str | None = None
    monotonicity: Annotated[list[Monotonicity], validation.MONOTONICITY] = Field(
        default_factory=list
    )
    """A check of direction for each feature that the parameter `expect` names."""

    def to_frame(self) -> pd.DataFrame:
        rows: list[Row] = [dict(s, part="scores") | bounds(s.ci) for s in self.scores]
        rows += [row for stage, part in self._parts() for row in stage.rows(part)]
        return tidy(rows, _LABELS, ["value", "low", "high"])

    def single_importances(self) -> list[Importance]:
        """Give each column's importance when it is shuffled alone, from the largest down."""
        return single_importances(self.permutation_importance, self.ungrouped_importance)

    def opening(self) -> Opening:
        unchecked = [text for stage in PARTS for text in stage.unchecked(self)]
        sentences = [one for stage, part in self._parts() for one in stage.verdict(part, self)]
        verdict = verdict_lines(self._model_line(), self.findings, sentences, unchecked)
        further = list(further_findings(self.findings))
        return replace(super().opening(), verdict=list(verdict), findings=further)

    def warned_of(self, code: str) -> list[str] | None:
        """Give the features of the warnings with this code, or None if there is no such warning."""
        own = [one for one in self.warnings if one.code == code]
        return list(dict.fromkeys(name for one in own for name in one.features)) if own else None

    def sections(self) -> Iterator[Section]:
        if self.scores:
            yield Section("Score", _SCORES_NOTE, table=score_table(self.scores))
        for stage, part in sorted(self._parts(), key=lambda both: both[0].place):
            yield from stage.sections(part, self)

    def _model_line(self) -> str:
        target = f" for {named(list(dict.fromkeys(self.target)))}" if self.target else ""
        classes = f" ({len(self.classes)} classes)" if self.classes else ""
        rows = f"{self.n_rows:,} {'random rows' if self.n_rows == self.params.max_rows else 'rows'}"
        weight = f", weighted by {named([self.weight])}" if self.weight else ""
        earlier = f", against {self.drift.n_reference_rows:,} reference rows" if self.drift else ""
        return f"{self.estimator}{target}{classes}, on {rows}{weight}{earlier}."

    def _parts(self) -> list[tuple[Stage, Any]]:
        return [(stage, part) for stage in PARTS if (part := getattr(self, stage.name))]

    def _subject(self) -> list[str]:
        return [self.estimator, *super()._subject()]


def _declared() -> Iterator[Stage]:
    for field in ReportResult.model_fields.values():
        yield from (one for one in field.metadata if isinstance(one, Stage))


# The stages whose results the report holds, in the order of their fields.
PARTS = list(_declared())
