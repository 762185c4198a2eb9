"""Give the columns that a parser found their names and types."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interpret_core.errors import InputError, suggestion
from interpret_core.tables.cells import Cells, all_match, matches, try_cast, unclear_decimal
from interpret_core.tables.schema import (
    Column,
    ColumnType,
    DateOrder,
    DecimalMark,
    Reading,
    ReadOptions,
    ambiguous,
    no_rows,
    quoted,
    unreadable,
)
from interpret_core.tables.table import Table, compact, to_series

_TRUE = ("true", "yes", "wahr", "vrai", "t", "y", "1", "1.0", "on")
_FALSE = ("false", "no", "falsch", "faux", "f", "n", "0", "0.0", "off")
_SURELY_BOOLEAN = frozenset(_TRUE[:4] + _FALSE[:4])
_DATE_NAME = re.compile(r"date|datum|day$|timestamp|_at$", re.IGNORECASE)
_WITH_UNIT = r"[-+]?\d[\d.,]*( ?%| [\pL°/²³]{1,5})"


def build_table(
    found: list[tuple[str, pa.ChunkedArray]], options: ReadOptions, reading: Reading
) -> Table:
    """Type the columns. This empties `found`, so that each text is freed once it is parsed."""
    types = options.types or {}
    if not found or not len(found[0][1]) or not (named := _name_columns(found, types, reading)):
        raise no_rows()
    found.clear()
    if unknown := [name for name in types if name not in named]:
        hint = suggestion(unknown[0], named)
        message = f"'types' names no column {quoted(unknown[0])}. {hint}"
        raise unreadable(message, columns=unknown, option="types")
    names = list(named)
    to_parse = [name for name in names if _needs_type(named[name], types.get(name), reading)]
    texts = {name: Cells(name, named.pop(name)) for name in to_parse}
    chooser = _TypeChooser(list(texts.values()), options, reading)
    series, columns, spellings = {}, [], {}
    for name in names:
        if (cells := texts.pop(name, None)) is None:
            values = named.pop(name)
        else:
            values = chooser.convert(cells, types[name]) if name in types else chooser.infer(cells)
            if not _prints_as_spelt(values, cells):
                spellings[name] = compact(cells.expand(cells.as_spelt()))
            values = cells.expand(values)
        series[name] = to_series(values)
        missing = pc.sum(values.is_null(nan_is_null=True)).as_py()
        columns.append(Column(name=name, type=_type_of(values), missing=missing))
    return Table(pd.DataFrame(series, copy=False), columns, reading, spellings)


def read_cells(texts: list[str], kind: ColumnType, reading: Reading) -> list[Any] | None:
    """Read further cells of a column as its file's were read. Return None if they do not fit."""
    cells = Cells("", pa.chunked_array([texts], pa.large_string()))
    options = ReadOptions(decimal=reading.decimal or ".", date_order=reading.date_order)
    chooser = _TypeChooser([cells], options, reading.model_copy())
    # A column of integers may get a fraction.
    for wanted in (kind, "number") if kind == "integer" else (kind,):
        with suppress(InputError):
            return list(cells.expand(chooser.convert(cells, wanted)).to_pylist())
    return None


def _name_columns(
    found: list[tuple[str, pa.ChunkedArray]], types: dict[str, ColumnType], reading: Reading
) -> dict[str, pa.ChunkedArray]:
    named: dict[str, pa.ChunkedArray] = {}
    for position, (given, values) in enumerate(found):
        name = given.strip() or f"Unnamed: {position}"
        is_optional = not given.strip() and name not in types
        text = pc.utf8_trim_whitespace(values.cast(pa.large_string())) if is_optional else None
        may_be_index = is_optional and not named and len(found) > 1
        if is_optional and not pc.max(pc.binary_length(text)).as_py():
            reading.skipped_columns.append(name)
        elif may_be_index and try_cast(text, pa.int64()) is not None:
            reading.skipped_columns.append(name)
            reading.note(
                "index_skipped",
                f"The first column has no name and was skipped as an index. To keep it, name "
                f"{name!r} in 'types'.",
                columns=[name],
                option="types",
            )
        elif name not in named:
            named[name] = values
        elif named[name].equals(values):
            reading.skipped_columns.append(name)
            message = f"An exact copy of the column {quoted(name)} was skipped."
            reading.note("copy_skipped", message, columns=[name])
        else:
            raise ambiguous(
                f"The name {quoted(name)} is a duplicate: column {position + 1} has it too, with "
                "other values. Rename one of them, or set 'header_row' if this is not the header.",
                columns=[name],
                option="header_row",
            )
    return named


