"""Read JSON and JSON Lines."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables.json_parser import parse
from interpret_core.inputs.tables.json_shapes import from_document, from_records
from interpret_core.inputs.tables.schema import Reading

# A CSV header may start with a bracket too, as in `[id],[name]`.
_START = re.compile(rb'\s*(\{\s*["\'}]|\[\s*([\[\]{"]|[-\d.]+\s*,)|[\[{]\s*\Z)')
_COMMENTS = re.compile(rb"(?:\s*+(?://|#|/\*)[^\n]*+\n)++")
_SECOND_LINE = re.compile(rb"\s*[{\[][^\r\n]*[}\]][ \t]*[\r\n]\s*[{\[]")
_FLAT_RECORD = re.compile(rb'[\s\[,]*+(\{(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+\})')
_BYTES_PER_VALUE = 32  # As a Python object in a list.
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.zeros(256, dtype=np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1
_CHUNK = 1024**2
_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def is_json(text: bytes) -> bool:
    return _START.match(_without_comments(text[:65536])) is not None


def _without_comments(text: bytes) -> bytes:
    """Blank the comment lines at the top, keeping the numbers of the lines."""
    if comments := _COMMENTS.match(text):
        return b"\n" * comments[0].count(b"\n") + text[comments.end() :]
    return text


def read_json(text: bytes, limits: Limits, reading: Reading) -> pa.Table:
    reading.format = "json"
    text = _without_comments(text)
    top, second, third = _count_containers(text, limits)
    if top > 1 and _SECOND_LINE.match(text):
        reading.format = "jsonl"
    is_array = reading.format == "json" and re.match(rb"\s*\[", text) is not None
    rows = top if reading.format == "jsonl" else second if is_array else third
    limits.check_shape(rows, 0)
    has_records = is_array or reading.format == "jsonl"
    if has_records and (table := _read_regular(text, rows, is_array, limits)) is not None:
        return table
    limits.check_bytes(text.count(b",") * _BYTES_PER_VALUE)
    if reading.format == "jsonl":
        lines = enumerate(io.BytesIO(text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")), start=1)
        records = [parse(line.rstrip(b", \t\n"), at) for at, line in lines if line.strip()]
        return from_records(records, limits, reading)
    return from_document(parse(text), limits, reading)


def _count_containers(text: bytes, limits: Limits) -> list[int]:
    """Count the arrays and objects at the first three depths, before any parser recurses."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    counts, depth, in_string = [0, 0, 0], 0, False
    for start in range(0, len(text), _CHUNK):
        marks = np.frombuffer(
            text[start : start + _CHUNK].translate(None, _NOT_STRUCTURE), np.uint8
        )
        if not len(marks):
            continue
        quoted = np.logical_xor.accumulate(marks == ord('"')) ^ in_string
        steps = np.where(quoted, 0, _STEPS[marks])
        depths = depth + np.cumsum(steps)
        if depths.max() > limits.max_json_depth:
            raise limits.exceeded("max_json_depth", "levels of nesting")
        opened = depths[steps == 1]
        counts = [count + int((opened == at).sum()) for at, count in enumerate(counts, start=1)]
        depth, in_string = int(depths[-1]), bool(quoted[-1])
    return counts


def _read_regular(text: bytes, rows: int, is_array: bool, limits: Limits) -> pa.Table | None:
    """Let Arrow parse flat records that all keep to the keys and types of the first ones."""
    fields = _first_fields(text)
    if not fields:
        return None
    limits.check_shape(rows, len(fields))
    schema = pa.schema(fields)
    if is_array:
        text, schema = b'{"rows":%b}' % text, pa.schema({"rows": pa.list_(pa.struct(fields))})
    try:
        table = arrow_json.read_json(
            pa.BufferReader(text),
            arrow_json.ReadOptions(
                use_threads=False, block_size=len(text) + 1 if is_array else 16 * _CHUNK
            ),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        if is_array:
            table = pa.Table.from_struct_array(table["rows"].combine_chunks().flatten())
        table.validate(full=True)
    except (pa.ArrowException, OverflowError):
        return None
    return table if table.num_rows == rows else None


def _first_fields(text: bytes) -> dict[str, pa.DataType] | None:
    kinds: dict[str, set[type]] = {}
    for record in islice(_flat_records(text), 2000):
        for key, value in record.items():
            kinds.setdefault(key, set()).update(() if value is None else (type(value),))
    merged: dict[str, set[type]] = {
        key: {float} if seen == {int, float} else seen or {str} for key, seen in kinds.items()
    }
    if any(len(seen) > 1 or list in seen for seen in merged.values()):
        return None
    return {key: _ARROW_TYPES[seen.pop()] for key, seen in merged.items()}


def _flat_records(text: bytes) -> Iterator[dict[str, Any]]:
    position = 0
    with suppress(ValueError):
        while match := _FLAT_RECORD.match(text, position, 2 * _CHUNK):
            yield json.loads(match[1])
            position = match.end()
