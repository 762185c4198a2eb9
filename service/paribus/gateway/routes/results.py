"""/v1/jobs/{id}/…: a result in each of its forms, streamed in bounded memory."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from interpret_core.display.page import POLICY
from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from paribus.gateway.context import Call
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.waiting import Prefer
from paribus.gateway.web.rendering import Format, Table
from paribus.schemas.records import Job
from paribus.schemas.requests import AnyResult, Strict
from paribus.schemas.tidy_csv import as_csv, csv_chunks
from paribus.store.results.packing import ROWS, TABLE, Packed, unpack_small, unpacked_chunks
from paribus.store.results.tables import read_batches

router = APIRouter(prefix="/v1/jobs/{id}", tags=["Jobs"])

_PROBLEMS = problem_replies(
    _404="There is no such job, or it has expired.",
    _409="`result_not_ready` while the job runs; `no_result` if none will come.",
    _500="The stored result is damaged or missing, or cannot be drawn.",
)
_MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "html": "text/html",
    "svg": "image/svg+xml",
    "png": "image/png",
    "zip": "application/zip",
}
_CSV_REPLY = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


class ResultQuery(Strict):
    format: Literal["json", "csv"] = "json"
    table: Table | None = None
    """In place of the main table, the `importances` of `shapley` or the `distributions` of `drift`.
    It is always CSV."""


class RowValuesQuery(Strict):
    format: Literal["parquet", "csv"] = "parquet"


class PlotQuery(Strict):
    format: Literal["svg", "png"] = "svg"


def _replies(*formats: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {_MEDIA_TYPES[format]: {} for format in formats}}, **_PROBLEMS}


@router.get("/result", response_model=AnyResult, responses=_CSV_REPLY | _PROBLEMS)
async def get_result(
    call: Call,
    request: Request,
    id: str,
    query: Annotated[ResultQuery, Query()],
    prefer: Prefer = None,
) -> Response:
    job = await _open(call, id, prefer)
    if query.table:
        return await _other_table(call, request, job, query.table)
    if query.format == "csv":
        return stream(call, await _table(call, request, job), "csv", attachment(job.id, "csv"))
    async with call.services.results.packed(call.tenant, job) as packed:
        if isinstance(packed, bytes) and (small := unpack_small(packed)):
            return Response(small, media_type="application/json")
        return stream(call, unpacked_chunks(packed), "json", {})


@router.get("/rows", response_class=Response, responses=_replies("parquet", "csv"))
async def get_row_values(
    call: Call, id: str, query: Annotated[RowValuesQuery, Query()], prefer: Prefer = None
) -> Response:
    """The Shapley values of all the dataset's rows, with one line for each row and output."""
    job = await _open(call, id, prefer)
    if not METHODS[job.method].has_row_values:
        having = " or ".join(name for name, plan in METHODS.items() if plan.has_row_values)
        message = f"{job.method} gives no values for each row. Submit a job of {having}."
        raise InputError("no_result", message)
    headers = attachment(f"{job.id}-rows", query.format)
    async with call.services.results.file(call.tenant, job, ROWS) as file:
        if file is None:
            raise InputError(
                "no_result",
                "The values of all rows were not kept for this job. Submit it again.",
            )
        if query.format == "csv":
            chunks = csv_chunks(*await to_thread.run_sync(read_batches, file))
        else:
            chunks = unpacked_chunks(file)
        return stream(call, chunks, query.format, headers)


@router.get("/report", response_class=Response, responses=_replies("html"))
async def get_report(call: Call, request: Request, id: str, prefer: Prefer = None) -> Response:
    """The result of any method as one page, which needs no other file and no network."""
    return await _drawn(call, request, await _open(call, id, prefer), "html")


@router.get("/plot", response_class=Response, responses=_replies("svg", "png"))
async def get_plot(
    call: Call,
    request: Request,
    id: str,
    query: Annotated[PlotQuery, Query()],
    prefer: Prefer = None,
) -> Response:
    """The charts of the result as one picture."""
    return await _drawn(call, request, await _open(call, id, prefer), query.format)


async def _open(call: Call, id: str, prefer: str | None) -> Job:
    job = await call.get(Job, id, prefer)
    if job.status == "succeeded":
        await call.audit_reading(job)
    return job


async def _table(call: Call, request: Request, job: Job) -> Iterator[bytes]:
    services, tenant = call
    async with services.results.file(tenant, job, TABLE) as file:
        if file:
            return csv_chunks(*await to_thread.run_sync(read_batches, file))
    async with services.results.packed(tenant, job) as packed:
        small = await services.limiters.small_results.run(tenant, _small_table, job.method, packed)
    if small:
        return iter([small])
    return await services.renderer.chunks(tenant, job, "csv", request.is_disconnected)


async def _other_table(call: Call, request: Request, job: Job, table: Table) -> Response:
    if table not in METHODS[job.method].result_type.tables:
        having = next(name for name, plan in METHODS.items() if table in plan.result_type.tables)
        message = f"{job.method} has no table of {table}. Submit a job of {having}."
        raise InputError("no_result", message, option="table")
    chunks = await call.services.renderer.chunks(call.tenant, job, table, request.is_disconnected)
    return stream(call, chunks, "csv", attachment(f"{job.id}-{table}", "csv"))


def _small_table(method: str, packed: Packed) -> bytes | None:
    small = unpack_small(packed)
    return small and as_csv(METHODS[method].result_type.model_validate_json(small)).encode()


async def _drawn(call: Call, request: Request, job: Job, format: Format) -> Response:
    headers = {
        "Content-Disposition": f'inline; filename="{job.id}.{format}"',
        "Content-Security-Policy": POLICY,
        "X-Content-Type-Options": "nosniff",
    }
    chunks = await call.services.renderer.chunks(call.tenant, job, format, request.is_disconnected)
    return stream(call, chunks, format, headers)


def attachment(stem: str, format: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{stem}.{format}"'}


def stream(call: Call, chunks: Iterator[bytes], format: str, headers: dict[str, str]) -> Response:
    """A chunk is made only once the client has taken the one before."""

    async def limited() -> AsyncIterator[bytes]:
        while chunk := await call.services.limiters.downloads.run(call.tenant, next, chunks, b""):
            yield chunk

    return StreamingResponse(limited(), headers=headers, media_type=_MEDIA_TYPES[format])
