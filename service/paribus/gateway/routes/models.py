"""/v1/models"""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import field_validator

from interpret_core.errors import InputError, listing
from interpret_core.models.info import ModelOptions
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.rule_checks import check_rule
from interpret_core.types import Label
from paribus.gateway.context import Call
from paribus.gateway.http import examples
from paribus.gateway.http.access import needs
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.idempotency import IdempotencyKey
from paribus.gateway.registration import fetch_model, register_endpoint, register_model
from paribus.gateway.registry_versions import Version
from paribus.gateway.routes import uploads
from paribus.gateway.submission import inspected
from paribus.gateway.subscribed import with_registry_rule
from paribus.gateway.waiting import Prefer
from paribus.schemas.records import Model, ModelStatus, Page
from paribus.schemas.requests import EndpointRequest, UploadPageQuery, UploadQuery
from paribus.schemas.spelling import parse_labels

router = APIRouter(prefix="/v1/models", tags=["Models"])


class ModelQuery(ModelOptions, UploadQuery):
    @field_validator("classes", mode="before")
    @classmethod
    def _typed(cls, spelt: list[str] | None) -> list[Label] | None:
        return None if spelt is None else parse_labels(spelt)


class ModelPageQuery(UploadPageQuery):
    status: ModelStatus | None = None


def _request_body() -> dict[str, Any]:
    extra = uploads.request_body("models:/churn/3", "models:/churn@champion")
    as_json = extra["requestBody"]["content"]["application/json"]
    server = {"$ref": "#/components/schemas/EndpointRequest"}
    as_json["schema"] = {"anyOf": [as_json["schema"], server]}
    as_json["examples"]["a model server"] = {"value": examples.ENDPOINT_REQUEST}
    extra["requestBody"]["description"] += " For a model server, its `endpoint` in JSON."
    return extra


@router.post(
    "",
    status_code=201,
    response_model=Model,
    responses=uploads.CREATE_PROBLEMS,
    openapi_extra=_request_body(),
)
async def create_model(
    call: Call,
    request: Request,
    query: Annotated[ModelQuery, Query()],
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Register a model's file or a zip of its MLflow folder, or import one from MLflow.

    A model may also stay on its own server, at an `endpoint`. Jobs may name it at once.
    """
    with call.services.upload_places.take(call.tenant), call.services.blobs.scratch() as folder:
        file, source, rule = folder / "upload", None, None
        name, labels, uri, options, choice = await uploads.receive(call, request, query, file)
        if choice:
            raise InputError(
                "invalid_request", f"Only a dataset takes {listing(choice)}. Remove it."
            )
        keyed = await uploads.keyed(call, Model, idempotency_key, query, file)
        if earlier := await call.services.records.earlier(Model, keyed):
            return await call.created(earlier, 201, prefer)
        if "endpoint" in (body := await to_thread.run_sync(uploads.json_fields, file)):
            server = uploads.validated(EndpointRequest, {"name": name} | options | body)
            model = await register_endpoint(call, server, labels, file, keyed, query.temporary)
            return await call.created(model, 201, prefer)
        if uri is not None:
            file, source = await fetch_model(call, uri, folder)
            if source.registered_model and source.version:
                version = await Version.read(call.services, source.registered_model, source.version)
                rule = version.decision(None)
        model = await register_model(
            call,
            file,
            name,
            labels,
            source,
            ModelOptions(**options),
            request=keyed,
            temporary=query.temporary,
        )
    return await call.created(await with_registry_rule(call, model, rule), 201, prefer)


@router.get("")
async def list_models(call: Call, query: Annotated[ModelPageQuery, Query()]) -> Page[Model]:
    """List your models, newest first."""
    return await call.page(Model, query)


@router.get("/{id}", responses=uploads.NOT_FOUND)
async def get_model(call: Call, id: uploads.Reference, prefer: Prefer = None) -> Model:
    return await call.get(Model, id, prefer)


async def set_decision(call: Call, id: uploads.Reference, rule: DecisionRule) -> Model:
    """State the model's decision rule, which its jobs and explanations then follow.

    It replaces the whole of an earlier rule. Jobs that were submitted before keep theirs.
    """
    model = await call.get(Model, id)
    check_rule(rule, await inspected(call, model))
    return await call.services.uploads.set_decision(call.tenant, model.id, rule)


router.add_api_route(
    "/{id}/decision",
    set_decision,
    methods=["PUT"],
    responses=uploads.NOT_FOUND
    | problem_replies(_413="The body is too large, or the tenant's quota is used up."),
    openapi_extra=needs("admin"),
    route_class_override=JsonRoute,
)


@router.delete(
    "/{id}/decision", status_code=204, responses=uploads.NOT_FOUND, openapi_extra=needs("admin")
)
async def delete_decision(call: Call, id: uploads.Reference) -> None:
    """Remove the rule that was set on this model. Any rule from the registry counts again."""
    await call.services.uploads.set_decision(call.tenant, (await call.get(Model, id)).id, None)


@router.delete("/{id}", status_code=204, responses=uploads.DELETE_PROBLEMS)
async def delete_model(call: Call, id: uploads.Reference) -> None:
    """Delete the model. The results of its finished jobs stay."""
    await call.delete(Model, id)
