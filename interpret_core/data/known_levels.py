"""Matching a column's cells to the levels that a model was trained on.

Production hands a model its rows as they are written, and so does Paribus. Only a lone file is
mended, because saving a table often changes its case or padding.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.levels import Levels
from interpret_core.data.source import Source
from interpret_core.errors import InputError, counted, listing
from interpret_core.notices import Notice
from interpret_core.types import Indices, Mask

_MOST_PAIRS = 5


class LevelMatch:
    """Says which of the `known` levels each cell of a column is.

    `column` has the model's name, and `spelt_as` is the source's name for it.
    """

    def __init__(
        self, column: "pd.Series[Any]", known: list[Any], source: Source, spelt_as: str
    ) -> None:
        self._column, self._name, self._source = column, str(column.name), source
        self._known, self._levels = known, Levels(known)
        self._has_text = any(isinstance(level, str) for level in known)
        self._by_value = self._levels.match_exactly(column, from_file=source.from_file)
        # Usually the values are the very cells and are all known, so the text can add nothing.
        is_plain = (self._by_value >= 0).all() and source.original_text(spelt_as) is None
        self._literal = None if is_plain else source.written_text(spelt_as)
        self._written = as_written(source, self._literal)
        self._exact = self._match_exactly()
        self._nearest = self._exact
        is_filled = column.notna().to_numpy()
        if (is_filled & (self._exact < 0)).any():
            nearest = self._levels.match(column, self._written)[0]
            self._nearest = np.where(self._exact < 0, nearest, self._exact)
        self._positions = self._nearest if source.mends_levels else self._exact
        self._unseen = is_filled & (self._positions < 0)

    def _match_exactly(self) -> Indices:
        found = self._by_value
        if self._literal is None or self._written is None:
            return found
        # The reader has trimmed text, so only its cell can show that it is a level.
        is_word = np.array([*(isinstance(level, str) for level in self._levels.values), False])
        found = np.where(is_word[found] & self._literal.notna().to_numpy(), -1, found)
        # What the file said outranks what a reader made of it: "NA", "None", "007".
        is_spaced = self._written is not self._literal
        for cells in (self._written, self._literal) if is_spaced else (self._literal,):
            by_text = self._levels.match_text(cells)
            found = np.where(by_text < 0, found, by_text)
        return found

    def restored(self, *, as_category: bool) -> "pd.Series[Any]":
        """Return the column as the model is to get it."""
        column, positions, levels = self._column, self._positions, self._levels.values
        if as_category:
            return pd.Series(pd.Categorical.from_codes(positions, pd.Index(levels)))
        gap_is_none = any(level is None for level in self._known) and column.dtype != object
        is_ready = (positions == self._by_value).all() and not self._unseen.any()
        is_ready &= column.dtype.kind != "M" and (positions >= 0).any()
        if not gap_is_none and (is_ready or not self._source.from_file):
            return column
        values = np.array(column, dtype=object)
        values[column.isna()] = None if gap_is_none else np.nan
        is_text = self._has_text and all(isinstance(level, str) for level in levels)
        if is_text and self._written is not None:
            values[self._unseen] = self._written[self._unseen]
        values[positions >= 0] = np.array(levels, dtype=object)[positions[positions >= 0]]
        restored = pd.Series(values, dtype=object)
        # Nothing but gaps would pass for numbers, which an encoder of text cannot take.
        is_object = gap_is_none or (self._has_text and restored.isna().all())
        return restored if is_object else restored.infer_objects()

    def notices(self) -> Iterator[Notice]:
        """Report mended and unknown levels. Those that a wrong encoding may explain are refused."""
        name, is_near = self._name, self._nearest != self._exact
        if self._source.mends_levels and is_near.any():
            yield Notice(
                code="level_matched",
                message=f"In {name!r}, {self._pairs(is_near, 'was mended to')}, as in training.",
                features=[name],
                count=int(is_near.sum()),
                option="exact_levels",
            )
        if count := int(self._unseen.sum()):
            unknown = self._cells(self._unseen).drop_duplicates().tolist()
            refuse_garbled(self._source, name, self._cells(self._unseen))
            message = (
                f"{counted(count, 'row')} of {name!r} hold{'s' * (count == 1)} levels that the "
                f"model was not trained on: {listing(unknown)}."
            )
            if (near := is_near & self._unseen).any():
                message += f" They reach it as written, though {self._pairs(near, 'is like its')}."
            yield Notice(code="unseen_levels", message=message, features=[name], count=count)

    def _cells(self, rows: Mask) -> "pd.Series[Any]":
        is_text = self._written is not None and self._has_text
        return (self._written if is_text else self._column)[rows]  # type: ignore[index]

    def _pairs(self, rows: Mask, verb: str) -> str:
        pairs = dict(zip(self._cells(rows).tolist(), self._nearest[rows], strict=True))
        shown = [
            f"{listing([cell])} {verb} {listing([self._levels.values[position]])}"
            for cell, position in list(pairs.items())[:_MOST_PAIRS]
        ]
        rest = len(pairs) - len(shown)
        return ", ".join(shown) + (f", and likewise for {rest:,} more" if rest else "")


def as_written(source: Source, cells: "pd.Series[Any] | None") -> "pd.Series[Any] | None":
    """Return a file's cells without the space that its style puts after each separator."""
    if cells is not None and source.reading and source.reading.spaced:
        return cells.str.removeprefix(" ")
    return cells


def beyond_ascii(cells: "pd.Series[Any]") -> list[str]:
    return [cell for cell in cells.unique() if isinstance(cell, str) and not cell.isascii()]


def refuse_garbled(source: Source, name: str, unknown: "pd.Series[Any]") -> None:
    """Refuse levels or labels that the model does not know, if a wrong encoding may be why."""
    if source.guessed_encoding and (garbled := beyond_ascii(unknown)):
        raise InputError(
            "ambiguous_table",
            f"The file does not say its encoding, and was read as {source.guessed_encoding}. That "
            f"gives {listing(garbled, 5)} in {name!r}, which the model does not know. Name the "
            "true one in 'encoding', such as cp1250 or cp1252, or save the file as UTF-8.",
            columns=[name],
            count=unknown.isin(garbled).sum(),
            option="encoding",
        )
