"""A table that has been read, and the Parquet file in which it is kept."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, JsonValue

from interpret_core.errors import InputError, suggestion
from interpret_core.tables.schema import Column, Reading, unreadable

_FORMAT_VERSION = 1
_VERSION_KEY = b"paribus.format_version"
_CONTENTS_KEY = b"paribus.contents"
_ROWS_PER_GROUP = 131_072
# A page is unpacked whole, and can end only after a batch of cells.
_BATCH_CELLS, _BATCH_BYTES = 1024, 2**20
# In JSON, besides a cell's name and text.
_BYTES_PER_CELL = 24
# A number in JSON cannot hold leading zeros, and loses digits beyond 15 in many programs.
_CODE = re.compile(r"\s*(0\d+|\d{16,})\s*")


class _Contents(BaseModel):
    """The file holds `columns` first, then the spellings of those named in `spelt`."""

    columns: list[Column]
    spelt: list[str]
    reading: Reading


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    frame: pd.DataFrame
    columns: list[Column]
    reading: Reading
    _spellings: dict[str, pa.Array] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return len(self.frame)

    def original_text(self, name: str) -> "pd.Series[str] | None":
        """Return a column as the file spelt it, or None if that adds nothing to `frame`."""
        if name not in self._spellings:
            return None
        return to_series(self._spellings[name].cast(pa.large_string())).rename(name)

    def written_text(self, name: str) -> "pd.Series[str] | None":
        """Return the text of a column's cells, or None if the file has types of its own."""
        if self.reading.has_types:
            return None
        if (text := self.original_text(name)) is not None:
            return text
        values = self.frame[name]
        # With a gap, integers have become floats.
        return (values.astype("Int64") if name in self._integers else values).astype("str")

    def number_spellings(self, name: str) -> dict[float, str]:
        """Return how a column first spells each number, such as `1.10`. Codes are left out."""
        text, values = self.original_text(name), self.frame[name]
        if text is None or values.dtype.kind not in "iuf":
            return {}
        spellings = text[values.notna()].drop_duplicates()[::-1]
        pairs = zip(values[spellings.index].tolist(), spellings, strict=True)
        return {value: spelt for value, spelt in pairs if not _CODE.fullmatch(spelt)}

    @cached_property
    def _integers(self) -> set[str]:
        return {column.name for column in self.columns if column.type == "integer"}

    def save(self, path: Path | BinaryIO) -> None:
        contents = _Contents(
            columns=self.columns, spelt=list(self._spellings), reading=self.reading
        )
        arrays = [pa.array(self.frame[column.name], from_pandas=True) for column in self.columns]
        arrays += self._spellings.values()
        # Fields go by position, so that no name can collide or be taken for a nested path.
        stored = pa.table(arrays, names=[str(position) for position in range(len(arrays))])
        metadata = {_VERSION_KEY: str(_FORMAT_VERSION), _CONTENTS_KEY: contents.model_dump_json()}
        longest = max(map(_longest_text, arrays))
        pq.write_table(
            stored.replace_schema_metadata(metadata),
            path,
            row_group_size=_ROWS_PER_GROUP,
            compression="zstd",
            write_statistics=False,
            dictionary_pagesize_limit=64 * 1024,
            write_batch_size=max(1, min(_BATCH_CELLS, _BATCH_BYTES // max(longest, 1))),
        )

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a saved table one column at a time, so that it is never in memory twice."""
        with _stored(path) as (file, contents):
            arrays = _arrays(file)
            series = {column.name: to_series(next(arrays)) for column in contents.columns}
            spellings = {name: compact(next(arrays).combine_chunks()) for name in contents.spelt}
        pa.default_memory_pool().release_unused()
        return cls(pd.DataFrame(series, copy=False), contents.columns, contents.reading, spellings)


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
    with _stored(path) as (file, contents):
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
    with _stored(path) as (_, contents):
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
        if places := [one - start for one in positions if 0 <= one - start < _ROWS_PER_GROUP]:
            columns = [read(field).take(places) for field in fields]
            for row in range(len(places)):
                yield pa.record_batch([pa.array([one[row].as_py()]) for one in columns], fields)


def _longest_text(values: pa.Array | pa.ChunkedArray) -> int:
    if isinstance(values, pa.DictionaryArray):
        values = values.dictionary
    is_text = values.type in (pa.string(), pa.large_string())
    return (pc.max(pc.binary_length(values)).as_py() or 0) if is_text else 0


def _spelt(
    values: list[JsonValue], texts: list[str | None], are_first: bool
) -> Iterator[JsonValue]:
    """Further down, a number's first spelling in the column is not known, so it stays text."""
    first: dict[JsonValue, str] = {}
    for value, text in zip(values, texts, strict=True):
        is_amount = are_first and text and type(value) in (int, float) and not _CODE.fullmatch(text)
        yield value if not text or (is_amount and first.setdefault(value, text) == text) else text


def to_series(values: pa.Array | pa.ChunkedArray) -> "pd.Series[Any]":
    """Give a column the dtype that `pandas.read_csv` would."""
    if pa.types.is_large_string(values.type):
        return pd.Series(pd.array(values, dtype="str"), copy=False)
    if pa.types.is_timestamp(values.type):
        return pd.Series(values.to_pandas(), copy=True)
    array = np.require(values.to_numpy(zero_copy_only=False), requirements="W")
    if array.dtype == object:
        array[pd.isna(array)] = np.nan
    return pd.Series(array, dtype=array.dtype, copy=False)


def compact(text: pa.Array) -> pa.Array:
    """Code text as a dictionary with the narrowest indices."""
    coded = text.dictionary_encode()
    index_type = pa.from_numpy_dtype(np.min_scalar_type(-len(coded.dictionary) - 1))
    return pa.DictionaryArray.from_arrays(coded.indices.cast(index_type), coded.dictionary)


@contextmanager
def _stored(path: Path) -> Iterator[tuple[pq.ParquetFile, _Contents]]:
    try:
        with pq.ParquetFile(path, pre_buffer=False, buffer_size=64 * 1024) as file:
            metadata = file.metadata.metadata or {}
            if (version := int(metadata[_VERSION_KEY])) > _FORMAT_VERSION:
                raise InputError(
                    "newer_table_format",
                    f"The table was stored in format {version}, and this release reads up to "
                    f"{_FORMAT_VERSION}. Upgrade Paribus, or upload the table again.",
                )
            yield file, _Contents.model_validate_json(metadata[_CONTENTS_KEY])
    except (InputError, FileNotFoundError, MemoryError):
        raise
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise unreadable(f"The stored table is damaged ({error}). Upload it again.") from error


def _arrays(file: pq.ParquetFile) -> Iterator[pa.ChunkedArray]:
    # Each read has a cost that grows with the width, so wide tables are read in slices.
    fields = file.schema_arrow.names
    step = max(1, len(fields) // 32)
    for start in range(0, len(fields), step):
        yield from file.read(fields[start : start + step], use_threads=False).columns


def _json_value(value: Any, column: Column) -> JsonValue:
    if isinstance(value, datetime):
        return value.isoformat()
    if not isinstance(value, float):
        return value  # type: ignore[no-any-return]
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return int(value) if column.type == "integer" else value
