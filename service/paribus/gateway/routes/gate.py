"""/v1/gate"""

from fastapi import APIRouter

from paribus.gateway.context import Call
from paribus.gateway.gate import decide
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.schemas.gate import GateDecision, GateRequest

router = APIRouter(prefix="/v1/gate", tags=["Subscriptions"], route_class=JsonRoute)

_PROBLEMS = problem_replies(
    _403="The operator does not allow the registered model.",
    _404="MLflow has no such version.",
    _413="The body is too large.",
    _507="The storage is full.",
)


@router.post("", responses=_PROBLEMS)
async def ask_gate(call: Call, request: GateRequest) -> GateDecision:
    """Judge a version by the findings of its subscribed jobs. Ask again while it is `pending`.

    Jobs that are missing or out of date are started, once.
    """
    return await decide(call, request)
