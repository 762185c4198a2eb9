"""What `drift` gives. Every change is the dataset's number minus the reference's."""

from collections.abc import Iterator
from typing import Literal

import pandas as pd

from interpret_core.display.sections import Section
from interpret_core.methods.drift.schemas import DriftParams, FeatureDrift, MeanDrift, ScoreDrift
from interpret_core.methods.drift.sections import (
    change_section,
    score_section,
    shift_sections,
)
from interpret_core.methods.summary import bounds
from interpret_core.planning.results import Finding, Result, Scale, tidy
from interpret_core.types import Label

_NUMBERS = ["dataset", "reference", "change", "low", "high"]
_NUMBERS += ["psi", "outside_range", "contribution", "error"]


class DriftResult(Result):
    method: Literal["drift"] = "drift"
    params: DriftParams
    reference_sha256: str | None = None
    n_reference_rows: int
    findings: list[Finding]
    scores: list[ScoreDrift]
    """Empty if neither table has a target."""
    scale: Scale | None
    """Of `change` and the contributions. Null, as they are, for a model that gives only labels."""
    output: Label | None
    """Their class or target; null for plain regression."""
    change: float | None
    """The mean prediction on the dataset, minus that on the reference."""
    exact: bool
    """False if the contributions were sampled. They add up to `change` all the same."""
    means: list[MeanDrift]
    """That output's mean prediction or probability, and then its mean on any other `scale`."""
    features: list[FeatureDrift]

    def to_frame(self) -> pd.DataFrame:
        rows = [dict(one, part="scores") | bounds(one.ci) for one in self.scores]
        rows += [
            dict(one, part="means", change=one.dataset - one.reference) | bounds(one.ci)
            for one in self.means
        ]
        rows += [dict(one, part="features") for one in self.features]
        return tidy(rows, ["part", "metric", "scale", "feature"], _NUMBERS)

    def sections(self) -> Iterator[Section]:
        if self.scores:
            yield score_section(self.scores)
        if self.means:
            yield change_section(self.means, self.output, self.features)
        yield from shift_sections(self.features)

    def _subject(self) -> list[str]:
        return [*super()._subject(), f"Reference: {self.n_reference_rows:,} rows"]