def _needs_type(values: pa.ChunkedArray, wanted: ColumnType | None, reading: Reading) -> bool:
    is_untyped = _type_of(values) == "text" and not reading.has_types
    return is_untyped or wanted not in (None, _type_of(values))


def _type_of(values: pa.Array | pa.ChunkedArray) -> ColumnType:
    if pa.types.is_integer(values.type):
        return "integer"
    if pa.types.is_floating(values.type):
        return "number"
    if pa.types.is_boolean(values.type):
        return "boolean"
    return "datetime" if pa.types.is_timestamp(values.type) else "text"


class _TypeChooser:
    """Looks at all columns first, because one may settle how 1.234 or 01/02/2024 is meant."""

    def __init__(self, columns: list[Cells], options: ReadOptions, reading: Reading) -> None:
        self._reading = reading
        self._decimal, self._order = options.decimal or reading.decimal, options.date_order
        self._proven_marks, self._proven_orders = set[DecimalMark](), set[DateOrder]()
        for cells in columns:
            wanted = (options.types or {}).get(cells.name)
            if wanted in (None, "integer", "number") and len(cells.decimal_marks) == 1:
                self._proven_marks.update(cells.decimal_marks)
            elif wanted in (None, "datetime") and len(cells.dates) == 1:
                self._proven_orders.update(order for order in cells.dates if order)

    def infer(self, cells: Cells) -> pa.Array:
        if not len(cells.head):
            words = cells.words()
            return words.cast(pa.float64()) if words.null_count == len(words) else words
        for parse in (self._numbers, self._dates, _evident_booleans):
            if (values := parse(cells)) is not None:
                self._note_mixed_offsets(cells, values)
                self._note_counted_dates(cells, values)
                return values
        self._note_stray_text(cells)
        self._note_look_alikes(cells)
        return cells.words()

    def convert(self, cells: Cells, wanted: ColumnType) -> pa.Array:
        if wanted == "text":
            return cells.as_spelt()
        if wanted == "boolean":
            values = _booleans(cells.values)
            if values.null_count == cells.values.null_count:
                return values
            wrong = pc.and_(values.is_null(), cells.values.is_valid())
        elif wanted == "datetime":
            for parse in (self._dates, Cells.counted_dates):
                if (values := parse(cells)) is not None:
                    return values
            wrong = cells.not_dates()
        elif (values := self._numbers(cells)) is None:
            if wanted == "number" and cells.floats is not None:
                return cells.floats
            wrong = cells.not_numbers(self._decimal or self._reading.decimal or ".")
        elif wanted == "number":
            return values.cast(pa.float64(), safe=False)
        else:
            without_nan = pc.if_else(values.is_null(nan_is_null=True), None, values)
            if (integers := try_cast(without_nan, pa.int64())) is not None:
                return integers
            wrong = pc.or_(pc.not_equal(pc.floor(values), values), pc.is_inf(values))
        cell = cells.first(wrong)
        message = f"The value {cell}, is not of the type {wanted}. Mend it or its type."
        raise unreadable(message, columns=[cells.name], option="types")

    def _numbers(self, cells: Cells) -> pa.Array | None:
        if not cells.decimal_marks:
            return None
        if not cells.has_marks:
            return cells.numbers(".")
        if (mark := self._decimal or self._guess_mark(cells)) not in cells.decimal_marks:
            return None
        self._reading.decimal = self._reading.decimal or mark
        return cells.numbers(mark)

    def _guess_mark(self, cells: Cells) -> DecimalMark:
        proven, separator = self._proven_marks, self._reading.separator
        has_point_only = cells.floats is not None
        if len(proven) == 2 and separator == ",":
            return "."  # Beside 1.5, a quoted "1,5" is more likely a list than a number.
        if len(cells.decimal_marks) == 1:
            return cells.decimal_marks[0]
        if has_point_only and self._reading.format != "csv":
            return "."
        if len(proven) == 1:
            return next(iter(proven))
        if has_point_only and separator == ",":
            return "."
        cell = cells.first(matches(cells.numerals, ".*[.,].*"))
        if proven or not (separator == "," or (has_point_only and separator != ";")):
            raise unclear_decimal(f"The value {cell},", cells.name)
        self._reading.note(
            "decimal_guessed",
            f"The point was taken for the decimal mark, as for {cell}. If it is the comma, "
            "set 'decimal'.",
            columns=[cells.name],
            option="decimal",
        )
        return "."

    def _dates(self, cells: Cells) -> pa.Array | None:
        """Return None if the cells are no dates, or contradict the order that was given."""
        dates, order = cells.dates, self._order
        if not dates or (None in dates and order not in dates.keys() - {None}):
            return dates.get(None)
        if not order and 1 in (len(dates), len(self._proven_orders)):
            order = next(iter(dates if len(dates) == 1 else self._proven_orders))
        if not order and (differ := pc.not_equal(*dates.values())).true_count:
            raise ambiguous(
                f"The date {cells.first(differ)}, may start with the day or the month. "
                "Pass date_order=day_first or date_order=month_first.",
                columns=[cells.name],
                option="date_order",
            )
        self._reading.date_order = self._reading.date_order or order or "day_first"
        return dates.get(order or "day_first")

    def _note_mixed_offsets(self, cells: Cells, values: pa.Array) -> None:
        is_utc = getattr(values.type, "tz", None) == "UTC"
        if is_utc and not all_match(cells.values, r".*(Z|UTC|[-+]00(:?00)?)"):
            self._reading.note(
                "times_in_utc",
                f"The times in {quoted(cells.name)} have several offsets, so all became UTC. If "
                "the model reads their hour or day, upload Parquet, which keeps the time zone.",
                columns=[cells.name],
            )

    def _note_counted_dates(self, cells: Cells, values: pa.Array) -> None:
        is_named_so = _DATE_NAME.search(cells.name) and _type_of(values) in ("integer", "number")
        if is_named_so and cells.counted_dates() is not None:
            self._reading.note(
                "dates_as_numbers",
                f"The column {quoted(cells.name)} was read as numbers, but may hold dates. If it "
                "does, give it as 'datetime' in 'types'.",
                columns=[cells.name],
                option="types",
            )

    def _note_stray_text(self, cells: Cells) -> None:
        if all_match(cells.values, _WITH_UNIT):
            self._reading.note(
                "numbers_with_units",
                f"A column was read as text because its numbers have a unit, as has "
                f"{cells.first(cells.values.is_valid())}. Remove the unit to get numbers.",
                columns=[cells.name],
            )
        if matches(cells.head, r"[-+]?[\d.,]+").true_count:
            wrong = cells.not_numbers(self._decimal or self._reading.decimal or ".")
            if 0 < (rows := cells.expand(wrong)).true_count <= rows.false_count / 4:
                self._reading.note(
                    "stray_text",
                    f"A column of mostly numbers was read as text because of {cells.first(wrong)}.",
                    columns=[cells.name],
                    count=rows.true_count,
                )

    def _note_look_alikes(self, cells: Cells) -> None:
        if not cells.repeats or len(cells.distinct) > 1000:
            return
        seen: dict[str, str] = {}
        for level in cells.words().drop_null().to_pylist():
            key = unicodedata.normalize("NFKC", level).casefold().rstrip(".")
            if seen.setdefault(key, level) != level:
                self._reading.note(
                    "alike_levels",
                    f"The column {quoted(cells.name)} has both {quoted(seen[key])} and "
                    f"{quoted(level)}, which were kept as two levels.",
                    columns=[cells.name],
                )
                return


