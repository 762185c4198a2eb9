"""/v1/subscriptions"""

import json
import operator
from functools import reduce
from typing import Annotated, Any, Optional, Self

from fastapi import APIRouter, Body, Query, Response
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError, create_model, model_validator

from interpret_core.data.names import Header
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.planning.rule import DecisionRule, columns_of
from interpret_core.planning.rule_checks import check_rule
from paribus.config import hosts
from paribus.gateway.context import Call
from paribus.gateway.gate.policy import check_codes, planned_job
from paribus.gateway.http.access import needs
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import SUBSCRIPTION_REQUESTS
from paribus.gateway.http.idempotency import IdempotencyKey
from paribus.gateway.mlflow.addresses import (
    ALIAS,
    NAME,
    matches,
    require_access,
    require_some_access,
)
from paribus.schemas.gate import AllowedCodes, FailOnCodes, Reason
from paribus.schemas.labels import Labels
from paribus.schemas.records import Dataset, Page
from paribus.schemas.requests import NO_SOURCE, CallbackUrl, PageQuery, Strict, Target, for_method
from paribus.schemas.subscriptions import Backfill, Subscription, Trigger
from paribus.store.subscriptions import Sighting

router = APIRouter(prefix="/v1/subscriptions", tags=["Subscriptions"], route_class=JsonRoute)

_DEFAULT_METHOD, _DEFAULT_COMPARISON = "report", "compare"
_LATER_FIELDS = {"offset", "predictions", "backfill", "reference", "fail_on", "allow", "reason"}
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
    """The registered model's name in MLflow, in which `*` stands for any text. The model need not
    exist yet."""
    alias: Alias | None = None
    """Act when this alias moves. By default, act on every new version."""
    backfill: Backfill = "none"
    """Which of each model's existing versions count too."""
    dataset: str | None = Field(default=None, max_length=250)
    """An id, `name:version`, or `name` for its latest version at the time. By default a version's
    tags `paribus.dataset` and `paribus.target` name them, or else its input example serves."""
    reference: str | None = Field(default=None, max_length=250)
    """A second dataset, for the methods that take one."""
    target: Target | None = None
    weight: str | None = None
    offset: str | None = None
    predictions: Target | None = None
    """A column of your own predictions in the dataset, which every version must reproduce."""
    decision: DecisionRule | None = None
    """The decision rule for every version. A version's tag `paribus.decision` overrides its
    parts."""
    jobs: list[AnyPlannedJob] | None = None
    """The jobs to run for each version, with each method at most once. The default is one
    `report`."""
    against: Alias | None = None
    """An alias, such as `champion`, whose version each new version is compared with. The
    comparison's `params` may be given in `jobs`."""
    fail_on: FailOnCodes | None = None
    """The codes of the findings that reject a version at the gate. By default every warning does.
    A warning that is left out is waived."""
    allow: AllowedCodes = Field(default=[])
    """The codes of the findings that the gate waives for every version."""
    reason: Reason | None = None
    """Why `fail_on` and `allow` let findings through. Each such waiver is stored with it."""
    callback_url: CallbackUrl | None = None
    """A URL that gets a signed event when each of the subscription's jobs ends."""
    write_back: bool = True
    labels: Labels = Field(default={})
    """Your own ids and notes. The subscription's imported models and jobs get them too."""

    def planned_jobs(self) -> list[dict[str, Any]]:
        jobs = [job.model_dump(mode="json", exclude_unset=True) for job in self.jobs or ()]
        if self.jobs is None:
            jobs.append({"method": _DEFAULT_METHOD})
        if self.against and not any(_compares(job["method"]) for job in jobs):
            jobs.append({"method": _DEFAULT_COMPARISON})
        return [job | {"params": job.get("params", {})} for job in jobs]

    def rule(self) -> dict[str, Any]:
        """Spell the rule for the store, which compares text. Later fields appear only if used."""
        later = self.model_dump(include=_LATER_FIELDS, exclude_defaults=True)
        unused = _LATER_FIELDS - later.keys()
        rule = self.model_dump(mode="json", exclude={"jobs", "decision", *unused})
        if self.decision and self.decision.stated:
            rule["decision"] = self.decision.as_json()
        return rule | {"jobs": self.planned_jobs()}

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
        if self.reference and not any("reference" in METHODS[one].datasets for one in methods):
            raise ValueError("none of the jobs takes a 'reference'; remove it")
        return self


SubscriptionChange: Any = create_model(
    "SubscriptionChange",
    __base__=Strict,
    __doc__="The fields to change. null gives a field its default.",
    __cls_kwargs__=NO_SOURCE,
    **dict[str, Any](
        (name, (Optional[field.rebuild_annotation()], None))  # noqa: UP045
        for name, field in SubscriptionRequest.model_fields.items()
    ),
)


class SubscriptionPageQuery(PageQuery):
    registered_model: str | None = None


class TriggerRequest(Strict):
    version: int = Field(ge=1, lt=10**9, examples=[3])
    """The version's number in MLflow."""
    registered_model: str | None = Field(default=None, max_length=256, pattern=f"^{NAME}$")
    """The registered model's name. It is needed if the subscription has a pattern."""


class TriggerPageQuery(PageQuery):
    registered_model: str | None = None
    version: int | None = None


