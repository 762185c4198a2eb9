"""Closing connections that only hold a descriptor. uvicorn times just those between requests."""

import asyncio
from functools import partial
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# How long the body of a request that has been answered may pause. Closing at once could reset the
# connection before the client has read the refusal.
_LINGER_SECONDS = 2.0


class _Protocol(HttpToolsProtocol):
    """Times the client's silence whenever no route is at work for it, and its reading."""

    def __init__(self, *arguments: Any, idle_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._idle_seconds, self._is_in_body = idle_seconds, False
        self._reading_timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._start_timer()

    def on_headers_complete(self) -> None:
        self._is_in_body = True
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._is_in_body = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self._is_in_body:
            self._start_timer()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_reading(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_watching()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def _watch_reading(self, unread_before: int | None) -> None:
        """A slow reader may go on. One that has stopped would hold its reply's memory and file."""
        if (unread := self.transport.get_write_buffer_size()) == unread_before:
            self.transport.abort()
        else:
            self._reading_timer = self.loop.call_later(
                self._idle_seconds, self._watch_reading, unread
            )

    def _stop_watching(self) -> None:
        if self._reading_timer:
            self._reading_timer.cancel()

    def _start_timer(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self._unset_keepalive_if_required()
            self.timeout_keep_alive_task = self.loop.call_later(
                _LINGER_SECONDS if self._is_in_body else self._idle_seconds,
                self.timeout_keep_alive_handler,
            )


def protocol_with_timeouts(idle_seconds: float) -> Any:
    return partial(_Protocol, idle_seconds=idle_seconds)
