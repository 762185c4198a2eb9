"""What `performance` takes, and the parts of what it gives."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from interpret_core.methods.cuts import Condition
from interpret_core.planning.params import FeatureRef, ScoreParams
from interpret_core.planning.results import Scale, Schema
from interpret_core.planning.rule import Favourable, Protected, Threshold, listed
from interpret_core.types import Label

Interval: TypeAlias = tuple[float, float]
Kind: TypeAlias = Literal["mean", "probability", "confidence", "coverage", "selection"]


ColumnRefs: TypeAlias = Annotated[Sequence[FeatureRef], BeforeValidator(listed)]


class PerformanceParams(ScoreParams):
    by: ColumnRefs | None = None
    """The columns to cut into segments. They need not be features. By default the features."""
    threshold: Threshold = None
    favourable: Favourable = None
    protected: Protected = ()
    contribution_rows: int | None = Field(default=None, ge=2)
    """The most rows of each protected group from which to compute `contributions`. By default
    they are all rows for trees and linear models, and 500 for other models."""
    min_rows: int = Field(default=30, ge=2)
    """The fewest rows that a segment or a weak spot may have. Rarer levels are pooled."""


class CalibrationBin(Schema):
    rows: int
    predicted: float
    observed: float
    ci: Interval
    """A 95% interval for `observed`."""


class Calibration(Schema):
    output: Label | None
    """The class, or the position of the target. It is null for a regressor of one target."""
    kind: Kind
    """What is compared: `mean`, `probability`, or for the model of a quantile `coverage`, which
    is the share of targets at or below the prediction."""
    predicted: float
    observed: float
    ci: Interval
    """A 95% interval for `observed`."""
    actual_over_expected: float | None
    """`observed` divided by `predicted`. It is null if a target is negative, or if `predicted` is
    not positive."""
    bins: list[CalibrationBin]
    """Up to ten groups of rows with equal weight, from the lowest predictions to the highest."""
    off: Literal["overall", "bins"] | None
    """`overall` if the two means differ clearly and by 5% or more, `bins` if only the bins do,
    and otherwise null."""


class ClassScore(Schema):
    label: Label
    rows: int
    """How many rows have the class as their target."""
    predicted_rows: int | None = None
    """How many rows are predicted as the class, including rows that have no target."""
    precision: float | None
    """The share of the class's predictions that are right. It is null if there are none."""
    recall: float | None
    """The share of the class's rows that are found. It is null if no row has the class."""
    confusion: list[float]
    """For each class in order, the number or the weight of this class's rows predicted as it."""


class Ranking(Schema):
    """How well the model puts the rows of the positive class before the others."""

    scale: Scale
    """What the rows are sorted by: `probability`, or `raw` for a model that has only a score."""
    roc_auc: float
    gini: float
    """Twice `roc_auc`, less one."""
    ks: float
    """The largest gap between the true and the false positive rate, at any cut-off."""
    average_precision: float
    base_rate: float
    """The share of the positive class among the rows that have a target."""
    intervals: dict[str, Interval]
    """A 95% interval for each of `roc_auc`, `gini`, `ks` and `average_precision`."""


class ThresholdRates(Schema):
    """What happens if the rows from this threshold up get the positive class."""

    threshold: float
    selected: float
    """The share of all rows that get the positive class, including rows that have no target."""
    precision: float | None
    """The share of the selected rows that have the class. It is null if none has a target."""
    recall: float
    """The share of the class's rows that are selected, which is the true positive rate."""
    false_positive_rate: float
    lift: float | None
    """`precision` divided by the base rate."""
    selection_ratio: float | None
    """The lowest selection ratio of any entry of `protected`, for the favourable outcome, or else
    for the positive class. It is null if no groups can be compared."""
    opposite_selection_ratio: float | None
    """The lowest selection ratio for the rows that do not get the positive class. It is null if
    `favourable` is stated, or if no groups can be compared."""


class Segment(Schema):
    conditions: list[Condition]
    rows: int
    predicted: float | None
    """The mean of what was predicted for these rows. The result's `compared` says what it is."""
    observed: float | None
    """The mean of what was observed in these rows. The result's `compared` says what it is."""
    observed_ci: Interval | None
    scores: dict[str, float | None]
    """Each metric's score on these rows, or null where it is not defined on them."""
    ci: Interval | None
    """A 95% interval for the first of `scores`."""


class WeakSpot(Segment):
    metric: str
    """The metric whose loss was searched."""
    loss: float
    """The mean loss of these rows. For `accuracy` it is the share of errors."""
    overall_loss: float
    expected_loss: float
    """The mean loss that is usual for rows with such predictions."""


class GroupRates(Schema):
    """One rate in each group of a protected column, and how far the groups differ."""

    column: str
    """The protected column. The columns of a combination are joined by a multiplication sign."""
    measure: str
    """`selection_ratio`, `true_positive_rate_difference` or `false_positive_rate_difference`.
    A regressor without a threshold has `mean_prediction_ratio` or `mean_prediction_difference`."""
    outcome: Label | None = None
    """The outcome whose rates these are: a class, or `high` or `low` for a regressor. It is null
    for mean predictions, and for all of several classes but the positive one."""
    value: float | None
    """The lowest rate divided by the highest, or for a difference the highest minus the lowest.
    It is null unless two groups can be compared."""
    ci: Interval | None
    """A 95% interval for `value`, which allows for having picked the two extreme groups."""
    groups: dict[str, float | None]
    """Each group's rate. It is null if the group has no row that counts for the measure."""
    intervals: dict[str, Interval | None]
    """A 95% interval for each group's rate."""
    rows: dict[str, int]
    """How many rows each rate rests on."""
    surest: tuple[str, str] | None
    """The two groups whose gap is the surest, lower first. Gaps that break the four-fifths rule
    come before any other."""


class Gap(Schema):
    """The mean prediction of the group with the highest rate, minus that of the lowest."""

    highest: str
    lowest: str
    scale: Scale
    output: Label | None
    """The class whose prediction it is. It is null for a regressor."""
    value: float
    exact: bool
    """False if the contributions were sampled. They add up to `value` all the same."""


class Fairness(GroupRates):
    """A measure of how the model treats the groups of a protected column."""

    opposite: GroupRates | None = None
    """For `selection_ratio` without `favourable`, the same measure for all other outcomes."""
    gap: Gap | None = None
    """What `contributions` share out."""
    contributions: dict[str, float] | None = None
    """Each feature's part of `gap`, the largest first. Only a column's first measure has them,
    and only if the model gives numbers and two groups can be compared."""


class Proxy(Schema):
    column: str
    """The protected column."""
    feature: str
    strength: float
    """How well the feature alone predicts the column, from 0 to 1, like a correlation."""
