"""What a result has to show. A page, a picture and a terminal are all drawn from its sections."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

import pandas as pd

from interpret_core.display.chart import Chart, Spec, require_count
from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.charts.style import CONFIG
from interpret_core.display.numbers import column_text, interval_text, number

MOST_BARS, MOST_PANELS = 15, 24
_MOST_ROWS = 100
_SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
_CHANNELS = ("color", "fill", "stroke", "strokeDash", "shape")
_MOST_TOP = 500
_top = ContextVar[int | None]("top", default=None)


@dataclass
class Table:
    """The first column names each row."""

    header: list[str]
    rows: list[list[str]]


@dataclass
class Section:
    heading: str
    note: str
    charts: list[Spec] = field(default_factory=list)
    table: Table | None = None


@dataclass
class Opening:
    """The texts that stand apart from the sections. A finding's label is its severity."""

    verdict: list[tuple[str, str]]
    findings: list[tuple[str, str]]
    # Those that no finding has said.
    warnings: list[str]


def most_features(default: int) -> int:
    """Says how many features a chart shows, which is `default` unless the caller chose."""
    return _top.get() or default


@contextmanager
def showing(top: int | None) -> Iterator[None]:
    """Has every chart that is made inside show this many features, however deep it lies."""
    if top is not None:
        require_count("top", top, _MOST_TOP)
    token = _top.set(top)
    try:
        yield
    finally:
        _top.reset(token)


def left_out(n_shown: int, n_all: int, what: str) -> str:
    if n_shown >= n_all:
        return ""
    return f" Shown: the {n_shown} {what}, of {n_all:,}. The JSON result holds them all."


def bar_table(axis: str, bars: Sequence[Bar]) -> Table:
    """Lists the bars' numbers, all with the same decimals."""
    values = [bar.value for bar in bars]
    among = [*values, *(end for bar in bars for end in bar.ci or ())]
    width = 2 + any(bar.ci for bar in bars)
    rows = [
        [bar.label, text, interval_text(bar.ci, 4, among)][:width]
        for bar, text in zip(bars, column_text(values, 4, among), strict=True)
    ]
    return Table(["Feature", axis, "95% interval"][:width], rows)


def frame_section(heading: str, frame: pd.DataFrame) -> Section:
    """Shows a tidy table, with bars for its first column of floats."""
    shown, charts = frame.head(_MOST_ROWS), []
    cells = [[_cell(value) for value in row] for row in shown.itertuples(index=False)]
    if len(floats := shown.select_dtypes(float).columns) and len(shown):
        values = shown[floats[0]].head(most := most_features(MOST_BARS))
        bars = [Bar(row[0], x) for row, x in zip(cells, values, strict=False) if isfinite(x)]
        title = f"The first {most} rows" if len(shown) > most else heading
        charts.append(bar_chart(title, str(floats[0]), bars))
    note = left_out(len(shown), len(frame), "first rows").strip()
    return Section(heading, note, charts, Table(list(map(str, frame.columns)), cells))


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    return number(value, digits=4) if isinstance(value, float) else str(value)


def as_chart(spec: Spec) -> Chart:
    return Chart({"$schema": _SCHEMA, "config": CONFIG} | spec)


def picture(sections: Iterable[Section]) -> Chart:
    return side_by_side([chart for section in sections for chart in section.charts])


def side_by_side(charts: list[Spec]) -> Chart:
    apart = {"scale": dict.fromkeys(_CHANNELS, "independent")}
    return as_chart({"concat": charts, "columns": 3, "spacing": 32, "resolve": apart})
