"""The parts that results are made of. What does not exist is None, never NaN."""

from abc import abstractmethod
from html import escape
from importlib import import_module
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from interpret_core.display.chart import Chart
from interpret_core.notices import Notice
from interpret_core.types import Label

# One number per grid point, or for a pair one list per point of the first feature.
Surface: TypeAlias = list[float] | list[list[float]]
Role: TypeAlias = Literal["model", "against"]


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class PredictionCheck(Part):
    """A model reproduced its owner's own predictions."""

    model: Role
    """The job's field that names the model."""
    source: str
    """`columns` of the dataset, or a `sample` from the live object; an open set."""
    columns: list[str] | None
    n_rows: int
    largest_difference: float


class Result(Part):
    method: str
    engine: str
    """What computed the numbers; an open set."""
    engine_fallback: str | None
    """Why `auto` did not take a faster engine."""
    n_rows: int | None
    """The rows used, or null if there was no dataset."""
    model_sha256: str | None = None
    dataset_sha256: str | None = None
    prediction_checks: list[PredictionCheck] | None = None
    """Null if no model was held against its owner's own predictions."""
    versions: dict[str, str]
    warnings: list[Notice]

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The numbers as a tidy table."""

    # Drawing knows every method, so it is looked up by name, and only when it is wanted.

    def plot(self) -> Chart:
        """The charts, as one picture."""
        chart: Chart = import_module("interpret_core.display.contents").picture(self)
        return chart

    def to_html(self) -> str:
        """A page that needs no other file and no network."""
        return str(import_module("interpret_core.display.page").page(self))

    def _repr_html_(self) -> str:
        # In a frame, so that the page's style and the notebook's leave each other alone.
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{escape(self.to_html())}" '
            'style="width:100%;height:40rem;border:0"></iframe>'
        )


class Finding(Part):
    code: str
    """Stable, from an open set."""
    severity: Literal["info", "warning"]
    message: str
    features: list[str]


class Importance(Part):
    feature: str
    """The name of a column or of a group."""
    columns: list[str]
    metric: str
    mean: float
    std: float
    """The spread of `values`, with ddof 0."""
    ci: tuple[float, float] | None
    """A 95% interval for `mean` that includes the sampling of rows."""
    values: list[float]
    """One per repeat or fold."""


class ImportanceResult(Result):
    importances: list[Importance]

    def to_frame(self) -> pd.DataFrame:
        rows = [
            (i.feature, i.metric, i.mean, i.std, *(i.ci or (None, None))) for i in self.importances
        ]
        return pd.DataFrame(rows, columns=["feature", "metric", "mean", "std", "ci_low", "ci_high"])


class Band(Part):
    """A pointwise 95% interval, from the sampling of rows."""

    low: Surface
    high: Surface


class Ice(Part):
    rows: list[int]
    """Positions in the dataset, from 0."""
    values: list[Surface]
    """One curve for each of `rows`."""


class Missing(Part):
    rows: int
    value: float | None
    """The effect of a gap, on the scale of `values`; null for a pair."""


class Effect(Part):
    features: list[str]
    output: Label | None
    """The class or target; null for plain regression."""
    grid: list[list[Label]]
    """One list per feature."""
    categorical: list[bool]
    """For each feature, whether its grid holds levels rather than points on an axis."""
    values: Surface
    """For a pair, `values[i][j]` belongs to `grid[0][i]` and `grid[1][j]`."""
    band: Band | None
    counts: list[int] | list[list[int]] | None
    """Rows per interval, level or cell for ALE; otherwise rows nearest to each grid point."""
    ice: Ice | None
    missing: Missing | None


Scale: TypeAlias = Literal["prediction", "probability", "raw"]


class EffectResult(Result):
    scale: Scale
    effects: list[Effect]

    def to_frame(self) -> pd.DataFrame:
        rows = [row for effect in self.effects for row in _points(effect)]
        columns = ["feature", "at", "feature_2", "at_2", "output", "value", "low", "high"]
        frame = pd.DataFrame(rows, columns=columns, dtype=object)
        return frame.astype(dict.fromkeys(["value", "low", "high"], float))


def _points(effect: Effect) -> list[tuple[Any, ...]]:
    values = np.array(effect.values)
    low, high = (effect.band.low, effect.band.high) if effect.band else (None, None)
    numbers = np.stack(np.broadcast_arrays(values, np.array(low), np.array(high)), axis=-1)
    rows = []
    for index in np.ndindex(values.shape):
        where = [
            (name, grid[i])
            for name, grid, i in zip(effect.features, effect.grid, index, strict=True)
        ]
        first, second, *_ = *where, (None, None)
        rows.append((*first, *second, effect.output, *numbers[index]))
    if effect.missing and effect.missing.value is not None:
        gap = (effect.features[0], None, None, None)
        rows.append((*gap, effect.output, effect.missing.value, None, None))
    return rows
