"""The Shapley values of some rows for one output, and the sample that pictures draw."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias

import numpy as np

from interpret_core.planning.arrays import JsonAs, Matrix
from interpret_core.planning.results import Schema
from interpret_core.types import Indices, Label

# A row's own value of a feature is None for a gap. A group has the value of each of its columns.
# Floats come first, which makes validation several times as fast.
Cell: TypeAlias = float | Label | dict[str, Label | None] | None
CellRows: TypeAlias = Annotated[Sequence[list[Cell]], JsonAs(list[list[Cell]])]

_MOST_SAMPLED_ROWS, _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_VALUES = 1000, 100, 200_000


class Reason(Schema):
    feature: str
    value: Cell
    """The row's own value, or null for a gap. A group has the value of each of its columns."""
    contribution: float
    """How far the feature pushes the row towards what the reasons explain. It is positive."""
    code: str | None = None
    """The code that `reason_codes` gives the feature, or null if it gives none."""
    text: str | None = None
    """The text that goes with `code`."""
    protected: bool = False
    """Whether the reason rests on a protected column."""


class ReasonCount(Schema):
    """How often one reason is given, among the rows that `counted_rows` counts."""

    feature: str
    code: str | None
    text: str | None
    protected: bool
    """Whether the reason rests on a protected column."""
    rows: int
    """How many rows have it among their reasons."""
    first: int
    """How many rows have it as their first reason."""
    share: float
    """`rows` as a share of `counted_rows`. Weights do not count."""


class Attribution(Schema):
    output: Label | None
    """The class or target; null for plain regression."""
    base: float
    """The mean prediction over the background. A row's values lead from it to its prediction."""
    rows: list[int]
    """Positions in the dataset, from 0."""
    predictions: list[float]
    """Each row's prediction for `output`, on the result's `scale`."""
    predicted_classes: list[Label] | None = None
    """Each row's decision: its class at `threshold`, or else by the model's own labels. A
    regressor has `high` or `low` with a `threshold`, and otherwise null."""
    probabilities: list[float] | None = None
    """Each row's probability of `output`; null if the model gives no probabilities."""
    values: Matrix
    """`values[i][j]` belongs to `rows[i]` and `features[j]`."""
    errors: Matrix | None
    """The standard errors of `values`, or null if they are exact."""
    reasons: Annotated[Sequence[list[Reason]], JsonAs(list[list[Reason]])]
    """For each row, the features that push it most towards `reasons_for`, from the largest down."""
    reasons_for: Literal["predicted_class", "output", "unfavourable"] = "output"
    """What the reasons explain. With `favourable`, they speak against that outcome. Otherwise a
    classifier's explain each row's own class, unless the parameters name one."""


class RowSample(Schema):
    """A seeded random sample of all the rows."""

    rows: list[int]
    """Positions in the dataset, from 0."""
    values: list[Matrix]
    """For each attribution, the Shapley values of these rows."""
    data: CellRows
    """The sampled rows' own values of the features."""


def sampled_positions(n_rows: int, n_held: int, values_per_row: int, seed: int) -> Indices:
    """Chooses the rows that pictures draw. They are never more than the result holds."""
    affordable = max(_MOST_SAMPLED_VALUES // values_per_row, _FEWEST_SAMPLED_ROWS)
    size = min(n_held, _MOST_SAMPLED_ROWS, affordable)
    return np.sort(np.random.default_rng([seed, 2]).choice(n_rows, size, replace=False))
