"""A table cut into periods, by a column of dates or of names."""

import calendar
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from interpret_core.data.rows import Feature
from interpret_core.errors import InputError, counted
from interpret_core.methods.drift.schemas import Every
from interpret_core.notices import Notice
from interpret_core.planning.study import Study
from interpret_core.tables.cells import Cells
from interpret_core.types import Indices, Label, as_points

# For each length, pandas' name for it and the form of a period's name.
_LENGTHS: dict[Every, tuple[str, str]] = {
    "day": ("D", "{0:%Y-%m-%d}"),
    "week": ("W", "{0:%G-W%V}"),
    "month": ("M", "{0:%Y-%m}"),
    "quarter": ("Q", "{0.year}-Q{0.quarter}"),
    "year": ("Y", "{0.year}"),
}
_DEFAULT_LENGTHS: tuple[Every, ...] = ("month", "week", "day")
_ENOUGH_PERIODS = 3
# A reader leaves these as text or numbers, since they name no day.
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%y", "%b-%Y", "%b %y")
_MONTH_NAMES = {
    name.casefold(): str(number)
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
}


class Span(NamedTuple):
    name: Label
    start: str | None
    # Positions among the study's rows.
    rows: Indices


class Periods(NamedTuple):
    spans: list[Span]
    every: Every | None
    notices: list[Notice]


def cut_periods(study: Study, by: str, every: Every | None) -> Periods:
    """Give the periods that have rows, from the earliest on."""
    scope, shares = study.scope, study.data.shares
    column = dict(zip(scope.names, scope.columns, strict=True)).get(by, by)
    values = study.source.frame[column]
    dates = _dates(values, is_demanded=every is not None)
    if dates is None:
        # A feature's levels are named as the model knows them, and not as a file was read.
        codes, names = _levels(study.column(by).values)
        starts: list[Any] = [None] * len(names)
    else:
        dates = dates.take(study.data.rows)
        every = every or _default_length(dates, is_monthly=not (dates.dt.day > 1).any())
        length, form = _LENGTHS[every]
        codes, found = pd.factorize(dates.dt.to_period(length).dt.start_time, sort=True)
        names, starts = [form.format(day) for day in found], [f"{day:%Y-%m-%d}" for day in found]
    remedy = "Choose a longer 'every'." if every else "For a column of dates, set 'every'."
    scope.limits.require("max_levels", len(names), f"Periods in {by!r}", remedy)
    n_values = 4 * len(names) * len(scope.names)
    scope.limits.require("max_result_values", n_values, "Numbers for all the periods", remedy)
    members = ((k, np.flatnonzero(codes == k)) for k in range(len(names)))
    spans = [Span(names[k], starts[k], rows) for k, rows in members if shares[rows].any()]
    if not spans:
        message = f"The column {by!r} is empty, so it names no period."
        raise InputError("invalid_data", message, columns=[by], option="by")
    notices = []
    if n_left := len(codes) - sum(len(one.rows) for one in spans):
        message = (
            f"The periods leave out {counted(n_left, 'row')} with no value in {by!r}, or in a "
            "period whose weights are all 0. The numbers for the whole dataset include them."
        )
        notices.append(
            Notice(code="rows_without_period", message=message, features=[by], count=n_left)
        )
    return Periods(spans, every, notices)


def first_period(spans: list[Span]) -> Span:
    """The period that stands in for a reference."""
    first, *later = spans
    if not later:
        fault = "is the only one. Choose a shorter 'every'"
    elif len(first.rows) < 2:
        fault = "has only one row. Choose a longer 'every'"
    else:
        return first
    raise InputError(
        "dataset_required",
        f"Without a 'reference', later periods are held against the first, but {first.name!r} "
        f"{fault}, or give earlier rows as 'reference'.",
        option="reference",
    )


def _default_length(dates: "pd.Series[Any]", is_monthly: bool) -> Every:
    counts = {one: dates.dt.to_period(_LENGTHS[one][0]).nunique() for one in _DEFAULT_LENGTHS}
    enough = (one for one, count in counts.items() if is_monthly or count >= _ENOUGH_PERIODS)
    return next(enough, "day")


def _dates(values: "pd.Series[Any]", is_demanded: bool) -> "pd.Series[Any] | None":
    """Read dates as a file's are read, by their own clock. Numbers are dates only on demand."""
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return pd.Series(values.dt.tz_localize(None))
    if values.isna().all() or (values.dtype.kind in "iufb" and not is_demanded):
        return None
    text = values.astype(object).convert_dtypes().astype("string")
    cells = Cells(
        str(values.name),
        pa.chunked_array([pa.array(text.astype(object), pa.string(), from_pandas=True)]),
    )
    if (found := _read(cells, is_demanded)) is not None:
        return pd.Series(cells.expand(found).to_pandas().dt.tz_localize(None))
    strange = cells.not_dates()
    if not is_demanded and 2 * strange.true_count >= len(cells.values.drop_null()):
        return None
    fault = f"{cells.first(strange)}, is not a date"
    if not strange.true_count:
        fault = f"The dates in {values.name!r} are written in several ways"
    raise InputError(
        "invalid_data",
        f"{fault}. Write every date in one form, such as 2025-01-31."
        + " To make each value a period, leave 'every' out."
        * (2 * strange.true_count >= len(strange)),
        columns=[str(values.name)],
        option="by",
    )


def _read(cells: Cells, is_demanded: bool) -> pa.Array | None:
    """Give a date for each of the distinct spellings, or None if some are no dates."""
    readings = cells.dates
    if None in readings:
        return readings[None]
    if readings:
        first, *others = readings.values()
        if all(first.equals(other) for other in others):
            return first
        raise InputError(
            "invalid_data",
            f"In {cells.name!r}, dates such as {cells.head[0].as_py()!r} may start with the day or "
            "with the month. Write them as 2025-01-31, or give the column a type of dates.",
            columns=[cells.name],
            option="by",
        )
    if is_demanded and (counted_dates := cells.counted_dates()) is not None:
        return counted_dates
    text = cells.values.to_pandas()
    for form in (*_MONTHS, *("%Y%m", "%Y") * is_demanded):
        months = pd.to_datetime(text, format=form, errors="coerce")
        if months.count() == text.count():
            return pa.array(months)
    return None


def _levels(values: "pd.Series[Any]") -> tuple[Indices, list[Label]]:
    """Text is sorted as people count, so that week 9 comes before week 10, and May before June."""
    feature = Feature(-1, values.reset_index(drop=True), categorical=True)
    names = [str(one) if one in (np.inf, -np.inf) else one for one in as_points(feature.levels)]
    if getattr(values.dtype, "ordered", False) or not all(isinstance(one, str) for one in names):
        return feature.codes, names
    order = sorted(range(len(names)), key=lambda k: _counting_key(str(names[k])))
    places = np.append(np.argsort(order), -1).astype(np.intp)
    return places[feature.codes], [names[k] for k in order]


def _counting_key(name: str) -> tuple[list[str], list[str]]:
    """A year counts before the rest, wherever it stands, as in Q4 2024."""
    words = [_MONTH_NAMES.get(word, word) for word in re.findall(r"\d+|[^\W\d]+", name.casefold())]
    years = [word for word in words if re.fullmatch(r"(19|20)\d\d", word)]
    return years, [word.zfill(20) if word.isdigit() else word for word in words]
