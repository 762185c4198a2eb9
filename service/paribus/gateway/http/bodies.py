"""Bodies of requests, read within a bound (files to disk, JSON to memory), and of replies."""

import shutil
from collections.abc import AsyncGenerator, Callable, Coroutine
from pathlib import Path
from typing import IO, Any

from anyio import to_thread
from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import from_json
from starlette.datastructures import MutableHeaders, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from interpret_core.errors import InputError
from paribus.config.settings import Settings
from paribus.store.blobs import require_room

_WRITE_BYTES = 2**20


async def receive_file(request: Request, settings: Settings, path: Path) -> None:
    chunks = _bounded(request, settings, "max_upload_bytes")
    with await to_thread.run_sync(path.open, "wb") as file:
        if is_form(request):
            await _receive_form(request, chunks, file)
            return
        buffer = bytearray()
        async for chunk in chunks:
            buffer += chunk
            if len(buffer) >= _WRITE_BYTES:
                await to_thread.run_sync(_append, file, buffer)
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


def _append(file: IO[bytes], content: bytearray) -> None:
    require_room(Path(file.name))
    file.write(content)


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
    async for chunk in request.stream():
        received += len(chunk)
        if received > most:
            raise too_large(settings, limit)
        yield chunk


class JsonRoute(APIRoute):
    """Takes a bounded body as JSON whatever its declared type, as `curl -d` declares a form."""

    # A further remedy for a body that is too large.
    if_too_large = ""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()
        if self.body_field is None:
            return handler

        async def read_first(request: Request) -> Response:
            services = request.app.state.services
            await services.access.admit(request.scope)  # a stranger's body is not worth reading
            try:
                body = await read_body(request, services.settings)
            except InputError as error:
                raise error.reworded(error.message + self.if_too_large) from None
            try:
                # Stricter than the json module: no NaN, lone surrogates or endless nesting.
                from_json(body, allow_inf_nan=False)
            except ValueError as error:
                raise InputError("invalid_request", f"The body must be JSON: {error}.") from None
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"

            async def replay() -> dict[str, Any]:
                return {"type": "http.request", "body": body}

            return await handler(Request(request.scope, replay))

        return read_first


def json_reply(body: BaseModel, status: int = 200, location: str | None = None) -> Response:
    """FastAPI would validate the body once more, which a poll should not pay for."""
    headers = None if location is None else {"Location": location}
    return Response(body.model_dump_json(), status, headers, "application/json")
