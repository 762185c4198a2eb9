"""A column of text, and the numbers or dates that it can be read as."""

from functools import cached_property
from itertools import product
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.errors import InputError
from interpret_core.tables.schema import DateOrder, DecimalMark, ambiguous, quoted

# What pandas takes for a gap, since that is how most models saw their training data.
_GAPS = (
    *("", "NA", "N/A", "n/a", "<NA>", "NULL", "null", "None", "NaN", "nan", "-NaN", "-nan"),
    *("#N/A", "#N/A N/A", "#NA", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN", "\\N"),
)
# Among words these may be levels. Among numbers, dates or booleans they can only be gaps.
GAPS_AMONG_VALUES = frozenset(gap.lower() for gap in _GAPS) | {
    *("?", "-", "--", "\u2013", "\u2014", ".", "n.a.", "nat", "nil", "missing", "(null)"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "0000-00-00"),
}
_GAP_SET, _WIDE_GAP_SET = pa.array(_GAPS), pa.array(sorted(GAPS_AMONG_VALUES))

_SPACERS = r" '\x{a0}\x{202f}\x{2009}\x{2019}"
_CURRENCIES = "$€£¥₹"
_FULL_WIDTH = r"\x{ff0b}-\x{ff19}"
_NUMERAL = rf"(?i)[-+\x{{2212}}\d.,e(){_SPACERS}{_CURRENCIES}{_FULL_WIDTH}]+|[-+]?inf(inity)?"
_EITHER_MARK = r"[-+]?([1-9]\d{0,2}[.,]\d{3}|\d+)"

_TIME = r"([ T,]+\d\d?:\d\d(:\d\d(\.\d+)?)? ?([AaPp][Mm]|Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
# Each shape of a date, with its formats once the punctuation has become spaces.
_DATES: dict[str, dict[DateOrder | None, tuple[str, ...]]] = {
    r"\d{4}[-/.]\d\d?[-/.]\d\d?": {None: ("%Y %m %d",)},
    r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d": {None: _DAY_FIRST, "month_first": _MONTH_FIRST},
    r"\d\d?[-/]\d\d?[-/]\d{4}|\d\d?/\d\d?/\d\d": {
        "day_first": _DAY_FIRST,
        "month_first": _MONTH_FIRST,
    },
    r"\d\d?[- ][A-Za-z]{3,9}[- ]\d\d(\d\d)?": {None: ("%d %b %Y", "%d %B %Y", "%d %b %y")},
    r"[A-Za-z]{3,9} \d\d?,? \d{4}": {None: ("%b %d %Y", "%B %d %Y")},
}
_ANY_DATE = f"({'|'.join(_DATES)}){_TIME}"
# A spreadsheet's days, then Unix seconds and milliseconds, over ranges that do not overlap.
_COUNTED_DATES: tuple[tuple[float, float, Any, str], ...] = (
    (1e4, 8e4, "D", "1899-12-30"),
    (1e8, 5e9, "s", "unix"),
    (1e11, 5e12, "ms", "unix"),
)


class Cells:
    """Holds each distinct spelling once, so that it is parsed once. `expand` gives the rows."""

    def __init__(self, name: str, text: pa.ChunkedArray) -> None:
        self.name, self._indices = name, None
        self.distinct = text.cast(pa.large_string()).combine_chunks()
        probe = self.distinct[:4096]  # Hashing pays only where values repeat.
        self.repeats = len(probe.unique()) <= max(100, 0.75 * len(probe))
        if self.repeats:
            coded = self.distinct.dictionary_encode()
            self.distinct, self._indices = coded.dictionary, coded.indices
        # `values` are trimmed and null for any gap. `floats` is None unless Arrow can parse them.
        self.values, self.floats = self.distinct, try_cast(self.distinct, pa.float64())
        if self.floats is None or pc.is_nan(self.floats).true_count:
            trimmed = pc.utf8_trim_whitespace(self.distinct)
            self.values = _blank(trimmed, pc.is_in(pc.ascii_lower(trimmed), _WIDE_GAP_SET))
            self.floats = try_cast(self.values, pa.float64())
        self.head = self.values.drop_null()[:64]  # A type is tried on these first.

    def words(self) -> pa.Array:
        """Return the spellings trimmed, with null for the usual gaps."""
        trimmed = pc.utf8_trim_whitespace(self.distinct)
        return _blank(trimmed, pc.is_in(trimmed, _GAP_SET))

    def as_spelt(self) -> pa.Array:
        return _blank(self.distinct, pc.equal(pc.binary_length(self.distinct), 0))

    def expand(self, per_spelling: pa.Array) -> pa.Array:
        return per_spelling if self._indices is None else per_spelling.take(self._indices)

    def first(self, per_spelling: pa.Array) -> str:
        """Name the first cell for which the mask is true, for a message."""
        row = max(pc.index(self.expand(per_spelling), True).as_py(), 0)
        value = self.expand(self.distinct)[row].as_py() or ""
        return f"{quoted(value)} in column {quoted(self.name)}, data row {row + 1}"

    @cached_property
    def numerals(self) -> pa.Array:
        """The values, with typographic and accounting forms reduced to digits, marks and a sign."""
        text = self.values
        if self.floats is not None:
            return text
        if pc.match_substring_regex(text, f"[{_FULL_WIDTH}]").true_count:
            text = pc.utf8_normalize(text, "NFKC")
        text = pc.replace_substring(text, "\u2212", "-")
        if pc.ends_with(text, "-").true_count:
            text = pc.replace_substring_regex(text, r"^([^-]+)-$", r"-\1")
        signs = [sign for sign in _CURRENCIES if pc.match_substring(text, sign).true_count]
        if len(signs) == 1:
            text = pc.replace_substring_regex(text, rf"[{_SPACERS}]?[{signs[0]}][{_SPACERS}]?", "")
        if pc.starts_with(text, "(").true_count:
            text = pc.replace_substring_regex(text, r"^\((.+)\)$", r"-\1")
        return text

    @cached_property
    def has_marks(self) -> bool:
        return not _all_digits(self.numerals) and not all_match(self.numerals, "[^.,]*")

    @cached_property
    def decimal_marks(self) -> tuple[DecimalMark, ...]:
        """The decimal marks under which all values are numbers."""
        marks: tuple[DecimalMark, ...] = (".", ",")
        if self.floats is not None:
            return (".",) if self.has_marks and not all_match(self.values, _EITHER_MARK) else marks
        if not all_match(self.values, _NUMERAL):
            return ()
        return tuple(mark for mark in marks if all_match(self.numerals, _number(mark)))

    def numbers(self, decimal: DecimalMark) -> pa.Array | None:
        """Parse the numbers, as integers if all are written so. Overlong integers give None."""
        text, floats = self.numerals, self.floats
        if floats is None or (decimal == "," and self.has_marks):
            other = "," if decimal == "." else "."
            text = pc.replace_substring_regex(text, f"[{other}{_SPACERS}]", "")
            text = pc.replace_substring(text, ",", ".")
            floats = text.cast(pa.float64())
        if pc.equal(pc.floor(floats), floats).false_count or not _all_digits(text):
            return floats
        return try_cast(pc.ascii_ltrim(text, "+"), pa.int64())

    def not_numbers(self, decimal: DecimalMark) -> pa.Array:
        return pc.invert(matches(self.numerals, _number(decimal)))

    @cached_property
    def dates(self) -> dict[DateOrder | None, pa.Array]:
        """The dates under each order of day and month that gives valid ones."""
        text = self.values
        if not len(self.head) or not all_match(self.head, _ANY_DATE):
            return {}
        if all_match(text, rf"\d{{4}}-\d\d-\d\d{_TIME}") and (iso := _parse_iso(text)) is not None:
            return {None: iso}
        for shape, orders in _DATES.items():
            if all_match(text, f"({shape}){_TIME}"):
                parts = r"^(\w+)[-/. ](\w+)[-/., ]+(\d+),?"
                spaced = pc.replace_substring_regex(text, parts, r"\1 \2 \3")
                found = {order: _parse_dates(spaced, formats) for order, formats in orders.items()}
                return {order: dates for order, dates in found.items() if dates is not None}
        return {}

    def counted_dates(self) -> pa.Array | None:
        """Parse dates written as numbers, which only a caller who asks for dates can mean."""
        if not len(self.head):
            return self.values.cast(pa.timestamp("us"))
        if all_match(self.values, r"(19|20)\d{6}"):
            return _parse_dates(self.values, ("%Y%m%d",))
        numbers = None if self.floats is None else self.floats.to_pandas()
        for low, high, unit, origin in _COUNTED_DATES:
            if numbers is not None and numbers.dropna().between(low, high).all():
                stamps = pd.to_datetime(numbers, unit=unit, origin=origin)
                return pa.array(stamps.dt.round("ms").dt.as_unit("us"))
        return None

    def not_dates(self) -> pa.Array:
        text = self.values.to_pandas()
        valid = pd.to_datetime(text, format="mixed", errors="coerce", utc=True).notna()
        return pa.array(text.notna() & ~(valid & text.str.fullmatch(_ANY_DATE)))


def as_word(cell: str) -> str | None:
    """Read one cell of a column of text, as `Cells.words` does."""
    return None if cell.strip() in _GAPS else cell.strip()


def unclear_decimal(cell: str, *columns: str) -> InputError:
    return ambiguous(
        f"{cell} may have three decimals or a thousands separator. Pass the decimal mark, as "
        "decimal=. or decimal=, (a comma).",
        columns=columns,
        option="decimal",
    )


def all_match(text: pa.Array, pattern: str) -> bool:
    parts = (text[:64], text) if len(text) > 64 else (text,)
    return not any(matches(part, pattern).false_count for part in parts)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def try_cast(values: pa.Array, target: pa.DataType) -> pa.Array | None:
    try:
        values[:64].cast(target)  # A cast that fails is slow, so fail on a few.
        return values.cast(target)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def in_calendar(stamps: pa.Array | pa.ChunkedArray) -> bool:
    """Tell whether Python can represent all the times."""
    try:
        pc.min_max(stamps).as_py()
    except (OverflowError, ValueError):
        return False
    return True


def _blank(text: pa.Array, where: pa.Array) -> pa.Array:
    return pc.if_else(where, pa.scalar(None, text.type), text) if where.true_count else text


def _all_digits(text: pa.Array) -> bool:
    parts = (text[:64], text)
    return not any(pc.ascii_is_decimal(pc.ascii_ltrim(part, "+-")).false_count for part in parts)


def _number(decimal: DecimalMark) -> str:
    other = "," if decimal == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"  # Lakhs and crores.
    number = rf"(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    return rf"[-+]?({number}|(?i:inf(inity)?))"


def _parse_iso(text: pa.Array) -> pa.Array | None:
    text = pc.replace_substring_regex(text, r" ?(UTC|Z)$", "Z")
    text = pc.replace_substring_regex(text, r" ([-+][\d:]+)$", r"\1")
    for unit, zone in product(("us", "ns"), (None, "UTC")):
        if (parsed := try_cast(text, pa.timestamp(unit, zone))) is not None:
            if zone and (offset := _shared_offset(text)):
                parsed = parsed.cast(pa.timestamp(unit, offset))
            return parsed if in_calendar(parsed) else None
    return None


def _shared_offset(text: pa.Array) -> str | None:
    """Return the offset that all times have, since a model may read their hour or their day."""
    ends = pc.replace_substring_regex(text.drop_null(), r"^.*([-+]\d\d):?(\d\d)?$|^.*Z$", r"\1:\2")
    (first, *others) = ends.unique().to_pylist()
    return None if others or not first.strip("+-:0") else first.ljust(6, "0")


def _parse_dates(text: pa.Array, date_formats: tuple[str, ...]) -> pa.Array | None:
    # Not Arrow's strptime, which rolls 30 February over into March.
    pending = text.to_pandas().dropna()
    parsed = pd.Series(pd.NaT, index=range(len(text)), dtype="datetime64[us]")
    for spelling in map("".join, product(date_formats, _TIME_FORMATS)):
        if pd.to_datetime(pending[:200], format=spelling, errors="coerce").isna().all():
            continue
        found = pd.to_datetime(pending, format=spelling, errors="coerce").dropna()
        parsed.loc[found.index] = found.dt.as_unit("us")
        pending = pending.drop(found.index)
        if pending.empty:
            return pa.array(parsed) if in_calendar(pa.array(parsed)) else None
    return None
