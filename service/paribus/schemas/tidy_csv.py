"""Tables as CSV that a spreadsheet opens safely."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.planning.results import Result

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-][0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def as_csv(result: Result, table: str | None = None) -> str:
    frame = result.tables[table](result) if table else result.to_frame()
    return str(with_safe_text(frame).to_csv(index=False, lineterminator="\r\n"))


def with_safe_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Its labels, of whatever type, as text that starts no formula."""
    frame = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype.kind == "O":
            cells = column.to_numpy(dtype=object)
            # By identity, since 1, 1.0 and True are equal. A long column repeats a few objects.
            identities = np.fromiter(map(id, cells), np.intp, len(cells))
            _, firsts, codes = np.unique(identities, return_index=True, return_inverse=True)
            frame[name] = pd.array([_as_text(cell) for cell in cells[firsts]], dtype="str")[codes]
    return frame


def csv_chunks(names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Ten times as fast as pandas, and mostly without the interpreter's lock."""
    yield csv_line(names).encode()
    for batch in batches:
        lines = pc.binary_join_element_wise(*map(_fields, batch.columns), ",")
        as_one = pa.ListArray.from_arrays([0, len(lines)], lines)
        yield pc.binary_join(as_one, "\r\n")[0].as_buffer().to_pybytes() + b"\r\n"


def csv_line(cells: Iterable[str]) -> str:
    return ",".join(map(_field, cells)) + "\r\n"


def _as_text(cell: Any) -> str | None:
    if not isinstance(cell, str):
        return None if pd.isna(cell) is True else str(cell)
    return f"'{cell}" if cell.startswith(_STARTS_A_FORMULA) else cell


def _field(text: str) -> str:
    if text.startswith(_STARTS_A_FORMULA) and not _NEGATIVE_NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _fields(column: pa.Array) -> pa.Array:
    if pa.types.is_large_string(column.type) or pa.types.is_string(column.type):
        coded = column.dictionary_encode()
        text = pa.array(map(_field, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
    else:
        text = column.cast(pa.string())
    if pa.types.is_floating(column.type):  # so that no reader takes the column for integers
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        if pc.any(is_whole).as_py():
            text = pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)
    return text.fill_null("")
