"""What `counterfactuals` takes, and the parts of what it gives."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from interpret_core.display.numbers import point_text
from interpret_core.display.text import shorten
from interpret_core.planning.params import Features, Params
from interpret_core.planning.results import Schema
from interpret_core.planning.rule import Bounds, Favourable, Mutable, Protected, Threshold
from interpret_core.types import Label


class CounterfactualsParams(Params):
    to: Label | Bounds | None = None
    """The outcome to reach: a class, `high` or `low` for a regressor with a `threshold`, or
    `{low, high}` for the prediction. By default it is `favourable`. Without that, each row is to
    get the other of two outcomes."""
    max_changes: int = Field(default=3, ge=1, le=20)
    """The most columns or groups that one option changes."""
    options: int = Field(default=3, ge=1, le=20)
    """The most options to give for each row."""
    groups: Mapping[str, Features] | Literal["auto"] | None = None
    """Columns that take their new values together from one row of the reference, as
    `{name: [columns]}`. `auto` groups associated columns."""
    rows: int = Field(default=1000, ge=0)
    """How many of the first rows the result holds. `recourse` always stands for all rows."""
    max_steps: int = Field(default=100_000_000, ge=1, le=1_000_000_000)
    """The most steps that an exact search takes for one option. A row that needs more gets the
    best options found, and is not `exact`."""
    threshold: Threshold = None
    favourable: Favourable = None
    protected: Protected = ()
    mutable: Mutable = None


class FeatureChange(Schema):
    feature: str
    old: Label | None
    """The row's own value, or null for a gap."""
    new: Label
    """A value that the reference has."""

    def __str__(self) -> str:
        old, new = _value_text(self.old), _value_text(self.new)
        return f"{shorten(self.feature, 60)} from {old} to {new}"


class Option(Schema):
    """Changes that together give a row the outcome. The model itself has confirmed them."""

    cost: float
    """It is 0.1 for each changed column or group, plus its shift in rank. A changed level, a
    filled gap and a group each have a shift of 0.5."""
    prediction: float | None
    """The prediction for the changed row. It is null for a classifier without probabilities."""
    changes: list[FeatureChange]
    extrapolation: bool
    """Whether the changed row has a pair of values that the reference all but rules out."""

    def __str__(self) -> str:
        return "; ".join(map(str, self.changes))


class Counterfactual(Schema):
    """What would have to change in one row."""

    row: int
    """The row's position in the dataset, counted from 0."""
    prediction: float | None
    """The probability of the result's `output`, or a regressor's prediction. It is null for a
    classifier without probabilities."""
    to: Label | None
    """The outcome that the options lead to. It is null if that is a range of predictions."""
    status: Literal["already", "found", "impossible", "not_found"]
    """`already` if the row has the outcome. `impossible` is proved, and `not_found` is not."""
    exact: bool
    """Whether it is proved that these options are the cheapest, and that none is missing."""
    options: list[Option]
    """They are sorted by cost. None changes all the columns or groups of an earlier one."""


class Advice(Schema):
    """A change that is part of many rows' cheapest option."""

    feature: str
    change: Literal["increase", "decrease", "fill", "level"]
    """How the value changes. `fill` gives a gap a number."""
    level: Label | None
    """The new level, if `change` is `level`."""
    share: float
    """The share that gets this advice, of the rows for which an option was found."""

    def __str__(self) -> str:
        name = shorten(self.feature, 60)
        if self.change == "level":
            return f"Change {name} to {_value_text(self.level)}"
        return f"{'Fill in' if self.change == 'fill' else self.change.capitalize()} {name}"


class Recourse(Schema):
    """How the rows that lack the outcome can get it, in all or in one protected group."""

    column: str | None
    """The entry of `protected`. It is null for all rows."""
    level: str | None
    """The group's name. It is null for all rows."""
    rows: int
    """How many of the rows lack the outcome."""
    share_found: float | None
    """The share of those for which an option was found. It is null if there are none."""
    share_impossible: float | None
    """The share of those for which it is proved that no option exists."""
    median_cost: float | None
    """The median cost of the cheapest option, among the rows that have one."""
    advice: list[Advice]
    """The commonest changes in the cheapest options, up to ten."""


class EarlierAdvice(Schema):
    """How the advice given under the model in `against` fares under this model."""

    rows: int
    """How many rows got advice under that model."""
    rows_valid: int
    """For how many of them the cheapest option also gives the outcome under this model."""
    share_valid: float | None
    """The weighted share of the advised rows whose advice still works, or null without any."""


def _value_text(value: Label | None) -> str:
    """A number keeps its digits, since a rounded one may fall on the wrong side of a split."""
    if isinstance(value, bool | str | None):
        return "(missing)" if value is None else shorten(point_text(value), 60)
    return f"{int(value):,}" if value % 1 == 0 and abs(value) < 1e15 else f"{value:,}"
