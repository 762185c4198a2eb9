"""/v1/jobs/{id}/report and /plot"""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from interpret_core.display.page import POLICY
from paribus.gateway.context import Call
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.waiting import Prefer
from paribus.gateway.web.rendering import Format
from paribus.schemas.records import Job
from paribus.schemas.requests import Strict

_MEDIA_TYPES = {"html": "text/html", "svg": "image/svg+xml", "png": "image/png"}
_PROBLEMS = problem_replies(
    _404="There is no such job, or it has expired.",
    _409="`result_not_ready` while the job runs; `no_result` if none will come.",
)

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


class PlotQuery(Strict):
    format: Literal["svg", "png"] = "svg"


def _replies(*formats: Format) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {_MEDIA_TYPES[format]: {} for format in formats}}, **_PROBLEMS}


@router.get("/{id}/report", response_class=Response, responses=_replies("html"))
async def get_report(call: Call, id: str, prefer: Prefer = None) -> Response:
    """The result of any method as one page, which needs no other file and no network."""
    return await _rendered(call, id, prefer, "html")


@router.get("/{id}/plot", response_class=Response, responses=_replies("svg", "png"))
async def get_plot(
    call: Call,
    id: str,
    query: Annotated[PlotQuery, Query()],
    prefer: Prefer = None,
) -> Response:
    """The charts of the result as one picture."""
    return await _rendered(call, id, prefer, query.format)


async def _rendered(call: Call, job_id: str, prefer: str | None, format: Format) -> Response:
    parts, tenant = call
    job = await parts.catalogue.get(tenant, Job, job_id)
    if prefer is not None:
        job = await parts.endings.wait(
            prefer,
            job_id,
            lambda: parts.catalogue.get(tenant, Job, job_id),
            lambda latest: bool(latest.finished_at),
        )
    result = await parts.catalogue.result(job)
    headers = {
        "Content-Disposition": f'inline; filename="{job.id}.{format}"',
        "Content-Security-Policy": POLICY,
        "X-Content-Type-Options": "nosniff",
    }
    content = await parts.renderer.render(format, job, result)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])
