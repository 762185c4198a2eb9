"""Acting on a trigger: import the version and submit its jobs. Every step can be repeated."""

import json
import re
import time
from typing import Any

from pydantic import ValidationError

from interpret_core.errors import InputError, describe_violations
from interpret_core.methods import METHODS
from interpret_core.tables import ReadOptions
from paribus.gateway.context import Caller, Services
from paribus.gateway.deliveries.gate_tags import GATE_PREFIX, set_gate_tags
from paribus.gateway.deliveries.sender import PermanentFailure
from paribus.gateway.deliveries.tags import error_tag, prefix_of, set_tags
from paribus.gateway.mlflow.addresses import require_access
from paribus.gateway.mlflow.interface import Address
from paribus.gateway.registration import convert_table
from paribus.gateway.registry_versions import DATASET_TAG, TARGET_TAG, Version
from paribus.gateway.submission import submit
from paribus.gateway.subscribed import (
    import_version,
    keep_seconds,
    version_labels,
    with_registry_rule,
)
from paribus.schemas.problems import Problem
from paribus.schemas.records import Dataset, Fields, Model
from paribus.schemas.requests import REQUEST_TYPES
from paribus.schemas.subscriptions import PlannedJob, Subscription, Trigger
from paribus.store.actors import acting, service_actor

# `log_model` cannot tag the version that it registers, so the tags come a moment later.
_TAGGING_SECONDS = 10


class _NoRows(InputError):
    """Nothing names the dataset or the target that a job needs."""


async def start_jobs(services: Services, fields: Fields) -> None:
    call, trigger = Caller(services, fields["tenant"]), Trigger.from_fields(fields)
    acting.set(service_actor(trigger.subscription))
    try:
        rule = await call.get(Subscription, trigger.subscription)
        name = trigger.registered_model or rule.registered_model
        require_access(services.settings, call.tenant, name)
        version = await Version.read(services, name, trigger.version)
        await _Start(call, rule, fields, version).run()
    except InputError as error:
        if _is_temporary(error):
            raise
        raise PermanentFailure(error.code, error.message) from None


def job_key(trigger_id: str, method: str) -> str:
    """The idempotency key of a trigger's job."""
    return f"{trigger_id}/{method}"


def is_job_key(key: str) -> bool:
    return bool(re.match(f"{Trigger.prefix}[0-9a-f]{{24}}/", key))


def _is_temporary(error: InputError) -> bool:
    return error.code in ("too_many_jobs", "quota_exceeded", "awaiting_tags") or (
        Problem.of(error.code, "").status >= 500
    )


def _with_remedy(error: InputError, method: str, rows: dict[str, Any]) -> InputError:
    role = error.code.removesuffix("_required")
    if role not in ("dataset", "target") or rows.get(role):
        return error
    lacking = "a dataset with true values" if METHODS[method].needs_target else "a dataset"
    return _NoRows(
        error.code,
        f"{method!r} needs {lacking}. Set the tags {DATASET_TAG} and {TARGET_TAG} on the version "
        "or its registered model, and trigger the version again.",
    )


