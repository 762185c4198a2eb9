"""The part of a result that may go to MLflow, where more people read than may see the rows.

These classes are an allow-list: whatever they do not name is dropped. They name no sentence, since
a finding or a warning may quote a row, and no number that describes fewer than five rows.
"""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from interpret_core.types import Label
from paribus.gateway.deliveries.digest_curves import FEWEST_ROWS, Curve, shareable_curves

_Interval: TypeAlias = tuple[float, float] | None
# The largest error is that of one row.
_OF_ONE_ROW = "neg_max_error"
# This is all that is kept of a result of too few rows.
_PROVENANCE = ("method", "engine", "n_rows", "model_sha256", "dataset_sha256", "versions")


class Flag(BaseModel):
    """A finding or a warning, without its sentence."""

    code: str
    severity: Literal["info", "warning"] = "warning"
    features: list[str]


class Measure(BaseModel):
    """A score or an importance. Each method fills the fields that its result has."""

    feature: str = ""
    metric: str
    value: float | None = None
    mean: float | None = None
    std: float | None = None
    model: float | None = None
    against: float | None = None
    dataset: float | None = None
    reference: float | None = None
    change: float | None = None
    constant: float | None = None
    ci: _Interval = None

    @property
    def own(self) -> float | None:
        """The number for the job's own model on the job's own rows."""
        numbers = (self.value, self.mean, self.model, self.dataset)
        return next((number for number in numbers if number is not None), None)


def _of_many_rows(measures: list[Measure]) -> list[Measure]:
    return [one for one in measures if one.metric != _OF_ONE_ROW]


_Measures: TypeAlias = Annotated[list[Measure], AfterValidator(_of_many_rows)]


class Interaction(BaseModel):
    features: list[str]
    output: Label | None
    h2: float
    strength: float


class Shift(BaseModel):
    feature: str
    psi: float
    p_value: float
    outside_range: float
    contribution: float | None


class Gap(BaseModel):
    """The groups are left out, because their names are levels or the values of rows."""

    outcome: Label | None = None
    value: float | None
    ci: _Interval


class Fairness(Gap):
    column: str
    measure: str
    opposite: Gap | None = None


class Flips(BaseModel):
    rows: int
    share: float
    ci: _Interval


class Digest(BaseModel):
    method: str
    engine: str
    n_rows: int | None
    model_sha256: str | None = None
    against_sha256: str | None = None
    dataset_sha256: str | None = None
    reference_sha256: str | None = None
    versions: dict[str, str]
    scale: str | None = None

    findings: list[Flag] | None = None
    warnings: list[Flag] = []
    scores: _Measures = []
    importances: _Measures = []
    curves: list[Curve] = Field(default=[], validation_alias="effects")
    interactions: list[Interaction] = []
    features: list[str] | list[Shift] = []
    fairness: list[Fairness] = []
    flipped: Flips | None = None
    selected: list[str] = []

    permutation_importance: Self | None = None
    ungrouped_importance: Self | None = None
    drop_importance: Self | None = None
    feature_selection: Self | None = None
    shapley: Self | None = None
    partial_dependence: Self | None = None
    ale: Self | None = None
    interaction_strength: Self | None = None
    performance: Self | None = None
    drift: Self | None = None

    @classmethod
    def of(cls, result: dict[str, Any]) -> Self:
        classes = (result.get("performance") or {}).get("classes", ())
        rare = [one["label"] for one in classes if one["rows"] < FEWEST_ROWS]
        return cls.model_validate(result, context=rare)

    @property
    def parts(self) -> list["Digest"]:
        """This result, followed by those that it holds."""
        return [self, *(part for _, part in self if isinstance(part, Digest))]

    def ranked_importances(self) -> list[Measure]:
        """Those by the first metric, from the largest down."""
        first = [one for one in self.importances if one.metric == self.importances[0].metric]
        return sorted(first, key=lambda one: -(one.own or 0))

    @model_validator(mode="before")
    @classmethod
    def _of_enough_rows(cls, result: dict[str, Any]) -> dict[str, Any]:
        counts = (result.get(name) for name in ("n_rows", "n_reference_rows", "background_rows"))
        if all(count is None or count >= FEWEST_ROWS for count in counts):
            return result
        kept = (*_PROVENANCE, "findings", "warnings")
        return {name: result[name] for name in kept if name in result}

    @field_validator("curves", "interactions", mode="before")
    @classmethod
    def _of_common_values(cls, entries: list[dict[str, Any]], info: ValidationInfo) -> object:
        """The context lists the classes that few rows have."""
        common = [one for one in entries if one["output"] not in (info.context or ())]
        return list(shareable_curves(common)) if info.field_name == "curves" else common

    @field_validator("fairness", mode="before")
    @classmethod
    def _of_large_groups(cls, entries: list[dict[str, Any]]) -> object:
        """Entries that do not count the rows of their groups are left out too."""
        sizes = (min(one.get("rows", {}).values(), default=0) for one in entries)
        return [one for one, size in zip(entries, sizes, strict=True) if size >= FEWEST_ROWS]
