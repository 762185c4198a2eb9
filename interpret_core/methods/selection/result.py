"""What a selection gives and shows."""

from collections.abc import Iterator
from typing import Literal

import pandas as pd

from interpret_core.display.chart import Spec
from interpret_core.display.charts.bars import Bar, bar_chart
from interpret_core.display.numbers import number, percent
from interpret_core.display.sections import MOST_PANELS, Section, Table, left_out, most_features
from interpret_core.display.text import named
from interpret_core.errors import counted
from interpret_core.methods.selection.params import SelectionParams
from interpret_core.methods.selection.path_chart import Point, path_chart
from interpret_core.metrics.words import as_read, metric_words
from interpret_core.planning.results import Result, Schema


class Step(Schema):
    features: list[str]
    size: int | None = None
    """How many features it has, with a group counted as one."""
    score: float
    """The mean of the first metric over the folds. After elimination it is `nested_score`."""
    std: float
    """The standard deviation of the first metric over the folds, with ddof 0."""
    scores: dict[str, float]
    """The mean of each metric over the folds."""
    nested_score: float | None = None
    """The mean of the first metric over the folds, each with the set of this size that a search
    chose without it. It is null if the search was not nested."""


class Best(Schema):
    size: int
    """The size with the best score on the path."""
    standard_error: float
    """The standard error of that score over the folds."""


