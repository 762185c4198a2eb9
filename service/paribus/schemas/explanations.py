"""A request to explain a few rows at once."""

import math
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    ValidationInfo,
    field_validator,
)

from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.methods.counterfactuals.result import CounterfactualsResult
from interpret_core.methods.counterfactuals.schemas import CounterfactualsParams
from interpret_core.methods.shapley.result import ShapleyParams, ShapleyResult
from interpret_core.planning.rule import DecisionRule
from paribus.schemas.requests import Strict, Target

USE_A_JOB = "Upload the rows as a dataset, and submit a job with the same method and reference."

Explanation = Annotated[ShapleyResult | CounterfactualsResult, Field(discriminator="method")]


class ExplanationRequest(Strict):
    method: Literal["shapley", "counterfactuals"] = "shapley"
    """`shapley` says why each row got its decision, and `counterfactuals` what would change it."""
    model: str = Field(max_length=250)
    """An id, `name` for its latest version, or `name:version`. For a model that one of your
    subscriptions watches, it may be `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    reference: str = Field(max_length=250)
    """The id, `name` or `name:version` of the dataset that the rows are compared with."""
    rows: list[dict[str, StrictBool | StrictInt | StrictFloat | StrictStr | None]] = Field(
        min_length=1
    )
    """The rows to explain. Each has a value for every feature, or null for a missing value. Other
    columns are ignored."""
    params: ShapleyParams | CounterfactualsParams = Field(
        default_factory=dict,
        validate_default=True,
    )
    """The parameters of `method`."""
    decision: DecisionRule | None = None
    """A decision rule to follow in place of the model's. `{}` follows none."""
    predictions: Target | None = None
    """The key under which each row holds your own prediction, which the model must reproduce. For
    two classes that is the probability of `positive_class`. For more, give a key for each class."""
    target: Target | None = None
    """A column of the reference that is no feature. Only a model without names needs it."""
    weight: str | None = None
    """The column of the reference's weights."""

    @field_validator("params", mode="before")
    @classmethod
    def _of_method(cls, params: Any, info: ValidationInfo) -> Any:
        return METHODS[info.data.get("method", "shapley")].params_type.model_validate(params)

    @field_validator("rows")
    @classmethod
    def _are_finite(cls, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """JSON's 1e999 is read as infinity, and would be passed on as a gap."""
        for place, row in enumerate(rows):
            for name, cell in row.items():
                if isinstance(cell, float) and math.isinf(cell):
                    raise ValueError(f"row {place} has too large a number in {name!r}; mend it")
        return rows


def took_too_long(seconds: float) -> InputError:
    return InputError(
        "time_limit",
        f"The explanation took more than {seconds:g} seconds (PARIBUS_MAX_EXPLANATION_SECONDS). "
        f"Send fewer rows, or lower 'background_rows' or 'max_steps'. "
        f"A job has more time. {USE_A_JOB}",
    )


def client_gone() -> InputError:
    """Only the log and the metrics get to see it."""
    return InputError("bad_request", "The client left before the explanation was ready.")


def too_many_bytes(most: int) -> InputError:
    return InputError(
        "limit_exceeded",
        f"The result would have more than {most:,} bytes, which is all that this route gives. Ask "
        f"for fewer rows or 'outputs', or use a job. {USE_A_JOB}",
    )
