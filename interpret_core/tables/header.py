"""Find the header among the first rows of a delimited text or a sheet."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from interpret_core.tables.cells import GAPS_AMONG_VALUES
from interpret_core.tables.schema import Reading, ambiguous, no_rows, quoted

_NUMERIC = re.compile(r"[-+−]?[$€£]?[.,]?\d[\d.,'\s/:-]*([eE][-+]?\d+)?")  # noqa: RUF001
_UNIT = re.compile(r"[(\[].*[)\]]|[$€£¥%]")


@dataclass(frozen=True)
class Row:
    cells: list[str]
    line: int
    last_line: int

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def looks_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def find_header(sample: list[Row], given: int | None, reading: Reading) -> tuple[list[str], int]:
    """Return the names of the columns, and the number of lines above the data."""
    rows = [row for row in sample if row.filled and row.line >= (given or 0)]
    if not rows:
        raise no_rows()
    if given == 0:
        reading.header_row = 0
        return [f"x{position}" for position in range(len(rows[0].cells))], rows[0].line - 1
    body, index = _Body(rows), 0
    while not given and index + 2 < len(rows) and _is_title(rows[index], rows[index + 1], body):
        index += 1
    header, *below = rows[index:]
    if index:
        reading.note(
            "title_skipped",
            f"The column names were taken from line {header.line}, and the lines above it, from "
            f"{quoted(' '.join(rows[0].cells).strip())}, were skipped. "
            "If wrong, set 'header_row'.",
            count=header.line - 1,
            option="header_row",
        )
    names = _fit_names(header.cells, below, body.width)
    reading.header_row = header.line
    reading.skipped_rows += header.line - 1
    if not given and below:
        _refuse_headerless(header.line, names, body)
    if not given and _starts_with_units(below, body):
        reading.note(
            "units_skipped",
            f"Line {below[0].line} was skipped, as it looks like units or a rule. "
            f"To keep it, pass header_row={header.line}.",
            option="header_row",
        )
        reading.skipped_rows += 1
        return names, below[0].last_line
    return names, header.last_line


class _Body:
    """What the later rows of the sample, which are surely data, look like."""

    def __init__(self, rows: list[Row]) -> None:
        later = rows[len(rows) // 2 :]
        widths = Counter(len(row.cells) for row in rows)
        split = [len(row.cells) for row in later if len(row.cells) > 1]
        self.width = max(split, key=lambda width: (widths[width], -split.index(width)), default=1)
        if widths[len(rows[0].cells)] >= widths[self.width] and len(rows[0].cells) > 1:
            self.width = len(rows[0].cells)
        regular = [row.cells for row in later[:30] if len(row.cells) == self.width]
        self.columns = list(zip(*regular, strict=True))
        self.used = [position for position, cells in enumerate(self.columns) if any(cells)]
        self.numeric = [position for position in self.used if _are_numbers(self.columns[position])]

    def is_label_row(self, row: Row) -> bool:
        """Tell whether the row has words, and no numbers, above the columns of numbers."""
        if any(looks_numeric(row.cell(position)) for position in self.numeric):
            return False
        words = _values(row.cell(at) for at in self.numeric if row.cell(at) not in self.columns[at])
        return len(words) >= 2 or any(map(_UNIT.fullmatch, words))


def _values(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in GAPS_AMONG_VALUES]


def _are_numbers(cells: Iterable[str]) -> bool:
    values = _values(cells)
    return sum(map(looks_numeric, values)) > 0.8 * len(values)


def _starts_with_units(rows: list[Row], body: _Body) -> bool:
    if len(rows) < 2:
        return False
    is_rule = rows[0].filled > 1 and all(re.fullmatch(r"[-=:]*", cell) for cell in rows[0].cells)
    return is_rule or (len(rows) > 2 and body.is_label_row(rows[0]))


def _is_title(row: Row, following: Row, body: _Body) -> bool:
    set_apart = following.line > row.last_line + 1
    if len(row.cells) != body.width:
        if row.cells[0].startswith("#") or (set_apart and row.filled < len(body.used)):
            return True
        if len(following.cells) == body.width:
            if body.is_label_row(following):
                return True
            if len(row.cells) == body.width - 1 > 1:
                return False  # R writes no name for its row names.
        return row.filled <= 2 and len(row.cells) < body.width
    names = [row.cell(position) for position in body.used]
    distinct = len(set(names) - {""})
    if distinct >= len(names) - (names[:1] == [""]):
        return False
    if row.filled == 1 or (row.filled == 2 and (len(names) >= 4 or set_apart)):
        return True
    return body.is_label_row(following) and len(set(following.cells) - {""}) > distinct


def _fit_names(names: list[str], below: list[Row], width: int) -> list[str]:
    """Allow for a trailing separator on one side only, and for R's row names."""
    data = [row for row in below if len(row.cells) == width]
    if len(names) == width or not data:
        return names
    if len(names) > width:
        return names if any(names[width:]) else names[:width]
    if not any(any(row.cells[len(names) :]) for row in data):
        return names + [""] * (width - len(names))
    row_names = [row.cells[0] for row in data]
    counted = row_names == [str(number + 1) for number in range(len(data))]
    worded = len(set(row_names)) == len(data) and not any(map(looks_numeric, row_names))
    if 1 < len(names) == width - 1 and len(data) > 2 and (counted or worded):
        return ["", *names]
    return names


def _refuse_headerless(line: int, names: list[str], body: _Body) -> None:
    values = _values(names[position] for position in body.numeric if position < len(names))
    is_pandas_series = not names[0] and values == ["0"]
    if values and all(map(looks_numeric, values)) and not (is_pandas_series or _is_scale(values)):
        raise ambiguous(
            f"Line {line} looks like data, not a header: it has {quoted(values[0])} above a column "
            f"of numbers. Pass header_row=0 if there is no header, header_row={line} if this is "
            "it, or separator=; for one column with decimal commas.",
            option="header_row",
        )


def _is_scale(names: list[str]) -> bool:
    """Tell whether numbers are names: pandas' 0, 1, 2, a run of years, or wavelengths."""
    try:
        rising = len(names) > 1 and all(a < b for a, b in pairwise(list(map(float, names))))
    except ValueError:
        return False
    counted = names == [str(position) for position in range(len(names))]
    years = all(re.fullmatch(r"(19|20)\d\d", name) for name in names)
    return rising and (counted or years or len(names) >= 10)
