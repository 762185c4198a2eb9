"""/v1/datasets"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, Json, WithJsonSchema

from interpret_core.errors import InputError, listing
from interpret_core.limits import Limits
from interpret_core.tables import ColumnType, ReadOptions, preview, read_table
from paribus.gateway.context import Call
from paribus.gateway.dataset_sources import copy_table
from paribus.gateway.http.bodies import json_reply
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.idempotency import IdempotencyKey
from paribus.gateway.routes import uploads
from paribus.schemas.records import Dataset, Page
from paribus.schemas.requests import Strict, UploadPageQuery, UploadQuery

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])

_SMALL_FILE_BYTES, _SMALL_BYTES = 2 * 2**20, 16 * 2**20


class DatasetQuery(ReadOptions, UploadQuery):
    types: Annotated[Json[dict[str, ColumnType]], WithJsonSchema({"type": "string"})] | None = (
        Field(
            default=None,
            description="The types of some columns, as a JSON object.",
            examples=['{"zip": "text"}'],
        )
    )


class RowsQuery(Strict):
    limit: int = Field(default=20, ge=1, le=1000)


class Rows(BaseModel):
    rows: list[dict[str, Any]]


@router.post(
    "",
    status_code=201,
    response_model=Dataset,
    responses=uploads.CREATE_PROBLEMS,
    openapi_extra=uploads.request_body("s3://lake/churn/holdout.parquet"),
)
async def create_dataset(
    call: Call,
    request: Request,
    query: Annotated[DatasetQuery, Query()],
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Register a table, or copy one from storage that the operator lists.

    Its format is told from its content, and `reading` says how it was read.
    """
    services = call.services
    with services.blobs.scratch() as folder:
        uploaded, stored = folder / "upload", folder / "table"
        name, labels, uri, options = await uploads.receive(call, request, query, uploaded)
        if options:
            raise InputError(
                "invalid_request", f"Only a model takes {listing(options)}. Remove it."
            )
        keyed = await uploads.keyed(call, Dataset, idempotency_key, query, uploaded)
        if earlier := await services.records.earlier(Dataset, keyed):
            return await call.created(earlier, 201)
        if uri is not None:
            await services.lanes.imports.run(
                call.tenant, copy_table, services.settings, call.tenant, uri, uploaded
            )
        facts = await _convert_in_turn(call, uploaded, stored, query)
        facts |= {"labels": labels, "source": uri and {"uri": uri}}
        dataset = await services.uploads.add(
            call.tenant, Dataset, name, uploaded, stored, facts, request=keyed
        )
    return await call.created(dataset, 201)


@router.get("")
async def list_datasets(call: Call, query: Annotated[UploadPageQuery, Query()]) -> Page[Dataset]:
    """Newest first."""
    return await call.page(Dataset, query)


@router.get("/{id}", responses=uploads.NOT_FOUND)
async def get_dataset(call: Call, id: uploads.Reference) -> Dataset:
    return await call.get(Dataset, id)


@router.get(
    "/{id}/rows",
    response_model=Rows,
    responses=uploads.NOT_FOUND | problem_replies(_500="The stored table is damaged or missing."),
)
async def get_rows(
    call: Call, id: uploads.Reference, query: Annotated[RowsQuery, Query()]
) -> Response:
    """The first rows, as the service read them."""
    fields = await call.services.records.fields(call.tenant, Dataset, id)

    def read() -> Response:
        with call.services.blobs.checked(fields) as file:
            return json_reply(Rows(rows=preview(file, query.limit)))

    return await to_thread.run_sync(read)


@router.delete("/{id}", status_code=204, responses=uploads.DELETE_PROBLEMS)
async def delete_dataset(call: Call, id: uploads.Reference) -> None:
    """The results of its finished jobs stay."""
    await call.delete(Dataset, id)


async def _convert_in_turn(
    call: Call, uploaded: Path, stored: Path, options: ReadOptions
) -> dict[str, Any]:
    """A small table does not wait for large ones. A small file may turn out to hold a large one."""
    lanes, limits = call.services.lanes, call.services.settings.file_limits
    convert = partial(_convert, uploaded, stored, options)
    if (await to_thread.run_sync(uploaded.stat)).st_size <= _SMALL_FILE_BYTES:
        tight = replace(limits, max_unpacked_bytes=min(limits.max_unpacked_bytes, _SMALL_BYTES))
        try:
            return await lanes.small_tables.run(call.tenant, convert, tight)
        except InputError as error:
            if error.code != "limit_exceeded":
                raise
    return await lanes.large_tables.run(call.tenant, convert, limits)


def _convert(uploaded: Path, stored: Path, options: ReadOptions, limits: Limits) -> dict[str, Any]:
    table = read_table(uploaded, options, limits)
    table.save(stored)
    return {
        "n_rows": table.n_rows,
        "columns": [column.model_dump() for column in table.columns],
        "reading": table.reading.model_dump(),
    }
