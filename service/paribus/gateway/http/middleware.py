"""What every request passes through. It is plain ASGI, as most requests are cheap polls."""

import logging
import random
import re
import time
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from paribus.config import logs
from paribus.config.settings import Settings
from paribus.gateway.http.access import foreign_request, header
from paribus.gateway.http.errors import problem_reply
from paribus.gateway.http.metrics import Metrics
from paribus.schemas.problems import Problem
from paribus.schemas.records import Dataset, Job, Model

log = logging.getLogger(__name__)

_REQUEST_ID = re.compile(rb"[\w.-]{1,64}")
_ID_FIELDS = {kind.prefix: f"{kind.kind}_id" for kind in (Model, Dataset, Job)}
_RECORD_ID = re.compile(rf"/({'|'.join(_ID_FIELDS)})[0-9a-f]{{24}}\b")
_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_FAILED = Problem.of(
    "internal_error", "The gateway failed. Its log has the cause; please report it."
)


class RequestMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics
        self._has_keys, self._any_host = settings.identifies_callers, settings.allow_anonymous

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, request_id, head = time.perf_counter(), _request_id(scope), dict[str, Any]()
        logs.request_id.set(request_id.decode())

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
                head.update(message)
            await send(message)

        refusal = None if self._has_keys else foreign_request(scope, self._any_host)
        try:
            await (problem_reply(refusal) if refusal else self._app)(scope, receive, send_with_id)
        except Exception:
            log.exception("An error was not foreseen")
            if not head:
                await problem_reply(_FAILED)(scope, receive, send_with_id)
        if head:
            self._record(scope, head, time.perf_counter() - started)

    def _record(self, scope: Scope, head: Message, seconds: float) -> None:
        # Only the route's pattern is used, since a client may put anything in a path or a query.
        route, status = getattr(scope.get("route"), "path", "other"), head["status"]
        method = scope["method"] if scope["method"] in _METHODS else "other"
        self._metrics.observe(method, route, status, seconds)
        is_routine = method == "GET" and (status < 400 or status == 409 or route == "/readyz")
        level = logging.DEBUG if is_routine else logging.INFO
        if not log.isEnabledFor(level):
            return
        named = _RECORD_ID.search((header(head, b"location") or b"").decode() or scope["path"])
        facts = logs.fields(
            method=method,
            route=route,
            status=status,
            seconds=round(seconds, 4),
            tenant=scope.get("paribus.tenant"),
            code=scope.get("paribus.problem"),
            **({_ID_FIELDS[named[1]]: named[0][1:]} if named else {}),
        )
        log.log(level, "Request", extra=facts)


def _request_id(scope: Scope) -> bytes:
    given = header(scope, b"x-request-id")
    return given if given and _REQUEST_ID.fullmatch(given) else b"%016x" % random.getrandbits(64)
