"""Acting on a trigger: import the version and submit its jobs. Every step can be repeated."""

from anyio import to_thread

from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.gateway.context import Caller, Services
from paribus.gateway.deliveries.sender import PermanentFailure
from paribus.gateway.deliveries.tags import set_tags
from paribus.gateway.mlflow.addresses import require_access
from paribus.gateway.registration import fetch_model, register_model
from paribus.gateway.submission import submit
from paribus.schemas.problems import Problem
from paribus.schemas.records import Fields, Model, PlannedJob, Subscription, Trigger
from paribus.schemas.requests import REQUEST_TYPES
from paribus.store.blobs import sha256_of

_JOB_FIELDS = {"dataset", "target", "weight", "offset", "predictions", "callback_url", "write_back"}


async def start_jobs(services: Services, fields: Fields) -> None:
    call, trigger = Caller(services, fields["tenant"]), Trigger.from_fields(fields)
    try:
        rule = await call.get(Subscription, trigger.subscription)
        require_access(services.settings, call.tenant, rule.registered_model)
        await _Start(call, rule, trigger).run()
    except InputError as error:
        if _may_pass(error):
            raise
        raise PermanentFailure(error.code, error.message) from None


def _may_pass(error: InputError) -> bool:
    return error.code in ("too_many_jobs", "quota_exceeded") or (
        Problem.of(error.code, "").status >= 500
    )


class _Start:
    def __init__(self, call: Caller, rule: Subscription, trigger: Trigger) -> None:
        self._call, self._rule, self._trigger = call, rule, trigger

    async def run(self) -> None:
        """A job that is refused does not hold up the others, and its tags say why."""
        model: Model | InputError
        try:
            model = await self._import(f"/{self._trigger.version}")
        except InputError as error:
            model = error
        refusals = []
        for job in self._rule.jobs:
            try:
                if isinstance(model, InputError):
                    raise model
                await self._submit(model, job)
            except InputError as error:
                if _may_pass(error):
                    raise
                refusals.append((job.method, error))
        for method, refusal in refusals:
            await self._tag(method, "failed", refusal.message)
        if refusals:
            raise refusals[0][1]

    async def _submit(self, model: Model, job: PlannedJob) -> None:
        rule, trigger = self._rule, self._trigger
        key = f"{trigger.id}/{job.method}"
        if await self._call.services.records.has_job_for(self._call.tenant, key):
            return
        request = job.model_dump() | rule.model_dump(include=_JOB_FIELDS)
        if "against" in METHODS[job.method].models:
            if not (against := await self._rival(job.method)):
                return
            request["against"] = against.id
        parsed = REQUEST_TYPES[job.method].model_validate(request | {"model": model.id})
        labels = self._labels(trigger.version) | {"paribus.trigger": trigger.id}
        await submit(self._call, parsed.model_copy(update={"labels": labels}), key)

    async def _rival(self, method: str) -> Model | None:
        """None if there is nothing to compare with, as for a model's first version."""
        alias = self._rule.against
        try:
            against = await self._import(f"@{alias}")
        except InputError as error:
            if error.code != "unknown_alias":
                raise InputError(error.code, f"@{alias} cannot be imported. {error}") from None
            await self._tag(method, "skipped", error.message)
            return None
        if against.source and against.source.version == self._trigger.version:
            await self._tag(method, "skipped", f"This version is itself @{alias}.")
            return None
        return against

    async def _import(self, which: str) -> Model:
        """A version that this subscription has imported before keeps its one record."""
        services, tenant = self._call
        name = self._rule.registered_model
        with services.blobs.scratch() as folder:
            file, source = await fetch_model(self._call, f"models:/{name}{which}", folder)
            source = source.model_copy(update={"uri": source.pinned_uri})
            labels, sha256 = self._labels(source.version), await to_thread.run_sync(sha256_of, file)

            def is_it(model: Model) -> bool:
                facts = (model.source, model.labels, model.sha256)
                return facts == (source, labels, sha256) and model.status != "failed"

            known = (await services.records.page(tenant, Model, is_it, 1, None)).items
            if not known:
                return await register_model(self._call, file, None, labels, source)
            # Stored anew, since triggering a version again is how its damaged blob is mended.
            blob = (await services.records.fields(tenant, Model, known[0].id))["blob"]
            await to_thread.run_sync(services.blobs.put, blob, file)
            return known[0]

    def _labels(self, version: int | None) -> dict[str, str]:
        return self._rule.labels | {
            "mlflow.model": self._rule.registered_model,
            "mlflow.version": str(version),
            "paribus.subscription": self._rule.id,
        }

    async def _tag(self, method: str, status: str, reason: str) -> None:
        if self._rule.write_back:
            version = (self._rule.registered_model, self._trigger.version, None)
            facts: dict[str, str | None] = {"status": status, "error": reason}
            await set_tags(self._call.services, *version, method, self._trigger.created_at, facts)
