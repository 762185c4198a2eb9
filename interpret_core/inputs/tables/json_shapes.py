"""Find the table in parsed JSON."""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

from interpret_core.errors import InputError, listing
from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables.refusals import ambiguous, no_rows, quoted, unreadable
from interpret_core.inputs.tables.schema import Reading

_MLFLOW_KEYS = ("dataframe_split", "dataframe_records", "instances", "inputs")


def from_document(document: Any, limits: Limits, reading: Reading) -> pa.Table:
    if isinstance(document, list):
        return from_records(document, limits, reading)
    if not isinstance(document, dict) or not document:
        raise _no_table()
    for key in _MLFLOW_KEYS:
        if isinstance(document.get(key), list | dict) and set(document) <= {key, "params"}:
            return from_document(document[key], limits, reading)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return _from_rows(document["columns"], document["data"], limits)
    if lists := [key for key, value in document.items() if _holds_records(value)]:
        if len(lists) > 1:
            raise ambiguous(
                f"The JSON has records under {listing(lists)}. Send one of these lists."
            )
        reading.note(f"The records under {quoted(lists[0])} were read.")
        return from_records(document[lists[0]], limits, reading)
    if all(isinstance(value, list) for value in document.values()):
        return _from_columns(list(document), list(document.values()), limits)
    if all(isinstance(value, dict) for value in document.values()):
        return _from_mappings(document, limits, reading)
    if any(isinstance(value, list | dict) for value in document.values()):
        raise _no_table()
    return from_records([document], limits, reading)


def from_records(records: list[Any], limits: Limits, reading: Reading) -> pa.Table:
    if not records:
        raise no_rows()
    if isinstance(records[0], list):
        if all(isinstance(name, str) for name in records[0]):
            return _from_rows(records[0], records[1:], limits)
        reading.note("The rows have no names, so the columns were named x0, x1 and so on.")
        return _from_rows([f"x{at}" for at in range(len(records[0]))], records, limits)
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise unreadable(f"Record {number} is not a JSON object. Write each row as one.")
    records = [_flatten(record) for record in records]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_shape(len(records), len(names))
    return pa.table([_array([record.get(name) for record in records]) for name in names], names)


def _no_table() -> InputError:
    return unreadable(
        'The JSON holds no table. Send a list of records, or {"columns": [...], "data": [[...]]}.'
    )


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    """Name nested values `outer.inner`, as `pandas.json_normalize` does."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        nested = _flatten(value).items() if isinstance(value, dict) else None
        cells = {key: value} if nested is None else {f"{key}.{name}": v for name, v in nested}
        if clash := flat.keys() & cells.keys():
            raise ambiguous(f"A record has {listing(clash)} both flat and nested. Rename one.")
        flat |= cells
    return flat


def _from_rows(names: list[Any], rows: list[Any], limits: Limits) -> pa.Table:
    limits.check_shape(len(rows), len(names))
    if not rows:
        raise no_rows()
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or len(row) != len(names):
            raise unreadable(f"Data row {number} is not a list of {len(names)} values. Mend it.")
    return _from_columns(names, [[row[at] for row in rows] for at in range(len(names))], limits)


def _from_columns(names: list[Any], columns: Sequence[Sequence[Any]], limits: Limits) -> pa.Table:
    for name, column in zip(names, columns, strict=True):
        limits.check_shape(len(column), len(names))
        if len(column) != len(columns[0]):
            raise unreadable(
                f"The list {quoted(str(name))} has {len(column)} values and the first has "
                f"{len(columns[0])}. Give every column the same length."
            )
    return pa.table([_array(column) for column in columns], [str(name) for name in names])


def _from_mappings(document: dict[str, Any], limits: Limits, reading: Reading) -> pa.Table:
    """pandas' `columns` and `index` layouts, told apart by which keys number the rows."""
    inner = list(dict.fromkeys(chain.from_iterable(document.values())))
    outer_numbered, inner_numbered = (all(map(str.isdigit, keys)) for keys in (document, inner))
    if outer_numbered == inner_numbered:
        raise ambiguous(
            "The JSON is an object of objects, whose keys may be rows or columns. Export it "
            'with orient="records" or orient="split".'
        )
    if outer_numbered:
        return from_records(list(document.values()), limits, reading)
    limits.check_shape(len(inner), len(document))
    columns = [[column.get(row) for row in inner] for column in document.values()]
    return _from_columns(list(document), columns, limits)


def _array(values: Sequence[Any]) -> pa.Array:
    """Typed if the values agree; otherwise text, to be interpreted like the cells of a CSV."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pa.array(values, pa.large_string())
    if kinds == {bool} or kinds <= {int, float}:
        try:
            return pa.array(values)
        except (OverflowError, pa.ArrowInvalid):
            pass  # Integers beyond 64 bits.
    spelt = [
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values
    ]
    return pa.array(spelt, pa.large_string())
