"""Reading the rows of a request as if they stood in the reference's file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.names import Header, Names
from interpret_core.data.source import Source
from interpret_core.errors import InputError, listing
from interpret_core.tables import Column, Table
from interpret_core.tables.cells import as_word
from interpret_core.tables.columns import read_cells


class RowReader:
    """Gives rows the types of the reference's columns, and keeps their spellings as a job does."""

    def __init__(self, reference: Table, features: Sequence[str]) -> None:
        # Rows come as Unicode, whatever the reference's file was.
        self._reading = reference.reading.model_copy(update={"encoding": None})
        names = Names(reference.frame.columns)
        self._columns = {
            feature: _ColumnReader(reference, reference.columns[position])
            for feature in features
            if (position := names.find(feature)) is not None
        }

    def read(self, rows: Sequence[Mapping[str, Any]]) -> Source:
        names = _shared_names(rows, list(self._columns))
        keys = Names(names)
        readers = {
            names[position]: reader
            for feature, reader in self._columns.items()
            if (position := keys.find(feature)) is not None
        }
        cells = {name: [row[name] for row in rows] for name in names}
        cells |= {name: reader.as_levels(cells[name]) for name, reader in readers.items()}
        columns = {
            name: readers[name].values(own) if name in readers else _column(name, own)
            for name, own in cells.items()
        }

        def written_text(name: str) -> "pd.Series[Any] | None":
            if self._reading.has_types or name not in readers:
                return None
            return pd.Series(list(map(readers[name].text, cells[name])), name=name, dtype="str")

        def original_text(name: str) -> "pd.Series[Any] | None":
            is_spelt = name in readers and readers[name].is_spelt(cells[name])
            return written_text(name) if is_spelt else None

        return Source(
            Header(names, len(rows)),
            pd.DataFrame(columns, pd.RangeIndex(len(rows))),
            None,
            None,
            original_text=original_text,
            written_text=written_text,
            from_file=True,
            reading=self._reading,
        )


class _ColumnReader:
    def __init__(self, reference: Table, column: Column) -> None:
        values = reference.frame[column.name]
        self._name, self._type, self._dtype = column.name, column.type, values.dtype
        self._reading = reference.reading
        self._numbers = reference.number_spellings(column.name)
        # A column that the upload declared as text has kept words such as "NA".
        words = values.dropna().unique() if column.type == "text" else ()
        self._words = words
        self._verbatim = {word for word in words if as_word(word) != word}

    def as_levels(self, cells: list[Any]) -> list[Any]:
        """Give a number as the level that spells it, since another file may read that as one."""
        if self._type != "text" or not any(type(cell) in (int, float) for cell in cells):
            return cells
        levels = self._numeric_levels
        return [levels.get(cell, cell) if type(cell) in (int, float) else cell for cell in cells]

    @cached_property
    def _numeric_levels(self) -> dict[float, str]:
        """A number cannot stand for a code such as `01067`, nor for one of `1` and `1.0`."""
        words = pd.Series(self._words, dtype="str")
        words = words[words.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?")]
        numbers = words.astype(float).drop_duplicates(keep=False)
        return dict(zip(numbers, words[numbers.index], strict=True))

    def values(self, cells: list[Any]) -> Any:
        if self._type == "text":
            self._require_text(cells)
            return pd.array([None if one is None else self._word(one) for one in cells], "str")
        if not (texts := [cell for cell in cells if isinstance(cell, str)]):
            return _column(self._name, cells)
        if (parsed := read_cells(texts, self._type, self._reading)) is None:
            return _column(self._name, [self._word(c) if isinstance(c, str) else c for c in cells])
        found = dict(zip(texts, parsed, strict=True))
        values = [found[cell] if isinstance(cell, str) else cell for cell in cells]
        if self._type == "datetime" and len(texts) + cells.count(None) == len(cells):
            with suppress(TypeError, ValueError):  # the reference then refuses them by name
                return self._times(values)
            values = cells
        return _column(self._name, values)

    def text(self, cell: Any) -> str | None:
        """Return the cell as the reference's file would spell it."""
        if isinstance(cell, str | None):
            return cell or None
        if isinstance(cell, bool):
            return str(cell)
        plain = float(cell) if self._type == "number" else int(cell) if cell % 1 == 0 else cell
        return self._numbers.get(cell, str(plain))

    def is_spelt(self, cells: list[Any]) -> bool:
        """Tell whether reading may have changed any of the cells."""
        if self._type == "text":
            return any(cell and self._word(cell) != cell for cell in cells)
        return bool(self._numbers) or any(isinstance(cell, str) for cell in cells)

    def _word(self, cell: str) -> str | None:
        return cell if self._reading.has_types or cell in self._verbatim else as_word(cell)

    def _times(self, values: list[Any]) -> "pd.Series[Any]":
        """A time without a zone is taken to be in the reference's."""
        times, zone = pd.Series(pd.to_datetime(values)), getattr(self._dtype, "tz", None)
        return (times.dt.tz_localize(zone) if times.dt.tz is None else times).astype(self._dtype)

    def _require_text(self, cells: list[Any]) -> None:
        if others := [cell for cell in cells if not isinstance(cell, str | None)]:
            raise InputError(
                "invalid_data",
                f"The column {self._name!r} holds numbers or booleans in the rows, such as "
                f"{listing(others[:1])}, but text in the reference. Send its values as text.",
                columns=[self._name],
                count=len(others),
            )


def _shared_names(rows: Sequence[Mapping[str, Any]], features: Sequence[str]) -> list[str]:
    """Return the names that every row has. A gap must be stated, as a slip may leave one out."""
    names = [name for name in rows[0] if all(name in row for row in rows)]
    shared = set(names)
    partial = [name for name in features if name not in shared and any(name in row for row in rows)]
    for place, row in enumerate(rows):
        if lacking := [name for name in partial if name not in row]:
            raise InputError(
                "missing_column",
                f"Row {place} lacks {listing(lacking)}. Give every row each of the model's "
                "columns, with null for a gap.",
                columns=lacking,
            )
    return names


def _column(name: str, cells: list[Any]) -> Any:
    kinds = set(map(type, cells))
    try:
        if kinds == {bool} or (kinds == {int} and max(map(abs, cells)) < 2**63):
            return np.array(cells)
        if kinds <= {int, float, type(None)}:
            return np.array(cells, float)
    except OverflowError:
        message = f"The column {name!r} holds a number that is too large. Mend it."
        raise InputError("invalid_data", message, columns=[name]) from None
    if kinds <= {str, type(None)}:
        return pd.array(cells, dtype="str")
    return pd.Series([np.nan if cell is None else cell for cell in cells], dtype=object)
