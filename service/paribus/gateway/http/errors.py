"""Every failure as a problem reply, the framework's own included."""

import logging
import re
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from redis import RedisError, ResponseError
from redis.exceptions import OutOfMemoryError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from interpret_core.errors import InputError, describe_violations, suggestion, violations
from interpret_core.methods import METHODS
from paribus.schemas.problems import Problem, Unavailable, Violation
from paribus.store.blobs import DISK_FULL

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"
_HEADERS = {
    "result_not_ready": {"Retry-After": "1"},
    "unavailable": {"Retry-After": "1"},
    "registry_unavailable": {"Retry-After": "5"},
    "too_many_jobs": {"Retry-After": "5"},
    "too_many_uploads": {"Retry-After": "1"},
    "unauthorized": {"WWW-Authenticate": "Bearer"},
}
_EXPECTED = (
    InputError,
    Unavailable,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    RedisError,
    OSError,
)
_HTTP_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
_JOB_OUTPUT = re.compile(r"/v1/jobs/([A-Za-z0-9_]+)/(report|result|plot|rows)$")


def problem_replies(**meanings: str) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's description of error replies, from `_404="meaning"`."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status.lstrip("_"): {"description": meaning, "content": content}
        for status, meaning in meanings.items()
    }


UNAUTHORIZED = problem_replies(_401="The API key is missing or wrong.")


def problem_reply(problem: Problem) -> Response:
    return Response(
        problem.model_dump_json(), problem.status, _HEADERS.get(problem.code), PROBLEM_JSON
    )


def install_handlers(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        problem = _as_problem(request, error)
        request.scope["paribus.problem"] = problem.code
        if page := _page_instead(request, error):
            return RedirectResponse(page, 303)
        reply = problem_reply(problem)
        if problem.code == "method_not_allowed":
            reply.headers["Allow"] = ", ".join(_allowed_methods(request))
        return reply

    for kind in _EXPECTED:
        app.add_exception_handler(kind, handle)


def _page_instead(request: Request, error: Exception) -> str | None:
    """A browser that opens a job's output or a wrong address gets a page that says why."""
    if request.method != "GET" or "application/xhtml+xml" not in request.headers.get("accept", ""):
        return None
    if found := _JOB_OUTPUT.search(path := request.scope["path"]):
        return f"../../../jobs/{found[1]}"
    is_unknown = isinstance(error, HTTPException) and error.status_code == 404
    depth = request.scope.get("raw_path", path.encode()).count(b"/") - 1
    return f"{'../' * depth}not-found" if is_unknown else None


def _as_problem(request: Request, error: Exception) -> Problem:
    match error:
        case InputError():
            return Problem.of_error(error)
        case Unavailable():
            return Problem.of(error.code, error.message)
        case RequestValidationError():
            return _invalid_request(request, error)
        case HTTPException(status_code=404):
            return Problem.of("not_found", "There is no such route. /docs lists them all.")
        case HTTPException(status_code=405):
            allowed = " or ".join(_allowed_methods(request))
            return Problem.of("method_not_allowed", f"This route takes {allowed} only.")
        case HTTPException():
            return Problem.of("bad_request", f"{error.detail}")
        case ClientDisconnect():
            return Problem.of("bad_request", "The body ended early. Send it again.")
    if _is_full(error):
        log.error("Storage is full: %s", type(error).__name__)
        return Problem.of(
            "storage_full", "The service's storage is full. Delete what is not needed."
        )
    # The text of Redis's replies may quote a command, and so a record.
    cause = type(error).__name__ if isinstance(error, ResponseError) else error
    log.error("The store failed: %s", cause)
    return Problem.of("unavailable", "The service cannot reach its store. Try again shortly.")


def _is_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in DISK_FULL
    return isinstance(error, OutOfMemoryError) or "No space left on device" in str(error)


def _invalid_request(request: Request, error: RequestValidationError) -> Problem:
    errors = [{**one, "loc": one["loc"][1:]} for one in error.errors()]
    if errors[0]["type"] in ("union_tag_invalid", "union_tag_not_found"):
        advice = suggestion(errors[0]["ctx"].get("tag", ""), METHODS)
        place = (*errors[0]["loc"], "method")
        errors = [{"type": "missing", "loc": place, "msg": f"Not a known method. {advice[:-1]}"}]
    given: Any = dict(request.query_params) | dict(request.headers)
    if error.errors()[0]["loc"][0] == "body":
        given = error.body
    found = [
        Violation(pointer=path, detail=text) for path, text in violations(errors, given).items()
    ]
    return Problem.of("invalid_request", describe_violations(errors, given), found[:100])


def _allowed_methods(request: Request) -> list[str]:
    return [
        method
        for method in _HTTP_METHODS
        if any(
            route.matches({**request.scope, "method": method})[0] is Match.FULL
            for route in request.app.routes
        )
    ]
