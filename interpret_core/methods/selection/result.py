"""What a selection takes, gives and shows."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display.chart import Spec
from interpret_core.display.charts import style
from interpret_core.display.charts.style import layer, quantity
from interpret_core.display.numbers import number
from interpret_core.display.sections import MOST_PANELS, Section, Table, left_out
from interpret_core.display.text import named
from interpret_core.metrics.words import as_read, metric_words
from interpret_core.planning.params import FeatureRef, FoldParams
from interpret_core.planning.results import Result, Schema
from interpret_core.planning.rule import Threshold


class SelectionParams(FoldParams):
    threshold: Threshold = None
    direction: Literal["forward", "backward"] = "forward"
    """`forward` adds features one by one. `backward` starts from all of them and removes them."""
    n_features: Annotated[int, Field(ge=1)] | Literal["auto"] = "auto"
    """How many features to select. `auto` takes the smallest set whose score is within one
    standard error of the best."""
    floating: bool = False
    """Whether the search may undo an earlier step, when that gives the best set yet of its size."""
    keep: Sequence[FeatureRef] = ()
    """Features that every set includes."""
    holdout: float | None = Field(default=None, gt=0, le=0.5)
    """The share of rows to keep out of the search, to score the selected features without bias."""


class Step(Schema):
    features: list[str]
    score: float
    """The mean of the first metric over the folds."""
    std: float
    """The standard deviation of the first metric over the folds, with ddof 0."""
    scores: dict[str, float]
    """The mean of each metric over the folds."""


class SelectionResult(Result):
    method: Literal["feature_selection"] = "feature_selection"
    params: SelectionParams
    selected: list[str]
    """The selected features, in the model's order."""
    path: list[Step]
    """The best set of each size, in the order in which the search went through the sizes."""
    holdout_score: float | None
    """The score of the selected features on the held-out rows. It is null without `holdout`."""
    all_features: Step | None = None
    """The cross-validated score of the model with all the candidate features."""
    holdout_score_of_all: float | None = None
    """The score of all the candidates on the held-out rows. It is null without `holdout`."""

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (len(s.features), ", ".join(s.features), s.score, s.std, s.features == self.selected)
            for s in self.path
        ]
        return pd.DataFrame(rows, columns=["n_features", "features", "score", "std", "selected"])

    def sections(self) -> Iterator[Section]:
        yield self._choice()
        rows = [[name, str(place)] for place, name in enumerate(self._by_entry(), start=1)]
        note = "A feature ranks higher if the search kept it in a smaller set."
        yield Section("Selected features", note, table=Table(["Feature", "Rank"], rows))
        yield self._steps()

    @property
    def _metric(self) -> str:
        return (self.params.metrics or ["score"])[0]

    def _text(self, score: float) -> str:
        return number(as_read(self._metric, score), digits=4)

    def _choice(self) -> Section:
        chosen = next(step for step in self.path if step.features == self.selected)
        sets = [("Selected", chosen, self.holdout_score)]
        if self.all_features:
            sets.append(("All features", self.all_features, self.holdout_score_of_all))
        header = ["Set", "Features", f"Cross-validated {metric_words(self._metric)}"]
        rows = [
            [name, f"{len(step.features):,}", self._text(step.score)]
            + ([] if held_out is None else [self._text(held_out)])
            for name, step, held_out in sets
        ]
        note = (
            f"The search selects {', '.join(map(repr, self.selected))}. Its cross-validated score "
            "is optimistic, since the same folds chose it."
        )
        if self.holdout_score is None:
            note += " Set 'holdout' for a score that is not."
        else:
            header.append("On held-out rows")
            note += " The held-out rows took no part in the search."
        return Section("Feature selection", note, [_path_chart(self)], Table(header, rows))

    def _by_entry(self) -> list[str]:
        steps = sorted(self.path, key=lambda step: len(step.features))
        chosen, order = set(self.selected), (name for step in steps for name in step.features)
        return [name for name in dict.fromkeys(order) if name in chosen]

    def _steps(self) -> Section:
        rows, before = [], set[str]()
        for step in self.path:
            added, removed = set(step.features) - before, before - set(step.features)
            moves = [f"{w} {named(sorted(s))}" for w, s in (("Add", added), ("Drop", removed)) if s]
            move = "Start" if len(added) > 1 and not before else "; ".join(moves)
            rows.append([move, str(len(step.features)), self._text(step.score)])
            before = set(step.features)
        header = ["Step", "Features", metric_words(self._metric, capital=True)]
        note = "The best set of each size." + left_out(MOST_PANELS, len(rows), "first steps")
        return Section("Steps of the search", note, table=Table(header, rows[:MOST_PANELS]))


def _path_chart(result: SelectionResult) -> Spec:
    metric = (result.params.metrics or ["score"])[0]
    scores = [as_read(metric, step.score) for step in result.path]
    rows = [
        {
            "size": len(step.features),
            "score": score,
            "low": score - step.std,
            "high": score + step.std,
            "tip": f"{named(step.features) if step.features else 'None'}: {number(score)}",
        }
        for step, score in zip(result.path, scores, strict=True)
    ]
    x = quantity("size", "Number of features", zero=False, nice=False, padding=10)
    x["axis"]["tickMinStep"] = 1
    axis = metric_words(metric, capital=True)
    y, low = (quantity(field, axis, zero=False) for field in ("score", "low"))
    blue = {"color": style.COLOURS[0]}
    ring = {"type": "point", "size": 220, "color": style.COLOURS[1], "strokeWidth": 2}
    layers = [
        layer(rows, {"type": "area", "opacity": 0.15} | blue, x=x, y=low, y2={"field": "high"}),
        layer(rows, {"type": "line"} | blue, x=x, y=y),
        layer([row for row in rows if row["size"] == len(result.selected)], ring, x=x, y=y),
        layer(rows, {"type": "point", "filled": True, "opacity": 1} | blue, x=x, y=y),
    ]
    heading = style.title("Cross-validated score", ["Ring: selected. Band: spread over folds"])
    return {"title": heading, "layer": layers, "width": style.WIDTH - 45, "height": 200}
