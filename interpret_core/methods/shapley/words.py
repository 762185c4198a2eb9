"""A row's values in the table's own words, and the reasons made of them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices, Label, as_point


def own_values(study: Study, rows: Indices, players: Mapping[str, Sequence[int]]) -> list[Any]:
    """By row and player, as the caller gave them: not respelt, and with their markers."""
    source, names = study.source, study.scope.names
    frame, known = source.frame.take(rows), study.model.columns
    columns = []
    for position, name in enumerate(study.scope.columns):
        cells = _labels(frame[name])
        levels = known.levels.get(position, ())
        is_text = position in known.text or any(isinstance(level, str) for level in levels)
        if is_text and (text := source.original_text(name)) is not None:
            # Such as "007", which a reader took for 7, or the level "NA", which it took for a gap.
            cells = [
                spelt if spelt is not None and (cell is not None or spelt in levels) else cell
                for cell, spelt in zip(cells, _labels(text.take(rows)), strict=True)
            ]
        columns.append(cells)
    by_player = [
        columns[own[0]]
        if len(own) == 1
        else [{names[c]: columns[c][row] for c in own} for row in range(len(rows))]
        for own in players.values()
    ]
    return list(zip(*by_player, strict=True))


def reasons(
    values: Floats, data: Sequence[Sequence[Any]], features: Sequence[str], most: int
) -> list[list[dict[str, Any]]]:
    """`values` are one output's, as (rows, players)."""
    leading = np.argsort(-values, axis=1, kind="stable")[:, :most]
    amounts = np.take_along_axis(values, leading, axis=1)
    return [
        [
            {"feature": features[player], "value": cells[player], "contribution": amount}
            for player, amount in zip(players, own, strict=True)
            if amount > 0
        ]
        for cells, players, own in zip(data, leading.tolist(), amounts.tolist(), strict=True)
    ]


def _labels(column: "pd.Series[Any]") -> list[Label | None]:
    is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb"
    if is_plain and column.dtype == np.float32:  # 0.1, and not 0.10000000149
        column = pd.Series(column.to_numpy().astype(str).astype(float))
    if is_plain and np.isfinite(column.to_numpy()).all():
        return column.tolist()
    return [_label(cell) for cell in column.tolist()]


def _label(cell: Any) -> Label | None:
    """JSON has no infinity."""
    if pd.isna(cell) is True:
        return None
    label = as_point(cell)
    return str(label) if isinstance(label, float) and math.isinf(label) else label
