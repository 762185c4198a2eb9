"""Join chosen columns and rows of a folder of Parquet files into one file."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeAlias
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from interpret_core.errors import InputError, listing
from interpret_core.limits import Limits
from interpret_core.tables.columnar import Tally, is_plain, parquet_batches, plain_table
from interpret_core.tables.schema import quoted, unreadable

Value: TypeAlias = str | bool | int | float | None
Where: TypeAlias = Mapping[str, Sequence[Value]]

MOST_FILES = 10_000
# A filter may look at this many times as much as a table may hold.
_SCAN_FACTOR = 20
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# `month=01` is a number, and `zip=01067` a code.
_INTEGER = re.compile(r"-?(0?[0-9]|[1-9][0-9]{1,17})")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
# Arrow cannot look for a value in a column of these types.
_SEARCHED_AS = {
    pa.float16(): pa.float32(),
    pa.string_view(): pa.large_string(),
    pa.binary_view(): pa.large_binary(),
}
# These formats keep deleted rows in their files, and only their logs tell which.
_LOGS = {
    "Delta Lake": re.compile(r"(^|/)_delta_log/"),
    "Iceberg": re.compile(r"(^|/)metadata/[^/]*\.metadata\.json$"),
    "Hudi": re.compile(r"(^|/)\.hoodie/"),
}


class Part(NamedTuple):
    path: str
    # The path within the folder. It is empty for a file that was named by itself.
    name: str
    open: Callable[[], AbstractContextManager[BinaryIO]]


def partition_values(path: str) -> dict[str, str | None]:
    """Read the columns that a file's folders stand for, as `year=2024` does."""
    # A name on a disk may hold bytes that are not UTF-8.
    path = os.fsencode(path).decode(errors="replace")
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder[1:])
    return {unquote(k): None if v == _NULL_PARTITION else unquote(v) for k, v in pairs}


def is_parquet(part: Part) -> bool:
    with part.open() as file:
        return file.read(4) == b"PAR1"


def write_lake(
    parts: Sequence[Part],
    columns: Sequence[str] | None,
    where: Where,
    limits: Limits,
    to: Path | BinaryIO,
) -> None:
    parts = _data_files(parts)
    partitions = _partition_table(parts)
    chosen = _Filter(where)
    reader = _Reader(columns, chosen, limits, partitions.column_names)
    tables = []
    for place, part in enumerate(parts):
        values = {name: partitions[name].slice(place, 1) for name in partitions.column_names}
        if all(chosen.matches_folder(name, values[name]) for name in where if name in values):
            tables.append(reader.read(part, values))
    if tables:
        reader.require_names()
    chosen.require_fit()
    if not any(tables):
        hint = " that 'where' allows. Check its values" if where else ". Check the uri"
        raise unreadable(f"The files have no row{hint}.", option="where" if where else None)
    try:
        table = pa.concat_tables(
            map(_untyped_gaps, filter(None, tables)), promote_options="permissive"
        )
    except pa.ArrowException as error:
        raise unreadable(f"The files disagree on a column's type: {error}.") from None
    limits.check_shape(table.num_rows, table.num_columns)
    names = [name for name in columns or table.column_names if name in table.column_names]
    pq.write_table(table.select(names), to, compression="zstd")


def _untyped_gaps(table: pa.Table) -> pa.Table:
    """A writer guesses the type of a column that has only gaps, so other files settle it."""
    columns = [pa.nulls(len(one)) if one.null_count == len(one) else one for one in table.columns]
    return pa.table(columns, table.column_names)


def _data_files(parts: Sequence[Part]) -> list[Part]:
    if len(parts) > MOST_FILES:
        message = f"The folder has more than {MOST_FILES:,} files. Name a folder within it."
        raise InputError("limit_exceeded", message)
    for kind, log in _LOGS.items():
        if any(log.search(part.name) for part in parts):
            raise unreadable(
                f"The folder is a table of {kind}, whose files may hold rows that were deleted. "
                "Export it to plain Parquet."
            )

    def is_data(part: Part) -> bool:
        """Writers hide their notes behind `_` and `.`, as in `_SUCCESS`."""
        steps = part.name.split("/")
        return not any(s.startswith(".") or (s.startswith("_") and "=" not in s) for s in steps)

    if not (files := sorted(filter(is_data, parts), key=lambda part: part.path)):
        raise InputError("not_found", "The folder holds no Parquet file. Check the uri.")
    return files


def _partition_table(parts: Sequence[Part]) -> pa.Table:
    """Give one row for each file. All files settle the types, so no filter changes them."""
    found = [partition_values(part.path) for part in parts]
    columns = {}
    for name in dict.fromkeys(name for values in found for name in values):
        texts = [values.get(name) for values in found]
        are_numbers = all(text is None or _INTEGER.fullmatch(text) for text in texts)
        column = pa.array(texts, pa.large_string())
        columns[name] = column.cast(pa.int64()) if are_numbers else column
    return pa.table(columns)


