"""What a report takes and gives."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from interpret_core.methods.effects.ale import AleResult
from interpret_core.methods.effects.conditional_dependence import ConditionalDependenceResult
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.effects.partial_dependence import PartialDependenceResult
from interpret_core.methods.importance.drop_column import DropResult
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.selection.plan import SelectionResult
from interpret_core.planning.params import Features, ScoreParams
from interpret_core.planning.results import Finding, Part, Result
from interpret_core.types import Label

_COLUMNS = [
    "part",
    "feature",
    "at",
    "feature_2",
    "at_2",
    "output",
    "metric",
    "value",
    "low",
    "high",
]
_RENAMED = {
    "mean": "value",
    "h2": "value",
    "score": "value",
    "ci_low": "low",
    "ci_high": "high",
    "features": "feature",
}


class SummaryParams(ScoreParams):
    """What `report` and `compare` share."""

    n_repeats: int = Field(default=10, ge=1)
    """How many times to shuffle each feature."""
    response: Literal["auto", "raw"] = "auto"
    """The scale of the curves. `raw` is the link scale, such as log-odds."""
    outputs: Annotated[Sequence[Label], Field(min_length=1)] | None = None
    """The classes, or the positions of the targets, to draw. By default all that differ."""


class ReportParams(SummaryParams):
    groups: Mapping[str, Features] | Literal["auto"] | None = "auto"
    """Columns to shuffle as one, as `{name: [columns]}`. `auto` groups associated columns."""
    top: int = Field(default=6, ge=0, le=24)
    """How many of the most important features get curves."""
    pairs: int = Field(default=3, ge=0, le=12)
    """How many of the strongest interactions among those features get a surface."""
    include: Sequence[Literal["drop_importance", "feature_selection"]] = ()
    """Methods that fit the model again, which run only if they are named here."""


class Score(Part):
    metric: str
    value: float
    ci: tuple[float, float] | None
    """A 95% interval, from the sampling of rows."""
    constant: float | None
    """The score of always predicting the target's mean or quantile, or the classes' shares."""


class Summary(Result):
    """What the results of `report` and `compare` share."""

    findings: list[Finding]
    """Warnings first."""
    target: list[str]
    weight: str | None


class ReportResult(Summary):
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
        rows = [
            {"part": "scores", "metric": s.metric, "value": s.value}
            | dict(zip(("low", "high"), s.ci or (), strict=False))
            for s in self.scores
        ]
        for name, part in self:
            if isinstance(part, Result):
                frame = part.to_frame().rename(columns=_RENAMED).assign(part=name)
                rows += [{str(k): v for k, v in row.items()} for row in frame.to_dict("records")]
        return tidy(rows, _COLUMNS, n_numbers=3)


def tidy(rows: Sequence[Mapping[str, object]], columns: list[str], n_numbers: int) -> pd.DataFrame:
    """A table whose last columns are numbers, and whose others keep each value's own type."""
    cells = [[row.get(column) for column in columns] for row in rows]
    frame = pd.DataFrame(cells, columns=columns, dtype=object)
    return frame.astype(dict.fromkeys(columns[-n_numbers:], float))
