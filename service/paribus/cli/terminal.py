"""Results, jobs and progress in a terminal. Users' text cannot move its cursor."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from interpret_core import Result
from interpret_core.display.contents import sections
from interpret_core.display.sections import Table
from interpret_core.display.text import printable, shorten, width
from paribus.store.records import Job

_BAR_WIDTH, _WIDEST_CELL = 30, 40


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """On standard error, and only if a person is watching."""

    def write(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text:{_BAR_WIDTH + 20}}\r", end="", file=sys.stderr, flush=True)

    def draw(done: int, total: int) -> None:
        filled = "#" * (_BAR_WIDTH * done // max(total, done, 1))
        write(f"[{filled:{_BAR_WIDTH}}] {done}/{total}" if total else "Starting ...")

    draw(0, 0)
    try:
        yield draw
    finally:
        write("")


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
        return
    findings = getattr(result, "findings", [])
    for one in findings:
        _paragraph("Check: " if one.severity == "warning" else "Note:  ", one.message)
    for section in sections(result):
        if section.table:
            _say(f"\n{section.heading}\n")
            _table(section.table)
    _say("")
    for warning in result.warnings:
        if all(warning.message != one.message for one in findings):
            _paragraph("Warning: ", warning.message)
    _say("This describes the model, not causes.")


def show_jobs(jobs: Sequence[Job], as_json: bool) -> None:
    if as_json:
        print(json.dumps([job.model_dump(mode="json") for job in jobs]))
        return
    rows = [
        [j.id, j.method, j.status, f"{j.progress.done}/{j.progress.total}", f"{j.created_at:%F %R}"]
        for j in jobs
    ]
    _table(Table(["Job", "Method", "Status", "Progress", "Created (UTC)"], rows), n_text=3)


def show_job(job: Job, as_json: bool) -> None:
    if as_json:
        print(json.dumps(job.model_dump(mode="json")))
    else:
        show_jobs([job], as_json=False)
        _say("")


def _say(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _paragraph(lead: str, text: str) -> None:
    columns = max(min(shutil.get_terminal_size().columns, 100), 40)
    _say(textwrap.fill(lead + printable(text), columns, subsequent_indent=" " * len(lead)))


def _table(table: Table, n_text: int = 1) -> None:
    """The first columns are text, set to the left; the others numbers, set to the right."""
    rows = [[shorten(cell, _WIDEST_CELL) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (room - width(cell)) for cell, room in zip(row, widths, strict=True)]
        cells = [c + gaps[i] if i < n_text else gaps[i] + c for i, c in enumerate(row)]
        _say("  " + "  ".join(cells))
