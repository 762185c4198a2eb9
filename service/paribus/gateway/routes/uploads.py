"""What the routes of models and datasets share."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import fastapi
from anyio import to_thread
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from interpret_core.models.info import ModelOptions
from interpret_core.tables.lake import Value
from paribus.gateway.context import Call
from paribus.gateway.http.bodies import is_form, receive_file
from paribus.gateway.http.errors import problem_replies
from paribus.schemas.labels import Labels, as_labels
from paribus.schemas.records import Upload
from paribus.schemas.requests import Name, UploadQuery
from paribus.store.blobs import sha256_of
from paribus.store.records import KeyedRequest

CREATE_PROBLEMS = problem_replies(
    _403="The operator does not allow the `uri`, or the endpoint's host.",
    _404="There is nothing at the `uri`.",
    _408="The body stopped coming.",
    _413="The file is too large, or the tenant's quota is used up.",
    _429="The tenant has too many uploads in progress.",
    _507="The storage is full.",
)
NOT_FOUND = problem_replies(_404="There is none by that id or name.")
DELETE_PROBLEMS = NOT_FOUND | problem_replies(_409="An unfinished job or a subscription needs it.")

Reference = Annotated[
    str, fastapi.Path(description="An id, `name` for its latest version, or `name:version`.")
]

M = TypeVar("M", bound=BaseModel)

_LONGEST_IMPORT = 512 * 1024
_BINARY = {"type": "string", "format": "binary"}
_FORM = {
    "type": "object",
    "properties": {"file": _BINARY},
    "required": ["file"],
    "additionalProperties": False,
}
_ColumnName = Annotated[str, Field(max_length=1000)]
_Values = Annotated[list[Value], Field(min_length=1, max_length=1000)]


class ImportRequest(ModelOptions):
    """A file, or a folder of Parquet files, for the service to fetch.

    `features`, `classes` and `missing_value` are for a model, and take the place of the query's.
    """

    uri: str = Field(max_length=2000)
    name: Name | None = None
    """The upload's name. It overrides a `name` in the query."""
    labels: Labels = Field(default={})
    """Your own ids and notes. They are added to any `label` in the query."""
    columns: Annotated[list[_ColumnName], Field(min_length=1, max_length=20_000)] | None = None
    """For a dataset in Parquet, the columns to read, in this order."""
    where: Annotated[dict[_ColumnName, _Values], Field(max_length=100)] | None = None
    """For a dataset in Parquet, the values that a row must have in some columns. Null is a gap."""


class Received(NamedTuple):
    name: str | None
    labels: dict[str, str]
    uri: str | None
    model_options: dict[str, Any]
    dataset_options: dict[str, Any]


def request_body(*uris: str) -> dict[str, Any]:
    """For `openapi_extra`, with examples of what may be imported."""
    content = {
        "application/octet-stream": {"schema": _BINARY},
        "multipart/form-data": {"schema": _FORM},
        "application/json": {
            "schema": {"$ref": "#/components/schemas/ImportRequest"},
            "examples": {uri: {"value": {"uri": uri}} for uri in uris},
        },
    }
    description = "The file as the raw body or as the multipart field `file`, or its `uri` in JSON."
    return {"requestBody": {"required": True, "description": description, "content": content}}


async def receive(call: Call, request: Request, query: UploadQuery, file: Path) -> Received:
    """The body goes to `file`. If there is a `uri`, that is all that it held."""
    await receive_file(request, call.services.settings, file)
    asked = None if is_form(request) else await to_thread.run_sync(_as_import, file)
    labels = as_labels(query.label)
    if asked is None:
        return Received(query.name, labels, None, _options_in(query), {})
    options = _options_in(query) | _options_in(asked)
    choice = asked.model_dump(include={"columns", "where"}, exclude_none=True)
    if columns := choice.get("columns"):
        choice["columns"] = list(dict.fromkeys(columns))
    return Received(asked.name or query.name, labels | asked.labels, asked.uri, options, choice)


async def keyed(
    call: Call, kind: type[Upload], key: str | None, query: UploadQuery, body: Path
) -> KeyedRequest | None:
    if not key:
        return None
    content = await to_thread.run_sync(sha256_of, body)
    fingerprint = content + query.model_dump_json(exclude_defaults=True)
    return call.services.records.keyed(call.tenant, kind, key, fingerprint)


def _options_in(given: BaseModel) -> dict[str, Any]:
    return given.model_dump(include=set(ModelOptions.model_fields), exclude_none=True)


def json_fields(file: Path) -> dict[str, Any]:
    """Told by content: models and tables are JSON too, and `curl -d` declares a form."""
    try:
        body = from_json(file.read_bytes()) if file.stat().st_size <= _LONGEST_IMPORT else None
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _as_import(file: Path) -> ImportRequest | None:
    body = json_fields(file)
    # A table may have a column of that name. `url` is an easy slip, and is refused by name.
    address = body.get("uri", body.get("url", []) if set(body) <= {"url", "name", "labels"} else [])
    return None if isinstance(address, list | dict) else validated(ImportRequest, body)


def validated(kind: type[M], body: dict[str, Any]) -> M:
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        faults = [{**one, "loc": ("body", *one["loc"])} for one in error.errors()]
        raise RequestValidationError(faults, body=body) from None
