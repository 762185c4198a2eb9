"""What requests look like. The unions of methods follow from the library's `METHODS`."""

import operator
from functools import reduce
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model, model_validator

from interpret_core.errors import listing
from interpret_core.methods import METHODS
from interpret_core.models.info import ModelOptions
from interpret_core.planning.params import Params
from interpret_core.planning.prediction_check import PredictionSample
from interpret_core.planning.rule import DecisionRule
from paribus.schemas.endpoints import Endpoint
from paribus.schemas.labels import LabelPairs, Labels, as_labels
from paribus.schemas.records import ID_PREFIXES, Record
from paribus.schemas.search import has_name

M = TypeVar("M", bound=BaseModel)
# For a class made at run time, whose docstrings pydantic would search for at every start.
NO_SOURCE = {"use_attribute_docstrings": False}


def _not_like_an_id(name: str) -> str:
    if name.startswith(ID_PREFIXES):
        raise ValueError(f"a name may not start as ids do, with {', '.join(ID_PREFIXES)}")
    return name


Name = Annotated[
    str,
    Field(min_length=1, max_length=200, pattern=r"^[^:\x00-\x1f]+$"),
    AfterValidator(_not_like_an_id),
]
Target = str | Annotated[list[str], Field(min_length=1)]
CallbackUrl = Annotated[str, Field(max_length=2000)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class UploadQuery(Strict):
    name: Name | None = None
    """A name for the upload, without `:`. Each upload under a name is that name's next version."""
    label: LabelPairs = []
    """A label of your own, as `key=value`. It may be repeated."""
    temporary: bool = False
    """Delete the upload together with the last job that uses it, or after a day if it gets no job.
    It cannot have a `name`, and it stays for good once a subscription uses it."""


class EndpointRequest(ModelOptions):
    """A model that stays on its own server."""

    endpoint: Endpoint
    features: Annotated[list[str], Field(min_length=1)]
    """The columns to send, in this order."""
    name: Name | None = None
    """The upload's name. It overrides a `name` in the query."""
    labels: Labels = Field(default={})
    """Your own ids and notes. They are added to any `label` in the query."""

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for field, names in (("features", self.features), ("classes", self.classes or [])):
            if len(set(map(str, names))) < len(names) or len(set(names)) < len(names):
                raise ValueError(f"'{field}' must name each only once")
        if self.runtime:
            raise ValueError("'runtime' is for a model's file; leave it out")
        if unknown := self.endpoint.types.keys() - set(self.features):
            raise ValueError(f"'types' names {listing(sorted(unknown))}, which 'features' lacks")
        return self


class PageQuery(Strict):
    limit: int = Field(default=50, ge=1, le=1000)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""
    label: LabelPairs = []
    """A label to filter by, as `key=value`. If it is repeated, a record must have them all."""
    search: str | None = Field(default=None, max_length=250)
    """Part of a name, in any letter case. It may end in a version, as in `ridge v1`. A job is found
    by the names of its models and datasets."""

    def admits(self, record: Record, filters: dict[str, Any]) -> bool:
        """Every other field is a filter on the record's field of the same name."""
        filters = filters | self.model_dump(exclude=set(PageQuery.model_fields), exclude_none=True)
        is_equal = all(getattr(record, name) == value for name, value in filters.items())
        return is_equal and self.finds(record)

    def finds(self, record: Record) -> bool:
        """Tell whether the record has the labels and the name that are sought."""
        has_labels = as_labels(self.label).items() <= record.labels.items()
        return has_labels and (not self.search or has_name(record, self.search))


class UploadPageQuery(PageQuery):
    name: str | None = None
    sha256: str | None = None


class JobRequest(Strict):
    model: str = Field(max_length=250)
    """An id, `name` for its latest version, or `name:version`."""
    dataset: str | None = Field(default=None, max_length=250)
    """An id, `name` for its latest version, or `name:version`. Leave it out for a method that
    needs no dataset."""
    method: str
    target: Target | None = None
    """The column of true values; a list for a model with several targets."""
    weight: str | None = None
    """The column of the rows' weights."""
    offset: str | None = None
    """A column that is added on the link scale, as `base_margin` or `init_score` was."""
    predictions: Target | None = None
    """The column of your own predictions, which `model` must reproduce: for two classes the
    positive one's probability, and else a list with one column for each class or target."""
    prediction_samples: list[PredictionSample] = Field(default=[], max_length=2)
    """Your own predictions for a few rows, which the models must reproduce. They need no column in
    the dataset. The Python client sends them by itself."""
    params: Params
    decision: DecisionRule | None = None
    """A decision rule to follow in place of the model's. `{}` follows none."""
    labels: Labels = {}
    callback_url: CallbackUrl | None = None
    """Gets a signed Standard Webhooks event when the job ends."""
    write_back: bool = False
    """Put the result into MLflow, for a model that came from there."""


# The fields for what only some methods take, besides `model` and `dataset`.
_ROLE_FIELDS: dict[str, Any] = {
    "against": Annotated[
        str,
        Field(
            max_length=250,
            description="The model to compare with, such as the one in use. "
            "Every change is `model` minus this.",
        ),
    ],
    "reference": (
        Annotated[str, Field(max_length=250)] | None,
        Field(
            default=None,
            description="A second dataset: the background of Shapley values, the source of the new "
            "values in counterfactuals, or the earlier rows. "
            "The job's `target`, `weight` and `offset` count in it too, if it has those columns.",
        ),
    ),
}
_EARLIER_MODEL = (
    Annotated[str, Field(max_length=250)] | None,
    Field(default=None, description="An earlier model, whose advice is tried under `model`."),
)


def for_method(method: str, suffix: str, base: type[M], **fields: Any) -> type[M]:
    """`base`, with this one method and its parameters."""
    plan = METHODS[method]
    only_this_method: Any = Literal[method]
    return create_model(
        f"{plan.__name__}{suffix}",
        __base__=base,
        __doc__=plan.__doc__,
        __cls_kwargs__=NO_SOURCE,
        method=(only_this_method, ...),
        params=(plan.params_type, Field(default_factory=plan.params_type)),
        **fields,
    )


def _request_type(method: str) -> type[JobRequest]:
    roles = (*METHODS[method].models, *METHODS[method].datasets)
    fields = {role: field for role, field in _ROLE_FIELDS.items() if role in roles}
    if "against" in METHODS[method].optional_models:
        fields["against"] = _EARLIER_MODEL
    return for_method(method, "Request", JobRequest, **fields)


REQUEST_TYPES = {method: _request_type(method) for method in METHODS}
AnyJobRequest: Any = reduce(operator.or_, list[Any](REQUEST_TYPES.values()))
AnyResult: Any = Annotated[
    reduce(operator.or_, (plan.result_type for plan in METHODS.values())),
    Field(discriminator="method"),
]
