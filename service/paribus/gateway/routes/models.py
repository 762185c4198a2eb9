"""/v1/models"""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import field_validator
from redis import RedisError

from interpret_core.models.info import ModelOptions
from interpret_core.types import Label
from paribus.gateway.context import Call
from paribus.gateway.mlflow.importing import fetch_model
from paribus.gateway.registration import register_model
from paribus.gateway.routes.uploads import (
    DELETE_PROBLEMS,
    NOT_FOUND,
    UPLOAD_PROBLEMS,
    receive,
    upload_body,
)
from paribus.gateway.waiting import Prefer
from paribus.schemas.records import Model, ModelStatus
from paribus.schemas.requests import Page, Reference, UploadPageQuery, UploadQuery, json_reply
from paribus.schemas.spelling import parse_labels

router = APIRouter(prefix="/v1/models", tags=["Models"])


class ModelQuery(ModelOptions, UploadQuery):
    @field_validator("classes", mode="before")
    @classmethod
    def _typed(cls, spelt: list[str] | None) -> list[Label] | None:
        return None if spelt is None else parse_labels(spelt)


class ModelPageQuery(UploadPageQuery):
    status: ModelStatus | None = None


@router.post(
    "",
    status_code=201,
    response_model=Model,
    responses=UPLOAD_PROBLEMS,
    openapi_extra=upload_body("models:/churn/3", "models:/churn@champion"),
)
async def create_model(
    call: Call, request: Request, query: Annotated[ModelQuery, Query()], prefer: Prefer = None
) -> Response:
    """Register a skops, LightGBM or XGBoost file, or import one from MLflow.

    Jobs may name it at once.
    """
    with call.parts.blobs.scratch() as folder:
        file, source = folder / "upload", None
        name, labels, uri, options = await receive(call, request, query, file)
        if uri is not None:
            file, source = await fetch_model(call, uri, folder)
        model = await register_model(call, file, name, labels, source, ModelOptions(**options))
    with suppress(RedisError):  # the model is registered, whatever happens during the wait
        model = await _inspected(call, model, prefer)
    return json_reply(model, 201, f"/v1/models/{model.id}")


@router.get("")
async def list_models(call: Call, query: Annotated[ModelPageQuery, Query()]) -> Page[Model]:
    """Newest first."""
    items, cursor = await call.parts.catalogue.page(
        call.tenant, Model, query.admits, query.limit, query.cursor
    )
    return Page(items=items, next_cursor=cursor)


@router.get("/{id}", responses=NOT_FOUND)
async def get_model(call: Call, id: Reference, prefer: Prefer = None) -> Model:
    return await _inspected(call, await call.parts.catalogue.get(call.tenant, Model, id), prefer)


@router.delete("/{id}", status_code=204, responses=DELETE_PROBLEMS)
async def delete_model(call: Call, id: Reference) -> None:
    """The results of its finished jobs stay."""
    await call.parts.catalogue.delete(call.tenant, Model, id)


async def _inspected(call: Call, model: Model, prefer: str | None) -> Model:
    if prefer is None:
        return model
    return await call.parts.endings.wait(
        prefer,
        model.id,
        lambda: call.parts.catalogue.get(call.tenant, Model, model.id),
        lambda latest: latest.status != "inspecting",
    )
