"""How large a report's stages may be: their rows, outputs and grids.

A slow model's stages share a budget. It counts predictions and never seconds, so that a result
depends on the request alone.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from interpret_core.display.charts.style import COLOURS
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.summary import drawn_outputs
from interpret_core.planning.study import Study
from interpret_core.rounding import rounding
from interpret_core.types import Label

# Up to so many outputs get a chart each. More share one chart, which has room for so many.
MOST_OUTPUTS, MOST_CLASSES = 3, len(COLOURS)
# Without a score, curves and Shapley values rank the features, so they cover far more outputs.
MOST_RANKED_OUTPUTS = 50
_FEWEST_BINS, _MOST_BINS, _ROWS_PER_BIN = 10, 30, 30


class Share(NamedTuple):
    """A stage's part of the budget, and the fewest rows on which it still says something."""

    of_budget: float
    fewest_rows: int

    def rows(self, budget: int, cost_per_row: int) -> int:
        return max(int(self.of_budget * budget / max(cost_per_row, 1)), self.fewest_rows)


class Sizing:
    def __init__(self, study: Study, params: ReportParams) -> None:
        self._study, self._params, self.n_rows = study, params, len(study.data)
        final = study.model.final
        is_fast = final.has_trees or final.is_linear or final.is_network
        self.budget = None if is_fast else params.budget
        self.bins = min(_MOST_BINS, max(_FEWEST_BINS, self.n_rows // _ROWS_PER_BIN))
        self._drawn = drawn_outputs(params, study.scope)
        # A classifier that gives only labels has no curves, and so no scale and no outputs.
        self.scale = self._drawn.scale if self._drawn else None
        self.n_outputs = len(self._drawn.labels) if self._drawn else 0

    def rows(self, share: Share | None, cost_per_row: int) -> int | None:
        """Count the rows that a share of the budget pays for. None stands for all rows."""
        if self.budget is None or share is None:
            return None
        rows = share.rows(self.budget, cost_per_row)
        return rows if rows < self.n_rows else None

    def n_points(self, columns: Iterable[int], of_number: int) -> int:
        """Count the points of these columns' grids, if a numeric column has `of_number`."""
        features = map(self._study.data.feature, columns)
        return sum(len(one.levels) if one.categorical else of_number for one in features)

    @cached_property
    def has_link(self) -> bool:
        info = self._study.scope.info
        if info.classes or "raw" not in info.abilities:
            return "raw" in info.abilities
        both = self._study.start_engine([]).baseline(["raw", "prediction"])
        columns = zip(both["raw"].T, both["prediction"].T, strict=True)
        return any(np.abs(raw - own).max() > 2 * rounding(own) for raw, own in columns)

    @cached_property
    def outputs(self) -> tuple[Label, ...] | None:
        """The outputs that a chart has room for, or None if it has room for all."""
        return self.liveliest(MOST_CLASSES)

    def liveliest(self, most: int) -> tuple[Label, ...] | None:
        """Choose the classes that vary most. None stands for all that were asked for."""
        drawn = self._drawn
        if drawn is None or self._params.outputs or len(drawn.labels) <= most:
            return None
        places = np.arange(most)  # Targets need not share their units, so the first are taken.
        if self._study.scope.info.classes:
            values = self._study.start_engine([drawn.scale]).baseline([drawn.scale])[drawn.scale]
            spreads = np.round(drawn.take(values).std(axis=0), 6)
            places = np.sort(np.argsort(-spreads, kind="stable")[:most])
        return tuple(label for place in places if (label := drawn.labels[place]) is not None)
