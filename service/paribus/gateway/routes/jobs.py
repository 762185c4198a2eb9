"""/v1/jobs"""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import StrictBool

from interpret_core.errors import InputError
from paribus.gateway.context import Call
from paribus.gateway.deliveries.triggers import is_job_key
from paribus.gateway.http.bodies import JsonRoute, json_reply
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import JOB_REQUESTS
from paribus.gateway.http.idempotency import IdempotencyKey
from paribus.gateway.job_lists import JobPageQuery, find_jobs
from paribus.gateway.submission import submit
from paribus.gateway.waiting import Prefer
from paribus.schemas.records import Job, Page
from paribus.schemas.requests import AnyJobRequest, Strict

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"], route_class=JsonRoute)

_NOT_FOUND = problem_replies(_404="There is no such job, or it has expired.")
_SUBMIT_PROBLEMS = problem_replies(
    _403="The operator does not allow the callback's host, or the model's registry.",
    _404="There is no such model or dataset.",
    _413="The body is too large, or the tenant's quota is used up.",
    _429="The tenant has too many unfinished jobs.",
    _507="The storage is full.",
)


class JobChange(Strict):
    keep: StrictBool
    """Whether to keep the job. With `false` it stays kept if its `kept_for` has another reason."""


@router.post("", status_code=202, response_model=Job, responses=_SUBMIT_PROBLEMS)
async def create_job(
    call: Call,
    request: Annotated[AnyJobRequest, Body(discriminator="method", openapi_examples=JOB_REQUESTS)],
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queue an explanation. `Location` is where to poll."""
    if idempotency_key and is_job_key(idempotency_key):
        # The gate finds a subscription's jobs by their keys, and would judge this one instead.
        message = "That Idempotency-Key is reserved for a subscription's job. Use another."
        raise InputError("invalid_request", message)
    return await call.created(await submit(call, request, idempotency_key), 202, prefer)


@router.get("")
async def list_jobs(call: Call, query: Annotated[JobPageQuery, Query()]) -> Page[Job]:
    """List your jobs, newest first."""
    return await find_jobs(call, query)


@router.get("/{id}", response_model=Job, responses=_NOT_FOUND)
async def get_job(call: Call, id: str, prefer: Prefer = None) -> Response:
    return json_reply(await call.get(Job, id, prefer))


@router.patch("/{id}", responses=_NOT_FOUND | problem_replies(_413="The body is too large."))
async def update_job(call: Call, id: str, change: JobChange) -> Job:
    """Keep a job and its result for good, or let them expire again. Releasing needs an admin."""
    if not change.keep:
        await call.require("admin", "Releasing a job", (await call.get(Job, id)).id)
    return await call.services.records.keep(call.tenant, id, change.keep)


@router.post("/{id}/cancel", responses=_NOT_FOUND)
async def cancel_job(call: Call, id: str) -> Job:
    """Stop a job. If it has already ended, it stays as it is."""
    return await call.services.records.cancel(call.tenant, id)


@router.delete("/{id}", status_code=204, responses=_NOT_FOUND)
async def delete_job(call: Call, id: str) -> None:
    """Delete the job and its result, and stop it if it runs.

    A temporary model or dataset is deleted too, if this was its last job. Only an admin may delete
    a job that is kept.
    """
    await call.delete(Job, id)
