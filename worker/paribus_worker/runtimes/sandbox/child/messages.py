"""A message is two sizes, a JSON header, and the bytes of its arrays or of a file."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
import pandas as pd

SIZES = struct.Struct("<QQ")
# Among the codes of a column's values, where NaN is -1. Imputers tell the two kinds of gap apart.
NONE = -2


class Fault(Exception):
    """The worker words the message, from the kind and the facts."""

    def __init__(self, kind: str, **facts: str) -> None:
        self.facts = dict(facts, fault=kind)


def cause_of(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return type(error).__name__ + (f": {lines[0][:300].rstrip('.')}" if lines else "")


def read_rows(header: dict[str, Any], body: bytearray) -> pd.DataFrame:
    n_rows, columns, start = header["n_rows"], {}, 0
    if "matrix" in header:
        return pd.DataFrame(np.frombuffer(body, header["matrix"]).reshape(n_rows, -1), copy=False)
    for position, column in enumerate(header["columns"]):
        values = np.frombuffer(body, column["dtype"], n_rows, start)
        columns[position], start = _read_column(values, column), start + values.nbytes
    return pd.DataFrame(columns, copy=False)


def _read_column(values: Any, column: dict[str, Any]) -> Any:
    if "zone" in column:
        return pd.Series(values).dt.tz_localize("UTC").dt.tz_convert(column["zone"])
    if "levels" not in column:
        return values.copy()  # which aligns it
    levels = column["levels"]
    if column.get("dates"):
        levels = [pd.Timestamp(level).date() for level in levels]
    if "ordered" in column:
        return pd.Categorical.from_codes(values, levels, column["ordered"])
    if column["type"] == "str" and int(pd.__version__.split(".")[0]) >= 3:
        text = pd.array(levels, pd.StringDtype("python", na_value=np.nan))
        return text.take(values, allow_fill=True)
    objects = pd.Series(np.array([*levels, None, np.nan], dtype=object)[values], dtype=object)
    return objects if column["type"] in ("str", "object") else objects.astype(column["type"])
