"""What `drift` takes, and the parts of what it gives."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from interpret_core.planning.params import Params
from interpret_core.planning.results import Scale, Schema
from interpret_core.types import Label


class DriftParams(Params):
    metrics: Annotated[Sequence[str], Field(min_length=1)] | None = None
    """scikit-learn's scorer names. By default the model's own loss, then its `score` metric."""
    response: Literal["auto", "raw", "probability", "prediction"] = "auto"
    """The scale of `change` and the contributions. `auto` is that on which the model is a sum."""
    output: Label | None = None
    """The class, or the position of the target, whose change is shared out. By default the
    positive class, or else the output that moves most."""


class ScoreDrift(Schema):
    metric: str
    dataset: float | None
    """Null if that table has no target."""
    reference: float | None
    change: float | None
    """`dataset` minus `reference`. Below zero, the model does worse on the dataset."""
    ci: tuple[float, float] | None
    """A 95% interval for `change`, from the sampling of both tables' rows."""
    constant: float | None
    """A constant's score on the reference."""


class MeanDrift(Schema):
    """The mean prediction on both tables."""

    scale: Scale
    dataset: float
    reference: float
    ci: tuple[float, float]
    """A 95% interval for `dataset` minus `reference`."""
    std: float
    """The standard deviation of the reference's predictions."""


class BinShares(Schema):
    label: str
    dataset: float
    reference: float


class FeatureDrift(Schema):
    feature: str
    psi: float
    """The population stability index, on the reference's deciles or levels, and the gaps."""
    p_value: float
    """Of a chi-square test on the same bins: how often chance gives as large a difference."""
    outside_range: float
    """The share of the dataset beyond the reference's range, or on levels that it lacks."""
    outside_p_value: float
    """How often chance leaves as many rows outside."""
    contribution: float | None
    """The dataset's mean Shapley value against the reference. They add up to `change`."""
    error: float | None
    """The standard error of a sampled `contribution`; null if it is exact."""
    bins: list[BinShares]
    """The share of each table in each bin. Of many levels, those that changed most and the rest."""
