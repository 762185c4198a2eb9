"""Split delimited text into named columns of text."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from interpret_core.errors import counted
from interpret_core.limits import Limits
from interpret_core.tables.header import Row, find_header, looks_numeric
from interpret_core.tables.schema import (
    Reading,
    ReadOptions,
    ambiguous,
    no_rows,
    quoted,
    unreadable,
)

# On a tie the earlier wins: commas often occur within the cells of other dialects.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_LONGEST_LINE = 16 * 1024**2
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 256 * 1024
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
_EXCEL_SEPARATOR = re.compile(r'"?sep=([\t -~])"?[,;\t]*\s*', re.IGNORECASE)
_REMARK = re.compile(r"#.*|\(?\d+ (rows?|records?)\b.*|[^\d\W]+( [^\d\W]+)*: .*", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def read_delimited(text: bytes, options: ReadOptions, limits: Limits, reading: Reading) -> pa.Table:
    lines = _first_lines(text, options.header_row or 0, limits)
    declared = _EXCEL_SEPARATOR.fullmatch(lines[0])
    sample = ["\n", *lines[1:]] if declared else lines
    from_header = sample[(options.header_row or 1) - 1 :]
    separator = options.separator or (declared[1] if declared else _guess_separator(from_header))
    reading.separator = None if separator == _NO_SEPARATOR else separator
    rows = _split_rows(sample, separator)
    limits.check_shape(0, max((len(row.cells) for row in rows), default=0))
    names, lines_above = find_header(rows, options.header_row, reading)
    above = "".join(lines[:lines_above]).encode()
    reading.spaced = _is_spaced(sample[lines_above:], separator)
    if separator != " " and any(f'{separator} "' in line for line in lines):
        # Arrow takes a quote after a space for plain text, so remove such spaces.
        padded = re.compile(rb'(?<![^%b\r\n]) *+("(?:[^"]|"")*+")' % re.escape(separator.encode()))
        text, above = padded.sub(rb"\1", text), padded.sub(rb"\1", above)
    cells = _parse(text, len(above), separator, len(names), limits, reading).rename_columns(names)
    return _without_total(_without_filler_rows(cells, reading), reading)


def line_at(text: bytes, position: int) -> int:
    feeds, returns, both = (text.count(end, 0, position) for end in (b"\n", b"\r", b"\r\n"))
    return feeds + returns - both + 1


def _as_one_value(data: bytes, start: int = 0) -> pa.Array:
    """Wrap the bytes in an Arrow array, uncopied, to scan them while the GIL is released."""
    offsets = pa.array([start, len(data)], pa.int64()).buffers()[1]
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])


def _first_lines(text: bytes, header_row: int, limits: Limits) -> list[str]:
    lines: list[str] = []
    for match in islice(_LINE.finditer(text, 0, 2 * _LONGEST_LINE), header_row + _SAMPLE_LINES):
        line = match[0].decode(errors="ignore")
        if '"' not in line:
            limits.check_shape(0, max(map(line.count, _SEPARATORS)) // 2)
        if len(match[0]) > _LONGEST_LINE:
            raise unreadable(f"Line {len(lines) + 1} is over 16 MiB long. Put each row on a line.")
        lines.append(line)
        if match.end() > _SAMPLE_BYTES and len(lines) > header_row + 12:
            break
    return lines


def _split_rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows: list[Row] = []
    with suppress(csv.Error):  # A huge cell ends the sample, not the table.
        for cells in reader:
            first_line = rows[-1].last_line + 1 if rows else 1
            rows.append(Row([cell.strip() for cell in cells], first_line, reader.line_num))
    return rows


def _guess_separator(lines: list[str]) -> str:
    """Find the separator. Titles, decimal commas and single columns mislead `csv.Sniffer`."""
    scores = {mark: _regularity(_split_rows(lines, mark)) for mark in _SEPARATORS}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    spaced = _split_rows(lines, " ")
    cells = [cell for row in spaced[1:] for cell in row.cells if cell]
    numeric = sum(map(looks_numeric, cells)) > len(cells) / 2
    if numeric and _regularity(spaced) == 1:
        return " "
    # One column is suspect if every line would split into the same several.
    for mark in [*_SEPARATORS, None] if numeric else _SEPARATORS:
        widths = [len(line.split(mark)) for line in lines if line.strip()]
        if len(widths) > 1 and min(widths) == max(widths) > 1:
            cause = f"has {mark!r} within quotes" if mark else "is aligned with runs of spaces"
            raise ambiguous(
                f"Every line {cause}, which makes a single column. Export the table again as "
                "CSV, or pass separator=tab if there is only one column.",
                option="separator",
            )
    return _NO_SEPARATOR


def _is_spaced(lines: list[str], separator: str) -> bool:
    """Tell whether the space before a cell is the file's style, and so no part of the cell."""
    text, mark = re.sub('"[^"]*"', "x", "".join(lines)), re.escape(separator)
    return f"{separator} " in text and not re.search(rf"{mark}[^\s{mark}]", text)


def _regularity(rows: list[Row]) -> float:
    """Return the share of rows that have the usual number of cells, if they are split at all."""
    widths = [len(row.cells) for row in rows if row.filled]
    split = Counter(width for width in widths if width > 1)
    end_is_split = all(len(row.cells) > 1 for row in rows[-3:] if row.filled)
    if not split or (widths[0] == 1 and not end_is_split and split.total() < len(widths) / 2):
        return 0
    return max(split.values()) / len(widths)


