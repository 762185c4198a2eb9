"""Who may call: API keys, signatures, and the checks that stand in for keys on one machine."""

import base64
import hashlib
import hmac
import re
from collections.abc import Mapping
from typing import NamedTuple

from starlette.types import Scope

from interpret_core.errors import InputError
from paribus.schemas.problems import Problem

DEFAULT_TENANT = "default"

_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


class _Holder(NamedTuple):
    tenant: str
    is_read_only: bool


class Keys:
    def __init__(self, tenants: Mapping[str, str], readers: Mapping[str, str]) -> None:
        self._digests = [
            (_digest(key.encode()), _Holder(tenant, is_read_only=key in readers))
            for key, tenant in {**tenants, **readers}.items()
        ]

    def tenant_of(self, scope: Scope) -> str:
        found = self._find(scope) if self._digests else _Holder(DEFAULT_TENANT, False)
        if found is None:
            raise InputError(
                "unauthorized",
                "The API key is missing or wrong. Send yours as 'Authorization: Bearer KEY'.",
            )
        scope["paribus.tenant"], scope["paribus.read_only"] = found
        if found.is_read_only and scope["method"] not in ("GET", "HEAD"):
            raise InputError(
                "forbidden",
                "This API key may only read. Ask the operator for one from PARIBUS_API_KEYS.",
            )
        return found.tenant

    def _find(self, scope: Scope) -> _Holder | None:
        scheme, _, key = (header(scope, b"authorization") or b"").partition(b" ")
        # Digests have one length, and all are compared, so the time says nothing of any key.
        given, found = _digest(key.strip()), None
        for digest, holder in self._digests:
            if hmac.compare_digest(given, digest):
                found = holder
        return found if scheme.lower() == b"bearer" else None


def foreign_request(scope: Scope, any_host: bool) -> Problem | None:
    """Detect another site's request. Without keys, any web page could call the service."""
    host, origin = header(scope, b"host") or b"", header(scope, b"origin")
    if not any_host and not _LOOPBACK.fullmatch(host):
        return Problem.of(
            "forbidden",
            "Without API keys, the Host header must be localhost or a loopback address. Use one, "
            "or ask the operator to set PARIBUS_API_KEYS or PARIBUS_ALLOW_ANONYMOUS.",
        )
    if origin is not None and origin.lower().partition(b"://")[2] != host.lower():
        return Problem.of(
            "forbidden",
            "Without API keys, a page from another Origin may not call the service. Open the "
            "service's own page, or ask the operator to set PARIBUS_API_KEYS.",
        )
    return None


def header(scope: Scope, name: bytes) -> bytes | None:
    for given, value in scope["headers"]:
        if given == name:
            return bytes(value)
    return None


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


def signature(key: bytes, message_id: bytes, timestamp: bytes, body: bytes) -> bytes:
    """Sign a message as Standard Webhooks does. MLflow's webhooks use the same scheme."""
    digest = hmac.digest(key, b".".join((message_id, timestamp, body)), "sha256")
    return b"v1," + base64.b64encode(digest)
