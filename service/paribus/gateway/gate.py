"""Whether a version may be promoted. It is judged by the jobs themselves, and never by its tags."""

import json
from contextlib import suppress
from functools import partial

from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.methods.gating import FailOn, GatedJob
from paribus.gateway.context import Caller
from paribus.gateway.deliveries.triggers import job_key
from paribus.gateway.deliveries.versions import Version
from paribus.gateway.job_findings import read_findings
from paribus.gateway.mlflow.addresses import matches, parse_uri, require_access
from paribus.schemas.gate import GateCheck, GateDecision, GateRequest
from paribus.schemas.records import Fields, Job, Subscription, Trigger
from paribus.store.subscriptions import Sighting


async def decide(call: Caller, request: GateRequest) -> GateDecision:
    address = parse_uri(request.uri)
    if address.name is None:
        raise InputError(
            "invalid_request", "A gate judges a registered version. Write models:/NAME/VERSION."
        )
    require_access(call.services.settings, call.tenant, address.name)
    version = await Version.read(call.services, address.name, address.alias or address.version or 0)
    subscriptions = await _subscriptions(call, version)
    jobs = [
        GatedJob(job.method, job.params, bool(rule.reference))
        for rule in map(Subscription.from_fields, subscriptions)
        for job in rule.jobs
    ]
    fail_on = FailOn(request.fail_on, request.allow)
    fail_on.check(jobs, "subscribed job", "Give the subscription a 'reference'.")
    gate = _Gate(call, fail_on, version)
    checks = [check for one in subscriptions for check in await gate.checks(one)]
    statuses = {check.status for check in checks}
    status = next((s for s in ("pending", "rejected", "undecided") if s in statuses), "passed")
    return GateDecision.model_validate({"uri": version.uri, "status": status, "checks": checks})


def _judges(subscription: Fields) -> list[str]:
    """List the subscription's methods that have findings."""
    methods = (job.method for job in Subscription.from_fields(subscription).jobs)
    return [method for method in methods if METHODS[method].finding_codes]


async def _subscriptions(call: Caller, version: Version) -> list[Fields]:
    store, found = call.services.subscriptions, []
    for one in await store.watching(partial(matches, name=version.name)):
        if one["tenant"] != call.tenant or not _judges(one):
            continue
        alias = Subscription.from_fields(one).alias
        has_acted, _ = await store.latest_trigger(one["id"], version.name, version.number)
        if alias is None or has_acted or version.aliases.get(alias) == version.number:
            found.append(one)
    if not found:
        raise InputError(
            "not_subscribed",
            f"No subscription of yours gives {version.uri} a job with findings, such as a report. "
            "Subscribe to the model, or give the version the alias that a subscription waits for.",
        )
    return sorted(found, key=lambda one: int(one["created"]))


class _Gate:
    def __init__(self, call: Caller, fail_on: FailOn, version: Version) -> None:
        self._call, self._fail_on, self._version = call, fail_on, version

    async def checks(self, subscription: Fields) -> list[GateCheck]:
        """Judge the subscription's jobs, or start them if they are missing or out of date."""
        store, version = self._call.services.subscriptions, self._version
        rule, methods = Subscription.from_fields(subscription), _judges(subscription)
        trigger_id, trigger = await store.latest_trigger(rule.id, version.name, version.number)
        start = Trigger.from_fields(trigger).start if trigger else None
        if start and start.status == "pending":
            return _pending(rule, methods, start.error.detail if start.error else None)
        if trigger.get("basis") == version.basis(rule):
            checks = [await self._check(rule, trigger, method) for method in methods]
            if all(checks):
                return list(filter(None, checks))
        alias = rule.alias if version.aliases.get(rule.alias or "") == version.number else None
        sighting = Sighting(version.name, version.number, alias, version.created)
        await store.trigger(subscription, "gate", [sighting], replaces=trigger_id)
        return _pending(rule, methods, None)

    async def _check(self, rule: Subscription, trigger: Fields, method: str) -> GateCheck | None:
        """Returns None if the job has expired or been deleted."""
        check = partial(GateCheck, subscription=rule.id, method=method)
        if (job := await self._job(trigger, method)) is None:
            if (note := trigger.get(f"no_job:{method}")) is None:
                return None
            code, detail = json.loads(note)
            return check(status="skipped" if code == "no_rival" else "undecided", detail=detail)
        if job.is_pending:
            return check(status="pending", job=job.id)
        if job.status != "succeeded":
            detail = job.error.detail if job.error else "The job was cancelled."
            return check(status="undecided", job=job.id, detail=detail)
        found = await read_findings(self._call, job)
        fatal, cause = self._fail_on.judge(method, found.findings, found.has_change)
        if cause:
            return check(status="undecided", job=job.id, detail=cause)
        return check(status="rejected" if fatal else "passed", job=job.id, findings=fatal)

    async def _job(self, trigger: Fields, method: str) -> Job | None:
        services, tenant = self._call
        if job_id := await services.records.job_for(tenant, job_key(trigger["id"], method)):
            with suppress(InputError):
                return await self._call.get(Job, job_id)
        return None


def _pending(rule: Subscription, methods: list[str], detail: str | None) -> list[GateCheck]:
    check = partial(GateCheck, subscription=rule.id, status="pending", detail=detail)
    return [check(method=method) for method in methods]