@router.post(
    "",
    status_code=201,
    response_model=Subscription,
    openapi_extra=needs("admin"),
    responses=_NO_ROOM | problem_replies(_404="There is no such dataset."),
)
async def create_subscription(
    call: Call,
    request: Annotated[SubscriptionRequest, Body(openapi_examples=SUBSCRIPTION_REQUESTS)],
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Explain registered models' versions as they come. An equal rule is stored only once."""
    (services, tenant), rule, keyed = call, request.rule(), None
    if idempotency_key:
        keyed = services.records.keyed(tenant, Subscription, idempotency_key, json.dumps(rule))
    if not (subscription := await services.records.earlier(Subscription, keyed)):
        datasets = await _checked_datasets(call, request)
        subscription = await services.subscriptions.save(tenant, rule, datasets, request=keyed)
    return await call.created(subscription, 201)


@router.get("")
async def list_subscriptions(
    call: Call, query: Annotated[SubscriptionPageQuery, Query()]
) -> Page[Subscription]:
    """Newest first."""
    return await call.page(Subscription, query)


@router.get("/{id}", responses=_NOT_FOUND)
async def get_subscription(call: Call, id: str) -> Subscription:
    return await call.get(Subscription, id)


@router.patch(
    "/{id}",
    openapi_extra=needs("admin"),
    responses=_NO_ROOM
    | problem_replies(
        _404="There is no such subscription or dataset.",
        _409="Another subscription has this rule, or this one has just been changed.",
    ),
)
async def update_subscription(call: Call, id: str, change: SubscriptionChange) -> Subscription:
    """Versions that it has acted on are not explained again."""
    stored = await call.services.records.fields(call.tenant, Subscription, id)
    rule, changed = json.loads(stored["record"]), change.model_dump(mode="json", exclude_unset=True)
    if changed.get("against", ...) is None:
        rule["jobs"] = [job for job in rule["jobs"] if not _compares(job["method"])]
    try:
        given = {name: value for name, value in (rule | changed).items() if value is not None}
        request = SubscriptionRequest.model_validate(given)
    except ValidationError as error:
        faults = [{**one, "loc": ("body", *one["loc"])} for one in error.errors()]
        raise RequestValidationError(faults, body=given) from None
    datasets = await _checked_datasets(call, request)
    return await call.services.subscriptions.save(call.tenant, request.rule(), datasets, stored)


@router.delete("/{id}", status_code=204, responses=_NOT_FOUND, openapi_extra=needs("admin"))
async def delete_subscription(call: Call, id: str) -> None:
    """The jobs that it has started go on."""
    await call.delete(Subscription, id)


@router.post("/{id}/triggers", status_code=202, responses=_NOT_FOUND | _NO_ROOM)
async def create_trigger(
    call: Call, id: str, request: TriggerRequest, idempotency_key: IdempotencyKey = None
) -> Trigger:
    """Act on a version now, even if the subscription has done so before."""
    services, tenant = call
    subscription = await services.records.fields(tenant, Subscription, id)
    pattern = subscription["watches"]
    name = request.registered_model or pattern
    if not matches(pattern, name) or ("*" in pattern and not request.registered_model):
        raise InputError("invalid_request", f"Name a 'registered_model' that fits {pattern!r}.")
    require_access(services.settings, tenant, name)
    event = f"{name}/{idempotency_key}" if idempotency_key else None
    sighting = Sighting(name, request.version, event=event)
    if trigger := await services.subscriptions.trigger(subscription, "request", [sighting]):
        return trigger
    raise InputError("not_found", "The subscription has just been deleted.")


@router.get("/{id}/triggers", responses=_NOT_FOUND)
async def list_triggers(
    call: Call, id: str, query: Annotated[TriggerPageQuery, Query()]
) -> Page[Trigger]:
    """Each time that it was to act, and how that went. Newest first."""
    await call.get(Subscription, id)
    return await call.page(Trigger, query, subscription=id)


async def _checked_datasets(call: Call, request: SubscriptionRequest) -> list[str]:
    """Refuse a rule that could never work, and give the ids of its datasets."""
    settings = call.services.settings
    require_some_access(settings, call.tenant, request.registered_model)
    if request.callback_url is not None:
        hosts.callback_url(settings, call.tenant, request.callback_url)
    check_rule(decision := request.decision or DecisionRule(), None)
    jobs = [
        planned_job(job["method"], job["params"], request.decision, bool(request.reference))
        for job in request.planned_jobs()
    ]
    check_codes(request.fail_on, request.allow, jobs)
    named = [one for one in (request.dataset, request.reference) if one is not None]
    datasets = [await call.get(Dataset, one) for one in named]
    if request.dataset is not None:
        names = [column.name for column in datasets[0].columns]
        roles = (request.target, request.weight, request.offset, request.predictions)
        _require_columns(decision, Header.of_table(names, datasets[0].n_rows, *roles))
        for method in (job["method"] for job in request.planned_jobs()):
            if METHODS[method].needs_target and request.target is None:
                raise InputError("target_required", f"{method!r} needs true values. Add 'target'.")
    return [one.id for one in datasets]


def _require_columns(decision: DecisionRule, header: Header) -> None:
    """No version has a feature that the dataset lacks, so such a name is a slip."""
    named: dict[str, list[str | int]] = {
        "protected": [name for entry in decision.protected for name in columns_of(entry)],
        "reason_codes": [name for one in decision.reason_codes for name in one.features],
        "mutable": list(decision.mutable or ()),
    }
    for part, names in named.items():
        header.columns_for([name for name in names if isinstance(name, str)], part)
