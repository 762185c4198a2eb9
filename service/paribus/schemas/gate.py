"""Asking whether a model may be promoted, the answer, and the answer as it is stored."""

import hashlib
from datetime import datetime
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, model_validator

from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule
from paribus.schemas.records import Delivery, Fields, Record
from paribus.schemas.requests import Strict

Outcome: TypeAlias = Literal["rejected", "undecided", "passed"]
FailOnCodes: TypeAlias = Annotated[list[str], Field(min_length=1, max_length=200)]
AllowedCodes: TypeAlias = Annotated[list[str], Field(max_length=200)]
Reason: TypeAlias = Annotated[str, Field(max_length=2000)]
_JobIds: TypeAlias = Annotated[
    list[Annotated[str, Field(max_length=250)]], Field(min_length=1, max_length=20)
]


class GateRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"uri": "models:/diabetes/3"}]})

    uri: str | None = Field(default=None, max_length=2000)
    """A registered version, as `models:/NAME/VERSION` or `models:/NAME@ALIAS`."""
    jobs: _JobIds | None = None
    """The ids of jobs on one model, in place of `uri`."""
    fail_on: FailOnCodes | None = None
    """The codes of the findings that reject the model. `warning` stands for every warning. The
    default is the subscription's `fail_on`, or else `warning`. Only an admin may leave out a
    warning that was found."""
    allow: AllowedCodes = Field(default=[])
    """The codes of findings that never reject the model. Only an admin may waive a finding."""
    reason: Reason | None = None
    """Why findings are waived, or any other note. It is stored with the decision."""

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.uri is None) == (self.jobs is None):
            raise ValueError("give either a version's 'uri' or the ids of 'jobs'")
        return self


class _Part(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Waiver(Finding):
    """A finding that was let through."""

    job: str
    by: str
    """`request`, or the id of the subscription whose `fail_on` or `allow` waived it."""
    reason: str | None
    """The `reason` of that request or subscription."""


class JudgedFile(_Part):
    """A model or a dataset that a job used. It may have been deleted since."""

    id: str
    name: str | None = None
    version: int | None = None
    sha256: str | None
    """The SHA-256 hash of the file as it was uploaded."""

    def __str__(self) -> str:
        return f"{self.name} v{self.version}" if self.name else self.id


class GateCheck(_Part):
    """What one job says."""

    subscription: str | None = None
    method: str
    status: Literal["pending", "rejected", "undecided", "passed", "skipped"]
    """`skipped` is for a comparison that has no other version to compare with."""
    job: str | None = None
    findings: list[Finding] = []
    """The findings that reject the model."""
    notes: list[Finding] = []
    """The findings that neither reject the model nor needed a waiver."""
    detail: str | None = None
    """Why there is no result."""
    inputs: dict[str, JudgedFile] = {}
    """The job's files by role: `model`, `against`, `dataset` and `reference`."""
    target: str | list[str] | None = None
    weight: str | None = None
    """The column that weighted the job's rows."""
    offset: str | None = None
    """The column that the job added to the model's predictions, on the link scale."""
    n_rows: int | None = None
    """How many of the dataset's rows the job used."""
    rule: DecisionRule | None = None
    """The decision rule that the job used."""
    result_sha256: str | None = None
    """The SHA-256 hash of the job's result as JSON."""


class EarlierDecision(_Part):
    id: str
    status: Outcome


class GateDecision(_Part):
    id: str | None = None
    """The stored decision's id. It is null while the status is `pending`."""
    uri: str | None
    """The version's URI, with its number in place of any alias. It is null for plain jobs."""
    status: Literal["pending", "rejected", "undecided", "passed"]
    """`pending` if any check is pending. Otherwise `rejected` if any check rejects the model,
    `undecided` if any is undecided, and else `passed`. Promote only on `passed`."""
    actor: str | None = None
    """The name of the key or the person that first asked about this case."""
    decided_at: datetime | None = None
    model: JudgedFile | None = None
    """The model that was judged. It is null if no job could be started."""
    checks: list[GateCheck]
    waived: list[Waiver] = []
    """The findings that would have rejected the model, and were let through."""
    not_checked: list[str] = []
    """The codes of the warnings that none of the jobs looked for."""
    reason: str | None = None
    """The request's `reason`."""
    fail_on: list[str] | None = None
    """The request's `fail_on`."""
    allow: list[str] = []
    """The request's `allow`."""
    rule: DecisionRule | None = None
    """The decision rule that was stated for the model at the time."""
    subscriptions: dict[str, dict[str, Any]] = {}
    """The fields of each judging subscription at the time, by its id."""
    previous: EarlierDecision | None = None
    """The last decision before this one on a model with the same hash."""
    sha256: str | None = None
    """The SHA-256 hash of `decision.json` in the evidence. The audit log holds it too."""


class StoredDecision(Record, GateDecision):
    """A decision of the gate. It never changes, never expires, and cannot be deleted."""

    id: str

    kind = "decision"
    prefix = "dec_"

    status: Outcome
    actor: str
    """The name of the key or the person that first asked about this case."""
    decided_at: datetime
    write_back: Delivery | None = None
    """The state of writing the decision into the version's tags."""

    @classmethod
    def route(cls) -> str:
        return "/v1/gate/decisions"

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return {
            "sha256": hashlib.sha256(fields["record"].encode()).hexdigest(),
            "write_back": Delivery.of(fields, "write_back"),
        }
