"""A few lines of text about a result, for a prompt, a log or a notebook's plain output."""

from collections.abc import Callable, Iterator, Sequence
from textwrap import fill

from interpret_core.display.sections import Opening, Section, Table, showing
from interpret_core.display.text import printable, shorten, width

_LINE, _LONGEST_TEXT, _WIDEST_CELL = 100, 700, 30
_MOST_TEXTS, _MOST_ROWS, _MOST_COLUMNS = 6, 10, 6


def plain_text(title: str, opening: Opening, sections: Callable[[], Iterator[Section]]) -> str:
    """It shows the verdict, or else the first section, and then the findings and warnings."""
    lines = [printable(title)]
    if opening.verdict:
        lines += [_paragraph(f"{label}: {text}") for label, text in opening.verdict]
    elif first := _first(sections):
        lines += [_paragraph(first.note)] * bool(first.note)
        lines += _table(first.table) if first.table else []
    findings = [
        f"{'Check' if severity == 'warning' else 'Note'}: {text}"
        for severity, text in opening.findings
    ]
    lines += _some(findings, "findings")
    lines += _some([f"Warning: {text}" for text in opening.warnings], "warnings")
    return "\n".join([*lines, "See to_frame(), plot() and to_html() for the rest."])


def _first(sections: Callable[[], Iterator[Section]]) -> Section | None:
    with showing(_MOST_ROWS):
        return next(sections(), None)


def _some(texts: Sequence[str], field: str) -> Iterator[str]:
    yield from map(_paragraph, texts[:_MOST_TEXTS])
    if len(texts) > _MOST_TEXTS:
        yield f"… and {len(texts) - _MOST_TEXTS:,} more in .{field}"


def _paragraph(text: str) -> str:
    return fill(shorten(text, _LONGEST_TEXT), _LINE, subsequent_indent="  ")


def _table(table: Table) -> Iterator[str]:
    rows = [
        [shorten(cell, _WIDEST_CELL) for cell in row[:_MOST_COLUMNS]]
        for row in (table.header, *table.rows[:_MOST_ROWS])
    ]
    widths = [max(map(width, column)) for column in zip(*rows, strict=False)]
    for row in rows:
        cells = (cell + " " * (most - width(cell)) for cell, most in zip(row, widths, strict=False))
        yield f"  {'  '.join(cells)}".rstrip()
    if len(table.rows) > _MOST_ROWS:
        yield "  …"
