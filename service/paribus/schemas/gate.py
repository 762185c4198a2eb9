"""Asking whether a version of a registered model may be promoted, and the answer."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from interpret_core.planning.results import Finding
from paribus.schemas.requests import Strict


class GateRequest(Strict):
    uri: str = Field(max_length=2000, examples=["models:/diabetes/3"])
    """`models:/NAME/VERSION` or `models:/NAME@ALIAS`."""
    fail_on: list[str] = Field(default=["warning"], min_length=1, max_length=200)
    """The codes of the findings that reject the version. `warning` stands for every warning."""
    allow: list[str] = Field(default=[], max_length=200)
    """The codes of findings that never reject the version."""


class GateCheck(BaseModel):
    """What one method of one subscription says."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    subscription: str
    method: str
    status: Literal["pending", "rejected", "undecided", "passed", "skipped"]
    """`skipped` is for a comparison that has no other version to compare with."""
    job: str | None = None
    findings: list[Finding] = []
    """The findings that reject the version."""
    detail: str | None = None
    """Why there is no result."""


class GateDecision(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    uri: str
    """The version's URI, with its number in place of any alias."""
    status: Literal["pending", "rejected", "undecided", "passed"]
    """`pending` if any check is pending. Otherwise `rejected` if any check rejects the version,
    `undecided` if any is undecided, and else `passed`. Promote only on `passed`."""
    checks: list[GateCheck]
