"""Turning the caller's rows into exactly what the model was trained to take."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.errors import InputError, listing
from interpret_core.estimators.model import Model
from interpret_core.inputs.data import Data
from interpret_core.inputs.levels import Levels
from interpret_core.inputs.source import Source
from interpret_core.inputs.targets import read_targets, read_weights
from interpret_core.inputs.times import holds_times
from interpret_core.notices import Notice
from interpret_core.types import Array, Indices

# scikit-learn reads text as Python objects; Arrow storage would rebuild them for every batch.
_PYTHON_TEXT = pd.StringDtype("python", na_value=np.nan)


def align(
    model: Model,
    source: Source,
    columns: Sequence[str],
    names: Sequence[str],
    *,
    categorical: Collection[int],
    needs_target: bool,
    max_rows: int | None,
    seed: int,
    fold_column: str | None,
) -> tuple[Data, list[Notice]]:
    """`columns` are the table's names for the features that the model calls `names`."""
    notices = _renamed(columns, names) if source.header.named else []
    frame = source.frame[list(columns)].set_axis(list(names), axis=1)
    known = model.categories
    levels = known.levels | _place(known.unplaced, frame, known.columns)
    for position, dtype in enumerate(frame.dtypes):
        if position in levels:
            typed = position in known.typed or position not in known.levels
            text = source.original_text(columns[position])
            restored = _restore(frame.iloc[:, position], text, levels[position], typed, notices)
            frame.isetitem(position, restored.array)
        elif position in known.typed and not isinstance(dtype, pd.CategoricalDtype):
            raise _levels_not_stored([names[position]])
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.StringDtype) and dtype.na_value is not pd.NA:
            frame.isetitem(position, frame.iloc[:, position].astype(_PYTHON_TEXT).array)

    y = read_targets(source, model.info, notices)
    weights = read_weights(source)
    rows = _choose_rows(len(frame), y if needs_target else None, max_rows, seed, notices)
    if weights is not None and not weights[rows].any():
        raise InputError("invalid_weights", "Every weight is zero. Give some rows a positive one.")
    data = Data(
        frame=frame if len(rows) == len(frame) else frame.take(rows).reset_index(drop=True),
        rows=rows,
        categorical=frozenset({*categorical, *known.columns, *_not_numbers(frame)}),
        seed=seed,
        y=None if y is None else y[rows],
        weights=None if weights is None else weights[rows],
        fold_groups=None if fold_column is None else _groups(source.frame[fold_column])[rows],
    )
    return data, notices


def _renamed(columns: Sequence[str], names: Sequence[str]) -> list[Notice]:
    pairs = [(column, name) for column, name in zip(columns, names, strict=True) if column != name]
    if not pairs:
        return []
    theirs, ours = zip(*pairs, strict=True)
    message = f"The dataset's {listing(theirs)} stood in for the model's {listing(ours)}."
    return [Notice(code="name_matched", message=message, features=list(ours))]


def _not_numbers(frame: pd.DataFrame) -> list[int]:
    numeric = ("integer", "floating", "mixed-integer-float")
    return [
        position
        for position, dtype in enumerate(frame.dtypes)
        if dtype.kind not in "iuf"
        and infer_dtype(frame.iloc[:, position]) not in numeric
        and not holds_times(frame.iloc[:, position])
    ]


def _place(
    unplaced: list[list[Any]], frame: pd.DataFrame, declared: set[int]
) -> dict[int, list[Any]]:
    """Give LightGBM's lists of levels, in order, to the columns that must have been categories."""
    if not unplaced:
        return {}
    typed = {i for i, dtype in enumerate(frame.dtypes) if isinstance(dtype, pd.CategoricalDtype)}
    text = {i for i in _not_numbers(frame) if frame.dtypes.iloc[i].kind != "b"}
    for candidates in (typed, text | declared, text):
        if len(candidates) == len(unplaced) and text <= candidates:
            placed = dict(zip(sorted(candidates), unplaced, strict=True))
            if all(frame.iloc[:, i].isin(levels).any() for i, levels in placed.items()):
                return placed
    raise _levels_not_stored([str(frame.columns[i]) for i in sorted(text | declared)])


def _levels_not_stored(names: list[str]) -> InputError:
    return InputError(
        "unsupported_model",
        f"The model was trained on category columns ({listing(names)}), but does not record which "
        "levels each had. Put an encoder before it in a pipeline. (XGBoost loses levels before "
        "3.1 and those beyond ASCII; LightGBM loses track of ordered categories.)",
    )


def _restore(
    column: "pd.Series[Any]",
    text: "pd.Series[Any] | None",
    known: list[Any],
    typed: bool,
    notices: list[Notice],
) -> "pd.Series[Any]":
    name, levels = str(column.name), Levels(known)
    positions, respelt = levels.match(column, text)
    unseen = (positions < 0) & column.notna().to_numpy()
    if respelt:
        message = f"In {name!r}, {listing(respelt)} matched the model's levels by spelling alone."
        notices.append(Notice(code="level_matched", message=message, features=[name]))
    if unseen.any():
        message = (
            f"{unseen.sum():,} rows of {name!r} hold levels that the model was not trained on: "
            f"{listing(column[unseen].drop_duplicates().tolist())}."
        )
        notices.append(Notice(code="unseen_levels", message=message, features=[name]))
    if typed:
        return pd.Series(pd.Categorical.from_codes(positions, pd.Index(levels.values)))
    gap_is_none = any(level is None for level in known) and column.dtype != object
    if not (respelt or gap_is_none or text is not None):
        return column
    textual = text is not None and all(isinstance(level, str) for level in levels.values)
    values = np.array(column, dtype=object)
    values[column.isna()] = None if gap_is_none else np.nan
    if textual:
        values[unseen] = np.array(text, dtype=object)[unseen]
    values[positions >= 0] = np.array(levels.values, dtype=object)[positions[positions >= 0]]
    restored = pd.Series(values, dtype=object)
    return restored if gap_is_none else restored.infer_objects()


def _choose_rows(
    n_rows: int, y: Array | None, max_rows: int | None, seed: int, notices: list[Notice]
) -> Indices:
    rows = np.arange(n_rows) if y is None else np.flatnonzero(has_target(y))
    if len(rows) < n_rows:
        message = f"{n_rows - len(rows):,} of {n_rows:,} rows have no target and were left out."
        notices.append(Notice(code="rows_without_target", message=message, features=[]))
    if len(rows) < 2:
        raise InputError(
            "invalid_data",
            f"At least 2 rows are needed{'' if y is None else ' that have a target'}, "
            f"and there are {len(rows)}.",
        )
    if max_rows is not None and max_rows < len(rows):
        rows = np.sort(np.random.default_rng([seed, 0]).choice(rows, max_rows, replace=False))
    return rows


def has_target(y: Array) -> Array:
    return np.asarray(y >= 0 if y.ndim == 1 else ~np.isnan(y).any(axis=1))


def _groups(column: "pd.Series[Any]") -> Indices:
    if column.isna().any():
        raise InputError(
            "invalid_data",
            f"'cv_group' column {column.name!r} has {column.isna().sum():,} gaps. "
            "Give every row a group.",
        )
    return pd.factorize(column, sort=True)[0]
