"""A table that has been read, and the Parquet file in which it is kept."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from interpret_core.errors import InputError
from interpret_core.tables.schema import Column, Reading, unreadable

_FORMAT_VERSION = 1
_VERSION_KEY = b"paribus.format_version"
_CONTENTS_KEY = b"paribus.contents"
ROWS_PER_GROUP = 131_072
# A page is unpacked whole, and can end only after a batch of cells.
_BATCH_CELLS, _BATCH_BYTES = 1024, 2**20
# A number in JSON cannot hold leading zeros, and loses digits beyond 15 in many programs.
CODE = re.compile(r"\s*(0\d+|\d{16,})\s*")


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
        return {value: spelt for value, spelt in pairs if not CODE.fullmatch(spelt)}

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
            row_group_size=ROWS_PER_GROUP,
            compression="zstd",
            write_statistics=False,
            dictionary_pagesize_limit=64 * 1024,
            write_batch_size=max(1, min(_BATCH_CELLS, _BATCH_BYTES // max(longest, 1))),
        )

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a saved table one column at a time, so that it is never in memory twice."""
        with open_stored(path) as (file, contents):
            arrays = _arrays(file)
            series = {column.name: to_series(next(arrays)) for column in contents.columns}
            spellings = {name: compact(next(arrays).combine_chunks()) for name in contents.spelt}
        pa.default_memory_pool().release_unused()
        return cls(pd.DataFrame(series, copy=False), contents.columns, contents.reading, spellings)


def _longest_text(values: pa.Array | pa.ChunkedArray) -> int:
    if isinstance(values, pa.DictionaryArray):
        values = values.dictionary
    is_text = values.type in (pa.string(), pa.large_string())
    return (pc.max(pc.binary_length(values)).as_py() or 0) if is_text else 0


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
def open_stored(path: Path) -> Iterator[tuple[pq.ParquetFile, _Contents]]:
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
