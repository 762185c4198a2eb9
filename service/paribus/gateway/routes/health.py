"""Probes and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel
from redis import RedisError

from paribus.gateway.context import Call
from paribus.gateway.http.errors import UNAUTHORIZED, problem_replies
from paribus.schemas.problems import Unavailable

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def is_alive() -> Health:
    """The gateway answers."""
    return Health(status="ok")


@router.get("/readyz", responses=problem_replies(_503="Redis or the workers are missing."))
async def is_ready(request: Request) -> Health:
    """Redis answers and a worker is alive."""
    if not (await request.app.state.services.records.statistics()).workers:
        raise Unavailable("No worker is alive. Start one with `paribus worker`.")
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=UNAUTHORIZED)
async def get_metrics(call: Call, request: Request) -> Response:
    """For Prometheus: this gateway's requests, and the whole service's queues and jobs."""
    try:
        statistics = await call.services.records.statistics()
    except (RedisError, Unavailable):  # The requests' statistics matter most in an outage.
        statistics = None
    text = request.app.state.metrics.render(statistics, len(call.services.explainers.live()))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