def _booleans(text: pa.Array) -> pa.Array:
    return pc.less(pc.index_in(pc.ascii_lower(text), pa.array(_TRUE + _FALSE)), len(_TRUE))


def _evident_booleans(cells: Cells) -> pa.Array | None:
    if not cells.repeats or len(cells.values) > 32:
        return None
    words = {word.lower() for word in cells.head.to_pylist()}
    # A lone F or N is more likely a sex or a direction.
    if not (words <= _SURELY_BOOLEAN or words in ({"t", "f"}, {"y", "n"})):
        return None
    # Beside yes and no, "missing" or "?" is a third answer.
    if cells.words().null_count < cells.values.null_count and words & {"yes", "no", "y"}:
        return None
    return _booleans(cells.values)


def _prints_as_spelt(values: pa.Array, cells: Cells) -> bool:
    kind = _type_of(values)
    if kind == "number" and not cells.repeats:
        return True  # Measurements, which are no model's levels.
    # With a gap, integers become floats, which would round long ones.
    if kind == "datetime" or (kind == "integer" and try_cast(values, pa.float64()) is None):
        return False
    printed = values.cast(pa.large_string())
    if kind == "number":
        printed = pc.replace_substring_regex(printed, r"^-?\d+$", r"\0.0")
    elif kind == "boolean":
        printed = pc.utf8_capitalize(printed)
    return bool(printed.equals(cells.as_spelt()))
