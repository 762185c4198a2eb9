"""The parameters that several methods share."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

from interpret_core.types import Label, as_point

# A column's name, or its position among the model's features.
FeatureRef: TypeAlias = str | StrictInt
Features: TypeAlias = Annotated[Sequence[FeatureRef], Field(min_length=1)]


def _time_as_text(value: Any) -> Any:
    return as_point(value) if isinstance(value, date | timedelta) else value


# A point of a grid. Dates and durations are ISO 8601 text.
Point: TypeAlias = Annotated[Label, BeforeValidator(_time_as_text)]


class Params(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    categorical: Sequence[FeatureRef] = ()
    """Numeric columns to treat as categories, besides those that the model encodes."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides every random draw."""
    max_rows: int | None = Field(default=None, ge=2)
    """Use a random sample of at most this many rows."""
    positive_class: Label | None = None
    """The class that metrics such as `f1` and effects refer to. Of two, by default the second."""
    engine: Literal["auto", "batched"] = "auto"
    """`batched` calls the model's own `predict`; `auto` takes a faster engine if one is exact."""


class ColumnParams(Params):
    features: Features | None = None
    """The columns to explain, by name or position. By default all."""


class ScoreParams(ColumnParams):
    metrics: Annotated[Sequence[str], Field(min_length=1)] | None = None
    """scikit-learn's scorer names. By default the model's own loss, then its `score` metric."""


class GroupParams(ScoreParams):
    groups: Mapping[str, Features] | Literal["auto"] | None = None
    """Columns to treat as one, as `{name: [columns]}`. `auto` groups associated columns."""


class FoldParams(ScoreParams):
    cv: int = Field(default=5, ge=2)
    """The number of folds, stratified for a classifier."""
    shuffle: bool = True
    """Whether to shuffle the rows before cutting folds."""
    cv_group: str | None = None
    """A column whose equal values stay in one fold."""
    cv_order: str | None = None
    """A column of numbers or dates. Each fold is then scored by a fit on the rows before it."""


class EffectParams(Params):
    features: (
        Annotated[Sequence[FeatureRef | tuple[FeatureRef, FeatureRef]], Field(min_length=1)] | None
    ) = None
    """Columns, or pairs of columns, by name or position. By default each column by itself."""
    response: Literal["auto", "raw"] = "auto"
    """`auto` is the prediction or probability; `raw` is the link scale, such as log-odds."""
    outputs: Annotated[Sequence[Label], Field(min_length=1)] | None = None
    """The classes, or the positions of the targets, to explain. By default all that differ."""


class SegmentParams(EffectParams):
    by: FeatureRef | Mapping[str, FeatureRef] | None = None
    """A column whose levels or intervals each get a curve of their own, or `auto` to find where
    the effect differs. `{feature: column}` gives each feature its own."""


class IntervalParams(EffectParams):
    bins: int | None = Field(default=None, ge=1)
    """The most intervals to cut a numeric column into. By default 40."""
    binning: Literal["auto", "quantile"] = "auto"
    """`auto` keeps a very common value from swallowing the intervals; `quantile` does not."""

    @property
    def n_bins(self) -> int:
        return self.bins or 40
