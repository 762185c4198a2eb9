"""/v1/usage"""

from fastapi import APIRouter

from paribus.gateway.context import Call
from paribus.schemas.usage import Usage

router = APIRouter(prefix="/v1/usage", tags=["Usage"])


@router.get("")
async def get_usage(call: Call) -> Usage:
    """What your tenant stores and has computed, beside its limits."""
    used = await call.services.records.usage(call.tenant)
    name, role = call.actor.name, call.actor.role
    return Usage(tenant=call.tenant, actor=name, role=role, read_only=role == "reader", **used)
