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
from paribus.config import hosts
from paribus.gateway.context import Call
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import SUBSCRIPTION_REQUESTS
from paribus.gateway.mlflow.addresses import ALIAS, NAME, require_access
from paribus.schemas.labels import Labels
from paribus.schemas.records import Dataset, Page, Subscription, Trigger
from paribus.schemas.requests import CallbackUrl, PageQuery, Strict, Target, for_method

router = APIRouter(prefix="/v1/subscriptions", tags=["Subscriptions"], route_class=JsonRoute)

_DEFAULT_METHOD, _DEFAULT_COMPARISON = "report", "compare"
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


def _compares(method: str) -> bool:
    return "against" in METHODS[method].models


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
        jobs = [job.model_dump(mode="json", exclude_unset=True) for job in self.jobs or ()]
        if self.jobs is None:
            jobs.append({"method": _DEFAULT_METHOD})
        if self.against and not any(_compares(job["method"]) for job in jobs):
            jobs.append({"method": _DEFAULT_COMPARISON})
        return [job | {"params": job.get("params", {})} for job in jobs]

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        methods = [job["method"] for job in self.planned_jobs()]
        if not methods:
            raise ValueError("there is nothing to run; give 'jobs' or 'against'")
        if len(set(methods)) < len(methods):
            raise ValueError("a version has one set of tags for each method, so list each once")
        for method in methods:
            if _compares(method) and self.against is None:
                raise ValueError(f"{method!r} needs the alias to compare with, in 'against'")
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
    services, tenant = call
    require_access(services.settings, tenant, request.registered_model)
    if not services.settings.mlflow_webhook_secret:
        raise InputError(
            "not_configured",
            "MLflow's events would be refused. Ask the operator to set "
            "PARIBUS_MLFLOW_WEBHOOK_SECRET, and to create the webhook in MLflow.",
        )
    if request.callback_url is not None:
        hosts.callback_url(services.settings, tenant, request.callback_url)
    dataset = await call.get(Dataset, request.dataset)
    names, jobs = [column.name for column in dataset.columns], request.planned_jobs()
    roles = (request.target, request.weight, request.offset, request.predictions)
    Header.of_table(names, dataset.n_rows, *roles)
    for method in (job["method"] for job in jobs):
        if METHODS[method].needs_target and request.target is None:
            raise InputError("target_required", f"{method!r} needs true values. Add 'target'.")
    # A rule's id is its hash, so fields that the first release lacked count only if they are used.
    unused = {name for name in ("offset", "predictions") if getattr(request, name) is None}
    rule = request.model_dump(mode="json", exclude={"jobs", *unused}) | {"jobs": jobs}
    return await call.created(await services.subscriptions.add(tenant, rule), 201)


@router.get("")
async def list_subscriptions(
    call: Call, query: Annotated[SubscriptionPageQuery, Query()]
) -> Page[Subscription]:
    """Newest first."""
    return await call.page(Subscription, query)


@router.get("/{id}", responses=_NOT_FOUND)
async def get_subscription(call: Call, id: str) -> Subscription:
    return await call.get(Subscription, id)


@router.delete("/{id}", status_code=204, responses=_NOT_FOUND)
async def delete_subscription(call: Call, id: str) -> None:
    """The jobs that it has started go on."""
    await call.delete(Subscription, id)


@router.post("/{id}/triggers", status_code=202, responses=_NOT_FOUND | _NO_ROOM)
async def create_trigger(call: Call, id: str, request: TriggerRequest) -> Trigger:
    """Act on a version that is older than the subscription, or whose event was missed."""
    services, tenant = call
    subscription = await call.get(Subscription, id)
    require_access(services.settings, tenant, subscription.registered_model)
    return await services.subscriptions.trigger(
        tenant, subscription, request.version, occasion=secrets.token_hex()
    )


@router.get("/{id}/triggers", responses=_NOT_FOUND)
async def list_triggers(
    call: Call, id: str, query: Annotated[TriggerPageQuery, Query()]
) -> Page[Trigger]:
    """Each time that it was to act, and how that went. Newest first."""
    await call.get(Subscription, id)
    return await call.page(Trigger, query, subscription=id)
