"""Turn the columns that a reader found into a `Table`."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.errors import suggestion
from interpret_core.inputs.tables.interpret import Interpreted, Interpreter
from interpret_core.inputs.tables.refusals import ambiguous, no_rows, quoted, unreadable
from interpret_core.inputs.tables.schema import Column, ColumnType, Reading, ReadOptions
from interpret_core.inputs.tables.spellings import Spellings, try_cast
from interpret_core.inputs.tables.table import Table, to_series

_TYPED_FORMATS = ("parquet", "arrow")


def assemble(
    found: list[tuple[str, pa.ChunkedArray]], options: ReadOptions, reading: Reading
) -> Table:
    """Consumes `found`, so that each column's text is freed as soon as it is interpreted."""
    if not found or not len(found[0][1]):
        raise no_rows()
    types = options.types or {}
    cells = _name_columns(found, types, reading)
    found.clear()
    _check_names(cells, types)
    names = list(cells)
    to_interpret = [name for name in names if _is_open(cells[name], types.get(name), reading)]
    interpreter = Interpreter(
        [Spellings(name, cells.pop(name)) for name in to_interpret], options, reading
    )
    series, columns, spellings = {}, [], {}
    for name in names:
        column = interpreter.take(name) if name in interpreter else Interpreted(cells.pop(name))
        series[name] = to_series(column.values)
        missing = column.values.is_null(nan_is_null=True)
        columns.append(
            Column(name=name, type=_type_of(column.values), missing=pc.sum(missing).as_py())
        )
        if column.spelling is not None:
            spellings[name] = column.spelling
    return Table(pd.DataFrame(series, copy=False), columns, reading, spellings)


def _name_columns(
    found: list[tuple[str, pa.ChunkedArray]], types: dict[str, ColumnType], reading: Reading
) -> dict[str, pa.ChunkedArray]:
    named: dict[str, pa.ChunkedArray] = {}
    for position, (given, values) in enumerate(found):
        name = given.strip() or f"Unnamed: {position}"
        is_optional = not given.strip() and name not in types
        if is_optional and _is_empty(values):
            reading.skipped_columns.append(name)
        elif is_optional and not named and len(found) > 1 and _numbers_the_rows(values):
            reading.skipped_columns.append(name)
            reading.note(
                f"The first column has no name and was skipped as an index. To keep it, name "
                f"{name!r} in `types`."
            )
        elif name not in named:
            named[name] = values
        elif named[name].equals(values):
            reading.skipped_columns.append(name)
            reading.note(f"An exact copy of the column {quoted(name)} was skipped.")
        else:
            raise ambiguous(
                f"The name {quoted(name)} is a duplicate: column {position + 1} has it too, with "
                "other values. Rename one of them, or pass `header_row` if this is not the header."
            )
    return named


def _check_names(cells: dict[str, pa.ChunkedArray], types: dict[str, ColumnType]) -> None:
    if not cells:
        raise no_rows()
    for name in types:
        if name not in cells:
            raise unreadable(f"`types` names no column {quoted(name)}. {suggestion(name, cells)}")


def _trimmed_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(values.cast(pa.large_string()))


def _is_empty(values: pa.ChunkedArray) -> bool:
    return not pc.max(pc.binary_length(_trimmed_text(values))).as_py()


def _numbers_the_rows(values: pa.ChunkedArray) -> bool:
    return try_cast(_trimmed_text(values), pa.int64()) is not None


def _is_open(values: pa.ChunkedArray, wanted: ColumnType | None, reading: Reading) -> bool:
    """Whether the column's type is still to be found or changed."""
    if _type_of(values) == "text" and reading.format not in _TYPED_FORMATS:
        return True
    return wanted not in (None, _type_of(values))


def _type_of(values: pa.Array | pa.ChunkedArray) -> ColumnType:
    if pa.types.is_integer(values.type):
        return "integer"
    if pa.types.is_floating(values.type):
        return "number"
    if pa.types.is_boolean(values.type):
        return "boolean"
    return "datetime" if pa.types.is_timestamp(values.type) else "text"
