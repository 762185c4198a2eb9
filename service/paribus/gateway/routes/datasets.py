"""/v1/datasets"""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, Json, WithJsonSchema

from interpret_core.errors import InputError, listing
from interpret_core.tables import ColumnType, ReadOptions, preview
from interpret_core.tables.stored_rows import find_rows
from paribus.gateway.context import Call
from paribus.gateway.dataset_sources import copy_table
from paribus.gateway.http.bodies import json_reply
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.idempotency import IdempotencyKey
from paribus.gateway.registration import convert_table
from paribus.gateway.routes import uploads
from paribus.schemas.records import Dataset, DatasetSource, Page
from paribus.schemas.requests import Strict, UploadPageQuery, UploadQuery

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"])

_ROWS_BYTES = 4 * 2**20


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
    offset: int = Field(default=0, ge=0, description="How many rows to skip.")
    column: str | None = Field(default=None, description="A column in which to look for `value`.")
    value: str | None = Field(
        default=None,
        max_length=1000,
        description="With `column`, only the rows whose cell is spelt like this, such as an id.",
    )
    spellings: bool = Field(
        default=True,
        description="Whether a cell such as `01067`, `None`, `yes` or a date is given as the file "
        "spelt it. Otherwise each cell is the value that was read.",
    )


class Rows(BaseModel):
    rows: list[dict[str, Any]]
    positions: list[int] = Field(description="Each row's place in the dataset, counted from 0.")
    truncated: bool = Field(
        default=False, description="Whether rows were left out to keep the reply within 4 MiB."
    )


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
    with services.upload_places.take(call.tenant), services.blobs.scratch() as folder:
        uploaded, stored = folder / "upload", folder / "table"
        name, labels, uri, options, choice = await uploads.receive(call, request, query, uploaded)
        if options:
            raise InputError(
                "invalid_request", f"Only a model takes {listing(options)}. Remove it."
            )
        keyed = await uploads.keyed(call, Dataset, idempotency_key, query, uploaded)
        if earlier := await services.records.earlier(Dataset, keyed):
            return await call.created(earlier, 201)
        source = None if uri is None else DatasetSource(uri=uri, **choice)
        if source:
            await services.limiters.imports.run(
                call.tenant, copy_table, services.settings, call.tenant, source, uploaded
            )
        facts = await convert_table(call, uploaded, stored, query)
        facts |= {"labels": labels, "source": source and source.model_dump()}
        dataset = await services.uploads.add(
            call.tenant,
            Dataset,
            name,
            uploaded,
            stored,
            facts,
            request=keyed,
            temporary=query.temporary,
        )
    return await call.created(dataset, 201)


@router.get("")
async def list_datasets(call: Call, query: Annotated[UploadPageQuery, Query()]) -> Page[Dataset]:
    """The datasets, newest first."""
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
    """Some of the rows. Sent to `/v1/explanations`, each means what it means in a job."""
    if (query.column is None) != (query.value is None):
        raise InputError("invalid_request", "Give both 'column' and 'value', or neither.")
    fields = await call.services.records.fields(call.tenant, Dataset, id)

    def read() -> Response:
        with call.services.blobs.checked(fields) as file:
            wanted: Sequence[int] = range(Dataset.from_fields(fields).n_rows)
            if query.column is not None and query.value is not None:
                wanted = find_rows(file, query.column, query.value, query.offset + query.limit)
            wanted = wanted[query.offset :][: query.limit]
            rows = preview(file, wanted, spellings=query.spellings, most_bytes=_ROWS_BYTES)
        positions = list(wanted[: len(rows)])
        return json_reply(Rows(rows=rows, positions=positions, truncated=len(rows) < len(wanted)))

    reply = await call.services.limiters.previews.run(call.tenant, read)
    await call.services.records.audit(
        call.tenant, "dataset.rows_read", fields["id"], limit=query.limit, offset=query.offset
    )
    return reply


@router.delete("/{id}", status_code=204, responses=uploads.DELETE_PROBLEMS)
async def delete_dataset(call: Call, id: uploads.Reference) -> None:
    """The results of its finished jobs stay."""
    await call.delete(Dataset, id)