class SelectionResult(Result):
    method: Literal["feature_selection"] = "feature_selection"
    params: SelectionParams
    selected: list[str]
    """The selected features, in the model's order."""
    path: list[Step]
    """The best set of each size, in the order in which the search went through the sizes."""
    best: Best | None = None
    """The best point of the path, by which an automatic size is chosen."""
    nested_score: float | None = None
    """The first metric when each fold is scored with the features, and their number, that were
    chosen without it. It is not optimistic. It is null if the search was not nested."""
    nested_standard_error: float | None = None
    """The standard error of `nested_score` over the folds."""
    stability: dict[str, float] | None = None
    """For each candidate, the share of the searches inside the folds that kept it at the chosen
    size. It is null if the search was not nested."""
    stand_ins: dict[str, list[str]] | None = None
    """For each selected feature that has any, the candidates that could take its place."""
    holdout_score: float | None
    """The score of the selected features on the held-out rows. It is null without `holdout`."""
    all_features: Step | None = None
    """The cross-validated score of the model with all the candidate features."""
    holdout_score_of_all: float | None = None
    """The score of all the candidates on the held-out rows. It is null without `holdout`."""

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (_size(s), ", ".join(s.features), s.score, s.std, s.features == self.selected)
            for s in self.path
        ]
        return pd.DataFrame(rows, columns=["n_features", "features", "score", "std", "selected"])

    def sections(self) -> Iterator[Section]:
        yield self._choice()
        yield self._features()
        yield self._steps()

    @property
    def _metric(self) -> str:
        return (self.params.metrics or ["score"])[0]

    @property
    def _chosen(self) -> Step:
        return next(step for step in self.path if step.features == self.selected)

    @property
    def _is_greedy(self) -> bool:
        return self.params.search != "elimination"

    def _text(self, score: float | None) -> str:
        return "" if score is None else number(as_read(self._metric, score), digits=4)

    def _choice(self) -> Section:
        chosen, whole, words = self._chosen, self.all_features, metric_words(self._metric)
        columns: dict[str, tuple[float | None, float | None]] = {}
        # No search chose the set of all features, so its score is honest in either column.
        if self.nested_score is not None:
            columns[f"Nested {words}"] = self.nested_score, whole.score if whole else None
        if self._is_greedy:
            columns[f"Cross-validated {words}"] = chosen.score, whole.score if whole else None
        if self.holdout_score is not None:
            columns["On held-out rows"] = self.holdout_score, self.holdout_score_of_all
        rows = [
            [name, f"{len(step.features):,}", *(self._text(own[i]) for own in columns.values())]
            for i, (name, step) in enumerate([("Selected", chosen), ("All features", whole)])
            if step
        ]
        note = f"The search selects {named(self._by_entry())}. {self._honesty()} {self._why()}"
        table = Table(["Set", "Features", *columns], rows)
        return Section("Feature selection", note.strip(), [self._path_chart()], table)

    def _honesty(self) -> str:
        sentences, words = [], metric_words(self._metric)
        if self.nested_score is not None:
            error = number(self.nested_standard_error or 0, digits=2)
            sentences.append(
                f"The nested {words} is {self._text(self.nested_score)}, with a standard error of "
                f"{error}. Expect that on new rows: the whole search was repeated without each "
                "fold, and then scored on it."
            )
        if self.holdout_score is not None:
            sentences.append(
                f"On the held-out rows, which took no part in the search, the {words} is "
                f"{self._text(self.holdout_score)}."
            )
        if not self._is_greedy:
            if self._text(self.nested_score) != self._text(self._chosen.score):
                sentences.append("Some folds chose another size, so the path shows another score.")
            return " ".join(sentences)
        advice = "" if sentences else " Set 'nested' or 'holdout' for a score that is not."
        optimism = "The cross-validated score is optimistic, since the same folds chose the set."
        return " ".join([*sentences, optimism + advice])

    def _why(self) -> str:
        size = _size(self._chosen)
        if self.params.n_features != "auto":
            return f"The request asked for {counted(size, 'feature')}."
        if self.best is None:
            return ""
        by_size = {_size(step): step for step in self.path}
        best, error = by_size[self.best.size], number(self.best.standard_error, digits=2)
        why = f"The path's best score is {self._text(best.score)}, with {_count(best)}."
        if size < self.best.size:
            why += (
                f" The smallest set within one standard error ({error}) of it has "
                f"{_count(self._chosen)}, and scores {self._text(self._chosen.score)}."
            )
        elif size > min(by_size):
            why += f" No smaller set comes within one standard error ({error}) of it."
        if smaller := [step for other, step in sorted(by_size.items()) if other < size]:
            why += f" With {_count(smaller[-1])} the score is {self._text(smaller[-1].score)}."
        return why

    def _path_chart(self) -> Spec:
        def read(score: float | None) -> float | None:
            return None if score is None else as_read(self._metric, score)

        points = [
            Point(
                _size(step),
                as_read(self._metric, step.score),
                step.std,
                read(step.nested_score) if self._is_greedy else None,
                named(step.features),
            )
            for step in self.path
        ]
        least = None
        if self.best and self.params.n_features == "auto":
            least = read(max(step.score for step in self.path) - self.best.standard_error)
        heading = "Cross-validated score" if self._is_greedy else "Nested score"
        axis = metric_words(self._metric, capital=True)
        return path_chart(heading, axis, points, _size(self._chosen), least)

    def _by_entry(self) -> list[str]:
        steps = sorted(self.path, key=_size)
        chosen, order = set(self.selected), (name for step in steps for name in step.features)
        return [name for name in dict.fromkeys(order) if name in chosen]

    def _features(self) -> Section:
        names, stability, stand_ins = self._by_entry(), self.stability, self.stand_ins
        columns = {"Feature": names, "Rank": [str(place + 1) for place in range(len(names))]}
        note, charts = "A feature ranks higher if the search kept it in a smaller set.", []
        if stability:
            columns["Stability"] = [percent(stability[name]) for name in names]
            note += (
                f" Its stability is the share of the {self.params.cv} searches inside the folds "
                "that kept it too."
            )
            others = [name for name, share in stability.items() if share and name not in names]
            others.sort(key=lambda name: -stability[name])
            bars = [Bar(name, stability[name]) for name in names]
            bars += [Bar(f"{name} (not selected)", stability[name]) for name in others]
            most = most_features(MOST_PANELS)
            notes = [f"The first {most} of {len(bars):,}"] * (len(bars) > most)
            charts.append(bar_chart("Stability", "Share of searches", bars[:most], notes))
        if stand_ins:
            columns["Stand-ins"] = [named(stand_ins[n]) if n in stand_ins else "" for n in names]
            note += " A stand-in was left out, but is associated with it and could take its place."
        elif stand_ins is not None:
            note += " No feature that was left out was found to stand in for one of these."
        table = Table([*columns], [list(row) for row in zip(*columns.values(), strict=True)])
        return Section("Selected features", note, charts, table)

    def _steps(self) -> Section:
        rows, before = [], set[str]()
        for step in self.path:
            added, removed = set(step.features) - before, before - set(step.features)
            moves = [f"{w} {named(sorted(s))}" for w, s in (("Add", added), ("Drop", removed)) if s]
            move = "Start" if _size(step) > 1 and not before else "; ".join(moves)
            rows.append([move, str(_size(step)), self._text(step.score)])
            before = set(step.features)
        header = ["Step", "Features", metric_words(self._metric, capital=True)]
        if self._is_greedy:
            note = "The best set of each size." + left_out(MOST_PANELS, len(rows), "first steps")
            return Section("Steps of the search", note, table=Table(header, rows[:MOST_PANELS]))
        note = (
            "The steps are those of the search on all the rows. The scores are those of the "
            "searches inside the folds, whose sets of the same size may differ."
        )
        return Section("Steps of the search", note, table=Table(header, rows))


def _size(step: Step) -> int:
    return step.size or len(step.features)


def _count(step: Step) -> str:
    return counted(_size(step), "feature")
