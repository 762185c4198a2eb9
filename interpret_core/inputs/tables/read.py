"""Tell a file's format from its content and hand it to the reader for that format."""

from pathlib import Path

import pyarrow as pa

from interpret_core.errors import InputError
from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables.assemble import assemble
from interpret_core.inputs.tables.columnar import read_arrow, read_parquet
from interpret_core.inputs.tables.delimited import read_delimited
from interpret_core.inputs.tables.json_text import is_json, read_json
from interpret_core.inputs.tables.refusals import FORMATS, unreadable
from interpret_core.inputs.tables.schema import Reading, ReadOptions
from interpret_core.inputs.tables.table import Table
from interpret_core.inputs.tables.text import read_text
from interpret_core.inputs.tables.workbook import read_workbook

_ARROW = (b"ARROW1\0\0", b"\xff\xff\xff\xff")
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: Path, options: ReadOptions | None = None, limits: Limits | None = None
) -> Table:
    """Read a table, or raise an `InputError` that says why not."""
    options, limits = options or ReadOptions(), limits or Limits()
    with path.open("rb") as file:
        head = file.read(8)
    reading = Reading(format="csv")
    try:
        limits.check_bytes(path.stat().st_size)
        return assemble(_read_cells(path, head, options, limits, reading), options, reading)
    except InputError:
        raise
    except MemoryError as error:
        message = "The table does not fit in memory. Send fewer rows or columns."
        raise InputError("limit_exceeded", message) from error
    except Exception as error:  # Parsers raise many types for damaged bytes.
        raise unreadable(
            f"The file cannot be read as {reading.format}: {ascii(str(error))[1:-1][:200]}. "
            f"It may be damaged or cut short; export it again as {FORMATS}."
        ) from error
    finally:
        pa.default_memory_pool().release_unused()


def _read_cells(
    path: Path, head: bytes, options: ReadOptions, limits: Limits, reading: Reading
) -> list[tuple[str, pa.ChunkedArray]]:
    if head.startswith(b"PAR1") and not head.decode("latin-1").isprintable():
        cells = read_parquet(path, limits, reading)
    elif head.startswith(_ARROW):
        cells = read_arrow(path, limits, reading)
    elif head.startswith(_WORKBOOK):
        cells = read_workbook(path, options, limits, reading)
    else:
        text = read_text(path, options.encoding, limits, reading)
        if options.separator is None and is_json(text):
            cells = read_json(text, limits, reading)
        else:
            cells = read_delimited(text, options, limits, reading)
    limits.check_shape(cells.num_rows, cells.num_columns)
    return list(zip(cells.column_names, cells.columns, strict=True))
