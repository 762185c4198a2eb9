"""Who may call: keys, roles, signatures, and the checks that stand in for keys on one machine."""

import base64
import hmac
import logging
import re
from typing import TYPE_CHECKING, Any

from redis import RedisError
from starlette.types import Scope

from interpret_core.errors import InputError
from paribus.config.launch_settings import LaunchSettings
from paribus.config.roles import AccessRole, roles_that_serve
from paribus.gateway.http.keys import Keys
from paribus.schemas.audit import Actor
from paribus.schemas.problems import Problem, Unavailable
from paribus.store.actors import acting
from paribus.store.records import RecordStore

if TYPE_CHECKING:
    from paribus.gateway.http.sign_on import SignOn

log = logging.getLogger(__name__)

DEFAULT_TENANT = "default"
ROLE_FIELD = "x-role"

_ANONYMOUS = Actor("anonymous", "anonymous", "admin")
_LOOPBACK = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_RECORD_ID = re.compile(r"[a-z]{2,4}_[0-9a-f]{24}")


def needs(role: AccessRole) -> dict[str, Any]:
    """Declare a route's role, as its `openapi_extra`."""
    return {ROLE_FIELD: role}


def role_needed(method: str, declared: dict[str, Any] | None) -> AccessRole:
    """Unless a route declares its role, reading needs a reader and all else a writer."""
    role: AccessRole | None = (declared or {}).get(ROLE_FIELD)
    return role or ("reader" if method.upper() in ("GET", "HEAD") else "writer")


class Access:
    def __init__(self, settings: LaunchSettings, records: RecordStore) -> None:
        self.keys = Keys(settings)
        self.sign_on = _open_sign_on(settings) if settings.oidc_issuer else None
        self._records, self._is_open = records, not settings.identifies_callers

    async def admit(self, scope: Scope) -> str:
        """Identify the caller, check the route's role, and return the tenant."""
        if "paribus.tenant" not in scope:
            tenant, actor = await self._identify(scope)
            scope["paribus.tenant"] = tenant
            acting.set(actor)
            route, method = scope["route"], scope["method"]
            # A client may put anything into a path, so only an id goes into the log.
            named = _RECORD_ID.fullmatch(scope["path_params"].get("id", ""))
            role = role_needed(method, route.openapi_extra)
            await self.require(tenant, role, f"{method} {route.path}", named[0] if named else None)
        return str(scope["paribus.tenant"])

    async def require(
        self, tenant: str, role: AccessRole, attempt: str, subject: str | None
    ) -> None:
        actor, enough = acting.get(), roles_that_serve(role)
        if actor.role in enough:
            return
        details = {"attempt": attempt, "role": actor.role, "needs": role}
        try:
            await self._records.audit(tenant, "access.refused", subject or attempt, **details)
        except (RedisError, Unavailable):
            log.warning("A refusal is missing from the audit log, as the store is away")
        limit = {"reader": ", which may only read", "explainer": ", which may only explain rows"}
        raise InputError(
            "forbidden",
            f"{attempt} needs the role {' or '.join(enough)}. {actor.name} has the role "
            f"{actor.role}{limit.get(actor.role, '')}. Ask the operator for that role.",
        )

    async def _identify(self, scope: Scope) -> tuple[str, Actor]:
        actors = await self._actors(header(scope, b"authorization") or b"")
        tenant = (header(scope, b"paribus-tenant") or b"").decode("latin-1") or next(iter(actors))
        if tenant not in actors:
            raise InputError(
                "forbidden",
                f"The header Paribus-Tenant must name one of your tenants: {', '.join(actors)}.",
            )
        return tenant, actors[tenant]

    async def _actors(self, authorization: bytes) -> dict[str, Actor]:
        """Return who the caller is in each tenant of theirs. A key has just one."""
        if self._is_open:
            return {DEFAULT_TENANT: _ANONYMOUS}
        scheme, _, given = authorization.partition(b" ")
        secret = given.strip() if scheme.lower() == b"bearer" else b""
        if key := self.keys.find(secret) if secret else None:
            if key.has_expired:
                raise InputError("unauthorized", "The API key has expired. Ask for a new one.")
            return {key.tenant: Actor(key.name, "key", key.role)}
        if self.sign_on and secret.count(b".") == 2:
            return await self.sign_on.actors(secret)
        raise InputError(
            "unauthorized",
            "The API key is missing or wrong. Send yours as 'Authorization: Bearer KEY'.",
        )


def _open_sign_on(settings: LaunchSettings) -> "SignOn":
    from paribus.gateway.http.sign_on import SignOn  # It needs an extra.

    return SignOn(settings)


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


def signature(key: bytes, message_id: bytes, timestamp: bytes, body: bytes) -> bytes:
    """Sign a message as Standard Webhooks does. MLflow's webhooks use the same scheme."""
    digest = hmac.digest(key, b".".join((message_id, timestamp, body)), "sha256")
    return b"v1," + base64.b64encode(digest)
