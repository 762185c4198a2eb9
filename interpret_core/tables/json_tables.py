"""Find the table in JSON or JSON Lines."""

import io
import json
import re
from contextlib import suppress
from itertools import chain
from json import scanner
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from interpret_core.errors import InputError, counted, listing
from interpret_core.limits import Limits
from interpret_core.tables.schema import Reading, ambiguous, quoted, unreadable

_COMMENTS = re.compile(rb"(?:\s*+(?://|#|/\*)[^\n]*+\n)++")
# A CSV header may start with a bracket too, as in `[id],[name]`.
_START = re.compile(rb'\s*(\{\s*["\'}]|\[\s*([\[\]{"]|[-\d.]+\s*,)|[\[{]\s*\Z)')
_SECOND_LINE = re.compile(rb"\s*[{\[][^\r\n]*[}\]][ \t]*[\r\n]\s*[{\[]")
_FLAT_RECORD = re.compile(rb'[\s\[,]*+(\{(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+\})')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = bytes.maketrans(b'[{]}"', b"\x01\x01\xff\xff\x00")
_MLFLOW_KEYS = ("dataframe_split", "dataframe_records", "instances", "inputs")
# As a Python object in a list, and what a string takes besides.
_BYTES_PER_VALUE, _BYTES_PER_STRING = 32, 64
# The compiled parser holds the GIL for about 50 ms over so many strings, nulls and booleans.
_MOST_WORDS_AT_ONCE = 2**20
_PLAIN_ITEM = re.compile(rb"\s*\[\s*[^\s\[\]{]")
_MIB = 1024**2


def is_json(text: bytes) -> bool:
    return _START.match(_without_comments(text[:65536])) is not None


