"""Warnings that travel with a result."""

from pydantic import BaseModel, ConfigDict


class Notice(BaseModel):
    """A reason to read a result with care."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    code: str
    """Stable, from an open set."""
    message: str
    features: list[str]
