"""Give columns of text their types."""

import unicodedata
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.inputs.tables.dates import DateVote, find_dates, not_dates, numbered_dates
from interpret_core.inputs.tables.numerals import DecimalVote, find_numerals, grammar, tidy
from interpret_core.inputs.tables.refusals import quoted, unreadable
from interpret_core.inputs.tables.schema import ColumnType, Reading, ReadOptions
from interpret_core.inputs.tables.spellings import Spellings, all_match, matches, try_cast
from interpret_core.inputs.tables.table import compact

_TRUE = ("true", "yes", "wahr", "vrai", "t", "y", "1", "1.0", "on")
_FALSE = ("false", "no", "falsch", "faux", "f", "n", "0", "0.0", "off")
_WITH_UNIT = r"[-+]?\d[\d.,]*( ?%| [\pL°/²³]{1,5})"
_SURELY_BOOLEAN = frozenset(_TRUE[:4] + _FALSE[:4])


@dataclass(frozen=True)
class Interpreted:
    values: pa.Array | pa.ChunkedArray
    spelling: pa.Array | None = None


class Interpreter:
    """Looks at all columns first, because one may settle how another is to be read."""

    def __init__(self, columns: list[Spellings], options: ReadOptions, reading: Reading) -> None:
        self._types, self._options, self._reading = options.types or {}, options, reading
        self._columns = {column.name: column for column in columns}
        self._numerals = {
            column.name: numerals
            for column in columns
            if self._allows(column, "integer", "number") and (numerals := find_numerals(column))
        }
        self._dates = {
            column.name: dates
            for column in columns
            if column.name not in self._numerals
            and self._allows(column, "datetime")
            and (dates := find_dates(column))
        }
        self._decimals = DecimalVote(list(self._numerals.values()), options.decimal, reading)
        self._orders = DateVote(list(self._dates.values()), options.date_order, reading)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def take(self, name: str) -> Interpreted:
        """Interpret a column and let go of its text."""
        column = self._columns.pop(name)
        wanted = self._types.get(name)
        values = self._convert(column, wanted) if wanted else self._infer(column)
        spelling = None if _says_it_all(values, column) else column.expand(column.as_spelt())
        return Interpreted(column.expand(values), None if spelling is None else compact(spelling))

    def _allows(self, column: Spellings, *types: ColumnType) -> bool:
        return self._types.get(column.name, types[0]) in types

    def _infer(self, column: Spellings) -> pa.Array:
        if column.values.null_count == len(column.values):
            words = column.words()
            return words.cast(pa.float64()) if words.null_count == len(words) else words
        for parse in (self._numbers, self._datetimes, _evident_booleans):
            if (values := parse(column)) is not None:
                return values
        self._note_stray_text(column)
        self._note_look_alikes(column)
        return column.words()

    def _numbers(self, column: Spellings) -> pa.Array | None:
        numerals = self._numerals.pop(column.name, None)
        if numerals is None or (mark := self._decimals.mark_for(numerals)) is None:
            return None
        return numerals.parse(mark)

    def _datetimes(self, column: Spellings) -> pa.Array | None:
        dates = self._dates.pop(column.name, None)
        return None if dates is None else self._orders.choose(dates)

    def _convert(self, column: Spellings, wanted: ColumnType) -> pa.Array:
        if wanted == "text":
            return column.as_spelt()
        if wanted == "boolean":
            values = _booleans(column.values)
            wrong = pc.and_(values.is_null(), column.values.is_valid())
            if not wrong.true_count:
                return values
        elif wanted == "datetime":
            if not len(column.head):
                return column.values.cast(pa.timestamp("us"))
            for parse in (self._datetimes, numbered_dates):
                if (values := parse(column)) is not None:
                    return values
            wrong = not_dates(column)
        elif (values := self._numbers(column)) is None:
            if wanted == "number" and column.plain_floats is not None:
                return column.plain_floats
            wrong = self._not_numbers(column)
        elif wanted == "number":
            return values.cast(pa.float64(), safe=False)
        elif (integers := try_cast(_nan_as_null(values), pa.int64())) is not None:
            return integers
        else:
            wrong = pc.or_(pc.not_equal(pc.floor(values), values), pc.is_inf(values))
        raise unreadable(
            f"The value {column.first(wrong)}, is not of the type {wanted}. Mend it, or change "
            "`types`."
        )

    def _not_numbers(self, column: Spellings) -> pa.Array:
        decimal = self._options.decimal or self._reading.decimal or "."
        return pc.invert(matches(tidy(column.values), grammar(decimal)))

    def _note_stray_text(self, column: Spellings) -> None:
        if all_match(column.head, _WITH_UNIT) and all_match(column.values, _WITH_UNIT):
            self._reading.note(
                f"A column was read as text because its numbers have a unit, as has "
                f"{column.first(column.values.is_valid())}. Remove the unit to get numbers."
            )
        if not matches(column.head, r"[-+]?[\d.,]+").true_count:
            return
        wrong = self._not_numbers(column)
        per_row = column.expand(wrong)
        if 0 < per_row.true_count <= per_row.false_count / 4:
            self._reading.note(
                f"A column of mostly numbers was read as text because of {column.first(wrong)}."
            )

    def _note_look_alikes(self, column: Spellings) -> None:
        if not column.repeats or len(column.distinct) > 1000:
            return
        seen: dict[str, str] = {}
        for level in column.words().drop_null().to_pylist():
            key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
            if seen.setdefault(key, level) != level:
                self._reading.note(
                    f"The column {quoted(column.name)} has both {quoted(seen[key])} and "
                    f"{quoted(level)}, which were kept as two levels."
                )
                return


def _nan_as_null(values: pa.Array) -> pa.Array:
    return pc.if_else(values.is_null(nan_is_null=True), None, values)


def _booleans(text: pa.Array) -> pa.Array:
    position = pc.index_in(pc.ascii_lower(text), pa.array(_TRUE + _FALSE))
    return pc.less(position, len(_TRUE))


def _evident_booleans(column: Spellings) -> pa.Array | None:
    if not column.repeats or len(column.values) > 32:
        return None
    words = {word.lower() for word in column.head.to_pylist()}
    # A lone F or N is more likely a sex or a direction.
    if not (words <= _SURELY_BOOLEAN or words in ({"t", "f"}, {"y", "n"})):
        return None
    # Beside yes and no, "missing" or "?" is a third answer.
    if column.words().null_count < column.values.null_count and words & {"yes", "no", "y"}:
        return None
    return _booleans(column.values)


def _says_it_all(values: pa.Array, column: Spellings) -> bool:
    """Whether printing the values gives back the file's spelling."""
    if pa.types.is_floating(values.type):
        if not column.repeats:
            return True  # Measurements, which are no model's levels.
        printed = pc.replace_substring_regex(values.cast(pa.large_string()), r"^-?\d+$", r"\0.0")
    elif pa.types.is_boolean(values.type):
        printed = pc.utf8_capitalize(values.cast(pa.large_string()))
    elif pa.types.is_timestamp(values.type):
        return False
    elif pa.types.is_integer(values.type) and try_cast(values, pa.float64()) is None:
        return False  # With a gap, these would be rounded.
    else:
        printed = values.cast(pa.large_string())
    return bool(printed.equals(column.as_spelt()))
