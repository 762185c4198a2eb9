"""Models, datasets and jobs as clients see them, and as Redis holds them.

Each is one hash. Its `record` field is JSON that never changes; the scripts change the others.
"""

import json
import secrets
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict

from interpret_core.estimators.describe import ModelInfo
from interpret_core.inputs.tables import Column, Reading
from paribus.store.problems import Problem

Fields: TypeAlias = dict[str, str]
JobStatus: TypeAlias = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ModelStatus: TypeAlias = Literal["inspecting", "ready", "failed"]

_MODEL_STATUS = {"succeeded": "ready", "failed": "failed"}


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    kind: ClassVar[str]
    prefix: ClassVar[str]

    id: str
    created_at: datetime

    @classmethod
    def new_id(cls) -> str:
        return cls.prefix + secrets.token_hex(12)

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        common = {"id": fields["id"], "created_at": _time(fields["created"])}
        return cls.model_validate(json.loads(fields["record"]) | common | cls._state(fields))

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        raise NotImplementedError


class Upload(Record):
    name: str | None
    version: int | None
    """Counts the uploads under this name, from 1. A deleted number is never used again."""
    sha256: str
    """Of the file as it was uploaded."""
    size: int
    """In bytes."""

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return {"name": fields.get("name"), "version": fields.get("version")}


class Model(Upload):
    kind = "model"
    prefix = "mdl_"

    format: str
    status: ModelStatus
    info: ModelInfo | None
    """What a worker found in the file, once it is `ready`."""
    error: Problem | None

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return super()._state(fields) | {
            "status": _MODEL_STATUS.get(fields["status"], "inspecting"),
            "info": json.loads(fields.get("info", "null")),
            "error": json.loads(fields.get("error", "null")),
        }


class Dataset(Upload):
    kind = "dataset"
    prefix = "ds_"

    n_rows: int
    columns: list[Column]
    reading: Reading


class Progress(BaseModel):
    done: int
    total: int
    """0 until a worker has planned the job. A search may find that it needs more."""


class Job(Record):
    kind = "job"
    prefix = "job_"

    status: JobStatus
    progress: Progress
    error: Problem | None
    method: str
    model: str
    """The id that the request's name resolved to."""
    against: str | None = None
    """The id of the second model of a comparison."""
    dataset: str | None
    target: str | list[str] | None
    weight: str | None
    params: dict[str, Any]
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime
    """When the job and its result are deleted. The time starts again when the job ends."""

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        since = int(fields.get("finished", fields["created"]))
        return {
            "status": fields["status"],
            "progress": {"done": fields.get("done", 0), "total": fields.get("total", 0)},
            "error": json.loads(fields["error"]) if "error" in fields else None,
            "started_at": _time(fields.get("started")),
            "finished_at": _time(fields.get("finished")),
            "expires_at": _time(since + int(fields["ttl"])),
        }


ID_PREFIXES = (Model.prefix, Dataset.prefix, Job.prefix)


def _time(milliseconds: str | int | None) -> datetime | None:
    return None if milliseconds is None else datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
