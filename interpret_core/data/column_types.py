"""Giving each column the type, the levels and the gaps that it had in training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.data.levels import Levels
from interpret_core.data.source import Source
from interpret_core.errors import counted, listing
from interpret_core.models.columns import Columns, levels_unknown
from interpret_core.notices import Notice

# scikit-learn reads text as Python objects; Arrow storage would rebuild them for every batch.
_PYTHON_TEXT = pd.StringDtype("python", na_value=np.nan)

_NOT_RECORDED = "XGBoost records them only since 3.1, and garbles characters beyond ASCII"


def restore_types(
    frame: pd.DataFrame,
    known: Columns,
    source: Source,
    spelt_as: Sequence[str],
    notices: list[Notice],
) -> None:
    """In place. `spelt_as` are the source's names for the frame's columns."""
    special = {*known.levels, *known.typed, *known.objects, *known.text, *known.markers}
    special |= known.spelt
    for position, dtype in enumerate(frame.dtypes):
        if position not in special and isinstance(dtype, np.dtype) and dtype.kind in "iuf":
            continue
        column, text = frame.iloc[:, position], source.original_text(spelt_as[position])
        if position in known.levels:
            levels = known.levels[position]
            if source.from_file and "" in levels and not any(map(pd.isna, levels)):
                column, text = _as_text(column, text), None
            column = _with_levels(column, text, levels, position in known.typed, notices)
        elif position in known.typed:
            if not isinstance(dtype, pd.CategoricalDtype):
                raise levels_unknown([column.name], _NOT_RECORDED)
        elif position in known.gapless_text and source.from_file:
            column = _as_text(column, text)
        elif position in known.spelt:
            column = _as_spelt(column, text)
        if position in known.objects and source.from_file and column.dtype.kind in "biuf":
            column = column.astype(object)
        if position in known.markers:
            column = _marker_as_gap(column, known.markers[position])
        if isinstance(column.dtype, pd.StringDtype) and column.dtype.na_value is not pd.NA:
            column = column.astype(_PYTHON_TEXT)
        frame.isetitem(position, column)  # type: ignore[arg-type]


def _as_text(column: "pd.Series[Any]", text: "pd.Series[Any] | None") -> "pd.Series[Any]":
    """As the file spelt it. A reader takes an empty cell for a gap, and "7" for a number."""
    return (column.astype("str") if text is None else text).fillna("").rename(str(column.name))


def _as_spelt(column: "pd.Series[Any]", text: "pd.Series[Any] | None") -> "pd.Series[Any]":
    """What the file said outranks what a reader made of it: "None", "007". Empty is a gap."""
    if text is None or infer_dtype(column) == "boolean":
        return column
    is_plain = column.dtype.kind in "iu" and (column.astype("str") == text).all()
    return column if is_plain else text.mask(text == "").rename(str(column.name))


def _marker_as_gap(column: "pd.Series[Any]", marker: Any) -> "pd.Series[Any]":
    """Methods then keep it off their grids. The model gets its marker back."""
    if marker is None or column.dtype.kind == "b":
        return column
    is_marker = (column == marker).fillna(False)
    return column.mask(is_marker) if is_marker.any() else column


def _with_levels(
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
            f"{counted(unseen.sum(), 'row')} of {name!r} hold{'s' * int(unseen.sum() == 1)} "
            "levels that the model was not trained on: "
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


def count_unseen(notice: Notice) -> int:
    """The rows that an `unseen_levels` notice begins with."""
    return int(notice.message.partition(" ")[0].replace(",", ""))
