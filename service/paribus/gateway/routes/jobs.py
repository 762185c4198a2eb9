"""/v1/jobs"""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Response

from interpret_core.display.page import POLICY
from paribus.gateway.context import Call
from paribus.gateway.http.bodies import JsonRoute, json_reply
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import JOB_REQUESTS
from paribus.gateway.http.idempotency import IdempotencyKey
from paribus.gateway.submission import submit
from paribus.gateway.waiting import Prefer
from paribus.gateway.web.rendering import Format
from paribus.schemas.records import Job, JobStatus, Page
from paribus.schemas.requests import AnyJobRequest, AnyResult, PageQuery, Strict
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
_RESULT_PROBLEMS = _NOT_FOUND | problem_replies(
    _409="`result_not_ready` while the job runs; `no_result` if none will come."
)
_RESULT_REPLIES = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
_MEDIA_TYPES = {"html": "text/html", "svg": "image/svg+xml", "png": "image/png"}


class JobPageQuery(PageQuery):
    status: JobStatus | None = None
    method: str | None = None
    model: str | None = None
    """A model's id."""
    dataset: str | None = None
    """A dataset's id."""


class ResultQuery(Strict):
    format: Literal["json", "csv"] = "json"


class PlotQuery(Strict):
    format: Literal["svg", "png"] = "svg"


def _drawn_replies(*formats: Format) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {_MEDIA_TYPES[format]: {} for format in formats}}, **_RESULT_PROBLEMS}


@router.post("", status_code=202, response_model=Job, responses=_SUBMIT_PROBLEMS)
async def create_job(
    call: Call,
    request: Annotated[AnyJobRequest, Body(discriminator="method", openapi_examples=JOB_REQUESTS)],
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queue an explanation. `Location` is where to poll."""
    return await call.created(await submit(call, request, idempotency_key), 202, prefer)


@router.get("")
async def list_jobs(call: Call, query: Annotated[JobPageQuery, Query()]) -> Page[Job]:
    """Newest first."""
    return await call.page(Job, query)


@router.get("/{id}", response_model=Job, responses=_NOT_FOUND)
async def get_job(call: Call, id: str, prefer: Prefer = None) -> Response:
    return json_reply(await call.get(Job, id, prefer))


@router.get("/{id}/result", response_model=AnyResult, responses=_RESULT_REPLIES | _RESULT_PROBLEMS)
async def get_result(
    call: Call, id: str, query: Annotated[ResultQuery, Query()], prefer: Prefer = None
) -> Response:
    job = await call.get(Job, id, prefer)
    result = await call.services.records.result(job)
    if query.format == "json":
        return Response(result, media_type="application/json")
    table = await call.services.run_heavy(result_as_csv, job.method, result)
    headers = {"Content-Disposition": f'attachment; filename="{job.id}.csv"'}
    return Response(table, headers=headers, media_type="text/csv")


@router.post("/{id}/cancel", responses=_NOT_FOUND)
async def cancel_job(call: Call, id: str) -> Job:
    """A job that has ended stays as it is."""
    return await call.services.records.cancel(call.tenant, id)


@router.delete("/{id}", status_code=204, responses=_NOT_FOUND)
async def delete_job(call: Call, id: str) -> None:
    """Delete the job and its result, and stop it if it runs."""
    await call.delete(Job, id)


@router.get("/{id}/report", response_class=Response, responses=_drawn_replies("html"))
async def get_report(call: Call, id: str, prefer: Prefer = None) -> Response:
    """The result of any method as one page, which needs no other file and no network."""
    return await _drawn(call, await call.get(Job, id, prefer), "html")


@router.get("/{id}/plot", response_class=Response, responses=_drawn_replies("svg", "png"))
async def get_plot(
    call: Call, id: str, query: Annotated[PlotQuery, Query()], prefer: Prefer = None
) -> Response:
    """The charts of the result as one picture."""
    return await _drawn(call, await call.get(Job, id, prefer), query.format)


async def _drawn(call: Call, job: Job, format: Format) -> Response:
    result = await call.services.records.result(job)
    headers = {
        "Content-Disposition": f'inline; filename="{job.id}.{format}"',
        "Content-Security-Policy": POLICY,
        "X-Content-Type-Options": "nosniff",
    }
    content = await call.services.renderer.render(format, job, result)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])
