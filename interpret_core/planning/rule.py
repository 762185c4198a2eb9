"""The decision rule: how a model's predictions become decisions, and what is said about them.

A method follows a part of the rule by declaring a parameter of that name and type.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from interpret_core.errors import counted
from interpret_core.planning.params import FeatureRef, Features, Point
from interpret_core.types import Label


class _Stated(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


def listed(value: Any) -> Any:
    """Let one name stand for a list of names."""
    return [value] if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


class ReasonCode(_Stated):
    """The owner's code and words for a reason."""

    code: Annotated[str, Field(min_length=1, max_length=100), BeforeValidator(_as_text)]
    """The code by which the owner's systems know the reason."""
    text: str = Field(min_length=1, max_length=1000)
    """The reason in the words of a letter."""
    features: Annotated[Features, BeforeValidator(listed)]
    """The features that it stands for. Together they get one Shapley value."""


class Bounds(_Stated):
    """A range of values, which includes both of its ends."""

    low: Point | None = None
    """The least value. Without it there is no lower end."""
    high: Point | None = None
    """The greatest value. Without it there is no upper end."""


ProtectedEntry: TypeAlias = FeatureRef | Annotated[list[FeatureRef], Field(min_length=1)]
Freedom: TypeAlias = Literal["any", "increase", "decrease"] | Bounds | list[Point]

Threshold: TypeAlias = Annotated[
    float | None,
    Field(
        description="A row gets `positive_class` if its probability is at least this. For a "
        "regressor, a prediction from here up is `high`. Without it, a classifier's own labels "
        "count."
    ),
]
Favourable: TypeAlias = Annotated[
    Label | None,
    Field(
        description="The class that a person wants to get. For a regressor with a `threshold`, "
        "it is `high` or `low`."
    ),
]
Protected: TypeAlias = Annotated[
    Sequence[ProtectedEntry],
    BeforeValidator(listed),
    Field(
        description="The columns whose groups must be treated fairly. They need not be features. "
        "An entry may be a list of columns, whose combinations are the groups."
    ),
]
ReasonCodes: TypeAlias = Annotated[
    Sequence[ReasonCode],
    Field(description="The owner's codes and texts for reasons, each with its features."),
]
Mutable: TypeAlias = Annotated[
    Mapping[str, Freedom] | None,
    Field(
        description="How a person can change each feature: `any`, `increase`, `decrease`, "
        "`{low, high}` or a list of levels. A feature that is not named may not change. Without "
        "it, all may change but the protected ones."
    ),
]


class DecisionRule(_Stated):
    """How a model's predictions become decisions. Every part is optional."""

    positive_class: Label | None = None
    """The class whose probability `threshold` cuts. Of two classes, by default the second."""
    threshold: Threshold = None
    favourable: Favourable = None
    protected: Protected = ()
    reason_codes: ReasonCodes = ()
    mutable: Mutable = None

    @classmethod
    def of(cls, params: BaseModel) -> Self:
        """Return the parts of the rule that a method's parameters have."""
        return cls.model_construct(**{k: v for k, v in params if k in cls.model_fields})

    @property
    def stated(self) -> dict[str, Any]:
        """The parts that are given."""
        return {name: value for name, value in self if value not in (None, (), [])}

    def as_json(self) -> dict[str, Any]:
        """Return the parts that are given, as JSON holds them."""
        return self.model_dump(mode="json", include=set(self.stated))

    def in_words(self, is_classifier: bool) -> str:
        """Say what the rule is, for a page."""
        parts = ["no threshold is stated" + ", so the model's own labels count" * is_classifier]
        if self.threshold is not None and (is_classifier or self.positive_class is not None):
            cut = "the second class" if self.positive_class is None else repr(self.positive_class)
            parts = [f"{cut} from a probability of {self.threshold:g} up"]
        elif self.threshold is not None:
            parts = [f"'high' from a prediction of {self.threshold:g} up"]
        if self.favourable is not None:
            parts.append(f"{self.favourable!r} is favourable")
        if self.protected:
            parts.append(f"protected: {', '.join(map(entry_name, self.protected))}")
        if self.reason_codes:
            parts.append(counted(len(self.reason_codes), "reason code"))
        if self.mutable is not None:
            parts.append(f"{counted(len(self.mutable), 'feature')} may change")
        return "; ".join(parts)


def columns_of(entry: ProtectedEntry) -> list[FeatureRef]:
    """Return the columns of one entry of `protected`."""
    return entry if isinstance(entry, list) else [entry]


def entry_name(entry: ProtectedEntry) -> str:
    """Return the name under which results report one entry of `protected`."""
    return " \N{MULTIPLICATION SIGN} ".join(map(str, columns_of(entry)))
