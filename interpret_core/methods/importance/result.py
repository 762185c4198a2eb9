"""What the results of the importance methods share."""

from collections.abc import Iterator
from typing import ClassVar

import pandas as pd

from interpret_core.display.bars import Bar, bar_chart
from interpret_core.display.numbers import interval_text, number
from interpret_core.display.sections import MOST_BARS, Section, Table, left_out
from interpret_core.planning.results import Importance, Result

_MOST_METRICS = 4


class ImportanceResult(Result):
    # The heading of its section, and the sentences under it.
    _heading: ClassVar[str]
    _note: ClassVar[str]

    importances: list[Importance]

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (i.feature, i.metric, i.mean, i.std, *(i.ci or (None, None))) for i in self.importances
        ]
        return pd.DataFrame(rows, columns=["feature", "metric", "mean", "std", "ci_low", "ci_high"])

    def sections(self) -> Iterator[Section]:
        metrics = list(dict.fromkeys(one.metric for one in self.importances))
        for metric in metrics[:_MOST_METRICS]:
            own = ranked(self, metric)
            bars = [Bar(one.feature, one.mean, one.ci) for one in own[:MOST_BARS]]
            axis = "Share of gain" if metric == "impurity" else f"Fall in {metric}"
            width = 2 + any(bar.ci for bar in bars)
            rows = [[bar.label, number(bar.value), interval_text(bar.ci)][:width] for bar in bars]
            baseline = getattr(self, "baseline", {}).get(metric)
            score = "" if baseline is None else f" With every feature, {metric} is {baseline:.4g}."
            yield Section(
                self._heading if metric == metrics[0] else f"{self._heading} by {metric}",
                self._note + score + left_out(len(bars), len(own), "largest"),
                [bar_chart(self._heading, axis, bars)],
                Table(["Feature", axis, "95% interval"][:width], rows),
            )


def ranked(result: ImportanceResult, metric: str | None = None) -> list[Importance]:
    """By a metric, or else the first, from the most important down."""
    own = [i for i in result.importances if i.metric == (metric or result.importances[0].metric)]
    return sorted(own, key=lambda one: -one.mean)
