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
        """The level's position, or -1."""
        if value in self._exact:
            return self._exact[value]
        alike = self._loose.get(_spelling(value), [])
        return alike[0] if len(alike) == 1 else -1

    def match(
        self, column: "pd.Series[Any]", text: "pd.Series[Any] | None"
    ) -> tuple[Indices, list[Any]]:
        """Each row's level or -1, and the values that matched only by spelling."""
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


def _spelling(value: Any) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if isinstance(value, date | np.datetime64):
        value = pd.Timestamp(value)
    return loose(value)
