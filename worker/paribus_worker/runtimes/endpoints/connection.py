"""One request to a model server: bounded in time and size, and tried again where that can help."""

import asyncio
import random
import re
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

import httpx
from pydantic_core import from_json

from paribus.config import hosts
from paribus.config.settings import Settings
from paribus_worker.runtimes.endpoints.faults import (
    BadAnswer,
    BadRequest,
    Outage,
    Refused,
    ServerFault,
    TooLarge,
    TooSlow,
)
from paribus_worker.runtimes.endpoints.permits import Permits

# Before each try. After the last, the job gives up its worker and waits in the store.
_PAUSES = (0, 0.1, 0.2, 0.4, 0.8, 1.6)
_LONGEST_PAUSE, _CONNECT_SECONDS, _TICK_SECONDS = 5, 3, 0.25
_SMALL_REPLY_BYTES = 1024**2
_QUOTED_CHARACTERS = 400
# In place of a status.
_UNREACHABLE, _DROPPED = -1, -2
# What a server, or a proxy before it, may also do to a request that is too large for it.
_CUT_SHORT = (_DROPPED, 502, 504)
_AWAY = (_UNREACHABLE, 408, 429, 503, *_CUT_SHORT)
_ROWS_AT_FAULT = (400, 422, 500)


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    retry_after: float = 0

    @property
    def is_away(self) -> bool:
        # MLServer says so while it loads a model.
        return self.status in _AWAY or (self.status == 400 and b"is not ready yet" in self.body)


class Connection:
    def __init__(
        self,
        url: httpx.URL,
        tenant: str,
        settings: Settings,
        permits: Permits,
        checkpoint: Callable[[], None],
    ) -> None:
        self.url = url
        self.name = f"model server at {hosts.address(url)}"
        # How often the server was away during this job, and whether it has taken the job's first
        # request before. One that is starting may refuse what it will soon take.
        self.n_failures, self.has_answered = 0, False
        self._tenant, self._permits, self._checkpoint = tenant, permits, checkpoint
        self._seconds = settings.endpoint_timeout_seconds
        self._credentials = _credentials(settings, tenant, url)
        # The smallest request that it took, by which to tell its faults from a request's.
        self._taken: tuple[bytes, int] | None = None
        # A timeout of httpx's own starts again with each byte, and cannot be interrupted.
        self._loop = asyncio.Runner()
        self._client = httpx.AsyncClient(follow_redirects=False, mounts=hosts.DIRECT)

    def close(self) -> None:
        self._loop.run(self._client.aclose())
        self._loop.close()

    def get(self, url: httpx.URL) -> bytes | None:
        """Returns None if the server has nothing at this URL."""
        reply = Reply(_UNREACHABLE)
        for pause in _PAUSES:
            self._wait(pause, reply)
            try:
                reply = self._send(url, None, 0)
            except (TooSlow, BadAnswer):
                return None
            if reply.status == _DROPPED or not reply.is_away:
                return reply.body if reply.status == 200 else None
            self.n_failures += 1
        raise self._outage(reply)

    def post(self, body: bytes, answer_bytes: int) -> bytes:
        reply, n_refusals = Reply(_UNREACHABLE), 0
        for pause in _PAUSES:
            self._wait(pause, reply)
            reply = self._send(self.url, body, answer_bytes)
            if reply.status == 200:
                if self._taken is None or len(body) < len(self._taken[0]):
                    self._taken = body, answer_bytes
                return reply.body
            self._raise_if_final(reply)
            self.n_failures += reply.is_away
            is_refusal = not reply.is_away and self._works(reply)
            n_refusals = n_refusals + 1 if is_refusal else 0
            # Twice, since the server may have come back between the refusal and the check.
            if n_refusals == 2 and reply.status in (400, 422):
                break
        if n_refusals:
            raise self._refusal(reply)
        if reply.status in _CUT_SHORT and self._taken and self._works(reply):
            raise TooLarge(self._told(reply))
        raise self._outage(reply)

    def raise_if_frozen(self, cause: TooSlow) -> None:
        """A server that no longer answers what it has answered is away, and not merely slow."""
        with suppress(TooSlow):
            if self._works(Reply(_DROPPED)):
                return
        raise Outage(f"The {self.name} {cause}.")

    def _works(self, failed: Reply) -> bool:
        """Check whether the server still works, in which case the request is to blame."""
        if self._taken:
            return self._send(self.url, *self._taken).status == 200
        return not (self.has_answered or (self.n_failures and failed.status == 404))

    def _raise_if_final(self, reply: Reply) -> None:
        if reply.status == 413:
            raise TooLarge("answered 413")
        if reply.status in (401, 403):
            entry = f"'{self._tenant}:{hosts.origins(self.url)[-1]}=Bearer TOKEN'"
            remedy = "mend its entry in" if self._credentials else f"add {entry} to"
            advice = f"Ask the operator to {remedy} PARIBUS_ENDPOINT_CREDENTIALS."
        elif 300 <= reply.status < 400:
            advice = "Redirects are not followed. Register the URL that answers by itself."
        else:
            return
        raise ServerFault("endpoint_failed", f"The {self.name} answered {reply.status}. {advice}")

    def _refusal(self, reply: Reply) -> BaseException:
        told = f"The {self.name} {self._told(reply)}."
        if reply.status in _ROWS_AT_FAULT:
            advice = "If it takes a feature in another type, say so in the endpoint's 'types'."
            kind = BadRequest if reply.status == 400 else Refused
            return kind("prediction_failed", f"{told} {advice}")
        return ServerFault("endpoint_failed", f"{told} Check the endpoint's url and protocol.")

    def _outage(self, reply: Reply) -> Outage:
        return Outage(f"The {self.name} {self._told(reply)}.", reply.retry_after)

    def _told(self, reply: Reply) -> str:
        if reply.status < 0:
            return "cannot be reached" if reply.status == _UNREACHABLE else "closed the connection"
        cause = self.redacted(_cause(reply.body))
        if len(cause) > _QUOTED_CHARACTERS:  # MLflow quotes the rows first, and the cause last
            cause = f"{cause[: _QUOTED_CHARACTERS // 4]} … {cause[-_QUOTED_CHARACTERS * 3 // 4 :]}"
        return f"answered {reply.status}" + (f": {cause.rstrip('.')}" if cause else "")

    def redacted(self, text: str) -> str:
        """A server may echo a request's headers."""
        return text.replace(self._credentials.split()[-1], "…") if self._credentials else text

    def _wait(self, pause: float, after: Reply) -> None:
        if after.retry_after > _LONGEST_PAUSE:
            raise self._outage(after)
        until = time.monotonic() + max(pause * random.uniform(0.75, 1.25), after.retry_after)
        while (left := until - time.monotonic()) > 0:
            self._checkpoint()
            time.sleep(min(left, _TICK_SECONDS))

    def _send(self, url: httpx.URL, body: bytes | None, answer_bytes: int) -> Reply:
        headers = {"accept-encoding": "identity", "user-agent": "Paribus"}
        headers |= {"content-type": "application/json"} if body else {}
        headers |= {"authorization": self._credentials} if self._credentials else {}
        # Not the client's own request, which would carry cookies.
        request = httpx.Request("POST" if body else "GET", url, content=body, headers=headers)
        request.extensions["timeout"] = {"connect": min(_CONNECT_SECONDS, self._seconds / 2)}
        with self._permits.taken():
            exchange = self._exchange(request, _SMALL_REPLY_BYTES + answer_bytes)
            task = self._loop.get_loop().create_task(exchange)
            try:
                while not self._loop.run(asyncio.wait([task], timeout=_TICK_SECONDS))[0]:
                    self._checkpoint()
                    self._permits.renew()
            finally:
                task.cancel()
        return task.result()

    async def _exchange(self, request: httpx.Request, most_bytes: int) -> Reply:
        try:
            async with asyncio.timeout(self._seconds):
                response = await self._client.send(request, stream=True)
                try:
                    return await _read(response, most_bytes)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise TooSlow(f"gave no answer within {self._seconds:g} seconds") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            if fault := _tls_fault(error):
                raise BadAnswer(
                    f"failed the TLS handshake ({fault}). Check that the url's scheme is right, "
                    "and that the worker trusts its certificate, if need be by SSL_CERT_FILE"
                ) from None
            return Reply(_UNREACHABLE)
        except (httpx.TransportError, ssl.SSLError):
            return Reply(_DROPPED)


