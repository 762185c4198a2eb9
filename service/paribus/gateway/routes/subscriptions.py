"""/v1/subscriptions"""

import operator
import secrets
from functools import reduce
from typing import Annotated, Any, Self

from fastapi import APIRouter, Body, Query, Response
from pydantic import Field, model_validator

from interpret_core.data.names import Header
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.gateway.context import Call
from paribus.gateway.deliveries.callbacks import checked_url
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import SUBSCRIPTION_REQUESTS
from paribus.gateway.mlflow.addresses import ALIAS, NAME, require_access
from paribus.schemas.labels import Labels
from paribus.schemas.records import Dataset, Subscription, Trigger
from paribus.schemas.requests import (
    CallbackUrl,
    Page,
    PageQuery,
    Strict,
    Target,
    for_method,
    json_reply,
)

router = APIRouter(prefix="/v1/subscriptions", tags=["Subscriptions"], route_class=JsonRoute)

_NOT_FOUND = problem_replies(_404="There is no such subscription.")
_NO_ROOM = problem_replies(
    _403="The operator does not allow the registered model or the callback's host.",
    _413="The body is too large, or the tenant's quota is used up.",
    _507="The storage is full.",
)

Alias = Annotated[str, Field(max_length=255, pattern=f"^{ALIAS}$")]
AnyPlannedJob: Any = Annotated[
    reduce(operator.or_, (for_method(method, "Job", Strict) for method in METHODS)),
    Field(discriminator="method"),
]


class SubscriptionRequest(Strict):
    registered_model: str = Field(max_length=256, pattern=f"^{NAME}$")
    """Its name in MLflow. It need not exist yet."""
    alias: Alias | None = None
    """Act when this alias moves. By default, act on every new version."""
    dataset: str = Field(max_length=250)
    """An id, `name:version`, or `name` for its latest version at the time."""
    target: Target | None = None
    weight: str | None = None
    offset: str | None = None
    predictions: Target | None = None
    """Every version must then reproduce this column of the dataset as it is at the time."""
    jobs: list[AnyPlannedJob] | None = None
    """Each method at most once. By default one `report`."""
    against: Alias | None = None
    """Also compare with the version that has this alias. Its `params` may be given in `jobs`."""
    callback_url: CallbackUrl | None = None
    """For each job."""
    write_back: bool = True
    labels: Labels = Field(default={})
    """The imported models and the jobs get them too."""

    def planned_jobs(self) -> list[dict[str, Any]]:
        jobs = (
            [{"method": "report"}]
            if self.jobs is None
            else [job.model_dump(mode="json", exclude_unset=True) for job in self.jobs]
        )
        if self.against and not any(job["method"] == "compare" for job in jobs):
            jobs.append({"method": "compare"})
        return [job | {"params": job.get("params", {})} for job in jobs]

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        methods = [job["method"] for job in self.planned_jobs()]
        if not methods:
            raise ValueError("there is nothing to run; give 'jobs' or 'against'")
        if len(set(methods)) < len(methods):
            raise ValueError("a version has one set of tags for each method, so list each once")
        if "compare" in methods and self.against is None:
            raise ValueError("'compare' needs the alias to compare with, in 'against'")
        if self.against and self.against == self.alias:
            raise ValueError("a version would be compared with itself; change 'alias' or 'against'")
        return self


class SubscriptionPageQuery(PageQuery):
    registered_model: str | None = None


class TriggerRequest(Strict):
    version: int = Field(ge=1, lt=10**9, examples=[3])
    """MLflow's number."""


class TriggerPageQuery(PageQuery):
    version: int | None = None


@router.post(
    "",
    status_code=201,
    response_model=Subscription,
    responses=_NO_ROOM | problem_replies(_404="There is no such dataset."),
)
async def create_subscription(
    call: Call,
    request: Annotated[SubscriptionRequest, Body(openapi_examples=SUBSCRIPTION_REQUESTS)],
) -> Response:
    """Explain a registered model's versions as they come. An equal rule is stored only once."""
    parts, tenant = call
    require_access(parts.settings, tenant, request.registered_model)
    if not parts.settings.mlflow_webhook_secret:
        raise InputError(
            "not_configured",
            "MLflow's events would be refused. Ask the operator to set "
            "PARIBUS_MLFLOW_WEBHOOK_SECRET, and to create the webhook in MLflow.",
        )
    if request.callback_url is not None:
        checked_url(parts.settings, tenant, request.callback_url)
    dataset = await parts.catalogue.get(tenant, Dataset, request.dataset)
    names, jobs = [column.name for column in dataset.columns], request.planned_jobs()
    roles = (request.target, request.weight, request.offset, request.predictions)
    Header.of_table(names, dataset.n_rows, *roles)
    for method in (job["method"] for job in jobs):
        if METHODS[method].needs_target and request.target is None:
            raise InputError("target_required", f"{method!r} needs true values. Add 'target'.")
    # A rule's id is its hash, so fields that the first release lacked count only if they are used.
    unused = {name for name in ("offset", "predictions") if getattr(request, name) is None}
    rule = request.model_dump(mode="json", exclude={"jobs", *unused}) | {"jobs": jobs}
    subscription = await parts.subscriptions.add(tenant, rule)
    return json_reply(subscription, 201, f"/v1/subscriptions/{subscription.id}")


@router.get("")
async def list_subscriptions(
    call: Call, query: Annotated[SubscriptionPageQuery, Query()]
) -> Page[Subscription]:
    """Newest first."""
    items, cursor = await call.parts.catalogue.page(
        call.tenant, Subscription, query.admits, query.limit, query.cursor
    )
    return Page(items=items, next_cursor=cursor)


@router.get("/{id}", responses=_NOT_FOUND)
async def get_subscription(call: Call, id: str) -> Subscription:
    return await call.parts.catalogue.get(call.tenant, Subscription, id)


@router.delete("/{id}", status_code=204, responses=_NOT_FOUND)
async def delete_subscription(call: Call, id: str) -> None:
    """The jobs that it has started go on."""
    await call.parts.catalogue.delete(call.tenant, Subscription, id)


@router.post("/{id}/triggers", status_code=202, responses=_NOT_FOUND | _NO_ROOM)
async def create_trigger(call: Call, id: str, request: TriggerRequest) -> Trigger:
    """Act on a version that is older than the subscription, or whose event was missed."""
    parts, tenant = call
    subscription = await parts.catalogue.get(tenant, Subscription, id)
    require_access(parts.settings, tenant, subscription.registered_model)
    return await parts.subscriptions.trigger(
        tenant, subscription, request.version, occasion=secrets.token_hex()
    )


@router.get("/{id}/triggers", responses=_NOT_FOUND)
async def list_triggers(
    call: Call, id: str, query: Annotated[TriggerPageQuery, Query()]
) -> Page[Trigger]:
    """Each time that it was to act, and how that went. Newest first."""
    catalogue = call.parts.catalogue
    await catalogue.get(call.tenant, Subscription, id)
    items, cursor = await catalogue.page(
        call.tenant,
        Trigger,
        lambda trigger: trigger.subscription == id and query.admits(trigger),
        query.limit,
        query.cursor,
    )
    return Page(items=items, next_cursor=cursor)