def _escapes_quotes(text: bytes, start: int, separator: str) -> bool:
    """Tell whether backslashes escape quotes. Refuse an open quote, which would swallow rows."""
    if text.find(b'"', start) < 0:
        return False
    ends = rf"\x{ord(separator):02x}\r\n"
    bare = rf'[^"{ends}][^{ends}]*'
    doubled, escaped = r'"(?:[^"]|"")*" *', r'"(?:[^"\\]|\\.)*" *'
    partly_quoted = rf'"[^"\r\n]*"{bare}'
    for forms in (doubled, escaped, f"{doubled}|{partly_quoted}"):
        cell = f"(?:{forms}|{bare})?"
        pattern = rf"\A(?:{cell}[{ends}])*{cell}\z"
        if pc.match_substring_regex(_as_one_value(text, start), pattern).true_count:
            return forms == escaped
    sound = re.compile(rf'(?:(?:"(?:[^"]|"")*+" *|{partly_quoted}|{bare})?[{ends}])*+'.encode())
    prefix = sound.match(text, start)
    raise unreadable(
        f"Line {line_at(text, prefix.end() if prefix else start)} opens a quote that is not "
        'closed at the end of its cell. Close it, and write a quote within a cell as "".'
    )


def _parse(
    text: bytes, start: int, separator: str, width: int, limits: Limits, reading: Reading
) -> pa.Table:
    if not re.compile(rb"[^\r\n]").search(text, start):
        raise no_rows()
    ragged: list[arrow_csv.InvalidRow] = []

    def skip_remark(row: arrow_csv.InvalidRow) -> str:
        content = row.text.replace(separator, " ").strip()
        is_remark = row.actual_columns == 1 and _REMARK.fullmatch(content.strip('"'))
        # Each such line costs a call into Python, so their number is bounded.
        if (content and not is_remark) or reading.skipped_rows > 110_000:
            ragged.append(row)
            return "error"
        reading.skipped_rows += 1
        if content:
            reading.note("remark_skipped", f"The line {quoted(content)} was skipped as a remark.")
        return "skip"

    fields = [str(position) for position in range(width)]
    options = (
        arrow_csv.ReadOptions(column_names=fields, use_threads=False, block_size=_LONGEST_LINE),
        arrow_csv.ParseOptions(
            delimiter=separator,
            escape_char=_escapes_quotes(text, start, separator) and "\\",
            newlines_in_values=True,
            invalid_row_handler=skip_remark,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.string()), check_utf8=False),
    )
    batches, rows = [], 0
    try:
        with arrow_csv.open_csv(pa.BufferReader(pa.py_buffer(text)[start:]), *options) as reader:
            for batch in reader:
                rows += batch.num_rows
                limits.check_shape(rows, width)
                batches.append(batch)
            return pa.Table.from_batches(batches, reader.schema)
    except pa.ArrowInvalid:
        if not ragged:
            raise
    # Arrow counts rows, but people look for lines.
    row = ragged[0]
    whole_line = rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(row.text.encode()[:10_000])
    found = re.compile(whole_line).search(text, start)
    line = line_at(text, found.start() if found else text.find(row.text.encode(), start))
    raise unreadable(
        f"Line {line} has {counted(row.actual_columns, 'cell')} where {width} are expected: "
        f"{quoted(row.text)}. Mend or remove that line, quote cells that hold the separator, or "
        "set 'separator' or 'header_row'.",
        option="separator",
    )


def _without_filler_rows(cells: pa.Table, reading: Reading) -> pa.Table:
    """Drop empty rows, and the headers that joining files leaves among the data."""
    empty = _rows_equal_to(cells, [""] * cells.num_columns)
    headers = _rows_equal_to(cells, cells.column_names) if cells.num_columns > 1 else []
    if headers:
        message = f"{counted(len(headers), 'row', 'were')} skipped for repeating the header."
        reading.note("repeated_header", message, count=len(headers))
    keep = np.ones(cells.num_rows, dtype=bool)
    keep[empty + headers] = False
    reading.skipped_rows += int((~keep).sum())
    return cells if keep.all() else cells.filter(keep)


def _rows_equal_to(cells: pa.Table, values: list[str]) -> list[int]:
    rows = np.arange(cells.num_rows)
    for column, value in zip(cells.columns, values, strict=True):
        if len(rows):
            candidates = column if len(rows) == len(column) else column.take(rows)
            rows = rows[pc.equal(pc.utf8_trim_whitespace(candidates), value).to_numpy()]
    return list(rows.tolist())


def _without_total(cells: pa.Table, reading: Reading) -> pa.Table:
    if cells.num_rows < 3 or cells.num_columns < 2:
        return cells
    label = cells.column(0)[-1].as_py()
    if not _TOTAL.fullmatch(label.strip()) or pc.sum(pc.equal(cells.column(0), label)).as_py() > 1:
        return cells
    reading.note("total_skipped", f"The last row, {quoted(label)}, was skipped as a row of totals.")
    reading.skipped_rows += 1
    return cells.slice(0, cells.num_rows - 1)
