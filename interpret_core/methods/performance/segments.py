"""Scores, and predicted beside observed, within groups of rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from interpret_core.errors import InputError
from interpret_core.methods.cuts import Condition
from interpret_core.methods.performance.agreement import Agreement
from interpret_core.metrics import Scorer
from interpret_core.metrics.base import within_range
from interpret_core.planning.intervals import score_interval
from interpret_core.planning.scoring import Scoring
from interpret_core.types import Indices


class Segments:
    def __init__(self, decisions: Scoring, compared: Agreement | None, min_rows: int) -> None:
        self._truth, self._compared, self._min_rows = decisions.truth, compared, min_rows
        self._answers = {name: decisions.unchanged[name] for name in decisions.scorer.responses}
        # One for each metric, since one may be undefined on rows where another is not.
        info, has_positive = decisions.study.model.info, self._truth.positive is not None
        self._scorers = {name: Scorer([name], info, has_positive) for name in decisions.metrics}

    def of(self, codes: Indices, groups: Sequence[Sequence[Condition]]) -> list[dict[str, Any]]:
        """The fields of a `Segment` for each group that has enough rows."""
        order = np.argsort(codes.astype(np.min_scalar_type(len(groups))), kind="stable")
        bounds = [0, *np.cumsum(np.bincount(codes, minlength=len(groups))).tolist()]
        means = self._compared.means(codes, len(groups)) if self._compared else None
        found = []
        for i, conditions in enumerate(groups):
            rows = order[bounds[i] : bounds[i + 1]]
            if len(rows) < self._min_rows or not (scores := self._scores(rows)):
                continue
            described = {"conditions": [one.model_dump() for one in conditions], "rows": len(rows)}
            compared = {
                "predicted": means and float(means.predicted[i]),
                "observed": means and float(means.observed[i]),
                "observed_ci": means and [float(means.low[i]), float(means.high[i])],
            }
            found.append(described | compared | scores)
        return found

    def _scores(self, rows: Indices) -> dict[str, Any] | None:
        shares = self._truth.shares[rows]
        if not (weight := shares.sum()):
            return None
        truth = replace(self._truth, y=self._truth.y.take(rows, axis=0), shares=shares / weight)
        answers = {name: values.take(rows, axis=1) for name, values in self._answers.items()}
        values: dict[str, float | None] = dict.fromkeys(self._scorers)
        ci = None
        for place, (metric, scorer) in enumerate(self._scorers.items()):
            try:
                (scores,) = scorer(truth, answers)
            except InputError:
                continue
            values[metric] = within_range(metric, scores.values[0])
            if not place:
                ci = score_interval(scores, truth.shares, metric)
        return {"scores": values, "ci": ci and list(ci)}
