"""Probes."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from interpret_core.errors import InputError
from paribus.gateway.errors import problem_replies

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
    if not await request.app.state.parts.catalogue.live_workers():
        raise InputError("unavailable", "No worker is alive. Start one with `paribus worker`.")
    return Health(status="ok")
