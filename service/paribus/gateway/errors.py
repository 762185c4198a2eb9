"""Every failure as a problem reply, the framework's own included."""

import errno
import logging
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import RedisError
from redis.exceptions import OutOfMemoryError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from interpret_core.errors import InputError, describe_violations, suggestion, violations
from interpret_core.methods import METHODS
from paribus.store.problems import Problem, Violation

log = logging.getLogger(__name__)

PROBLEM_JSON = "application/problem+json"
_TRY_AGAIN = ("result_not_ready", "unavailable")
_HTTP_METHODS = ("GET", "POST", "DELETE")


def problem_replies(**meanings: str) -> dict[int | str, dict[str, Any]]:
    """OpenAPI's description of error replies, from `_404="meaning"`."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status.lstrip("_"): {"description": meaning, "content": content}
        for status, meaning in meanings.items()
    }


def install_handlers(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        problem = _as_problem(request, error)
        headers = {"Retry-After": "1"} if problem.code in _TRY_AGAIN else {}
        if problem.code == "method_not_allowed":
            headers["Allow"] = ", ".join(_allowed_methods(request))
        return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_JSON)

    expected = (InputError, RequestValidationError, HTTPException, ClientDisconnect, RedisError)
    for kind in (*expected, OSError, Exception):
        app.add_exception_handler(kind, handle)


def _as_problem(request: Request, error: Exception) -> Problem:
    match error:
        case InputError():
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
        case OutOfMemoryError() | OSError(errno=errno.ENOSPC | errno.EDQUOT):
            log.error("Storage is full: %s", error)
            return Problem.of(
                "storage_full", "The service's storage is full. Delete what is not needed."
            )
        case RedisError() | OSError():
            log.error("The store failed: %s: %s", type(error).__name__, error)
            return Problem.of(
                "unavailable", "The service cannot reach its store. Try again shortly."
            )
    return Problem.of(
        "internal_error", "The gateway failed. Its log has the cause; please report it."
    )


def _invalid_request(request: Request, error: RequestValidationError) -> Problem:
    errors = [{**one, "loc": one["loc"][1:]} for one in error.errors()]
    if errors[0]["type"] in ("union_tag_invalid", "union_tag_not_found"):
        advice = suggestion(str(error.body.get("method", "")), METHODS)
        errors = [
            {"type": "method", "loc": ("method",), "msg": f"Not a known method. {advice[:-1]}"}
        ]
    given: Any = dict(request.query_params) | dict(request.headers)
    if error.errors()[0]["loc"][0] == "body":
        given = {"method": None} | error.body if isinstance(error.body, dict) else error.body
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
