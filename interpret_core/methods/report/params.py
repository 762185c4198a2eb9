"""What a report takes."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from interpret_core.methods.monotonicity import Direction
from interpret_core.methods.summary import SummaryParams
from interpret_core.planning.params import Features
from interpret_core.planning.rule import Favourable, Protected, Threshold


class ReportParams(SummaryParams):
    groups: Mapping[str, Features] | Literal["auto"] | None = "auto"
    """Columns to shuffle together, as `{name: [columns]}`. `auto` groups associated columns."""
    top: int = Field(default=6, ge=0, le=24)
    """How many of the most important features get curves."""
    pairs: int = Field(default=3, ge=0, le=12)
    """How many of the strongest interactions are drawn. With 0, none is looked for."""
    include: Sequence[Literal["drop_importance", "feature_selection"]] = ()
    """Methods that fit the model again, which run only if they are named here."""
    threshold: Threshold = None
    favourable: Favourable = None
    protected: Protected = ()
    expect: Mapping[str, Direction] | None = None
    """Which way each row's prediction should move as a feature rises, by feature."""
    budget: int | None = Field(default=500_000, ge=1)
    """About how many predictions to ask of a model that no fast engine reads. Null sets no
    limit."""
