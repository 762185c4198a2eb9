"""Read dates and times in their usual spellings."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.inputs.tables.refusals import ambiguous
from interpret_core.inputs.tables.schema import DateOrder, Reading
from interpret_core.inputs.tables.spellings import Spellings, all_match, try_cast

_TIME = r"([ T,]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AaPp][Mm]|Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
_ISO = r"\d{4}-\d\d-\d\d"
# Each shape of a date, with its formats once the punctuation has become spaces.
_SHAPES: dict[str, dict[DateOrder | None, tuple[str, ...]]] = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": {None: ("%Y %m %d",)},
    r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d": {
        None: ("%d %m %Y", "%d %m %y"),
        "month_first": ("%m %d %Y", "%m %d %y"),
    },
    r"\d\d?[-/]\d\d?[-/]\d{4}|\d\d?/\d\d?/\d\d": {
        "day_first": ("%d %m %Y", "%d %m %y"),
        "month_first": ("%m %d %Y", "%m %d %y"),
    },
    r"\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?": {None: ("%d %b %Y", "%d %B %Y", "%d %b %y")},
    r"[A-Za-z]{3,9} \d\d?,? \d{4}": {None: ("%b %d %Y", "%B %d %Y")},
}
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# A spreadsheet's days, then Unix seconds and milliseconds, over ranges that do not overlap.
_COUNTED_DATES: tuple[tuple[float, float, Any, str], ...] = (
    (1e4, 8e4, "D", "1899-12-30"),
    (1e8, 5e9, "s", "unix"),
    (1e11, 5e12, "ms", "unix"),
)
_ANY_DATE = f"({'|'.join(_SHAPES)}){_TIME}"


@dataclass(frozen=True)
class Dates:
    """A column's dates under each order of day and month that gives valid ones."""

    column: Spellings
    readings: dict[DateOrder | None, pa.Array]


def find_dates(column: Spellings) -> Dates | None:
    text = column.values
    if not len(column.head) or not all_match(column.head, _ANY_DATE):
        return None
    if all_match(text, _ISO + _TIME) and (parsed := _parse_iso(text)) is not None:
        return Dates(column, {None: parsed})
    for shape, orders in _SHAPES.items():
        if all_match(text, f"({shape}){_TIME}"):
            spaced = pc.replace_substring_regex(
                text, r"^(\w+)[-/. ](\w+)[-/., ]+(\d+),?", r"\1 \2 \3"
            )
            found = {order: _parse(spaced, formats) for order, formats in orders.items()}
            valid = {order: dates for order, dates in found.items() if dates is not None}
            return Dates(column, valid) if valid else None
    return None


def numbered_dates(column: Spellings) -> pa.Array | None:
    """Dates written as numbers, which only a caller who asks for dates can mean."""
    if all_match(column.values, r"(19|20)\d{6}"):
        return _parse(column.values, ("%Y%m%d",))
    if column.plain_floats is None:
        return None
    numbers = column.plain_floats.to_pandas()
    for low, high, unit, origin in _COUNTED_DATES:
        if numbers.dropna().between(low, high).all():
            stamps = pd.to_datetime(numbers, unit=unit, origin=origin)
            return pa.array(stamps.dt.round("ms").dt.as_unit("us"))
    return None


def not_dates(column: Spellings) -> pa.Array:
    """A mask of the spellings to blame when a column that should hold dates does not."""
    text = column.values.to_pandas()
    valid = pd.to_datetime(text, format="mixed", errors="coerce", utc=True).notna()
    shaped = text.str.fullmatch(_ANY_DATE)
    return pa.array(text.notna() & ~(valid & shaped))


def _parse_iso(text: pa.Array) -> pa.Array | None:
    text = pc.replace_substring_regex(text, r" ?(UTC|Z)$", "Z")
    text = pc.replace_substring_regex(text, r" ([-+][\d:]+)$", r"\1")
    for unit, zone in product(("us", "ns"), (None, "UTC")):
        if (parsed := try_cast(text, pa.timestamp(unit, zone))) is not None:
            return parsed if in_calendar(parsed) else None
    return None


def in_calendar(stamps: pa.Array | pa.ChunkedArray) -> bool:
    """Whether Python can represent them all."""
    try:
        pc.min_max(stamps).as_py()
    except (OverflowError, ValueError):
        return False
    return True


def _parse(text: pa.Array, date_formats: tuple[str, ...]) -> pa.Array | None:
    # Not Arrow's strptime, which rolls 30 February over into March.
    pending = text.to_pandas().dropna()
    parsed = pd.Series(pd.NaT, index=range(len(text)), dtype="datetime64[us]")
    for date_format, time_format in product(date_formats, _TIME_FORMATS):
        spelling = date_format + time_format
        if pd.to_datetime(pending[:200], format=spelling, errors="coerce").isna().all():
            continue
        found = pd.to_datetime(pending, format=spelling, errors="coerce").dropna()
        parsed.loc[found.index] = found.dt.as_unit("us")
        pending = pending.drop(found.index)
        if pending.empty:
            return pa.array(parsed) if in_calendar(pa.array(parsed)) else None
    return None


class DateVote:
    """Settles 01/02/2024 by how the rest of the table writes its dates."""

    def __init__(self, columns: list[Dates], given: DateOrder | None, reading: Reading) -> None:
        self._given, self._reading = given, reading
        orders = {next(iter(dates.readings)) for dates in columns if len(dates.readings) == 1}
        self._proven = [order for order in orders if order]

    def choose(self, dates: Dates) -> pa.Array | None:
        """The column's dates, or None if they contradict the order that was given."""
        if None in dates.readings and (self._given or "") not in dates.readings:
            return dates.readings[None]
        order = self._given or self._guess(dates)
        self._reading.date_order = self._reading.date_order or order
        return dates.readings.get(order)

    def _guess(self, dates: Dates) -> DateOrder | None:
        if len(dates.readings) == 1:
            return next(iter(dates.readings))
        if len(self._proven) == 1:
            return self._proven[0]
        differ = pc.not_equal(*dates.readings.values())
        if not differ.true_count:
            return "day_first"
        raise ambiguous(
            f"The date {dates.column.first(differ)}, may start with the day or the month. "
            "Pass date_order=day_first or date_order=month_first."
        )
