"""Turning the caller's rows into exactly what the model was trained to take."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.data.column_types import restore_true_and_false, restore_types, restore_words
from interpret_core.data.rows import Data
from interpret_core.data.source import Source
from interpret_core.data.targets import read_offset, read_targets, read_weights
from interpret_core.data.times import holds_times
from interpret_core.errors import InputError, listing
from interpret_core.models.model import Model
from interpret_core.notices import Notice
from interpret_core.types import Array, Indices


def align(
    model: Model,
    source: Source,
    columns: Sequence[str],
    names: Sequence[str],
    *,
    categorical: Collection[int],
    needs_target: bool,
    fewest_rows: int,
    max_rows: int | None,
    seed: int,
) -> tuple[Model, Data, list[Notice]]:
    """Return the model as it takes the source's rows, those rows, and any warnings about them.

    `columns` are the table's names for the features that the model calls `names`.
    """
    notices = _renamed(columns, names) if source.header.named else []
    if source.frame.columns.tolist() == list(columns) == list(names):  # quicker, and usual
        frame = source.frame.copy(deep=False)
    else:
        frame = source.frame[list(columns)].set_axis(list(names), axis=1)
    model = model.for_table(
        frame,
        has_offset=source.offset is not None,
        is_sparse=source.sparse,
        spelling=lambda position: source.written_text(columns[position]),
    )
    if source.sparse:
        frame = frame.fillna(model.final.absent)
    known = model.columns
    restore_types(frame, known, source, columns, notices)
    if source.from_file:
        restore_words(frame, model, source, columns)
        restore_true_and_false(frame, model, source, columns)

    y = read_targets(source, model.info, notices)
    weights, offset = read_weights(source), read_offset(source)
    rows = _choose_rows(
        len(frame), y if needs_target else None, fewest_rows, max_rows, seed, notices
    )
    if weights is not None and not weights[rows].any():
        raise InputError("invalid_weights", "Every weight is zero. Give some rows a positive one.")
    data = Data(
        frame=frame if len(rows) == len(frame) else frame.take(rows).reset_index(drop=True),
        rows=rows,
        categorical=frozenset({*categorical, *known.categorical, *_not_numbers(frame)}),
        seed=seed,
        y=None if y is None else y[rows],
        weights=None if weights is None else weights[rows],
        offset=None if offset is None else offset[rows],
    )
    return model, data, notices


def _renamed(columns: Sequence[str], names: Sequence[str]) -> list[Notice]:
    pairs = [(column, name) for column, name in zip(columns, names, strict=True) if column != name]
    if not pairs:
        return []
    theirs, ours = zip(*pairs, strict=True)
    message = f"The dataset's {listing(theirs)} stood in for the model's {listing(ours)}."
    return [Notice(code="name_matched", message=message, features=list(ours))]


def _not_numbers(frame: pd.DataFrame) -> list[int]:
    return [
        position
        for position, dtype in enumerate(frame.dtypes)
        if dtype.kind not in "iuf" and holds_levels(frame.iloc[:, position])
    ]


def holds_levels(column: "pd.Series[Any]") -> bool:
    """Tell whether the column holds neither numbers nor times."""
    numeric = ("integer", "floating", "mixed-integer-float")
    return infer_dtype(column) not in numeric and not holds_times(column)


def _choose_rows(
    n_rows: int,
    y: Array | None,
    fewest: int,
    max_rows: int | None,
    seed: int,
    notices: list[Notice],
) -> Indices:
    rows = np.arange(n_rows) if y is None else np.flatnonzero(has_target(y))
    if len(rows) < n_rows:
        fault = "has no target and was" if n_rows - len(rows) == 1 else "have no target and were"
        message = f"{n_rows - len(rows):,} of {n_rows:,} rows {fault} left out."
        count = n_rows - len(rows)
        notices.append(
            Notice(code="rows_without_target", message=message, features=[], count=count)
        )
    if len(rows) < fewest:
        needed = "1 row is" if fewest == 1 else f"{fewest} rows are"
        raise InputError(
            "invalid_data",
            f"At least {needed} needed{'' if y is None else ' that have a target'}, "
            f"and there are {len(rows)}.",
        )
    if max_rows is not None and max_rows < len(rows):
        rows = np.sort(np.random.default_rng([seed, 0]).choice(rows, max_rows, replace=False))
    return rows


def has_target(y: Array) -> Array:
    return np.asarray(y >= 0 if y.ndim == 1 else ~np.isnan(y).any(axis=1))
