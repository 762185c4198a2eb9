"""The rows' own values of the features, as the caller's table has them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.methods.shapley.attribution import Cell
from interpret_core.planning.arrays import LazyList
from interpret_core.planning.study import Study
from interpret_core.types import Array, Indices, Label, as_point

_FEW_ROWS = 16


class Cells(LazyList[list[Cell]]):
    """For each row, each player's value. It is not respelt, and a marker for gaps stays."""

    def __init__(self, study: Study, rows: Indices, players: Mapping[str, Sequence[int]]) -> None:
        self._names, self._players = list(study.scope.names), list(players.values())
        self._columns = [_column(study, position, rows) for position in range(len(self._names))]

    def __len__(self) -> int:
        return len(self._columns[0])

    def items(self, part: slice) -> list[list[Cell]]:
        columns = [_labels(column[part]) for column in self._columns]

        def of_player(own: Sequence[int]) -> Sequence[Cell]:
            if len(own) == 1:
                return columns[own[0]]
            names, rows = (
                [self._names[c] for c in own],
                zip(*(columns[c] for c in own), strict=True),
            )
            return [dict(zip(names, row, strict=True)) for row in rows]

        return list(map(list, zip(*map(of_player, self._players), strict=True)))


def cells_of(study: Study, position: int, rows: Indices) -> list[Label | None]:
    """Gives one feature's values in some rows of the caller's table."""
    return _labels(_column(study, position, rows))


def _column(study: Study, position: int, rows: Indices) -> Array:
    name, known = study.scope.columns[position], study.model.columns
    cells = _taken(study.source.frame[name], rows)
    levels = known.levels.get(position, ())
    is_text = position in known.text or any(isinstance(level, str) for level in levels)
    is_text = is_text or isinstance(study.data.frame.iloc[:, position].dtype, pd.StringDtype)
    if not is_text or (text := study.source.original_text(name)) is None:
        return cells
    # A reader may have taken "007" for 7, or the level "NA" for a gap.
    if position in known.spelt:
        return _taken(text.mask(text == ""), rows)
    pairs = zip(_labels(cells), _labels(_taken(text, rows)), strict=True)
    spelt = [
        own if own is not None and (cell is not None or own in levels) else cell
        for cell, own in pairs
    ]
    return np.array(spelt, object)


def _taken(column: "pd.Series[Any]", rows: Indices) -> Array:
    """Copies these rows. Plain numbers stay as they are, and all else becomes labels."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
        return np.asarray(column.to_numpy()[rows])
    column = column.take(rows)
    # Factorizing would take 1, 1.0 and True for one value, and does not pay for a few rows.
    if column.dtype == object or len(rows) <= _FEW_ROWS:
        return np.array([_label(cell) for cell in column.tolist()], object)
    codes, distinct = column.factorize()
    return np.asarray(np.array([*map(_label, distinct.tolist()), None], object)[codes])


def _labels(cells: Array) -> list[Label | None]:
    if cells.dtype == np.float32:  # 0.1, and not 0.10000000149
        cells = cells.astype(str).astype(float)
    labels: list[Label | None] = cells.tolist()
    if cells.dtype.kind == "f":
        for position in np.flatnonzero(~np.isfinite(cells)).tolist():
            labels[position] = _label(labels[position])
    return labels


def _label(cell: Any) -> Label | None:
    """Infinity becomes text, since JSON has no number for it."""
    if pd.isna(cell) is True:
        return None
    label = as_point(cell)
    return str(label) if isinstance(label, float) and math.isinf(label) else label
