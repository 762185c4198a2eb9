"""What `drift` gives. Every change is the dataset's number minus the reference's."""

from collections.abc import Iterator
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.sections import Section
from interpret_core.display.text import shorten
from interpret_core.errors import counted
from interpret_core.methods.drift.period_sections import period_section
from interpret_core.methods.drift.schemas import (
    DriftParams,
    FeatureDrift,
    MeanDrift,
    Period,
    ScoreDrift,
)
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
    periods: list[Period] = Field(default_factory=list)
    """With `by`, each period that has rows, from the earliest on."""
    reference_period: Label | None = None
    """The first period, if it stands in for a reference. The other fields, except `periods`, then
    hold all the other rows against it."""

    def to_frame(self) -> pd.DataFrame:
        rows = [dict(one, part="scores") | bounds(one.ci) for one in self.scores]
        rows += [
            dict(one, part=part, change=one.dataset - one.reference) | bounds(one.ci)
            for part in ("means", "other_means")
            for one in getattr(self, part)
        ]
        rows += [dict(one, part="features") for one in self.features]
        for period in self.periods:
            rows += [row | {"period": period.period} for row in self._period_rows(period)]
        labels = ["part", "metric", "scale", "output", "feature", *["period"] * bool(self.periods)]
        return tidy(rows, labels, _NUMBERS)

    def distribution_frame(self) -> pd.DataFrame:
        """Gives each table's share of rows in each bin of each feature."""
        rows = [
            dict(shares, feature=one.feature, bin=shares.label)
            for one in self.features
            for shares in one.bins
        ]
        return tidy(rows, ["feature", "bin"], ["dataset", "reference"])

    tables = {"distributions": distribution_frame}  # noqa: RUF012

    def _period_rows(self, own: Period) -> Iterator[dict[str, Any]]:
        for name in ("rows", "labelled_rows"):
            yield {"part": "periods", "metric": name, "dataset": getattr(own, name)}
        for mean in self.means[:1]:
            numbers = {"dataset": own.mean, "change": (own.mean or 0) - mean.reference}
            yield dict(mean, part="periods.means") | numbers | bounds(own.mean_ci)
        yield from (dict(one, part="periods.scores") | bounds(one.ci) for one in own.scores)
        yield from (dict(one, part="periods.features") for one in own.features)

    def sections(self) -> Iterator[Section]:
        if self.periods:
            yield period_section(self.periods, self.means[:1], self.reference_period)
        if self.scores:
            yield score_section(self.scores)
        if self.means:
            yield change_section(self.means, self.other_means, self.output, self.features)
        yield from shift_sections(self.features)

    def _subject(self) -> list[str]:
        which = "" if self.reference_period is None else f" of {shorten(self.reference_period, 40)}"
        return [*super()._subject(), f"Reference: {counted(self.n_reference_rows, 'row')}{which}"]
