"""What a model's owner can tell us that its file cannot."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from interpret_core.types import Label


class ModelOptions(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    features: Annotated[list[str], Field(min_length=1)] | None = None
    """The names of the model's columns, in its order, if it was fitted without names."""
    classes: Annotated[list[Label], Field(min_length=2)] | None = None
    """The classes, in the order of the probabilities or of the codes 0, 1 and so on."""
    missing_value: float | None = None
    """The number that stood for a gap in training, such as XGBoost's `missing`."""
