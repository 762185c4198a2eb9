"""What a model records about its columns, and where each step's inputs come from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import pandas as pd

from interpret_core.errors import InputError, listing
from interpret_core.types import Estimator

Levels: TypeAlias = dict[int, list[Any]]
# Gives the column at a position as its file spelt it. It is None for rows that had types.
Spelling: TypeAlias = "Callable[[int], pd.Series[Any] | None]"


@dataclass(frozen=True)
class Origin:
    """The table's columns behind one input of a step."""

    columns: frozenset[int]
    # The steps that changed the values, each with the position of its input.
    path: tuple[tuple[Estimator, int], ...] = ()
    # Set where a step is not understood, so that `columns` is only an upper bound.
    opaque: bool = False
    # Whether an imputer has filled its gaps.
    filled: bool = False

    @property
    def column(self) -> int | None:
        return next(iter(self.columns)) if len(self.columns) == 1 else None

    @property
    def verbatim(self) -> bool:
        """Whether the values are the column's own, filled gaps aside."""
        return self.column is not None and not self.path and not self.opaque


def table_origins(n_columns: int) -> list[Origin]:
    return [Origin(frozenset({column})) for column in range(n_columns)]


def untouched(origins: Sequence[Origin]) -> set[int]:
    """The columns that arrive just as the table has them."""
    return {min(origin.columns) for origin in origins if origin.verbatim and not origin.filled}


@dataclass
class Columns:
    """What a model records about its columns. A column is its position among the features."""

    # The levels seen in training; a gap among them is None or NaN.
    levels: Levels = field(default_factory=dict)
    # Treated as categories, whether or not the model kept their levels.
    categorical: set[int] = field(default_factory=set)
    # These must reach the model with pandas' `category` type, as numbers, or as Python objects.
    typed: set[int] = field(default_factory=set)
    numbers: set[int] = field(default_factory=set)
    objects: set[int] = field(default_factory=set)
    # Free text, which a vectorizer reads; and the part of it in which the model takes no gap.
    text: set[int] = field(default_factory=set)
    gapless_text: set[int] = field(default_factory=set)
    # Categories that the model knows by their text, without listing them.
    spelt: set[int] = field(default_factory=set)
    # All the text that such columns can match, if the model shows that without saying whose it is.
    spellings: set[str] | None = None
    # The value that stands for a gap.
    markers: dict[int, Any] = field(default_factory=dict)
    # For a model that lists levels but not whose they are: finds that out, with a table's help.
    place_levels: Callable[[pd.DataFrame | None, Spelling], Levels] | None = None

    @property
    def gaps_as_none(self) -> list[int]:
        """Categories whose gaps an encoder knows as None, as it does after a fit on polars."""
        return [column for column, known in self.levels.items() if known and known[-1] is None]

    def add_levels(self, origin: Origin, levels: Any = None, *, typed: bool = False) -> None:
        if not origin.verbatim or origin.column is None:
            return
        self.categorical.add(origin.column)
        if levels is not None:
            self.levels.setdefault(origin.column, list(levels))
        if typed:
            self.typed.add(origin.column)


def as_identifier(name: str) -> str:
    """A column's name as exporters to ONNX respell it: `loan amount` becomes `loan_amount`."""
    return re.sub(r"^(?=[0-9])|[^\w+]", "_", name)


def levels_unknown(names: Sequence[object], why: str) -> InputError:
    return InputError(
        "unsupported_model",
        f"The model does not say which levels {listing(names)} had in training: {why}. "
        "Train it on text levels in unordered categories, or put an encoder before it in a "
        "pipeline. The library also takes a DataFrame with the very category types of training.",
    )
