"""Looking up a few rows of a stored table, without opening all of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import JsonValue

from interpret_core.errors import InputError, suggestion
from interpret_core.tables.schema import Column
from interpret_core.tables.table import CODE, ROWS_PER_GROUP, open_stored

# In JSON, besides a cell's name and text.
_BYTES_PER_CELL = 24


def preview(
    path: Path,
    wanted: int | Sequence[int],
    *,
    spellings: bool = False,
    most_bytes: float = math.inf,
) -> list[dict[str, JsonValue]]:
    """Return rows of a saved table as JSON values, as far as `most_bytes` allows.

    `wanted` is a number of first rows, or positions in rising order.

    With `spellings`, a cell is the file's own text wherever its value would lose that. A number
    stays a number, if `Table.number_spellings` leads back to its text.
    """
    with open_stored(path) as (file, contents):
        names = [column.name for column in contents.columns] + contents.spelt * spellings
        fields = [str(position) for position in range(len(names))]
        rows, size = [], 0
        each = sum(len(column.name.encode()) + _BYTES_PER_CELL for column in contents.columns)
        positions = range(wanted) if isinstance(wanted, int) else wanted
        # One row at a time, since a row's size is not known before it is read.
        first = islice(file.iter_batches(1, columns=fields, use_threads=False), len(positions))
        for row in first if _are_first(positions) else _later_rows(path, positions, fields):
            if (size := size + each + row.nbytes) > most_bytes:
                break
            rows += row.to_pylist()
    cells = {
        column.name: [_json_value(row[key], column) for row in rows]
        for key, column in zip(fields, contents.columns, strict=False)
    }
    for key, name in islice(zip(fields, names, strict=True), len(cells), None):
        texts = [row[key] for row in rows]
        cells[name] = list(_spelt(cells[name], texts, _are_first(positions)))
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def find_rows(path: Path, name: str, text: str, most: int) -> list[int]:
    """Return the first positions at which a saved table's column is spelt as `text`."""
    with open_stored(path) as (_, contents):
        names = [column.name for column in contents.columns]
        if name not in names:
            message = f"The dataset has no column {name!r}. {suggestion(name, names)}"
            raise InputError("unknown_column", message, columns=[name], option="column")
        is_spelt = name in contents.spelt
        field = str(len(names) + contents.spelt.index(name) if is_spelt else names.index(name))
        found: list[int] = []
        for start, read in _groups(path, [field]):
            for chunk in read(field).chunks:
                coded = chunk if pa.types.is_dictionary(chunk.type) else chunk.dictionary_encode()
                words = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.large_string()))
                places = pc.indices_nonzero(pc.equal(words, text).take(coded.indices))
                found += [start + place for place in places[:most].to_pylist()]
                start += len(chunk)
            if len(found) >= most:
                break
    return found[:most]


def _are_first(positions: Sequence[int]) -> bool:
    return not positions or positions[-1] == len(positions) - 1


def _groups(path: Path, fields: list[str]) -> Iterator[tuple[int, Callable[[str], Any]]]:
    """Give each group's first position and a reader of its columns. Text stays coded, and small."""
    with pq.ParquetFile(path, read_dictionary=fields, pre_buffer=False) as file:

        def read(group: int, field: str) -> Any:
            return file.read_row_group(group, [field], use_threads=False)[0]

        start = 0
        for group in range(file.num_row_groups):
            yield start, partial(read, group)
            start += file.metadata.row_group(group).num_rows


def _later_rows(path: Path, positions: Sequence[int], fields: list[str]) -> Iterator[Any]:
    for start, read in _groups(path, fields):
        if places := [one - start for one in positions if 0 <= one - start < ROWS_PER_GROUP]:
            columns = [read(field).take(places) for field in fields]
            for row in range(len(places)):
                yield pa.record_batch([pa.array([one[row].as_py()]) for one in columns], fields)


def _spelt(
    values: list[JsonValue], texts: list[str | None], are_first: bool
) -> Iterator[JsonValue]:
    """Further down, a number's first spelling in the column is not known, so it stays text."""
    first: dict[JsonValue, str] = {}
    for value, text in zip(values, texts, strict=True):
        is_amount = are_first and text and type(value) in (int, float) and not CODE.fullmatch(text)
        yield value if not text or (is_amount and first.setdefault(value, text) == text) else text


def _json_value(value: Any, column: Column) -> JsonValue:
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, float):
        return value  # type: ignore[no-any-return]
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return int(value) if column.type == "integer" else value
