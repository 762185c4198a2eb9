"""What `report` and `compare` share."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from interpret_core.display.text import shorten
from interpret_core.errors import InputError
from interpret_core.planning.outputs import Outputs
from interpret_core.planning.params import ScoreParams
from interpret_core.planning.results import Finding, Result
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.types import Label

SCORES_NOTE = "Greater is better for every metric; those that start with neg_ are losses, negated."


class SummaryParams(ScoreParams):
    """The parameters that `report` and `compare` share."""

    n_repeats: int = Field(default=10, ge=1)
    """How many times to shuffle each feature."""
    response: Literal["auto", "raw"] = "auto"
    """The scale of the curves. `raw` is the link scale, such as log-odds."""
    outputs: Annotated[Sequence[Label], Field(min_length=1)] | None = None
    """The classes, or the positions of the targets, to draw. By default they are the positive
    class if there is one, and otherwise all."""


class Summary(Result):
    """What the results of `report` and `compare` share."""

    findings: list[Finding]
    """What the result shows, in plain sentences. Warnings come first."""
    target: list[str]
    weight: str | None

    def _subject(self) -> list[str]:
        weight = [f"Weight: {shorten(self.weight, 80)}"] if self.weight else []
        target = [f"Target: {shorten(', '.join(self.target), 80)}"] if self.target else []
        return [*target, *weight, *super()._subject()]


def column_roles(study: Study) -> dict[str, object]:
    """The names of the target and the weight. Arrays go by the names of their arguments."""
    targets, weights = study.source.targets, study.source.weights
    names = [] if targets is None else list(targets)
    weight = None if weights is None else weights.name
    return {
        "target": [name if isinstance(name, str) else "y" for name in names],
        "weight": weight if weight is None or isinstance(weight, str) else "sample_weight",
    }


def bounds(ci: tuple[float, float] | None) -> dict[str, float]:
    """Turn an interval into the columns of a tidy table."""
    return {"low": ci[0], "high": ci[1]} if ci else {}


def drawn_outputs(params: SummaryParams, scope: Scope) -> Outputs | None:
    """Choose the outputs that get curves. A classifier that gives only labels has none."""
    raw = params.response == "raw"
    try:
        return Outputs.choose(scope, raw, params.outputs, params.positive_class)
    except InputError:
        if raw or params.outputs or {"probability", "raw"} & set(scope.info.abilities):
            raise
        return None