def read_json(text: bytes, limits: Limits, reading: Reading) -> pa.Table:
    text = _without_comments(text)
    top, second, third = _count_containers(text, limits)
    is_lines = top > 1 and _SECOND_LINE.match(text) is not None
    is_array = not is_lines and re.match(rb"\s*\[", text) is not None
    reading.format = "jsonl" if is_lines else "json"
    rows = top if is_lines else second if is_array else third
    limits.check_shape(rows, 0)
    if is_array and _PLAIN_ITEM.match(text):
        raise _not_a_record(1)
    if is_lines or is_array:
        with suppress(ValueError, OverflowError, pa.ArrowException):
            return _read_regular(text, rows, is_array, limits)
    n_strings = text.count(b'"') // 2 - text.count(b'":')
    limits.check_bytes(text.count(b",") * _BYTES_PER_VALUE + n_strings * _BYTES_PER_STRING)
    if not is_lines:
        return _from_document(_parse(text), limits, reading)
    lines = enumerate(io.BytesIO(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")), start=1)
    records = [_parse(line.rstrip(b", \t\n"), at) for at, line in lines if line.strip()]
    return _from_document(records, limits, reading)


def _without_comments(text: bytes) -> bytes:
    """Blank the comment lines at the top, keeping the numbers of the lines."""
    comments = _COMMENTS.match(text)
    return b"\n" * comments[0].count(b"\n") + text[comments.end() :] if comments else text


def _count_containers(text: bytes, limits: Limits) -> list[int]:
    """Count the arrays and objects at the first three depths, before any parser recurses."""
    text = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    counts, depth, in_string = np.zeros(3, int), 0, False
    for start in range(0, len(text), _MIB):
        marks = text[start : start + _MIB].translate(_DEPTH_STEPS, _NOT_STRUCTURE)
        if len(steps := np.frombuffer(marks, np.int8)):
            in_strings = np.logical_xor.accumulate(steps == 0) ^ in_string
            depths = depth + np.cumsum(steps := steps * ~in_strings)
            if depths.max() > limits.max_json_depth:
                raise limits.exceeded("max_json_depth", "levels of nesting")
            counts += [np.sum(depths[steps == 1] == level) for level in (1, 2, 3)]
            depth, in_string = depths[-1], in_strings[-1]
    return list(counts.tolist())


def _read_regular(text: bytes, rows: int, is_array: bool, limits: Limits) -> pa.Table:
    """Arrow is several times faster, but fails unless all records are like the first ones."""
    first: list[Any] = []
    position = 0
    while len(first) < 2000 and (record := _FLAT_RECORD.match(text, position, 2 * _MIB)):
        first.append(json.loads(record[1], parse_int=lambda _: 0))  # Only the types matter.
        position = record.end()
    schema = _from_records(first, limits).schema
    limits.check_shape(rows, len(schema))
    if is_array:
        text, schema = b'{"rows":%b}' % text, pa.schema({"rows": pa.list_(pa.struct(schema))})
    block_size = len(text) + 1 if is_array else 16 * _MIB
    table = arrow_json.read_json(
        pa.BufferReader(text),
        arrow_json.ReadOptions(use_threads=False, block_size=block_size),
        arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
    )
    if is_array:
        table = pa.Table.from_struct_array(table["rows"].combine_chunks().flatten())
    table.validate(full=True)
    if table.num_rows != rows or not table.num_columns:
        raise ValueError("not a list of flat records")
    return table


def _parse(text: bytes, first_line: int = 1) -> Any:
    try:
        return (_YIELDING_DECODER if _has_many_words(text) else _DECODER).decode(text.decode())
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise unreadable(f"The JSON is invalid at {place}: {error.msg}. Mend it there.") from error


def _has_many_words(text: bytes) -> bool:
    if len(text) < _MOST_WORDS_AT_ONCE:
        return False
    n_words = text.count(b'"') // 2 - text.count(b'":')
    return n_words + sum(map(text.count, (b"null", b"true", b"false"))) > _MOST_WORDS_AT_ONCE


def _not_a_record(number: int) -> InputError:
    return unreadable(f"Record {number} is not a JSON object. Write each row as one.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs) and (twice := [k for k, value in pairs if record[k] != value]):
        raise unreadable(f"A JSON object has the key {quoted(twice[0])} twice. Remove one.")
    return record


def _float(text: str) -> float:
    return float(text)


def _int(text: str) -> int:
    return int(text)


# The parser holds the GIL until it calls Python, so these hooks let other requests go on.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_float, parse_int=_int, strict=False
)
# Strings, nulls and booleans have no hook, so the parser that is written in Python reads those.
_YIELDING_DECODER: Any = json.JSONDecoder(object_pairs_hook=_object, strict=False)
_YIELDING_DECODER.scan_once = scanner.py_make_scanner(_YIELDING_DECODER)  # type: ignore[attr-defined]


def _from_document(document: Any, limits: Limits, reading: Reading) -> pa.Table:
    match document:
        case [list(names), *rows] if all(isinstance(name, str) for name in names):
            return _from_rows(names, rows, limits)
        case [list(first), *_]:
            message = "The rows have no names, so the columns were named x0, x1 and so on."
            reading.note("columns_numbered", message)
            return _from_rows([f"x{at}" for at in range(len(first))], document, limits)
        case list():
            return _from_records(document, limits)
        case {"columns": list(names), "data": list(rows)}:
            return _from_rows(names, rows, limits)
    for key in _MLFLOW_KEYS:
        if isinstance(document.get(key), list | dict) and set(document) <= {key, "params"}:
            return _from_document(document[key], limits, reading)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    keys = [key for key, value in lists.items() if value and isinstance(value[0], dict)]
    if len(keys) > 1:
        raise ambiguous(f"The JSON has records under {listing(keys)}. Send one of these lists.")
    if keys:
        reading.note("records_chosen", f"The records under {quoted(keys[0])} were read.")
        return _from_records(document[keys[0]], limits)
    if len(lists) == len(document):
        return _from_columns(list(lists), list(lists.values()), limits)
    if all(isinstance(value, dict) for value in document.values()):
        return _from_mappings(document, limits)
    if any(isinstance(value, list | dict) for value in document.values()):
        raise unreadable("The JSON holds no table. Send a list of records, one for each row.")
    return _from_records([document], limits)


def _from_records(records: list[Any], limits: Limits) -> pa.Table:
    for number, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            raise _not_a_record(number)
    records = [_flatten(record) for record in records]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_shape(len(records), len(names))
    return pa.table([_array([record.get(name) for record in records]) for name in names], names)


def _flatten(record: dict[str, Any]) -> dict[str, Any]:
    """Name nested values `outer.inner`. `pandas.json_normalize` would drop one of two alike."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        nested = _flatten(value).items() if isinstance(value, dict) else None
        cells = {key: value} if nested is None else {f"{key}.{name}": v for name, v in nested}
        if clash := flat.keys() & cells.keys():
            raise ambiguous(
                f"A record has {listing(clash)} both flat and nested. Rename one.", columns=clash
            )
        flat |= cells
    return flat


def _from_rows(names: list[Any], rows: list[Any], limits: Limits) -> pa.Table:
    limits.check_shape(len(rows), len(names))
    for number, row in enumerate(rows, start=1):
        if not isinstance(row, list) or len(row) != len(names):
            values = counted(len(names), "value")
            raise unreadable(f"Data row {number} is not a list of {values}. Mend it.")
    return _from_columns(names, [[row[at] for row in rows] for at in range(len(names))], limits)


def _from_columns(names: list[Any], columns: list[list[Any]], limits: Limits) -> pa.Table:
    for name, column in zip(names, columns, strict=True):
        limits.check_shape(len(column), len(names))
        if len(column) != len(columns[0]):
            found = f"The list {quoted(str(name))} has {counted(len(column), 'value')}"
            raise unreadable(f"{found} and the first has {len(columns[0])}. Make them equal.")
    return pa.table([_array(column) for column in columns], [str(name) for name in names])


def _from_mappings(document: dict[str, Any], limits: Limits) -> pa.Table:
    """Read pandas' `columns` and `index` layouts, which differ in the keys that number rows."""
    inner = list(dict.fromkeys(chain.from_iterable(document.values())))
    outer_numbered, inner_numbered = (all(map(str.isdigit, keys)) for keys in (document, inner))
    if outer_numbered == inner_numbered:
        raise ambiguous('The keys of the JSON may be rows or columns. Export orient="records".')
    if outer_numbered:
        return _from_records(list(document.values()), limits)
    limits.check_shape(len(inner), len(document))
    columns = [[column.get(row) for row in inner] for column in document.values()]
    return _from_columns(list(document), columns, limits)


def _array(values: list[Any]) -> pa.Array:
    """Keep the values' type if they agree. Otherwise make them text, like the cells of a CSV."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and (kinds == {bool} or kinds <= {int, float}):
        with suppress(OverflowError, pa.ArrowInvalid):  # Integers beyond 64 bits.
            return pa.array(values)
    if kinds - {str}:
        spell = json.JSONEncoder(ensure_ascii=False).encode
        values = [value if isinstance(value, str | None) else spell(value) for value in values]
    return pa.array(values, pa.large_string())