async def _read(response: httpx.Response, most_bytes: int) -> Reply:
    body = bytearray()
    async for piece in response.aiter_raw():  # never unpacked, so it cannot grow
        body += piece
        if len(body) > most_bytes:
            if response.status_code == 200:
                raise BadAnswer(f"sent over {most_bytes:,} bytes, far more than the rows call for")
            break
    return Reply(response.status_code, bytes(body), _pause(response.headers.get("retry-after", "")))


def _pause(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch("[0-9]{1,6}", retry_after):
        return int(retry_after)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(retry_after):
            return max(0, mktime_tz(date) - time.time())
    return 0


def _credentials(settings: Settings, tenant: str, url: httpx.URL) -> str | None:
    """The tenant's own credentials come before those for every tenant."""
    for owner, entry in sorted(settings.endpoint_credentials, key=lambda one: one[0] == "*"):
        server, _, value = entry.partition("=")
        if owner in (tenant, "*") and server.lower() in hosts.origins(url):
            return value
    return None


def _cause(body: bytes) -> str:
    text = body.decode(errors="replace")
    with suppress(ValueError):
        if isinstance(fields := from_json(body), dict):
            said = (fields.get(name) for name in ("error", "message", "detail"))
            # MLflow names a model's own exception only at the end of its stack.
            last = str(fields.get("stack_trace") or "").strip().rpartition("\n")[2]
            text = f"{next(filter(None, said), '')} {last}"
    return " ".join(text.split())


def _tls_fault(error: BaseException | None) -> str | None:
    """Name a TLS fault that would not go away if the job waited."""
    while error:
        if isinstance(error, ssl.SSLCertVerificationError) or type(error) is ssl.SSLError:
            return error.reason
        error = error.__cause__ or error.__context__
    return None
