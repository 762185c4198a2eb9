"""Which column each of LightGBM's lists of levels belongs to.

A model lists the levels of pandas' `category` columns in order, but not which columns those were.
An ordered category is stored as a plain number, and a plain number may be declared a category, so
its own features do not settle it. A table does: by its types, or else by its values.
"""

from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from interpret_core.models.columns import Levels, Origin, Spelling, levels_unknown
from interpret_core.types import Floats, Mask

# In shares of one column's rows that contradict the model's record: how badly the best reading
# may fit, and how much worse every other must.
_MOST_MISFIT = 0.02
_LEAST_LEAD = 0.05
# Among readings that give the same numbers, a categorical feature is the one to get the levels.
_NUDGE = 1e-6
_ROWS = 10_000


class Recorded(NamedTuple):
    """What training saw of a feature. One that was constant has an empty range."""

    low: float
    high: float
    codes: list[int]

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == "none":
            return cls(np.inf, -np.inf, [])
        if text.startswith("["):
            low, high = text[1:-1].split(":")
            return cls(float(low), float(high), [])
        codes = [code for code in map(int, text.split(":")) if code >= 0]
        return cls(min(codes, default=0), max(codes, default=0), codes)

    @property
    def is_used(self) -> bool:
        return self.low <= self.high

    def allows(self, n_levels: int) -> bool:
        ends = (self.low, self.high)
        return not self.is_used or all(0 <= end < n_levels and end % 1 == 0 for end in ends)

    def rules_out(self, numbers: Floats) -> Mask:
        if not self.is_used:
            return np.isnan(numbers)
        if self.codes:
            return ~np.isin(numbers, self.codes)
        return np.asarray(~((numbers >= self.low) & (numbers <= self.high)))


def place_levels(
    lists: list[list[Any]],
    recorded: list[Recorded],
    origins: list[Origin],
    table: pd.DataFrame | None,
    spelling: Spelling,
) -> Levels:
    """Give each list of levels to a column. Raises an `InputError` if two columns fit one."""
    if table is not None and len(table) > _ROWS:
        table = table.sample(_ROWS, random_state=0)
    columns = [
        table.iloc[:, min(origin.columns)] if table is not None and origin.verbatim else None
        for origin in origins
    ]
    places = [at for at, column in enumerate(columns) if _is_category(column)]
    # As many category columns as lists are what LightGBM's own `predict` goes by.
    is_typed = len(places) == len(lists) and not any(
        _holds_text(column) for column in columns if not _is_category(column)
    )
    if not is_typed or not all(
        recorded[at].allows(len(levels)) for at, levels in zip(places, lists, strict=True)
    ):
        most = max(map(len, lists))
        texts = [
            spelling(min(origin.columns)) if origin.verbatim and one.allows(most) else None
            for origin, one in zip(origins, recorded, strict=True)
        ]
        places = _by_values(lists, recorded, origins, columns, texts)
    pairs = zip(places, lists, strict=True)
    return {min(origins[at].columns): levels for at, levels in pairs if origins[at].verbatim}


def _by_values(
    lists: list[list[Any]],
    recorded: list[Recorded],
    origins: list[Origin],
    columns: "list[pd.Series[Any] | None]",
    texts: "list[pd.Series[Any] | None]",
) -> list[int]:
    pairs = list(zip(recorded, columns, strict=True))
    plain = np.array([_misfit(None, *pair) for pair in pairs])
    costs = np.array([[_misfit(levels, *pair) for pair in pairs] for levels in lists])
    # A reader may have made booleans, numbers or dates of levels that the model knows as text.
    written = {
        at: text.sample(min(len(text), _ROWS), random_state=0)
        for at, text in enumerate(texts)
        if text is not None
    }
    for (at, text), (number, levels) in product(written.items(), enumerate(lists)):
        if text.isin(levels).any():
            misfit = _misfit(levels, recorded[at], text[text != ""])
            costs[number, at] = min(costs[number, at], misfit)
    least, places = _cheapest(costs, plain)
    doubtful = set() if places else {at for at, one in enumerate(recorded) if one.codes}
    for number, (levels, place) in enumerate(zip(lists, places, strict=False)):
        are_codes = all(_spelling(level) == _spelling(code) for code, level in enumerate(levels))
        if are_codes or not any(origin.verbatim for origin in origins):
            continue  # the values reach the model as they are, wherever the list goes
        others = costs.copy()
        unused = [at for at, one in enumerate(recorded) if not one.is_used]
        others[number, unused if place in unused else place] = np.inf
        cost, rivals = _cheapest(others, plain)
        differ = set(places).symmetric_difference(rivals)
        own = sum(costs[places.index(at), at] if at in places else plain[at] for at in differ)
        if rivals and (cost < least + _LEAST_LEAD or own > _MOST_MISFIT):
            doubtful |= differ
    if doubtful or not places:
        names = [getattr(columns[at], "name", at) for at in sorted(doubtful)]
        raise levels_unknown(names, "LightGBM lists levels without their columns")
    return places


def _misfit(levels: list[Any] | None, recorded: Recorded, column: "pd.Series[Any] | None") -> float:
    """The share of rows that speak against the column having these levels, or having none."""
    if levels is not None and not recorded.allows(len(levels)):
        return np.inf
    nudge = _NUDGE * (levels is not None and not recorded.codes)
    if column is None:  # only the record can speak: a category's codes span its levels
        if levels is None or not recorded.is_used:
            return nudge
        return nudge + (recorded.high - recorded.low + 1 < len(levels) and not recorded.codes)
    counts = column.value_counts()
    values = counts.index[counts > 0].tolist()
    if _holds_text(column):
        is_text = levels is not None and not all(isinstance(one, int | float) for one in levels)
        if not is_text:
            return np.inf
    if levels is None:
        numbers = np.array(values, dtype=float)
    else:
        codes = {_spelling(level): code for code, level in enumerate(levels)}
        numbers = np.array([codes.get(_spelling(value), np.nan) for value in values], dtype=float)
    share = float(counts[counts > 0] @ recorded.rules_out(numbers)) / max(counts.sum(), 1)
    # Numbers with no level among them were no category, but text has no other way in.
    return np.inf if levels and share == 1 and not _holds_text(column) else nudge + share


def _cheapest(costs: Floats, plain: Floats) -> tuple[float, list[int]]:
    """The places of the lists, in order, with the least cost; none if no reading is possible."""
    best: list[tuple[float, list[int]]] = [(np.inf if n else 0, []) for n in range(len(costs) + 1)]
    for place, unlisted in enumerate(plain):
        placed = [(c + costs[n, place], [*at, place]) for n, (c, at) in enumerate(best[:-1])]
        best = [(cost + unlisted, places) for cost, places in best]
        best[1:] = map(min, best[1:], placed)
    return best[-1] if np.isfinite(best[-1][0]) else (np.inf, [])


def _is_category(column: "pd.Series[Any] | None") -> bool:
    return column is not None and isinstance(column.dtype, pd.CategoricalDtype)


def _holds_text(column: "pd.Series[Any] | None") -> bool:
    if column is None or column.dtype.kind in "biuf":
        return False
    return not all(
        isinstance(v, int | float | np.number | np.bool_) for v in column.dropna().unique()
    )


def _spelling(value: Any) -> str:
    """Spell a level so that it equals what a file's reader may have made of it."""
    try:
        return repr(float(value))
    except (TypeError, ValueError):
        text = str(value).strip().casefold()
        return {"true": "1.0", "false": "0.0"}.get(text, text)
