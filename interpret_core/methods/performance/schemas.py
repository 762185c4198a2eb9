"""What `performance` takes, and the parts of what it gives."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from interpret_core.planning.params import FeatureRef, ScoreParams
from interpret_core.planning.results import Schema
from interpret_core.types import Label

Interval: TypeAlias = tuple[float, float]
Kind: TypeAlias = Literal["mean", "probability", "confidence", "coverage", "selection"]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


ColumnRefs: TypeAlias = Annotated[Sequence[FeatureRef], BeforeValidator(_listed)]


class PerformanceParams(ScoreParams):
    by: ColumnRefs | None = None
    """The columns to cut into segments. They need not be features. By default the features."""
    protected: ColumnRefs = ()
    """The columns whose groups to compare for fairness. They need not be features."""
    threshold: float | None = None
    """The probability or prediction from which a row is selected. By default the model's labels."""
    min_rows: int = Field(default=30, ge=2)
    """The fewest rows of a segment or a weak spot. Smaller ones are pooled."""


class CalibrationBin(Schema):
    rows: int
    predicted: float
    observed: float
    ci: Interval
    """A 95% interval for `observed`."""


class Calibration(Schema):
    output: Label | None
    """The class, or the position of the target. Null for plain regression."""
    kind: Kind
    """`mean`, `probability`, or for a quantile `coverage`: the share of rows up to it."""
    predicted: float
    observed: float
    ci: Interval
    """A 95% interval for `observed`."""
    actual_over_expected: float | None
    """`observed` over `predicted`. Null if a target is negative, or `predicted` is not positive."""
    bins: list[CalibrationBin]
    """Up to ten of equal weight, from the lowest predictions up."""
    off: Literal["overall", "bins"] | None
    """What is off both clearly and by 5% or more, if anything."""


class ClassScore(Schema):
    label: Label
    rows: int
    precision: float | None
    """Null if the class is never predicted."""
    recall: float | None
    """Null if no row has the class."""
    confusion: list[float]
    """How many of its rows, or how much weight, were predicted as each class, in their order."""


class Condition(Schema):
    """The column is one of `levels`, or else it is above `low` and at most `high`."""

    column: str
    levels: list[Label | None] | None = None
    """Null among them stands for a gap."""
    low: Label | None = None
    high: Label | None = None


class Segment(Schema):
    conditions: list[Condition]
    rows: int
    predicted: float | None
    observed: float | None
    """With `predicted`, what the result's `compared` says."""
    observed_ci: Interval | None
    scores: dict[str, float | None]
    """Null for a metric that is not defined on these rows."""
    ci: Interval | None
    """A 95% interval for the first of `scores`."""


class WeakSpot(Segment):
    metric: str
    """The metric whose loss was searched."""
    loss: float
    """The mean loss of these rows. For `accuracy` it is the share of errors."""
    overall_loss: float
    expected_loss: float
    """What is usual for rows with such predictions."""


class Fairness(Schema):
    column: str
    measure: str
    """`selection_ratio`, `true_positive_rate_difference` or `false_positive_rate_difference`.
    A regressor without a threshold has `mean_prediction_ratio` or `mean_prediction_difference`."""
    value: float | None
    """The least over the greatest, or the greatest less the least. Null without two groups."""
    ci: Interval | None
    """A 95% interval that allows for having picked the extremes."""
    groups: dict[str, float | None]
    """Each level's rate. Null if it has no row that counts for the measure."""
    intervals: dict[str, Interval | None]
    rows: dict[str, int]
    """How many rows each rate rests on."""
    surest: tuple[str, str] | None
    """The lower and the higher of the two groups whose gap is the surest."""


class Proxy(Schema):
    column: str
    """The protected column."""
    feature: str
    strength: float
    """How well the feature alone predicts the column, from 0 to 1, like a correlation."""
