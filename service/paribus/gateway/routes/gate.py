"""/v1/gate"""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from paribus.gateway.context import Call
from paribus.gateway.gate.deciding import decide
from paribus.gateway.gate.evidence import evidence_chunks
from paribus.gateway.http.bodies import JsonRoute
from paribus.gateway.http.errors import problem_replies
from paribus.gateway.routes.results import attachment, stream
from paribus.schemas.gate import GateDecision, GateRequest, Outcome, StoredDecision
from paribus.schemas.records import Page
from paribus.schemas.requests import PageQuery
from paribus.store.sieve import Sieve, entry

router = APIRouter(prefix="/v1/gate", tags=["Gate"], route_class=JsonRoute)

_PROBLEMS = problem_replies(
    _403="Only an admin may waive a finding, or the operator does not allow the registered model.",
    _404="There is no such job or model, or MLflow has no such version.",
    _409="A job was deleted while it was judged.",
    _413="The body is too large, or the tenant's quota is used up.",
    _507="The storage is full.",
)
_NOT_FOUND = problem_replies(_404="There is no such decision.")


class DecisionPageQuery(PageQuery):
    status: Outcome | None = None
    uri: str | None = None
    """A registered version, as `models:/NAME/VERSION`."""
    model: str | None = None
    """An id, `name` for all its versions, or `name:version`. The model may have been deleted."""
    sha256: str | None = None
    """The SHA-256 hash of the model's file."""
    job: str | None = None
    """The id of a job that the decision rests on."""

    def matches(self, decision: StoredDecision) -> bool:
        model = decision.model
        spellings = (model.id, model.name, f"{model.name}:{model.version}") if model else ()
        return (
            self.status in (None, decision.status)
            and self.uri in (None, decision.uri)
            and self.model in (None, *spellings)
            and self.sha256 in (None, model and model.sha256)
            and self.job in (None, *(check.job for check in decision.checks))
            and self.finds(decision)
        )

    @property
    def sieve(self) -> Sieve:
        given = self.model_dump(include={"status", "uri", "sha256", "job"}, exclude_none=True)
        texts = [[entry(*one)] for one in given.items()]
        if self.model is not None:
            texts.append([entry("id", self.model), entry("name", self.model.partition(":")[0])])
        return Sieve(texts=texts)


@router.post("", responses=_PROBLEMS)
async def ask_gate(call: Call, request: GateRequest) -> GateDecision:
    """Judge a model by the findings of its jobs. Ask again while the status is `pending`.

    A version's subscribed jobs are started if they are missing or out of date. Every other answer
    is stored, and what it rests on is kept. An unchanged case gives the stored decision again.
    """
    return await decide(call, request)


@router.get("/decisions")
async def list_decisions(
    call: Call, query: Annotated[DecisionPageQuery, Query()]
) -> Page[StoredDecision]:
    """List the gate's decisions, newest first."""
    return await call.services.records.page(
        call.tenant, StoredDecision, query.matches, query.limit, query.cursor, query.sieve
    )


@router.get("/decisions/{id}", responses=_NOT_FOUND)
async def get_decision(call: Call, id: str) -> StoredDecision:
    return await call.get(StoredDecision, id)


@router.get(
    "/decisions/{id}/evidence",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}}
    | _NOT_FOUND
    | problem_replies(_500="A stored result is damaged or missing, or cannot be drawn."),
)
async def get_evidence(call: Call, id: str) -> Response:
    """The decision, its reports, a model card and a manifest, which `paribus verify` checks."""
    decision = await call.get(StoredDecision, id)
    chunks = await evidence_chunks(call, decision.id)
    await call.services.records.audit(call.tenant, "gate.evidence_read", decision.id)
    return stream(call, chunks, "zip", attachment(decision.id, "zip"))
