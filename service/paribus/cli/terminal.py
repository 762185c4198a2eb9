"""Results, jobs and progress in a terminal. Users' text cannot move its cursor."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rich.table
from rich.console import Console
from rich.text import Text
from tqdm import tqdm

from interpret_core import Result
from interpret_core.display.sections import Table
from interpret_core.display.text import printable, shorten
from paribus.schemas.records import Job

_BAR = "[{bar:30}] {n}/{total_fmt}"
_WIDEST_CELL = 40


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """On standard error, and only if a person is watching."""
    with tqdm(bar_format=_BAR, ascii=" #", leave=False, disable=None) as bar:

        def draw(done: int, total: int) -> None:
            bar.n, bar.total = done, max(total, done) or None
            bar.refresh()

        yield draw


def show_result(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
        return
    findings = getattr(result, "findings", [])
    for one in findings:
        _paragraph("Check: " if one.severity == "warning" else "Note:  ", one.message)
    for section in result.sections():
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
    grid = rich.table.Table.grid(padding=(0, 0, 0, 2), collapse_padding=False, pad_edge=True)
    for place in range(len(table.header)):
        grid.add_column(justify="left" if place < n_text else "right")
    for row in (table.header, *table.rows):
        grid.add_row(*(Text(shorten(cell, _WIDEST_CELL)) for cell in row))
    # As wide as it needs, since a number that is cut or folded would mislead.
    console = Console(width=sys.maxsize, color_system=None)
    with console.capture() as shown:
        console.print(grid, end="")
    _say(shown.get().rstrip("\n"))
