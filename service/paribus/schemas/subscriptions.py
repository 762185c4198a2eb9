"""The records of a subscription to a registry's models, and of its triggers."""

import json
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from interpret_core.planning.rule import DecisionRule
from paribus.schemas.problems import Problem
from paribus.schemas.records import Delivery, Fields, Record

Backfill: TypeAlias = Literal["none", "latest", "all"]


class PlannedJob(BaseModel):
    method: str
    params: dict[str, Any]


class Subscription(Record):
    kind = "subscription"
    prefix = "sub_"

    registered_model: str
    """A name, or a pattern with `*`."""
    alias: str | None
    """The alias whose moves start the jobs; null for every new version."""
    backfill: Backfill = "none"
    dataset: str | None
    """The dataset that versions are explained on, or null if each version's tags or input example
    give one."""
    reference: str | None = None
    target: str | list[str] | None
    weight: str | None
    offset: str | None = None
    predictions: str | list[str] | None = None
    decision: DecisionRule | None = None
    """The decision rule for every version. A version's tag `paribus.decision` overrides it."""
    jobs: list[PlannedJob]
    against: str | None
    fail_on: list[str] | None = None
    """The codes of the findings that reject a version at the gate. By default all warnings do."""
    allow: list[str] = Field(default=[])
    """The codes of the findings that the gate waives for every version."""
    reason: str | None = None
    """Why `fail_on` and `allow` let findings through."""
    callback_url: str | None
    write_back: bool
    poll_error: Problem | None = None
    """Why MLflow could not be read at the last try."""

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return {"poll_error": json.loads(fields.get("poll_error", "null"))}


class Trigger(Record):
    """One occasion for a subscription's jobs."""

    kind = "trigger"
    prefix = "trg_"

    subscription: str
    registered_model: str | None = None
    """The version's model. If it is null, that is the subscription's `registered_model`."""
    version: int
    start: Delivery
    """Importing the version and submitting the jobs, which get the label `paribus.trigger`."""

    @classmethod
    def _state(cls, fields: Fields) -> dict[str, Any]:
        return {"start": Delivery.of(fields, "start")}
