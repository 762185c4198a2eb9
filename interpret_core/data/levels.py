"""Giving a column the levels, or a target the labels, that the model was trained on."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.data.names import loose
from interpret_core.types import Indices


class Levels:
    """Finds values among known levels: exactly, or else by spelling if only one fits."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self.values = [level for level in levels if not pd.isna(level)]
        self._exact = {level: position for position, level in enumerate(self.values)}
        self._loose = defaultdict(list)
        for position, level in enumerate(self.values):
            self._loose[_spelling(level)].append(position)

    def find(self, value: Any) -> int:
        """Return the position of the value's level, or -1."""
        if value in self._exact:
            return self._exact[value]
        alike = self._loose.get(_spelling(value), [])
        return alike[0] if len(alike) == 1 else -1

    def match(
        self, column: "pd.Series[Any]", text: "pd.Series[Any] | None"
    ) -> tuple[Indices, list[Any]]:
        """Return each row's level or -1, and the values that matched only by spelling."""
        codes, distinct = pd.factorize(column)
        positions = np.array([*map(self.find, distinct), -1])[codes]
        if text is not None and any(isinstance(level, str) for level in self.values):
            # What the file said outranks what a reader made of it: "NA", "None", "007".
            text_codes, spelt = pd.factorize(text)
            literal = np.array([*(self._exact.get(value, -1) for value in spelt), -1])[text_codes]
            by_spelling = np.array([*map(self.find, spelt), -1])[text_codes]
            positions = np.where((positions < 0) & (codes >= 0), by_spelling, positions)
            positions = np.where(literal >= 0, literal, positions)
            distinct = distinct.take(np.unique(codes[(literal < 0) & (codes >= 0)]))
        return positions, [v for v in distinct if v not in self._exact and self.find(v) >= 0]

    def match_exactly(self, column: "pd.Series[Any]", *, from_file: bool) -> Indices:
        """Return the level that each value is, or -1. A file does not tell a date from a time."""

        def position(value: Any) -> int:
            if from_file and isinstance(value, date):
                found = self.find(value)
                return -1 if found < 0 or isinstance(self.values[found], str) else found
            return self._exact.get(value, -1)

        codes, distinct = pd.factorize(column)
        return np.array([*map(position, distinct), -1])[codes]

    def match_text(self, cells: "pd.Series[Any]") -> Indices:
        """Return the level that is written just like each cell, or -1."""
        written = {str(level): at for at, level in enumerate(self.values)} | self._exact
        codes, distinct = pd.factorize(cells)
        return np.array([*(written.get(cell, -1) for cell in distinct), -1])[codes]


def _spelling(value: Any) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if isinstance(value, date | np.datetime64):
        value = pd.Timestamp(value)
    return loose(value)
