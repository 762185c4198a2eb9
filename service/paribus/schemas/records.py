"""Records as clients see them, and as Redis holds them.

Each is one hash. Its `record` field is JSON that changes only with a subscription's rule.
"""

import hashlib
import json
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar, Generic, Literal, Self, TypeAlias, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field

from interpret_core.models.info import ModelInfo, ModelOptions
from interpret_core.planning.rule import DecisionRule
from interpret_core.tables import Column, Reading
from paribus.schemas.endpoints import Endpoint
from paribus.schemas.problems import Problem
from paribus.schemas.waiting import Waiting

Fields: TypeAlias = dict[str, str]
JobStatus: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ModelStatus: TypeAlias = Literal["inspecting", "ready", "failed"]
Execution: TypeAlias = Literal["native", "converted", "sandbox", "endpoint"]
KeptFor: TypeAlias = Literal["request", "decision", "version"]

# What gateways do in the background: two things for a job that has ended, and one for a trigger.
DeliveryKind: TypeAlias = Literal["callback", "write_back", "start"]

_MODEL_STATUS = {"succeeded": "ready", "failed": "failed"}


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    kind: ClassVar[str]
    prefix: ClassVar[str]

    id: str
    created_at: datetime
    labels: dict[str, str] = {}
    """Your own ids and notes, by which lists can be filtered."""

    @property
    def is_pending(self) -> bool:
        """Whether a worker has yet to finish with it."""
        return False

    @classmethod
    def route(cls) -> str:
        return f"/v1/{cls.kind}s"

    @classmethod
    def new_id(cls) -> str:
        return cls.prefix + secrets.token_hex(12)

    @classmethod
    def id_for(cls, *facts: str) -> str:
        """The same for the same facts, so that a repeat finds the first record."""
        return cls.prefix + hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        common = {"id": fields["id"], "created_at": _time(fields["created"])}
        return cls.model_validate(json.loads(fields["record"]) | common | cls._state(fields))

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return {}


R = TypeVar("R", bound=BaseModel)


class Page(BaseModel, Generic[R]):
    items: list[R]
    next_cursor: str | None = Field(
        description="Null on the last page. A page of large records may have fewer than `limit`."
    )


class Delivery(BaseModel):
    """Something that is tried until it succeeds."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    status: Literal["pending", "succeeded", "failed"]
    attempts: int
    error: Problem | None
    """Why the last attempt failed."""
    next_attempt_at: datetime | None

    @classmethod
    def of(cls, fields: Fields, kind: DeliveryKind) -> Self | None:
        if kind not in fields:
            return None
        state = {
            "status": fields[kind],
            "attempts": fields.get(f"{kind}_attempts", 0),
            "error": json.loads(fields.get(f"{kind}_error", "null")),
            "next_attempt_at": _time(fields.get(f"{kind}_next")),
        }
        return cls.model_validate(state)


class Upload(Record):
    name: str | None
    version: int | None
    """The upload's number among those of its name, from 1. A deleted number is never used again."""
    sha256: str
    """The SHA-256 hash of the file as it was uploaded."""
    size: int
    """The size of the uploaded file, in bytes."""
    temporary: bool = False
    """Whether it is deleted together with the last job that uses it."""
    expires_at: datetime | None = None
    """When it is deleted unless a job uses it first. Only a subscription's import, or a temporary
    upload that has no job yet, has such a time."""
    kept: bool = False
    """Whether a decision of the gate rests on it. Only an admin may then delete it."""

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return {
            "name": fields.get("name"),
            "version": fields.get("version"),
            "temporary": "temporary" in fields,
            "expires_at": _time(fields.get("kept_until")),
            "kept": "kept_for_decision" in fields,
        }


class SignatureColumn(BaseModel):
    name: str
    type: str


class ModelSource(BaseModel):
    """Where in MLflow a model came from."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    uri: str
    """The model's URI as the import gave it, with any alias."""
    registered_model: str | None
    version: int | None
    """The version's number in MLflow. For an alias, it is the version at the time of the import."""
    run_id: str | None
    flavor: str
    signature: list[SignatureColumn] | None
    """The inputs, with MLflow's types; null unless the signature names columns."""

    @property
    def pinned_uri(self) -> str:
        """With the version in place of any alias."""
        return f"models:/{self.registered_model}/{self.version}" if self.version else self.uri


class DatasetSource(BaseModel):
    uri: str
    columns: list[str] | None = None
    where: dict[str, list[str | bool | int | float | None]] | None = None


