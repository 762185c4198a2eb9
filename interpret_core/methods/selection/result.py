"""What a selection takes, gives and shows."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from interpret_core.display import style
from interpret_core.display.chart import Spec
from interpret_core.display.numbers import number
from interpret_core.display.sections import MOST_PANELS, Section, Table, left_out
from interpret_core.display.style import layer, quantity
from interpret_core.display.text import named
from interpret_core.planning.params import FeatureRef, FoldParams
from interpret_core.planning.results import Result, Schema


class SelectionParams(FoldParams):
    direction: Literal["forward", "backward"] = "forward"
    """Add features one by one, or start from all and remove them."""
    n_features: Annotated[int, Field(ge=1)] | Literal["auto"] = "auto"
    """How many to select. `auto` takes the smallest set within one standard error of the best."""
    floating: bool = False
    """Let a step be undone when that beats the best set of that size so far."""
    keep: Sequence[FeatureRef] = ()
    """Features that every set includes."""
    holdout: float | None = Field(default=None, gt=0, le=0.5)
    """The share of rows to keep out of the search, for an unbiased score of its choice."""


class Step(Schema):
    features: list[str]
    score: float
    """The mean of the first metric over the folds."""
    std: float
    """Its spread over the folds, with ddof 0."""
    scores: dict[str, float]
    """The mean of every metric."""


class SelectionResult(Result):
    method: Literal["feature_selection"] = "feature_selection"
    params: SelectionParams
    selected: list[str]
    path: list[Step]
    """The best set found of each size, in the direction of the search."""
    holdout_score: float | None

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (len(s.features), ", ".join(s.features), s.score, s.std, s.features == self.selected)
            for s in self.path
        ]
        return pd.DataFrame(rows, columns=["n_features", "features", "score", "std", "selected"])

    def sections(self) -> Iterator[Section]:
        held_out = (
            "Its cross-validated score is optimistic, since the same folds chose it."
            if self.holdout_score is None
            else f"On rows kept out of the search it scores {self.holdout_score:.4g}."
        )
        rows, before = [], set[str]()
        for step in self.path:
            added, removed = set(step.features) - before, before - set(step.features)
            moves = [f"{w} {named(sorted(s))}" for w, s in (("Add", added), ("Drop", removed)) if s]
            rows.append(["; ".join(moves), str(len(step.features)), f"{step.score:.4g}"])
            before = set(step.features)
        yield Section(
            "Feature selection",
            f"The search selects {named(self.selected)}. {held_out}"
            + left_out(MOST_PANELS, len(rows), "first steps"),
            [_path_chart(self)],
            Table(["Step", "Features", "Score"], rows[:MOST_PANELS]),
        )


def _path_chart(result: SelectionResult) -> Spec:
    metric = (result.params.metrics or ["score"])[0]
    rows = [
        {
            "size": len(step.features),
            "score": step.score,
            "low": step.score - step.std,
            "high": step.score + step.std,
            "tip": f"{named(step.features) if step.features else 'None'}: {number(step.score)}",
        }
        for step in result.path
    ]
    x = quantity("size", "Number of features", zero=False, nice=False, padding=10)
    x["axis"]["tickMinStep"] = 1
    y, low = (quantity(field, metric, zero=False) for field in ("score", "low"))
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
