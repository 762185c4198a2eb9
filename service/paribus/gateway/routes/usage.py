"""/v1/usage"""

from fastapi import APIRouter, Request

from paribus.gateway.context import Call
from paribus.schemas.usage import Usage

router = APIRouter(prefix="/v1/usage", tags=["Usage"])


@router.get("")
async def get_usage(call: Call, request: Request) -> Usage:
    """What your tenant stores and has computed, beside its limits."""
    used = await call.services.records.usage(call.tenant)
    return Usage(tenant=call.tenant, read_only=request.scope["paribus.read_only"], **used)
