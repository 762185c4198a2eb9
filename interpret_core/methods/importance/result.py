"""What the results of the importance methods share."""

from collections.abc import Iterator
from typing import ClassVar

import pandas as pd

from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import number
from interpret_core.display.sections import MOST_BARS, Section, bar_table, left_out, most_features
from interpret_core.metrics.words import as_read, metric_words, worsening
from interpret_core.planning.results import Importance, Result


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
        for metric in metrics:
            own, words = ranked(self, metric), metric_words(metric)
            bars = [Bar(one.feature, one.mean, one.ci) for one in own[: most_features(MOST_BARS)]]
            axis = "Share of gain" if metric == "impurity" else worsening(metric)
            note = self._sentences()
            if (baseline := getattr(self, "baseline", {}).get(metric)) is not None:
                score = number(as_read(metric, baseline), digits=4)
                note += f" With every feature, the {words} is {score}."
            yield Section(
                self._heading if metric == metrics[0] else f"{self._heading} by {words}",
                note + left_out(len(bars), len(own), "largest"),
                [bar_chart(self._heading, axis, bars)],
                bar_table(axis, bars),
            )

    def _sentences(self) -> str:
        return self._note


def ranked(result: ImportanceResult, metric: str | None = None) -> list[Importance]:
    """By a metric, or else the first, from the most important down."""
    own = [i for i in result.importances if i.metric == (metric or result.importances[0].metric)]
    return sorted(own, key=lambda one: -one.mean)
