"""What `drift` takes, and the parts of what it gives."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from interpret_core.planning.params import FeatureRef, Params
from interpret_core.planning.results import Finding, Scale, Schema
from interpret_core.planning.rule import Threshold
from interpret_core.types import Label

Every: TypeAlias = Literal["day", "week", "month", "quarter", "year"]


class DriftParams(Params):
    metrics: Annotated[Sequence[str], Field(min_length=1)] | None = None
    """The scikit-learn scorer names by which to score both tables. By default they are the model's
    own loss and then its `score` metric."""
    threshold: Threshold = None
    response: Literal["auto", "raw", "probability", "prediction"] = "auto"
    """The scale of `change` and the contributions. `auto` takes the one on which the model is a
    sum, such as log-odds."""
    output: Label | None = None
    """The class, or the position of the target, whose change is shared out. By default the
    positive class, or else the output that moves most."""
    by: FeatureRef | None = None
    """A column of dates, or of names of periods. Each period is then held against the reference.
    Without a `reference`, the first period is the reference."""
    every: Every | None = None
    """How long a period is, if `by` holds dates. By default it is a month, or a week or a day if
    that would give fewer than three periods."""


class ScoreDrift(Schema):
    metric: str
    dataset: float | None
    """The score on the dataset. It is null if the dataset has no target."""
    reference: float | None
    """The score on the reference. It is null if the reference has no target."""
    change: float | None
    """`dataset` minus `reference`. Below zero, the model does worse on the dataset."""
    ci: tuple[float, float] | None
    """A 95% interval for `change`, from the sampling of both tables' rows."""
    constant: float | None
    """A constant's score on the reference."""
    matched: bool = False
    """Whether rows were reweighted so that both scores are of rows with like predictions. That is
    done if the prediction affects which rows have a target."""


class MeanDrift(Schema):
    """The mean prediction on both tables."""

    scale: Scale
    output: Label | None = None
    """The class, or the position of the target. It is null for a regressor of one target."""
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


class Shift(Schema):
    """How far the values of a feature are from those in the reference."""

    feature: str
    psi: float
    """The population stability index, on the reference's deciles or levels, and the gaps."""
    p_value: float
    """How often chance alone gives as large a difference between the tables' bins."""
    outside_range: float
    """The share of the dataset beyond the reference's range, or on levels that it lacks."""
    outside_p_value: float
    """How often chance alone leaves as many rows beyond the reference's range or levels."""


class FeatureDrift(Shift):
    """A feature's shift, and its part in the change of the mean prediction."""

    contribution: float | None
    """The dataset's mean Shapley value against the reference. All add up to `change`."""
    error: float | None
    """The standard error of a sampled `contribution`. It is null for an exact one."""
    bins: list[BinShares]
    """The share of each table in each bin. If there are many levels, those that changed most have
    their own bins and the others share one."""


class Period(Schema):
    """The rows of one period, held against the reference."""

    period: Label
    """The period's name, such as `2025-03-31`, `2025-W14`, `2025-Q1` or `2025`. If `by` holds no
    dates, it is the column's value."""
    start: str | None
    """The period's first day, if `by` holds dates."""
    rows: int
    labelled_rows: int
    """How many of its rows have a target."""
    mean: float | None
    """The mean prediction or probability of `output`. It is null for a model of labels alone."""
    mean_ci: tuple[float, float] | None
    """A 95% interval for `mean` minus the reference's mean."""
    scores: list[ScoreDrift]
    """Each metric, with the period as `dataset`. That is null if the period has no targets yet,
    or if the metric is not defined on them."""
    features: list[Shift]
    """Every feature's shift. The findings name the features whose shift is large and clear."""
    findings: list[Finding]
