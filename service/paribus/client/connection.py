"""Requests that are tried again, and failures as one kind of error."""

import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import tenacity
from pydantic import BaseModel, ValidationError

from paribus.schemas.problems import Problem

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

_PASSING_STATUSES = (429, 502, 503, 504)
# From 1/8 to 1/4 of a second, and then twice as long each time.
_BACKOFF = tenacity.wait_exponential(1 / 8) + tenacity.wait_random_exponential(1 / 8)
_LONGEST_PAUSE_SECONDS = 30


class ServiceError(Exception):
    """A refusal, a job that gave no result, or a service that cannot be reached."""

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status
        # The problem's facts: the columns and the number of rows at fault, and what settles it.
        self.columns: list[str] = []
        self.count: int | None = None
        self.option: str | None = None

    def __str__(self) -> str:
        return self.detail

    @classmethod
    def of(cls, problem: Problem) -> Self:
        error = cls(problem.code, problem.detail, problem.status)
        error.columns, error.count, error.option = problem.columns, problem.count, problem.option
        return error


class _Passing(Exception):
    """A failure that another try may not meet."""

    def __init__(self, error: ServiceError, retry_after: str = "") -> None:
        self.error = error
        self.pause = int(retry_after) if retry_after.isdecimal() else 0


class Connection:
    def __init__(self, url: str, api_key: str | None, retries: int, tenant: str | None) -> None:
        address = _address(url)
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise ServiceError("unauthorized", "The API key has characters that no key has.")
        self._shown_url = str(address.copy_with(userinfo=b""))
        self._retries = retries
        headers = {"Authorization": api_key and f"Bearer {api_key}", "Paribus-Tenant": tenant}
        self._http = httpx.Client(
            base_url=address,
            headers={name.encode(): value.encode() for name, value in headers.items() if value},
            timeout=httpx.Timeout(300, connect=5),
            # A proxy has a loopback of its own.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """A POST carries a key, so that it is safe to repeat."""
        if method == "POST":
            options["headers"] = idempotency_key() | options.get("headers", {})
        return self.retrying(lambda: self.once(method, path, **options))

    def retrying(self, attempt: Callable[[], T]) -> T:
        tries = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Passing),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=_pause,
            reraise=True,
        )
        try:
            return tries(attempt)
        except _Passing as failure:
            raise failure.error from None

    def download(self, path: str, query: dict[str, str], target: Path) -> None:
        """The file appears only once it is whole."""
        unfinished = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
        try:
            self.retrying(lambda: self.once("GET", path, into=unfinished, params=query))
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)

    def once(
        self, method: str, path: str, into: Path | None = None, **options: Any
    ) -> httpx.Response:
        try:
            with self._http.stream(method, path, **options) as reply:
                if into and reply.is_success:
                    with into.open("wb") as file:
                        file.writelines(reply.iter_bytes())
                else:
                    reply.read()
        except httpx.RequestError as error:
            detail = (
                f"Cannot reach {self._shown_url} ({str(error).rstrip('.') or type(error).__name__})"
                ". Check the address, and that `paribus serve` is running."
            )
            raise _Passing(ServiceError("unreachable", detail)) from error
        if reply.is_success:
            return reply
        try:
            refusal = ServiceError.of(Problem.model_validate_json(reply.content))
        except ValidationError:
            refusal = self._unexpected(reply)
        if reply.status_code in _PASSING_STATUSES:
            raise _Passing(refusal, reply.headers.get("retry-after", ""))
        raise refusal

    def read(self, kind: type[M], reply: httpx.Response) -> M:
        try:
            # A later service may add fields anywhere, also to types that requests hold strictly.
            return kind.model_validate_json(reply.content, extra="ignore")
        except ValidationError as error:
            raise self._unexpected(reply) from error

    def _unexpected(self, reply: httpx.Response) -> ServiceError:
        detail = (
            f"{self._shown_url} answered {reply.status_code}, but not as this version of Paribus "
            "does. Check the address, and upgrade the older of client and service."
        )
        return ServiceError("unexpected_reply", detail, reply.status_code)


def idempotency_key() -> dict[str, str]:
    return {"Idempotency-Key": str(uuid.uuid4())}


def _pause(state: Any) -> float:
    asked: int = state.outcome.exception().pause
    return min(max(_BACKOFF(state), asked), _LONGEST_PAUSE_SECONDS)


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise ServiceError("unreachable", f"{url!r} is no address. Write it as http://HOST:PORT.")
    return address
