"""/v1/jobs"""

from contextlib import suppress
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Body, Header, Query, Response
from redis import RedisError

from paribus.gateway.context import Call
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import JOB_REQUESTS
from paribus.gateway.submission import submit
from paribus.gateway.waiting import Prefer
from paribus.schemas.records import Job, JobStatus
from paribus.schemas.requests import AnyJobRequest, AnyResult, Page, PageQuery, Strict, json_reply
from paribus.schemas.tidy_csv import result_as_csv

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"], route_class=JsonRoute)

_NOT_FOUND = problem_replies(_404="There is no such job, or it has expired.")
_SUBMIT_PROBLEMS = problem_replies(
    _403="The operator does not allow the callback's host, or the model's registry.",
    _404="There is no such model or dataset.",
    _413="The body is too large, or the tenant's quota is used up.",
    _429="The tenant has too many unfinished jobs.",
    _507="The storage is full.",
)
_RESULT_REPLIES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {"schema": {"type": "string"}}}},
    **_NOT_FOUND,
    **problem_replies(_409="`result_not_ready` while the job runs; `no_result` if none will come."),
}

IdempotencyKey = Annotated[
    str | None,
    Header(
        max_length=255, description="A repeat with the same key and body gives the first job again."
    ),
]


class JobPageQuery(PageQuery):
    status: JobStatus | None = None
    method: str | None = None
    model: str | None = None
    """A model's id."""
    dataset: str | None = None
    """A dataset's id."""


class ResultQuery(Strict):
    format: Literal["json", "csv"] = "json"


@router.post("", status_code=202, response_model=Job, responses=_SUBMIT_PROBLEMS)
async def create_job(
    call: Call,
    request: Annotated[AnyJobRequest, Body(discriminator="method", openapi_examples=JOB_REQUESTS)],
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queue an explanation. `Location` is where to poll."""
    job = await submit(call, request, idempotency_key)
    with suppress(RedisError):  # the job is accepted, whatever happens during the wait
        job = job if prefer is None else await _read(call, job.id, prefer)
    return json_reply(job, 202, f"/v1/jobs/{job.id}")


@router.get("")
async def list_jobs(call: Call, query: Annotated[JobPageQuery, Query()]) -> Page[Job]:
    """Newest first."""
    items, cursor = await call.parts.catalogue.page(
        call.tenant, Job, query.admits, query.limit, query.cursor
    )
    return Page(items=items, next_cursor=cursor)


@router.get("/{id}", response_model=Job, responses=_NOT_FOUND)
async def get_job(call: Call, id: str, prefer: Prefer = None) -> Response:
    return json_reply(await _read(call, id, prefer))


@router.get("/{id}/result", response_model=AnyResult, responses=_RESULT_REPLIES)
async def get_result(
    call: Call, id: str, query: Annotated[ResultQuery, Query()], prefer: Prefer = None
) -> Response:
    job = await _read(call, id, prefer)
    result = await call.parts.catalogue.result(job)
    if query.format == "json":
        return Response(result, media_type="application/json")
    table = await to_thread.run_sync(
        result_as_csv, job.method, result, limiter=call.parts.heavy_work
    )
    headers = {"Content-Disposition": f'attachment; filename="{job.id}.csv"'}
    return Response(table, headers=headers, media_type="text/csv")


@router.post("/{id}/cancel", responses=_NOT_FOUND)
async def cancel_job(call: Call, id: str) -> Job:
    """A job that has ended stays as it is."""
    return await call.parts.catalogue.cancel(call.tenant, id)


@router.delete("/{id}", status_code=204, responses=_NOT_FOUND)
async def delete_job(call: Call, id: str) -> None:
    """Delete the job and its result, and stop it if it runs."""
    await call.parts.catalogue.delete(call.tenant, Job, id)


async def _read(call: Call, job_id: str, prefer: str | None) -> Job:
    parts, tenant = call
    if prefer is None:
        return await parts.catalogue.get(tenant, Job, job_id)
    return await parts.endings.wait(
        prefer,
        job_id,
        lambda: parts.catalogue.get(tenant, Job, job_id),
        lambda job: bool(job.finished_at),
    )
