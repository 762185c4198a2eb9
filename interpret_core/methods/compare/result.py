"""What a comparison takes and gives. Every `change` is `model` minus `against`."""

from typing import Literal

import pandas as pd
from pydantic import Field

from interpret_core.methods.report.result import Summary, SummaryParams, tidy
from interpret_core.planning.results import Part, Scale
from interpret_core.types import Label

_NUMBERS = ["model", "against", "change", "low", "high"]


class CompareParams(SummaryParams):
    grid_size: int = Field(default=20, ge=2)
    """The most points for the curve of a numeric feature."""


class ScoreChange(Part):
    metric: str
    model: float
    against: float
    change: float
    """`model` minus `against`. Above zero, `model` is better."""
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row."""


class ImportanceChange(Part):
    feature: str
    metric: str
    model: float
    """0 if the model does not take the feature."""
    against: float
    change: float
    ci: tuple[float, float] | None
    """A 95% interval for `change`, paired by row and by shuffle."""


class EffectChange(Part):
    """Partial dependence on one grid. It is flat for a model that does not take the feature."""

    feature: str
    output: Label | None
    grid: list[Label]
    categorical: bool
    counts: list[int]
    """Rows nearest to each grid point."""
    model: list[float]
    against: list[float]
    change: list[float]
    ci: list[tuple[float, float]]
    """A 95% interval for `change` at each point, paired by row."""


class Flips(Part):
    rows: int
    share: float
    """Of the rows, or of their weight."""
    ci: tuple[float, float]
    """Wilson's 95% interval."""


class CompareResult(Summary):
    method: Literal["compare"] = "compare"
    params: CompareParams
    against_sha256: str | None = None
    scores: list[ScoreChange]
    """Empty, as the importances are, if no metric is named and none suits both models."""
    flipped: Flips | None
    """Where the two models predict different classes; null for regression."""
    added: list[str]
    """Features that only `model` takes."""
    removed: list[str]
    """Features that only `against` takes."""
    importances: list[ImportanceChange]
    scale: Scale | None
    """Of the effects; null if the models share none."""
    effects: list[EffectChange]

    def to_frame(self) -> pd.DataFrame:
        rows = [
            dict(one, part=part) | dict(zip(("low", "high"), one.ci or (), strict=False))
            for part in ("scores", "importances")
            for one in getattr(self, part)
        ]
        if flipped := self.flipped:
            low, high = flipped.ci
            rows.append({"part": "flipped", "change": flipped.share, "low": low, "high": high})
        for one in self.effects:
            points = zip(one.grid, one.model, one.against, one.change, one.ci, strict=True)
            rows += [
                {"part": "effects", "feature": one.feature, "at": at, "output": one.output}
                | dict(zip(_NUMBERS, (*numbers, *ci), strict=True))
                for at, *numbers, ci in points
            ]
        return tidy(rows, ["part", "feature", "at", "output", "metric", *_NUMBERS], len(_NUMBERS))
