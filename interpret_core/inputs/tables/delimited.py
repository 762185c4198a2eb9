"""Split delimited text into named columns of text."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from interpret_core.errors import InputError
from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables import dialect
from interpret_core.inputs.tables.layout import find_layout, ragged_row
from interpret_core.inputs.tables.refusals import no_rows, quoted
from interpret_core.inputs.tables.schema import Reading, ReadOptions
from interpret_core.inputs.tables.text import line_at

_REMARK = re.compile(r"#.*|\(?\d+ (rows?|records?)\b.*|[^\d\W]+( [^\d\W]+)*: .*", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?", re.IGNORECASE)


def read_delimited(text: bytes, options: ReadOptions, limits: Limits, reading: Reading) -> pa.Table:
    lines = dialect.first_lines(text, options.header_row or 0, limits)
    declared = dialect.declared_separator(lines)
    sample = ["\n", *lines[1:]] if declared else lines
    from_header = sample[max((options.header_row or 0) - 1, 0) :]
    separator = options.separator or declared or dialect.guess_separator(from_header)
    reading.separator = None if separator == dialect.NO_SEPARATOR else separator
    rows = dialect.split_rows(sample, separator)
    limits.check_shape(0, max((len(row.cells) for row in rows), default=0))
    layout = find_layout(rows, options.header_row, reading)
    above = "".join(lines[: layout.lines_above_data]).encode()
    if (unpadded := dialect.unpad_quotes(text, lines, separator)) is not text:
        text, above = unpadded, dialect.unpad_quotes(above, lines, separator)
    cells = _Parser(text, len(above), separator, reading).parse(len(layout.names), limits)
    cells = cells.rename_columns(layout.names)
    return _without_total(_without_filler_rows(cells, reading), reading)


class _Parser:
    def __init__(self, text: bytes, start: int, separator: str, reading: Reading) -> None:
        self._text, self._start, self._separator, self._reading = text, start, separator, reading
        self._refusal: InputError | None = None
        self._skipped = 0

    def parse(self, width: int, limits: Limits) -> pa.Table:
        if not re.compile(rb"[^\r\n]").search(self._text, self._start):
            raise no_rows()
        batches, rows = [], 0
        try:
            with self._open(width) as reader:
                for batch in reader:
                    rows += batch.num_rows
                    limits.check_shape(rows, width)
                    batches.append(batch)
                return pa.Table.from_batches(batches, reader.schema)
        except pa.ArrowInvalid:
            if self._refusal:
                raise self._refusal from None
            raise

    def _open(self, width: int) -> csv.CSVStreamingReader:
        fields = [str(position) for position in range(width)]
        escaped = dialect.check_quotes(self._text, self._start, self._separator)
        return csv.open_csv(
            pa.BufferReader(pa.py_buffer(self._text).slice(self._start)),
            csv.ReadOptions(
                column_names=fields, use_threads=False, block_size=dialect.LONGEST_LINE
            ),
            csv.ParseOptions(
                delimiter=self._separator,
                escape_char="\\" if escaped else False,
                newlines_in_values=True,
                invalid_row_handler=self._judge,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(fields, pa.string()), check_utf8=False),
        )

    def _judge(self, row: csv.InvalidRow) -> str:
        """Skip a line of the wrong width only if it cannot be data."""
        content = row.text.replace(self._separator, " ").strip()
        is_remark = row.actual_columns == 1 and _REMARK.fullmatch(content.strip('"'))
        self._skipped += 1
        # Each such line costs a call into Python, so their number is bounded.
        if (is_remark or not content) and self._skipped <= 100_000:
            self._reading.skipped_rows += 1
            if content:
                self._reading.note(f"The line {quoted(content)} was skipped as a remark.")
            return "skip"
        whole_line = rb"(?<![^\r\n])%b(?![^\r\n])" % re.escape(row.text.encode()[:10_000])
        found = re.compile(whole_line).search(self._text, self._start)
        position = found.start() if found else self._text.find(row.text.encode(), self._start)
        line = line_at(self._text, position)
        self._refusal = ragged_row(line, row.actual_columns, row.expected_columns, row.text)
        return "error"


def _without_filler_rows(cells: pa.Table, reading: Reading) -> pa.Table:
    """Drop empty rows, and the headers that joining files leaves among the data."""
    empty = _rows_equal_to(cells, [""] * cells.num_columns)
    headers = _rows_equal_to(cells, cells.column_names) if cells.num_columns > 1 else []
    if not empty and not headers:
        return cells
    if headers:
        reading.note(f"{len(headers):,} rows that repeat the header were skipped.")
    keep = np.ones(cells.num_rows, dtype=bool)
    keep[empty + headers] = False
    reading.skipped_rows += int((~keep).sum())
    return cells.filter(keep)


def _rows_equal_to(cells: pa.Table, values: list[str]) -> list[int]:
    rows = None
    for column, value in zip(cells.columns, values, strict=True):
        candidates = column if rows is None else column.take(rows)
        equal = pc.equal(pc.utf8_trim_whitespace(candidates), value).to_numpy()
        rows = np.flatnonzero(equal) if rows is None else rows[equal]
        if not len(rows):
            break
    return [] if rows is None else list(rows.tolist())


def _without_total(cells: pa.Table, reading: Reading) -> pa.Table:
    if cells.num_rows < 3 or cells.num_columns < 2:
        return cells
    label = cells.column(0)[-1].as_py()
    if not _TOTAL.fullmatch(label.strip()) or pc.sum(pc.equal(cells.column(0), label)).as_py() > 1:
        return cells
    reading.note(f"The last row, {quoted(label)}, was skipped as a row of totals.")
    reading.skipped_rows += 1
    return cells.slice(0, cells.num_rows - 1)
