"""The models that subscriptions import, each with the decision rule that the registry states."""

import asyncio
from functools import partial

from interpret_core.errors import InputError
from interpret_core.planning.rule import DecisionRule
from paribus.gateway.context import Caller
from paribus.gateway.mlflow.addresses import matches, parse_uri, require_access
from paribus.gateway.registration import fetch_model, register_model
from paribus.gateway.registry_versions import Version
from paribus.schemas.records import Job, Model
from paribus.schemas.subscriptions import Subscription

# An import must last until its jobs are submitted.
_SHORTEST_KEEP_SECONDS = 10
_MOST_REMEMBERED = 1000


def keep_seconds(call: Caller) -> float:
    """How long an import stays once nothing uses it."""
    return max(call.services.settings.result_ttl_seconds, _SHORTEST_KEEP_SECONDS)


def version_labels(subscription: Subscription, name: str, number: int) -> dict[str, str]:
    own = {"mlflow.model": name, "mlflow.version": str(number)}
    return subscription.labels | own | {"paribus.subscription": subscription.id}


async def import_version(call: Caller, subscription: Subscription, name: str, number: int) -> Model:
    """A version that was imported before keeps its record, and a damaged blob is mended."""
    labels = version_labels(subscription, name, number)
    with call.services.blobs.scratch() as folder:
        file, source = await fetch_model(call, f"models:/{name}/{number}", folder)
        return await register_model(
            call, file, None, labels, source, keep_seconds=keep_seconds(call)
        )


async def with_registry_rule(call: Caller, model: Model, rule: DecisionRule | None) -> Model:
    if (rule and rule.as_json()) == (model.registry_rule and model.registry_rule.as_json()):
        return model
    return await call.services.uploads.set_decision(call.tenant, model.id, rule, of_registry=True)


async def has_outdated_rule(call: Caller, job: Job) -> bool:
    """Whether the rule on the job's model has changed since. A model that is gone has not."""
    try:
        rule = (await call.get(Model, job.model)).decision
    except InputError:
        return False
    return (rule or DecisionRule()).as_json() != (job.decision or DecisionRule()).as_json()


async def subscribed_model(call: Caller, uri: str) -> Model:
    """MLflow is asked each time, so that a promotion or a changed tag counts at once."""
    services, address = call.services, parse_uri(uri)
    if (name := address.name) is None:
        message = "Write a registered model as models:/NAME@ALIAS or models:/NAME/VERSION."
        raise InputError("invalid_request", message, option="model")
    require_access(services.settings, call.tenant, name)
    watching = await services.subscriptions.watching(partial(matches, name=name))
    own = [Subscription.from_fields(one) for one in watching if one["tenant"] == call.tenant]
    if not own:
        raise InputError(
            "not_subscribed",
            f"No subscription of yours watches {name!r}. Subscribe to it, or import the version "
            "and give its id.",
            option="model",
        )
    version = await Version.read(services, name, address.alias or address.version or 0)
    subscription = _with_the_rule(own, version)
    model = await _imported(call, subscription, version)
    return await with_registry_rule(call, model, version.decision(subscription.decision))


def _with_the_rule(subscriptions: list[Subscription], version: Version) -> Subscription:
    """Choose the oldest that states a rule. Reasons must not depend on which one that is."""
    ruled = [one for one in subscriptions if one.decision]
    first = min(ruled or subscriptions, key=lambda one: one.created_at)
    rule = version.decision(first.decision)
    if other := next((one for one in ruled if version.decision(one.decision) != rule), None):
        raise InputError(
            "invalid_request",
            f"The subscriptions {first.id} and {other.id} state different decision rules for "
            f"{version.name!r}. Make them agree, or give the id of an imported model.",
            option="model",
        )
    return first


async def _imported(call: Caller, subscription: Subscription, version: Version) -> Model:
    """A gateway fetches each version once, however many requests wait for it."""
    imports, key = call.services.imports, (subscription.id, version.uri, version.created)
    if (task := imports.get(key)) is None:
        while len(imports) >= _MOST_REMEMBERED:
            del imports[next(iter(imports))]
        work = import_version(call, subscription, version.name, version.number)
        imports[key] = task = asyncio.create_task(work)
    is_fresh = not task.done()
    try:
        return await call.get(Model, (await asyncio.shield(task)).id)
    except Exception:
        if imports.get(key) is task:
            del imports[key]
        if is_fresh:
            raise
    # An earlier import failed, or its record has expired or been deleted since.
    return await _imported(call, subscription, version)
