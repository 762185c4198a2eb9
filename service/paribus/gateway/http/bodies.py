"""Bodies of requests, read within a bound (files to disk, JSON to memory), and of replies."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.types import Message

from interpret_core.errors import InputError
from interpret_core.limits import MOST_NAME_CHARACTERS, check_name
from paribus.config.settings import Settings
from paribus.store.room import SparingFile, require_room

_WRITE_BYTES = 2**20
# A larger JSON body counts as one of its tenant's uploads, which bounds the memory for them.
_SMALL_JSON_BYTES = 2**16


async def receive_file(request: Request, settings: Settings, path: Path) -> None:
    chunks = _bounded(request, settings, "max_upload_bytes")
    with await to_thread.run_sync(SparingFile, path) as file:
        if is_form(request):
            await _receive_form(request, _sparing(chunks), file)
            return
        buffer = bytearray()
        async for chunk in chunks:
            buffer += chunk
            if len(buffer) >= _WRITE_BYTES:
                await to_thread.run_sync(file.write, buffer)
                buffer.clear()
        await to_thread.run_sync(file.write, buffer)


async def read_body(request: Request, settings: Settings) -> bytes:
    return b"".join([chunk async for chunk in _bounded(request, settings, "max_request_bytes")])


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def too_large(settings: Settings, limit: str, what: str = "body") -> InputError:
    return InputError(
        "too_large",
        f"The {what} has more than {getattr(settings, limit):,} bytes. Send a smaller one, or ask "
        f"the operator to raise PARIBUS_{limit.upper()}.",
    )


def _check_names(body: Any) -> None:
    """Bound every key and text of a JSON body."""
    left = [body]
    while left:
        if isinstance(value := left.pop(), str):
            check_name(value, "The name or text")
        elif isinstance(value, dict):
            left += [*value, *value.values()]
        elif isinstance(value, list):
            left += value


async def _sparing(chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[bytes, None]:
    """The parser of forms first writes to the system's temporary folder."""
    async for chunk in chunks:
        require_room(Path(tempfile.gettempdir()), len(chunk))
        yield chunk


async def _receive_form(
    request: Request, chunks: AsyncGenerator[bytes, None], file: IO[bytes]
) -> None:
    advice = "Send one file in the field 'file', and the options in the query string."
    try:
        form = await MultiPartParser(request.headers, chunks, max_files=1, max_fields=8).parse()
    except InputError:
        raise
    except (MultiPartException, ValueError, LookupError) as error:
        raise InputError("invalid_request", f"The form cannot be read: {error} {advice}") from None
    try:
        upload = form.get("file")
        if not isinstance(upload, UploadFile) or len(form.multi_items()) > 1:
            raise InputError("invalid_request", f"The form has the fields {list(form)}. {advice}")
        await to_thread.run_sync(shutil.copyfileobj, upload.file, file)
    finally:
        await form.close()


async def _bounded(request: Request, settings: Settings, limit: str) -> AsyncGenerator[bytes, None]:
    most, received = getattr(settings, limit), 0
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large(settings, limit)
    chunks = request.stream()
    while chunk := await _next_chunk(chunks, settings.max_idle_seconds):
        received += len(chunk)
        if received > most:
            raise too_large(settings, limit)
        yield chunk


async def _next_chunk(chunks: AsyncGenerator[bytes, None], seconds: float) -> bytes:
    try:
        async with asyncio.timeout(seconds):
            return await anext(chunks, b"")
    except TimeoutError:
        raise InputError(
            "request_timeout",
            f"Nothing more of the body came for {seconds:g} seconds (PARIBUS_MAX_IDLE_SECONDS). "
            "Send it again.",
        ) from None


class JsonRoute(APIRoute):
    """Takes a bounded body as JSON whatever its declared type, as `curl -d` declares a form."""

    # A further remedy for a body that is too large.
    if_too_large = ""
    # The field of the body, if any, whose cells may be longer than names.
    field_of_rows: str | None = None

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        if self.body_field is None:
            return handler

        async def read_first(request: Request) -> Response:
            services = request.app.state.services
            # A stranger's body is not worth reading.
            tenant = await services.access.admit(request.scope)
            is_small = int(request.headers.get("content-length", 2**63)) <= _SMALL_JSON_BYTES
            with nullcontext() if is_small else services.upload_places.take(tenant):
                return await handler(await self._with_body(request, services.settings))

        return read_first

    async def _with_body(self, request: Request, settings: Settings) -> Request:
        try:
            body = await read_body(request, settings)
        except InputError as error:
            raise error.reworded(
                error.message + self.if_too_large * (error.code == "too_large")
            ) from None
        try:
            # Stricter than the json module: no NaN, lone surrogates or endless nesting.
            parsed = from_json(body, allow_inf_nan=False)
        except ValueError as error:
            raise InputError("invalid_request", f"The body must be JSON: {error}.") from None
        if len(body) > MOST_NAME_CHARACTERS and isinstance(parsed, dict):
            _check_names({name: one for name, one in parsed.items() if name != self.field_of_rows})
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            """After the body, the only message is that the client has gone."""
            return unread.pop() if unread else await request.receive()

        return Request(request.scope, replay)


def json_reply(body: BaseModel, status: int = 200, location: str | None = None) -> Response:
    """FastAPI would validate the body once more, which a poll should not pay for."""
    headers = None if location is None else {"Location": location}
    return Response(body.model_dump_json(), status, headers, "application/json")
