"""/v1/webhooks/mlflow, which takes a signature in place of a key."""

import hmac
import time
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Security
from fastapi.security import APIKeyHeader
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from interpret_core.errors import InputError, describe_violations
from paribus.gateway.context import Services
from paribus.gateway.http.access import header, signature
from paribus.gateway.http.bodies import read_body
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.mlflow.addresses import is_own_workspace, matches, may_reach
from paribus.schemas.subscriptions import Subscription
from paribus.store.actors import acting, service_actor
from paribus.store.subscriptions import Sighting

router = APIRouter(prefix="/v1/webhooks", tags=["Subscriptions"])

_FRESH_SECONDS = 300
# No other event starts anything, so the tags that Paribus sets cannot.
_NEW_VERSION, _ALIAS_MOVED = ("model_version", "created"), ("model_version_alias", "created")
_SIGNED = APIKeyHeader(
    name="X-MLflow-Signature",
    scheme_name="MlflowSignature",
    description="MLflow's signature, sent with `X-MLflow-Delivery-Id` and `X-MLflow-Timestamp`.",
    auto_error=False,
)


class _Event(BaseModel):
    entity: str
    action: str
    data: dict[str, Any]
    timestamp: AwareDatetime | None = None
    workspace: str | None = None


class _Version(BaseModel):
    name: str
    version: int = Field(ge=1, lt=10**9)
    alias: str | None = None


_EXAMPLE = {
    "entity": "model_version",
    "action": "created",
    "data": {"name": "churn", "version": "3"},
}
_SCHEMA = _Event.model_json_schema() | {"title": "MlflowEvent"}
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": _SCHEMA, "example": _EXAMPLE}},
}


@router.post(
    "/mlflow",
    status_code=204,
    dependencies=[Security(_SIGNED)],
    openapi_extra={"requestBody": _BODY},
    responses=problem_replies(
        _401="The signature is missing, wrong or stale.",
        _413="The body is too large.",
        _507="The storage is full.",
    ),
)
async def receive_mlflow_event(request: Request) -> None:
    """Receive an event from MLflow. It is stored before the reply, and acted on afterwards."""
    services: Services = request.app.state.services
    delivery, body = await _verified(services, request)
    acting.set(service_actor("mlflow"))
    try:
        event = _Event.model_validate_json(body)
        if (kind := (event.entity, event.action)) not in (_NEW_VERSION, _ALIAS_MOVED):
            return
        about = _Version.model_validate(event.data)
    except ValidationError as error:
        faults = describe_violations(error.errors(), {})
        raise InputError("invalid_request", f"The body is not MLflow's event. {faults}") from None
    if not is_own_workspace(event.workspace) or (kind == _ALIAS_MOVED and not about.alias):
        return
    alias = about.alias if kind == _ALIAS_MOVED else None
    sent = int(event.timestamp.timestamp() * 1000) if event.timestamp else None
    sighting = Sighting(about.name, about.version, alias, sent, event=delivery)
    store = services.subscriptions
    for one in await store.watching(partial(matches, name=about.name)):
        is_wanted = Subscription.from_fields(one).alias == alias
        if is_wanted and may_reach(services.settings, one["tenant"], about.name):
            await store.trigger(one, "webhook", [sighting])


async def _verified(services: Services, request: Request) -> tuple[str, bytes]:
    given, delivery, sent = (
        header(request.scope, b"x-mlflow-" + name) or b""
        for name in (b"signature", b"delivery-id", b"timestamp")
    )
    refusal = InputError(
        "bad_signature",
        "The signature is missing or wrong. Give MLflow's webhook the secret in "
        "PARIBUS_MLFLOW_WEBHOOK_SECRET.",
    )
    secret = services.settings.mlflow_webhook_secret
    if not (secret and given and delivery and sent.isdigit() and len(sent) < 20):
        raise refusal
    body = await read_body(request, services.settings)
    if not hmac.compare_digest(given, signature(secret.encode(), delivery, sent, body)):
        raise refusal
    if abs(time.time() - int(sent)) > _FRESH_SECONDS:
        raise InputError(
            "bad_signature",
            f"The signature's time is more than {_FRESH_SECONDS} seconds from now. Check the "
            "clocks of MLflow and the gateway.",
        )
    return delivery.hex(), body
