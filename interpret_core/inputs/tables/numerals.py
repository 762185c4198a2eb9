"""Read numbers written with either decimal mark, thousands separators or a currency sign."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.inputs.tables.refusals import ambiguous
from interpret_core.inputs.tables.schema import DecimalMark, Reading
from interpret_core.inputs.tables.spellings import Spellings, all_match, matches, try_cast

_SPACERS = r" '\x{a0}\x{202f}\x{2009}\x{2019}"
_CURRENCIES = "$€£¥₹"
_FULL_WIDTH = r"\x{ff0b}-\x{ff19}"
_CHARACTERS = rf"(?i)[-+\x{{2212}}\d.,e(){_SPACERS}{_CURRENCIES}{_FULL_WIDTH}]+|[-+]?inf(inity)?"
_EITHER_WAY = r"[-+]?([1-9]\d{0,2}[.,]\d{3}|\d+)"
_MARKED = r".*[.,].*"


def grammar(decimal: DecimalMark) -> str:
    other = "," if decimal == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(,\d\d)+,\d{3}"  # Lakhs and crores.
    number = rf"(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    return rf"[-+]?({number}|(?i:inf(inity)?))"


@dataclass(frozen=True)
class Numerals:
    """A column that reads as numbers with each of the decimal marks in `fits`."""

    column: Spellings
    text: pa.Array
    fits: tuple[DecimalMark, ...]
    marked: bool

    def parse(self, decimal: DecimalMark) -> pa.Array | None:
        """Integers if all are written as such; None for those too long to keep exactly."""
        text, floats = self.text, self.column.plain_floats
        if floats is None or (decimal == "," and self.marked):
            other = "," if decimal == "." else "."
            text = pc.replace_substring_regex(text, f"[{other}{_SPACERS}]", "")
            text = pc.replace_substring(text, ",", ".")
            floats = text.cast(pa.float64())
        if pc.equal(pc.floor(floats), floats).false_count or not _all_digits(text):
            return floats
        return try_cast(pc.ascii_ltrim(text, "+"), pa.int64())


def _all_digits(text: pa.Array) -> bool:
    parts = (text[:64], text)
    return not any(pc.ascii_is_decimal(pc.ascii_ltrim(part, "+-")).false_count for part in parts)


def find_numerals(column: Spellings) -> Numerals | None:
    if column.plain_floats is not None:
        text = column.values
        marked = not _all_digits(text) and bool(pc.match_substring(text, ".").true_count)
        surely_point = marked and not all_match(text, _EITHER_WAY)
        return Numerals(column, text, (".",) if surely_point else (".", ","), marked)
    if not all_match(column.head, _CHARACTERS) or not all_match(column.values, _CHARACTERS):
        return None
    text = tidy(column.values)
    marks: tuple[DecimalMark, ...] = (".", ",")
    fits = tuple(mark for mark in marks if all_match(text, grammar(mark)))
    return Numerals(column, text, fits, not all_match(text, r"[^.,]*")) if fits else None


def tidy(text: pa.Array) -> pa.Array:
    """Reduce typographic and accounting forms to digits, marks and a sign."""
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


class DecimalVote:
    """Settles 1,234 and 1.234 by how the rest of the table writes its numbers."""

    def __init__(
        self, columns: list[Numerals], given: DecimalMark | None, reading: Reading
    ) -> None:
        self._given, self._reading = given or reading.decimal, reading
        self._proven = {column.fits[0] for column in columns if len(column.fits) == 1}

    def mark_for(self, numerals: Numerals) -> DecimalMark | None:
        """The column's decimal mark, or None if it is better left as text."""
        if not numerals.marked:
            return "."
        mark = self._given or self._guess(numerals)
        if mark not in numerals.fits:
            return None
        self._reading.decimal = self._reading.decimal or mark
        return mark

    def _guess(self, numerals: Numerals) -> DecimalMark | None:
        comma_separated = self._reading.separator == ","
        if len(self._proven) == 2 and comma_separated:
            return "."  # Beside 1.5, a quoted "1,5" is more likely a list than a number.
        if len(numerals.fits) == 1:
            return numerals.fits[0]
        has_point_only = numerals.column.plain_floats is not None
        is_typed = self._reading.format != "csv"
        if has_point_only and is_typed:
            return "."
        if len(self._proven) == 1:
            return next(iter(self._proven))
        if has_point_only and comma_separated:
            return "."
        cell = numerals.column.first(matches(numerals.text, _MARKED))
        point_is_usual = comma_separated or (has_point_only and self._reading.separator != ";")
        if point_is_usual and not self._proven:
            self._reading.note(
                f"The point was taken for the decimal mark, as for {cell}. If it is the comma, "
                "pass `decimal`."
            )
            return "."
        raise ambiguous(
            f"The value {cell}, may have three decimals or a thousands separator. Pass the "
            "decimal mark, as decimal=. or decimal=, (a comma)."
        )
