"""The rows of a request as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.names import Header
from interpret_core.data.source import Source
from interpret_core.errors import InputError, listing


def as_source(rows: Sequence[Mapping[str, Any]], features: Sequence[str]) -> Source:
    """With the types that a file's reader would give. A gap must be said, as a slip may make it."""
    names = [name for name in rows[0] if all(name in row for row in rows)]
    shared = set(names)
    partial = [name for name in features if name not in shared and any(name in row for row in rows)]
    for place, row in enumerate(rows):
        if lacking := [name for name in partial if name not in row]:
            raise InputError(
                "missing_column",
                f"Row {place} lacks {listing(lacking)}. Give every row each of the model's "
                "columns, with null for a gap.",
            )
    columns = {name: _column(name, [row[name] for row in rows]) for name in names}
    frame = pd.DataFrame(columns, pd.RangeIndex(len(rows)))
    return Source(Header(names, len(rows)), frame, None, None, from_file=True)


def _column(name: str, cells: list[Any]) -> Any:
    kinds = set(map(type, cells))
    try:
        if kinds == {bool} or (kinds == {int} and max(map(abs, cells)) < 2**63):
            return np.array(cells)
        if kinds <= {int, float, type(None)}:
            return np.array(cells, float)
    except OverflowError:
        message = f"The column {name!r} holds a number that is too large. Mend it."
        raise InputError("invalid_data", message) from None
    if kinds <= {str, type(None)}:
        return pd.array(cells, dtype="str")
    return pd.Series([np.nan if cell is None else cell for cell in cells], dtype=object)