class Model(Upload):
    kind = "model"
    prefix = "mdl_"

    format: str
    source: ModelSource | None = None
    endpoint: Endpoint | None = None
    """Where the model answers, if it stays on its own server."""
    # That of an uploaded folder, which has no `source`.
    folder_signature: list[SignatureColumn] | None = Field(default=None, exclude=True)
    # The release of Paribus whose worker wrote `info`.
    inspected_by: str | None = Field(default=None, exclude=True)
    options: ModelOptions = ModelOptions()
    """What the upload said of the model, besides its file."""
    decision: DecisionRule | None = None
    """The decision rule that its jobs and explanations follow. It is the one that was set on this
    record, or else that of its subscription and its version's tag `paribus.decision`."""
    registry_rule: DecisionRule | None = Field(default=None, exclude=True)
    execution: Execution = "native"
    """How it runs: `native` in the worker, `converted` from a pickle to a safe format and then in
    the worker, in a `sandbox`, or at an `endpoint`. It is final once the model is `ready`."""
    status: ModelStatus
    waiting: Waiting | None = None
    """Why its inspection is not running."""
    info: ModelInfo | None
    """What a worker found in the file, once it is `ready`."""
    error: Problem | None

    @property
    def is_pending(self) -> bool:
        return self.status == "inspecting"

    @property
    def signature(self) -> list[SignatureColumn]:
        return (self.source.signature if self.source else self.folder_signature) or []

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        # The gateway records what it expects, and the inspection what it found.
        found = {"execution": fields["execution"]} if "execution" in fields else {}
        return super()._state(fields) | {
            **found,
            "decision": json.loads(fields.get("decision", fields.get("registry_rule", "null"))),
            "registry_rule": json.loads(fields.get("registry_rule", "null")),
            "inspected_by": fields.get("release"),
            "status": _MODEL_STATUS.get(fields["status"], "inspecting"),
            "waiting": Waiting.of(fields),
            "info": json.loads(fields.get("info", "null")),
            "error": json.loads(fields.get("error", "null")),
        }


class Dataset(Upload):
    kind = "dataset"
    prefix = "ds_"

    n_rows: int
    columns: list[Column]
    reading: Reading
    source: DatasetSource | None = None


class Progress(BaseModel):
    done: int
    total: int
    """0 until a worker has planned the job. A search may find that it needs more."""


class UploadName(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str
    version: int
    from_registry: bool = False
    """Whether the name and version are MLflow's, as for a model that was imported without a
    name."""

    @classmethod
    def of(cls, upload: Upload) -> Self | None:
        if upload.name and upload.version:
            return cls(name=upload.name, version=upload.version)
        source = upload.source if isinstance(upload, Model) else None
        if source and source.registered_model and source.version:
            return cls(name=source.registered_model, version=source.version, from_registry=True)
        return None


class Job(Record):
    kind = "job"
    prefix = "job_"

    status: JobStatus
    waiting: Waiting | None = None
    """Why a `queued` job is not running. A job that makes way for another tenant's is `queued`
    again."""
    progress: Progress
    error: Problem | None
    method: str
    model: str
    """The id that the request's name resolved to."""
    against: str | None = None
    """The id of the second model of a comparison."""
    dataset: str | None
    reference: str | None = None
    """The id of the second dataset, for a method that takes one."""
    names: dict[str, UploadName] = {}
    """The names and versions of the job's named uploads, by role, such as `model`. They stay when
    an upload is deleted."""
    target: str | list[str] | None
    weight: str | None
    offset: str | None = None
    predictions: str | list[str] | None = None
    params: dict[str, Any]
    decision: DecisionRule | None = None
    """The decision rule as it stood when the job was submitted. `params` override its parts, and
    the result's `params` show what was used."""
    callback_url: str | None = None
    callback: Delivery | None = None
    write_back: Delivery | None = None
    started_at: datetime | None
    expected_finish_at: datetime | None = None
    """When it should end at its recent pace, once some units are done."""
    finished_at: datetime | None
    expires_at: datetime | None
    """When the job and its result are deleted, unless a delivery is pending. The time starts again
    when the job ends. It is null while the job is kept."""
    kept_for: list[KeptFor] = []
    """Why the job is kept: for a `request` to keep it, for a `decision` of the gate that rests on
    it, or for a model `version` whose newest report it is. Only an admin may delete a kept job."""

    @property
    def is_pending(self) -> bool:
        return self.finished_at is None

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        since = int(fields.get("released") or fields.get("finished") or fields["created"])
        kept_for = [one for one in get_args(KeptFor) if f"kept_for_{one}" in fields]
        ends = None if "finished" in fields else _time(fields.get("ends"))
        return {
            "status": fields["status"],
            "waiting": Waiting.of(fields),
            "expected_finish_at": ends and max(ends, datetime.now(UTC)),
            "progress": {"done": fields.get("done", 0), "total": fields.get("total", 0)},
            "error": json.loads(fields["error"]) if "error" in fields else None,
            "callback": Delivery.of(fields, "callback"),
            "write_back": Delivery.of(fields, "write_back"),
            "started_at": _time(fields.get("started")),
            "finished_at": _time(fields.get("finished")),
            "expires_at": None if kept_for else _time(since + int(fields["ttl"])),
            "kept_for": kept_for,
        }


# Those that a name may not start with.
ID_PREFIXES = (Model.prefix, Dataset.prefix, Job.prefix)


def _time(milliseconds: str | int | None) -> datetime | None:
    return None if milliseconds is None else datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
