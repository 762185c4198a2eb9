"""/v1/explanations"""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from interpret_core.errors import InputError
from interpret_core.methods import METHODS
from interpret_core.planning.params import Params
from paribus.gateway.context import Call, Caller
from paribus.gateway.http.access import needs
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.http.examples import EXPLANATION_REQUESTS
from paribus.gateway.submission import (
    inspected,
    reference_header,
    require_permitted,
    require_usable,
)
from paribus.gateway.subscribed import subscribed_model
from paribus.schemas.decisions import following
from paribus.schemas.explanations import USE_A_JOB, Explanation, ExplanationRequest
from paribus.schemas.records import Dataset, Fields, Model
from paribus.store.work.pools import needs_of


class _Route(JsonRoute):
    if_too_large = f" A job takes any number of rows. {USE_A_JOB}"
    field_of_rows = "rows"


router = APIRouter(prefix="/v1/explanations", tags=["Explanations"], route_class=_Route)

_PROBLEMS = problem_replies(
    _404="There is no such model or dataset.",
    _403="The operator does not allow the model.",
    _413="The body is too large.",
    _500="The explanation took too long, or a stored file is damaged.",
)


@router.post("", response_model=Explanation, responses=_PROBLEMS, openapi_extra=needs("explainer"))
async def explain_rows(
    call: Call,
    http: Request,
    request: Annotated[ExplanationRequest, Body(openapi_examples=EXPLANATION_REQUESTS)],
) -> Response:
    """The Shapley values and reasons of a few rows, or their counterfactuals, at once.

    Nothing is stored. It does not wait behind jobs. The first call for a model, reference and
    `params` prepares what later ones reuse. The work stops if the client goes away.
    """
    services, tenant = call
    if len(request.rows) > (most := services.settings.max_explanation_rows):
        raise InputError(
            "limit_exceeded",
            f"There are {len(request.rows):,} rows, and this route takes {most:,} "
            f"(PARIBUS_MAX_EXPLANATION_ROWS). {USE_A_JOB}",
        )
    if request.model.startswith("models:/"):
        model = await subscribed_model(call, request.model)
    else:
        model = await call.get(Model, request.model)
    require_usable(model)
    require_permitted(call, model)
    reference = await services.records.fields(tenant, Dataset, request.reference)
    params = await _with_rule(call, request, model, reference)
    ids = {"model": model.id, "reference": reference["id"]}
    by_id = request.model_copy(update={**ids, "params": params, "decision": None})
    gone = asyncio.ensure_future(http.receive())
    try:
        result = await services.explainers.ask(tenant, needs_of(model), by_id, gone)
    finally:
        gone.cancel()
    return Response(result, media_type="application/json")


async def _with_rule(
    call: Caller, request: ExplanationRequest, model: Model, reference: Fields
) -> Params:
    follows = following(model, request.params, request.decision)
    if not follows.rule.stated:
        return request.params
    info = await inspected(call, model)
    # Only a model without names takes the names of its features from the table.
    table = None if info.features else Dataset.from_fields(reference)
    header = reference_header(table, (None, None, None, None)) if table else None
    params: Params = follows.apply(METHODS[request.method], request.params, info, header)[0]
    return params