class _Start:
    def __init__(self, call: Caller, rule: Subscription, fields: Fields, version: Version) -> None:
        self._call, self._rule, self._fields, self._version = call, rule, fields, version
        self._trigger, self._rows = Trigger.from_fields(fields), version.rows(rule)

    async def run(self) -> None:
        """A job that is refused does not hold up the others, and its tags say why."""
        await self._clear_stale_tags()
        self._await_tags()
        basis = {"basis": self._version.basis(self._rule)}
        await self._call.services.subscriptions.annotate(self._fields, first=basis)
        refusals = await self._submit_all()
        faults = [error for error in refusals.values() if not isinstance(error, _NoRows)]
        for method, error in refusals.items():
            await self._note(method, "failed" if error in faults else "skipped", error)
        if faults or len(refusals) == len(self._rule.jobs):
            raise [*faults, *refusals.values()][0]

    async def _submit_all(self) -> dict[str, InputError]:
        try:
            decision = self._version.decision(self._rule.decision)
            model = await self._import(self._version.number)
            model = await with_registry_rule(self._call, model, decision)
            rows = self._rows or {"dataset": await self._example()}
        except InputError as error:
            if _is_temporary(error):
                raise
            return {job.method: error for job in self._rule.jobs}
        refusals = {}
        for job in self._rule.jobs:
            try:
                await self._submit(job, model, rows)
            except InputError as error:
                if _is_temporary(error):
                    raise
                refusals[job.method] = _with_remedy(error, job.method, rows)
        return refusals

    async def _submit(self, job: PlannedJob, model: Model, rows: dict[str, Any]) -> None:
        rule, kind = self._rule, REQUEST_TYPES[job.method]
        key = job_key(self._trigger.id, job.method)
        if await self._call.services.records.job_for(self._call.tenant, key):
            return
        request = job.model_dump() | rows | {"model": model.id}
        request |= rule.model_dump(include={"callback_url", "write_back"})
        if "reference" in kind.model_fields:
            request["reference"] = rule.reference
        if "against" in METHODS[job.method].models:
            if not (against := await self._rival(job.method)):
                return
            request["against"] = against.id
        try:
            parsed = kind.model_validate(request)
        except ValidationError as error:
            faults = describe_violations(error.errors(), {})
            raise InputError("invalid_request", f"The job is not valid. {faults}") from None
        labels = self._labels(self._version.number) | {"paribus.trigger": self._trigger.id}
        await submit(self._call, parsed.model_copy(update={"labels": labels}), key)

    async def _rival(self, method: str) -> Model | None:
        alias, version = self._rule.against, self._version
        if (number := version.rival(self._rule)) is None:
            reason = f"{version.name!r} has no alias {alias!r}, so nothing is compared."
            if alias in version.aliases:
                reason = f"This version is itself @{alias}."
            if meant := version.meant_alias(self._rule):
                raise InputError("unknown_alias", f"{reason} Did you mean {meant!r}?")
            await self._note(method, "skipped", InputError("no_rival", reason))
            return None
        try:
            return await self._import(number)
        except InputError as error:
            raise InputError(error.code, f"@{alias} cannot be imported. {error}") from None

    async def _import(self, number: int) -> Model:
        return await import_version(self._call, self._rule, self._version.name, number)

    async def _example(self) -> str | None:
        """Store the version's input example as a dataset if a job could use it, and give its id."""
        (services, tenant), version = self._call, self._version
        if all(METHODS[job.method].needs_target for job in self._rule.jobs):
            return None
        with services.blobs.scratch() as folder:
            address, most = (
                Address(version.name, version.number),
                services.settings.max_upload_bytes,
            )
            found = await services.mlflow.download_example(address, folder, most)
            if found is None:
                return None
            files = (found, folder / ".table")
            try:
                facts = await convert_table(self._call, *files, ReadOptions())
            except InputError as error:
                raise error.reworded(f"The input example is no table. {error}") from None
            origin = {"labels": self._labels(version.number), "source": {"uri": version.uri}}
            example = await services.uploads.add(
                tenant,
                Dataset,
                None,
                *files,
                facts | origin,
                origin=origin,
                keep_seconds=keep_seconds(self._call),
            )
        return example.id

    def _await_tags(self) -> None:
        plans = [METHODS[job.method] for job in self._rule.jobs]
        wants_target = any(plan.needs_target or plan.takes_target for plan in plans)
        if self._rule.dataset or (self._rows and (self._rows["target"] or not wants_target)):
            return
        born = min(self._version.created / 1000, self._trigger.created_at.timestamp())
        if time.time() < born + _TAGGING_SECONDS:
            raise InputError(
                "awaiting_tags",
                f"A new version has {_TAGGING_SECONDS} seconds to get the tags {DATASET_TAG} and "
                f"{TARGET_TAG}.",
            )

    def _labels(self, version: int) -> dict[str, str]:
        return version_labels(self._rule, self._version.name, version)

    async def _clear_stale_tags(self) -> None:
        """Delete the tags of earlier jobs and decisions, and any copied from another version."""
        tags, uri = self._version.tags, self._version.uri
        planned = {job.method for job in self._rule.jobs}
        for method in METHODS:
            is_copied = tags.get(f"{prefix_of(method)}model", uri) != uri
            if is_copied or (method in planned and f"{prefix_of(method)}status" in tags):
                await self._tag(method, {})
        if self._rule.write_back and f"{GATE_PREFIX}status" in tags:
            version = (self._version.name, self._version.number)
            await set_gate_tags(self._call.services, *version, self._trigger.created_at, {})

    async def _note(self, method: str, status: str, reason: InputError) -> None:
        """Record why a method has no job, for the gate and in the version's tags."""
        note = {f"no_job:{method}": json.dumps([reason.code, reason.message])}
        await self._call.services.subscriptions.annotate(self._fields, None, **note)
        error = error_tag(Problem.of(reason.code, reason.message), "The subscription's trigger")
        await self._tag(method, {"status": status, "error": error})

    async def _tag(self, method: str, facts: dict[str, str | None]) -> None:
        if self._rule.write_back:
            version = (self._version.name, self._version.number, None)
            await set_tags(self._call.services, *version, method, self._trigger.created_at, facts)
