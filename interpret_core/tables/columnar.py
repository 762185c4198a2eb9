"""Read Parquet and Arrow files, whose columns have types already."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from interpret_core.limits import Limits
from interpret_core.tables.cells import in_calendar, try_cast
from interpret_core.tables.schema import Reading, no_rows, quoted, unreadable

_FRAME_MAGIC = (0x184D2204, 0xFD2FB528)  # LZ4 and Zstandard
_BEST_RATIO = 40_000


def read_parquet(path: Path, limits: Limits, reading: Reading) -> pa.Table:
    reading.format = "parquet"
    with pq.ParquetFile(path) as file:
        metadata, schema = file.metadata, file.schema_arrow
    limits.check_shape(metadata.num_rows, len(schema))
    limits.check_bytes(sum(chunk.total_uncompressed_size for chunk in _chunks(metadata)))
    names = [schema.field(position).name for position in _wanted(schema, reading)]
    return _gather(parquet_batches(path, metadata, names), limits)


def parquet_batches(
    source: Path | BinaryIO,
    metadata: pq.FileMetaData,
    names: list[str],
    groups: list[int] | None = None,
) -> Iterator[pa.RecordBatch]:
    # Text stays coded until its size is known. Delta encodings do not allow that.
    deltas = {
        chunk.path_in_schema
        for chunk in _chunks(metadata)
        if chunk.physical_type == "BYTE_ARRAY" and "DELTA" in "".join(chunk.encodings)
    }
    coded = [name for name in names if name not in deltas]
    with pq.ParquetFile(source, metadata=metadata, read_dictionary=coded, pre_buffer=False) as file:
        size, columns = 256 if deltas else 131_072, list(dict.fromkeys(names))
        yield from file.iter_batches(size, groups, columns, use_threads=False)


def _chunks(metadata: pq.FileMetaData) -> list[pq.ColumnChunkMetaData]:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [group.column(index) for group in groups for index in range(group.num_columns)]


def read_arrow(path: Path, limits: Limits, reading: Reading) -> pa.Table:
    reading.format = "arrow"
    data = path.read_bytes()
    limits.check_bytes(_declared_size(data))
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if data.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(data, options=options)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    else:
        batches = reader = pa.ipc.open_stream(data, options=options)
    limits.check_shape(0, len(reader.schema))
    wanted = _wanted(reader.schema, reading)
    return _gather((batch.select(wanted) for batch in batches), limits)


def _declared_size(data: bytes) -> int:
    """Add up what the compressed buffers unpack to. Each has its size before its magic number."""
    words = np.frombuffer(data, dtype="<i8", count=len(data) // 8)
    starts = words.view("<u4")[2::2]
    sizes = words[:-1][(starts == _FRAME_MAGIC[0]) | (starts == _FRAME_MAGIC[1])]
    return int(sizes[(sizes > 0) & (sizes < len(data) * _BEST_RATIO)].sum())


def _wanted(schema: pa.Schema, reading: Reading) -> list[int]:
    """Return the positions of the columns that hold one plain value per row."""
    wanted = []
    for position, field in enumerate(schema):
        if field.name.startswith("__index_level_") and _is_pandas_index(field.name, schema):
            reading.skipped_columns.append(field.name)
        elif is_plain(field.type):
            wanted.append(position)
        else:
            reading.skipped_columns.append(field.name)
            message = f"The column {quoted(field.name)} was skipped: it holds {field.type}."
            reading.note("column_skipped", message, columns=[field.name])
    if not wanted:
        raise unreadable("No column holds plain values. Flatten lists and structs into columns.")
    return wanted


def _is_pandas_index(name: str, schema: pa.Schema) -> bool:
    return not schema.pandas_metadata or name in schema.pandas_metadata.get("index_columns", ())


def is_plain(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return is_plain(kind.value_type)
    return not (
        pa.types.is_nested(kind)
        or pa.types.is_run_end_encoded(kind)
        or pa.types.is_interval(kind)
        or pa.types.is_fixed_size_binary(kind)
        or isinstance(kind, pa.BaseExtensionType)
    )


@dataclass
class Tally:
    """What has been read so far, which is refused once it passes a limit."""

    limits: Limits
    rows: int = 0
    size: int = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self.rows += batch.num_rows
        self.limits.check_shape(self.rows, batch.num_columns)
        batch.validate(full=True)  # Arrow follows offsets and indices unchecked.
        self.add_bytes(sum(map(_decoded_size, batch.columns)))

    def add_bytes(self, size: int) -> None:
        self.size += size
        self.limits.check_bytes(self.size)


def _gather(batches: Iterable[pa.RecordBatch], limits: Limits) -> pa.Table:
    kept, tally = [], Tally(limits)
    for batch in batches:
        tally.add(batch)
        kept.append(batch)
    if not tally.rows:
        raise no_rows()
    return plain_table(kept)


def plain_table(batches: list[pa.RecordBatch]) -> pa.Table:
    table = pa.Table.from_batches(batches)
    return pa.table(list(map(_plain, table.column_names, table.columns)), table.column_names)


def _decoded_size(values: pa.Array) -> int:
    kind = values.type
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        lengths = np.frombuffer(values.buffers()[1] or b"", dtype="<u4")[::4]
        return int(lengths[values.offset : values.offset + len(values)].sum())
    if pa.types.is_dictionary(kind) and not pa.types.is_primitive(kind.value_type):
        text = try_cast(values.dictionary, pa.large_binary())
        if text is not None:
            return pc.sum(pc.binary_length(text).take(values.indices)).as_py() or 0
    return int(values.nbytes)


def _plain(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Reduce Arrow's many types to int64, floats, bool, timestamps and text."""
    if pa.types.is_dictionary(values.type):
        decoded = [_plain(name, chunk.dictionary).take(chunk.indices) for chunk in values.chunks]
        return pa.chunked_array(decoded)
    kind = values.type
    if pa.types.is_boolean(kind) or kind in (pa.float32(), pa.float64()):
        return values
    if pa.types.is_floating(kind) or pa.types.is_null(kind):
        return values.cast(pa.float64())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        unit = "ns" if getattr(kind, "unit", None) == "ns" else "us"
        stamps = values.cast(pa.timestamp(unit, getattr(kind, "tz", None)))
        if not in_calendar(stamps):
            message = f"The column {quoted(name)} has an impossible date or time zone."
            raise unreadable(message, columns=[name])
        return stamps
    if pa.types.is_duration(kind):
        per_second = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[kind.unit]
        return pc.divide(values.cast(pa.int64()).cast(pa.float64(), safe=False), per_second)
    if pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0):
        if (integers := try_cast(values, pa.int64())) is not None:
            return integers
    elif pa.types.is_decimal(kind):
        # By way of text, because the direct cast is not always the nearest float.
        return values.cast(pa.large_string()).cast(pa.float64())
    if (text := try_cast(values, pa.large_string())) is None:
        message = f"The column {quoted(name)} holds bytes that are not text. Remove it."
        raise unreadable(message, columns=[name])
    return text
