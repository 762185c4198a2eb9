"""What `drift` gives. Every change is the dataset's number minus the reference's."""

from collections.abc import Iterator
from typing import Literal

import pandas as pd
from pydantic import Field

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
    """Each metric on both tables. The list is empty if neither table has a target."""
    scale: Scale | None
    """The scale of `change` and the contributions. It is null if the model gives only labels."""
    output: Label | None
    """The class or target that `change` and the contributions are about. It is null for a
    regressor of one target."""
    change: float | None
    """The mean prediction on the dataset, minus that on the reference."""
    exact: bool
    """False if the contributions were sampled. They add up to `change` all the same."""
    means: list[MeanDrift]
    """The mean prediction or probability of `output`, and then its mean on `scale` if that
    differs."""
    other_means: list[MeanDrift] = Field(default_factory=list)
    """The mean prediction or probability of each other class or target. The list is empty for two
    classes or one target."""
    features: list[FeatureDrift]

    def to_frame(self) -> pd.DataFrame:
        rows = [dict(one, part="scores") | bounds(one.ci) for one in self.scores]
        rows += [
            dict(one, part=part, change=one.dataset - one.reference) | bounds(one.ci)
            for part in ("means", "other_means")
            for one in getattr(self, part)
        ]
        rows += [dict(one, part="features") for one in self.features]
        return tidy(rows, ["part", "metric", "scale", "output", "feature"], _NUMBERS)

    def sections(self) -> Iterator[Section]:
        if self.scores:
            yield score_section(self.scores)
        if self.means:
            yield change_section(self.means, self.other_means, self.output, self.features)
        yield from shift_sections(self.features)

    def _subject(self) -> list[str]:
        return [*super()._subject(), f"Reference: {self.n_reference_rows:,} rows"]
