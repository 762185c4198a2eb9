"""A model that stays on its own server."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Protocol: TypeAlias = Literal["open_inference", "mlflow"]
# MLflow's names.
FeatureType: TypeAlias = Literal[
    "boolean", "integer", "long", "float", "double", "string", "datetime"
]


class Endpoint(BaseModel):
    """Where a model server answers, and how to ask it."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    url: str = Field(max_length=2000)
    """Where rows are posted, on a host that the operator has listed."""
    protocol: Protocol
    """Open Inference V2 over HTTP, or MLflow's `/invocations`."""
    output: str | None = Field(default=None, min_length=1, max_length=200)
    """Which of the server's outputs to explain, if it has several."""
    types: dict[str, FeatureType] = {}
    """The types in which to send features, where the dataset's own would be wrong."""
    max_batch_rows: int | None = Field(default=None, ge=1, le=10_000)
    """The most rows to send in one request. By default a job finds how many the server takes."""
