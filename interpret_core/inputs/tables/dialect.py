"""Find how a delimited text separates and quotes its cells."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import pyarrow.compute as pc

from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables.layout import Row, looks_numeric
from interpret_core.inputs.tables.refusals import ambiguous, unreadable
from interpret_core.inputs.tables.text import as_one_value, line_at

# On a tie the earlier wins: commas often occur within the cells of other dialects.
_SEPARATORS = "\t;|,"
NO_SEPARATOR = "\x1f"
LONGEST_LINE = 16 * 1024**2
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n|\r|\n)|[^\r\n]++")
_DECLARATION = re.compile(r'"?sep=([\t -~])"?[,;\t]*\s*', re.IGNORECASE)
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 256 * 1024


def first_lines(text: bytes, header_row: int, limits: Limits) -> list[str]:
    """Enough lines to show the layout."""
    lines: list[str] = []
    for match in islice(_LINE.finditer(text, 0, 2 * LONGEST_LINE), header_row + _SAMPLE_LINES):
        line = match[0]
        if b'"' not in line:
            limits.check_shape(0, max(line.count(mark.encode()) for mark in _SEPARATORS) // 2)
        if len(line) > LONGEST_LINE:
            raise unreadable(f"Line {len(lines) + 1} is over 16 MiB long. Put each row on a line.")
        lines.append(line.decode(errors="ignore"))
        if match.end() > _SAMPLE_BYTES and len(lines) > header_row + 12:
            break
    return lines


def declared_separator(lines: list[str]) -> str | None:
    """The separator in a first line such as `sep=;`, which Excel honours."""
    declaration = _DECLARATION.fullmatch(lines[0])
    return declaration[1] if declaration else None


def split_rows(lines: list[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows: list[Row] = []
    with suppress(csv.Error):  # A huge cell ends the sample, not the table.
        for cells in reader:
            first_line = rows[-1].last_line + 1 if rows else 1
            rows.append(Row([cell.strip() for cell in cells], first_line, reader.line_num))
    return rows


def guess_separator(lines: list[str]) -> str:
    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    scores = {mark: _regularity(split_rows(lines, mark)) for mark in present}
    best = max(scores, key=scores.__getitem__, default=None)
    if best and scores[best]:
        return best
    spaced = split_rows(lines, " ")
    cells = [cell for row in spaced[1:] for cell in row.cells if cell]
    numeric = sum(map(looks_numeric, cells)) > len(cells) / 2
    if numeric and _regularity(spaced) == 1:
        return " "
    _refuse_hidden_columns([line for line in lines if line.strip()], numeric)
    return NO_SEPARATOR


def _refuse_hidden_columns(lines: list[str], numeric: bool) -> None:
    """One column is suspect if every line would split into the same several."""
    splits = {
        f"has {mark!r} within quotes that enclose the whole line": {
            len(line.split(mark)) for line in lines
        }
        for mark in _SEPARATORS
    }
    if numeric:
        splits["is aligned with runs of spaces"] = {len(line.split()) for line in lines}
    for cause, widths in splits.items():
        if len(lines) > 1 and len(widths) == 1 and widths != {1}:
            raise ambiguous(
                f"Every line {cause}, which makes a single column. Export the table again as "
                "CSV, or pass separator=tab if there is only one column."
            )


def _regularity(rows: list[Row]) -> float:
    """The share of rows that have the usual number of cells, if they are split at all."""
    widths = Counter(len(row.cells) for row in rows if row.filled)
    split = {width: count for width, count in widths.items() if width > 1}
    if not split:
        return 0
    header_is_split = next(len(row.cells) for row in rows if row.filled) > 1
    end_is_split = all(len(row.cells) > 1 for row in rows[-3:] if row.filled)
    if not header_is_split and not end_is_split and widths[1] > widths.total() / 2:
        return 0
    return max(split.values()) / widths.total()


def unpad_quotes(text: bytes, lines: list[str], separator: str) -> bytes:
    """Arrow takes a quote after a space for plain text, so remove such spaces."""
    if separator == " " or not any(f'{separator} "' in line for line in lines):
        return text
    mark = re.escape(separator.encode())
    return re.sub(rb'(?<![^%b\r\n]) *+("(?:[^"]|"")*+")' % mark, rb"\1", text)


def check_quotes(text: bytes, start: int, separator: str) -> bool:
    """Refuse a quote that would swallow rows. Tell whether backslashes escape quotes."""
    if text.find(b'"', start) < 0:
        return False
    ends = rf"\x{ord(separator):02x}\r\n"
    bare = rf'[^"{ends}][^{ends}]*'
    doubled, escaped = r'"(?:[^"]|"")*" *', r'"(?:[^"\\]|\\.)*" *'
    partly_quoted = rf'"[^"\r\n]*"{bare}'
    body = as_one_value(text, start)

    def consists_of(*forms: str) -> bool:
        cell = f"(?:{'|'.join(forms)})?"
        return bool(pc.match_substring_regex(body, rf"\A(?:{cell}[{ends}])*{cell}\z")[0].as_py())

    if consists_of(doubled, bare):
        return False
    if b'\\"' in text and consists_of(escaped, bare):
        return True
    if consists_of(doubled, partly_quoted, bare):
        return False
    sound = re.compile(rf'(?:(?:"(?:[^"]|"")*+" *|{partly_quoted}|{bare})?[{ends}])*+'.encode())
    prefix = sound.match(text, start)
    raise unreadable(
        f"Line {line_at(text, prefix.end() if prefix else start)} opens a quote that is not "
        'closed at the end of its cell. Close it, and write a quote within a cell as "".'
    )