def _meaning(text: str) -> Value:
    if _NUMBER.fullmatch(text):
        return int(text) if text.removeprefix("-").isdigit() else float(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _as_type(value: Value, kind: pa.DataType) -> pa.Array:
    if type(value) is int and (pa.types.is_decimal(kind) or pa.types.is_uint64(kind)):
        # By way of text, because Arrow casts an int64 only to a decimal of 19 digits or more.
        value = str(value)
    return pa.array([value]).cast(kind)


class _Filter:
    """A column's type may differ among files, so a value need only fit it in one of them."""

    def __init__(self, where: Where) -> None:
        self.where = where
        # These go by a column's name and a value's place in its list.
        self._fitting: set[tuple[str, int]] = set()
        self._refusing: dict[tuple[str, int], pa.DataType] = {}

    def matches(self, name: str, values: pa.Array | pa.ChunkedArray) -> pa.Array:
        if values.type in _SEARCHED_AS:
            values = values.cast(_SEARCHED_AS[values.type])
        if pa.types.is_floating(values.type):
            values = pc.if_else(pc.is_nan(values), None, values)
        return pc.is_in(values, self.allowed(name, values.type))

    def matches_folder(self, name: str, value: pa.ChunkedArray) -> bool:
        """Writers spell a value in their own ways, as in `day=001`, `rate=1.0` or `paid=True`."""
        if self.matches(name, value)[0].as_py():
            return True
        return isinstance(text := value[0].as_py(), str) and _meaning(text) in self.where[name]

    def allowed(self, name: str, kind: pa.DataType) -> pa.Array:
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        cast = [pa.array([], kind)]
        for place, value in enumerate(self.where[name]):
            try:
                cast.append(_as_type(value, kind))
                self._fitting.add((name, place))
            except (pa.ArrowException, OverflowError):
                self._refusing[name, place] = kind
        return pa.concat_arrays(cast)

    def require_fit(self) -> None:
        for (name, place), kind in self._refusing.items():
            if (name, place) not in self._fitting:
                raise InputError(
                    "invalid_request",
                    f"'where' has a value for {quoted(name)} that its type, {kind}, cannot hold.",
                    columns=[name],
                    option="where",
                )


class _Reader:
    """Reads one file after another, and holds all of them together to the limits."""

    def __init__(
        self, columns: Sequence[str] | None, chosen: _Filter, limits: Limits, names: Sequence[str]
    ) -> None:
        self._columns, self._limits = columns, limits
        self._filter, self._where = chosen, chosen.where
        self._kept, self._scanned_rows, self._scanned_bytes = Tally(limits), 0, 0
        self._names = dict.fromkeys(names)

    def read(self, part: Part, partition: Mapping[str, pa.ChunkedArray]) -> pa.Table | None:
        with part.open() as file:
            try:
                table = self._rows(file, set(partition))
            except InputError:
                raise
            except (pa.ArrowException, OSError) as error:
                name = quoted(part.name or part.path.rpartition("/")[2])
                raise unreadable(
                    f"The file {name} is no sound Parquet file ({error}). A folder, 'columns' and "
                    "'where' need Parquet."
                ) from None
        if table is None:
            return None
        for name, value in partition.items():
            if name not in table.column_names and self._is_chosen(name):
                self._kept.add_bytes(len(table) * len(str(value[0])))
                table = table.append_column(name, pa.repeat(value[0], len(table)))
        return table

    def require_names(self) -> None:
        for option, names in (("columns", self._columns or ()), ("where", self._where)):
            if unknown := [name for name in names if name not in self._names]:
                raise InputError(
                    "missing_column",
                    f"'{option}' names {listing(unknown)}, which no file has as a column of plain "
                    f"values. The files have {listing(list(self._names))}.",
                    columns=unknown,
                    option=option,
                )

    def _is_chosen(self, name: str) -> bool:
        return self._columns is None or name in self._columns

    def _rows(self, file: BinaryIO, partition: set[str]) -> pa.Table | None:
        fragment = ds.ParquetFileFormat().make_fragment(file)
        types = {
            field.name: field.type
            for field in fragment.physical_schema
            if is_plain(field.type) and not field.name.startswith("__index_level_")
        }
        self._names |= dict.fromkeys(types)
        filters = [name for name in self._where if name not in partition]
        # A file that lacks a column has only gaps there.
        if any(name not in types and None not in self._where[name] for name in filters):
            return None
        filters = [name for name in filters if name in types]
        for name in filters:
            can_skip = not (pa.types.is_dictionary(types[name]) or types[name] in _SEARCHED_AS)
            if can_skip and None not in self._where[name]:
                allowed = self._filter.allowed(name, types[name])
                fragment = fragment.subset(filter=pc.field(name).isin(allowed))
        names = [name for name in types if self._is_chosen(name) or name in filters]
        groups = [group.id for group in fragment.row_groups]
        # One column is needed to count the rows.
        names = names or list(types)[:1]
        batches = list(self._batches(file, fragment.metadata, groups, names, filters))
        return plain_table(batches) if batches else None

    def _batches(
        self,
        file: BinaryIO,
        metadata: pq.FileMetaData,
        groups: list[int],
        names: list[str],
        filters: list[str],
    ) -> Iterator[pa.RecordBatch]:
        factor = _SCAN_FACTOR if filters else 1
        for group in map(metadata.row_group, groups):
            chunks = map(group.column, range(group.num_columns))
            size = sum(one.total_uncompressed_size for one in chunks if one.path_in_schema in names)
            self._scanned_rows += group.num_rows
            self._scanned_bytes += size
            self._limits.check_shape(self._scanned_rows // factor, len(names))
            self._limits.check_bytes(max(size, self._scanned_bytes // factor))
        for batch in parquet_batches(file, metadata, names, groups):
            batch.validate(full=True)
            for name in filters:
                batch = batch.filter(self._filter.matches(name, batch[name]))
            if batch.num_rows:
                self._kept.add(batch)
                yield batch
