"""/v1/explanations"""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from interpret_core import ShapleyResult
from interpret_core.errors import InputError
from paribus.gateway.context import Call
from paribus.gateway.http.access import needs
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import EXPLANATION_REQUESTS
from paribus.gateway.submission import require_permitted, require_usable
from paribus.schemas.explanations import USE_A_JOB, ExplanationRequest
from paribus.schemas.records import Dataset, Model
from paribus.store.work.pools import needs_of


class _Route(JsonRoute):
    if_too_large = f" A job takes any number of rows. {USE_A_JOB}"


router = APIRouter(prefix="/v1/explanations", tags=["Explanations"], route_class=_Route)

_PROBLEMS = problem_replies(
    _404="There is no such model or dataset.",
    _413="The body is too large.",
    _500="The explanation took too long, or a stored file is damaged.",
)


@router.post(
    "", response_model=ShapleyResult, responses=_PROBLEMS, openapi_extra=needs("explainer")
)
async def explain_rows(
    call: Call, request: Annotated[ExplanationRequest, Body(openapi_examples=EXPLANATION_REQUESTS)]
) -> Response:
    """The Shapley values and reasons of a few rows, at once. Nothing is stored.

    It does not wait behind jobs. The first call for a model, reference and `params` prepares what
    later ones reuse.
    """
    services, tenant = call
    if len(request.rows) > (most := services.settings.max_explanation_rows):
        raise InputError(
            "limit_exceeded",
            f"There are {len(request.rows):,} rows, and this route takes {most:,} "
            f"(PARIBUS_MAX_EXPLANATION_ROWS). {USE_A_JOB}",
        )
    require_usable(model := await call.get(Model, request.model))
    require_permitted(call, model)
    reference = await services.records.fields(tenant, Dataset, request.reference)
    by_id = request.model_copy(update={"model": model.id, "reference": reference["id"]})
    result = await services.explainers.ask(tenant, needs_of(model), by_id)
    return Response(result, media_type="application/json")
