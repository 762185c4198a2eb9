"""What a report takes, gives and shows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.numbers import interval_text, number
from interpret_core.display.sections import Section, Table
from interpret_core.methods.effects.ale import AleResult
from interpret_core.methods.effects.conditional_dependence import ConditionalDependenceResult
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.effects.partial_dependence import PartialDependenceResult
from interpret_core.methods.importance.drop_column import DropResult
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.report.sections import effect_sections, interaction_section
from interpret_core.methods.scores import Score
from interpret_core.methods.selection.result import SelectionResult
from interpret_core.methods.summary import SCORES_NOTE, Summary, SummaryParams, bounds
from interpret_core.planning.params import Features
from interpret_core.planning.results import Result, tidy

_LABELS = ["part", "feature", "at", "feature_2", "at_2", "output", "metric"]
_RENAMED = dict.fromkeys(["mean", "h2", "score"], "value")
_RENAMED |= {"ci_low": "low", "ci_high": "high", "features": "feature"}
_CONSTANT_NOTE = (
    " Constant is the score of ignoring every feature. On rows that the model was trained on, "
    "scores and importances are optimistic."
)


class ReportParams(SummaryParams):
    groups: Mapping[str, Features] | Literal["auto"] | None = "auto"
    """Columns to shuffle as one, as `{name: [columns]}`. `auto` groups associated columns."""
    top: int = Field(default=6, ge=0, le=24)
    """How many of the most important features get curves."""
    pairs: int = Field(default=3, ge=0, le=12)
    """How many of the strongest interactions among those features get a surface."""
    include: Sequence[Literal["drop_importance", "feature_selection"]] = ()
    """Methods that fit the model again, which run only if they are named here."""


class ReportResult(Summary):
    _title = "Model report"

    method: Literal["report"] = "report"
    params: ReportParams
    estimator: str
    scores: list[Score]
    """Empty, as the importances are, if no metric is named and the model has no default one."""
    permutation_importance: PermutationResult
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

    def to_frame(self) -> pd.DataFrame:
        rows: list[dict[Any, Any]] = [dict(s, part="scores") | bounds(s.ci) for s in self.scores]
        for name, own in self:
            if isinstance(own, Result):
                rows += own.to_frame().rename(columns=_RENAMED).assign(part=name).to_dict("records")
        return tidy(rows, _LABELS, ["value", "low", "high"])

    def sections(self) -> Iterator[Section]:
        if self.scores:
            table = Table(
                ["Metric", "Model", "95% interval", "Constant"], [*map(_row, self.scores)]
            )
            yield Section("Score", SCORES_NOTE + _CONSTANT_NOTE, table=table)
        yield from islice(self.permutation_importance.sections(), 1)  # by the first metric
        if self.partial_dependence and self.ale:
            yield from effect_sections(
                self.partial_dependence, self.ale, self.conditional_dependence
            )
        if self.interaction_strength:
            yield interaction_section(self.interaction_strength, self.pair_ale)
        for refitted in filter(None, (self.drop_importance, self.feature_selection)):
            yield from islice(refitted.sections(), 1)

    def _subject(self) -> list[str]:
        return [self.estimator, *super()._subject()]


def _row(score: Score) -> list[str]:
    constant = "" if score.constant is None else number(score.constant, digits=4)
    return [score.metric, number(score.value, digits=4), interval_text(score.ci, 4), constant]
