"""The values of some rows for one output."""

from typing import TypeAlias

from interpret_core.planning.results import Schema
from interpret_core.types import Label

# A row's own value of a feature: None for a gap, and for a group of columns each column's.
# Floats come first, which makes validation several times as fast.
Cell: TypeAlias = float | Label | dict[str, Label | None] | None


class Reason(Schema):
    feature: str
    value: Cell
    """The row's own value, or null for a gap. For a group of columns, each column's."""
    contribution: float


class Attribution(Schema):
    output: Label | None
    """The class or target; null for plain regression."""
    base: float
    """The mean prediction over the background. A row's values lead from it to its prediction."""
    rows: list[int]
    """Positions in the dataset, from 0."""
    predictions: list[float]
    values: list[list[float]]
    """`values[i][j]` belongs to `rows[i]` and `features[j]`."""
    errors: list[list[float]] | None
    """The standard errors of `values`, or null if they are exact."""
    reasons: list[list[Reason]]
    """For each row, the features that raise this output most, from the largest down."""
