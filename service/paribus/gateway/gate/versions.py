"""The case of a registered version. It is judged by its subscribed jobs, and never by its tags."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule, columns_of
from paribus.gateway.context import Caller
from paribus.gateway.deliveries.triggers import job_key
from paribus.gateway.gate import departures
from paribus.gateway.gate.checks import Case
from paribus.gateway.gate.policy import Policy, check_codes, planned_job
from paribus.gateway.job_findings import JobFindings
from paribus.gateway.mlflow.addresses import matches, parse_uri, require_access
from paribus.gateway.registry_versions import DECISION_TAG, Version
from paribus.gateway.subscribed import has_outdated_rule
from paribus.schemas.gate import GateCheck, GateRequest
from paribus.schemas.records import Fields, Job
from paribus.schemas.subscriptions import Subscription, Trigger
from paribus.store.subscriptions import Sighting

# These bear on no finding, and a callback's URL may hold a secret.
_UNRECORDED = {"id", "created_at", "labels", "backfill", "callback_url", "write_back", "poll_error"}


async def judge_version(call: Caller, request: GateRequest) -> Case:
    address = parse_uri(request.uri or "")
    if address.name is None:
        raise InputError(
            "invalid_request", "A gate judges a registered version. Write models:/NAME/VERSION."
        )
    require_access(call.services.settings, call.tenant, address.name)
    version = await Version.read(call.services, address.name, address.alias or address.version or 0)
    stored = await _subscriptions(call, version)
    subscriptions = [Subscription.from_fields(one) for one in stored]
    rules = [_rule(version, one) for one in subscriptions]
    planned = [
        planned_job(job.method, job.params, rule, bool(one.reference))
        for one, rule in zip(subscriptions, rules, strict=True)
        for job in one.jobs
    ]
    check_codes(request.fail_on, request.allow, planned)
    facts = {
        "uri": version.uri,
        "rule": next(filter(None, rules), None),
        "subscriptions": {
            one.id: one.model_dump(mode="json", exclude=_UNRECORDED) for one in subscriptions
        },
    }
    case = Case(call, facts=facts, write_back=any(one.write_back for one in subscriptions))
    for fields in stored:
        await _judge_subscribed(case, request, version, fields)
    return case


def _rule(version: Version, subscription: Subscription) -> DecisionRule | None:
    """A tag that is no valid rule starts no job, which leaves the version undecided."""
    with suppress(InputError):
        return version.decision(subscription.decision)
    return subscription.decision


def _judges(subscription: Subscription) -> list[str]:
    """List the subscription's methods that have findings."""
    return [job.method for job in subscription.jobs if METHODS[job.method].finding_codes]


async def _subscriptions(call: Caller, version: Version) -> list[Fields]:
    store, found = call.services.subscriptions, []
    for one in await store.watching(partial(matches, name=version.name)):
        if one["tenant"] != call.tenant or not _judges(rule := Subscription.from_fields(one)):
            continue
        has_acted, _ = await store.latest_trigger(one["id"], version.name, version.number)
        if rule.alias is None or has_acted or version.aliases.get(rule.alias) == version.number:
            found.append(one)
    if not found:
        raise InputError(
            "not_subscribed",
            f"No subscription of yours gives {version.uri} a job with findings, such as a report. "
            "Subscribe to the model, or give the version the alias that a subscription waits for.",
        )
    return sorted(found, key=lambda one: int(one["created"]))


async def _judge_subscribed(
    case: Case, request: GateRequest, version: Version, fields: Fields
) -> None:
    """Judge the subscription's jobs, or start them if they are missing or out of date."""
    store, subscription = case.call.services.subscriptions, Subscription.from_fields(fields)
    trigger_id, trigger = await store.latest_trigger(subscription.id, version.name, version.number)
    start, detail = Trigger.from_fields(trigger).start if trigger else None, None
    methods = _judges(subscription)
    if start and start.status == "pending":
        detail = start.error.detail if start.error else None
    else:
        is_current = trigger.get("basis") == version.basis(subscription)
        found = [await _job(case.call, subscription, trigger, m) for m in methods if is_current]
        if found and all(found):
            case.triggers.append(trigger["id"])
            for one in filter(None, found):
                if isinstance(one, GateCheck):
                    case.checks.append(one)
                else:
                    policy = Policy(request, subscription)
                    await case.judge(one, policy, partial(_unprotected, subscription))
            return
        alias = subscription.alias
        alias = alias if version.aliases.get(alias or "") == version.number else None
        sighting = Sighting(version.name, version.number, alias, version.created)
        await store.trigger(fields, "gate", [sighting], replaces=trigger_id)
    check = partial(GateCheck, subscription=subscription.id, status="pending", detail=detail)
    case.checks += [check(method=method) for method in methods]


async def _job(
    call: Caller, subscription: Subscription, trigger: Fields, method: str
) -> Job | GateCheck | None:
    """Give the job, or why it was not started, or None if it is gone or its rule has changed."""
    if job_id := await call.services.records.job_for(call.tenant, job_key(trigger["id"], method)):
        with suppress(InputError):
            job = await call.get(Job, job_id)
            return None if await has_outdated_rule(call, job) else job
    if (note := trigger.get(f"no_job:{method}")) is None:
        return None
    code, detail = json.loads(note)
    check = partial(GateCheck, subscription=subscription.id, method=method, detail=detail)
    return check(status="skipped" if code == "no_rival" else "undecided")


def _unprotected(subscription: Subscription, job: Job, found: JobFindings) -> Iterator[Finding]:
    """Whoever may tag a version could otherwise switch off the subscription's check of fairness."""
    protected = subscription.decision.protected if subscription.decision else ()
    planned = next(one for one in subscription.jobs if one.method == job.method)
    if "protected" not in found.params or "protected" in planned.params:
        return
    # A result names by its column what a rule may name by its position.
    by_name = [one for one in protected if all(isinstance(c, str) for c in columns_of(one))]
    if left_out := departures.unexamined(by_name, found.examined(job.method)):
        remedy = f"Name them in the version's tag {DECISION_TAG}, or take 'protected' out of it."
        yield departures.unexamined_groups(left_out, "The subscription's decision rule", remedy)
