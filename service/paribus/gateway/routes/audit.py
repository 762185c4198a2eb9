"""/v1/audit"""

import json
from collections.abc import AsyncIterator
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from paribus.gateway.context import Call
from paribus.gateway.http.errors import problem_replies
from paribus.schemas.audit import AuditEntry, AuditFilter, canonical
from paribus.schemas.records import Page
from paribus.schemas.tidy_csv import csv_line

router = APIRouter(prefix="/v1/audit", tags=["Audit"])

_PROBLEMS = problem_replies(_500="A file of old entries is damaged or missing.")
_MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}


class AuditPageQuery(AuditFilter):
    limit: int = Field(default=50, ge=1, le=1000)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""


class AuditExportQuery(AuditFilter):
    format: Literal["jsonl", "csv"] = "jsonl"
    after: int = Field(default=0, ge=0, lt=10**15)
    """The `id` of the last entry that you already have."""


@router.get("", response_model=Page[AuditEntry], responses=_PROBLEMS)
async def list_audit_entries(call: Call, query: Annotated[AuditPageQuery, Query()]) -> Response:
    """Every change, decision, refusal of a role and reading of rows, newest first."""
    cursor = None if query.cursor is None else int(query.cursor)
    lines, cursor = await call.services.audit.page(call.tenant, query, query.limit, cursor)
    # The lines are passed on as they were hashed.
    body = f'{{"items":[{",".join(lines)}],"next_cursor":{json.dumps(cursor and str(cursor))}}}'
    return Response(body, media_type="application/json")


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}, **_PROBLEMS},
)
async def export_audit_log(call: Call, query: Annotated[AuditExportQuery, Query()]) -> Response:
    """The log as one file, oldest first. `paribus audit verify` checks the chain of a `jsonl`."""
    batches = await call.services.audit.export(call.tenant, query, query.after)
    # Once the reply has begun, a failure can only cut it off, and so cannot name its cause.
    first = await anext(batches, list[str]())
    spell = _as_csv if query.format == "csv" else "{}\n".format

    async def chunks() -> AsyncIterator[str]:
        if query.format == "csv":
            yield csv_line(AuditEntry.model_fields)
        yield "".join(map(spell, first))
        async for lines in batches:
            yield "".join(map(spell, lines))

    headers = {"Content-Disposition": f'attachment; filename="audit.{query.format}"'}
    return StreamingResponse(chunks(), headers=headers, media_type=_MEDIA_TYPES[query.format])


def _as_csv(line: str) -> str:
    entry = json.loads(line)
    entry["details"] = canonical(entry["details"])
    return csv_line(str(entry[name] or "") for name in AuditEntry.model_fields)
