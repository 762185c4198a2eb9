"""Single sign-on by OpenID Connect. This module needs the `oidc` extra."""

import asyncio
import hashlib
import json
import logging
import secrets
import time
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote_plus

import httpx
from joserfc import jws, jwt
from joserfc.errors import ClaimError, JoseError
from joserfc.jwk import KeySet
from joserfc.util import urlsafe_b64encode
from pydantic import BaseModel

from interpret_core.errors import InputError
from paribus.config.launch_settings import LaunchSettings
from paribus.config.roles import ROLES
from paribus.schemas.audit import Actor
from paribus.schemas.problems import Unavailable

log = logging.getLogger(__name__)

# With a symmetric algorithm, anyone who has the provider's public key could sign.
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_REGISTRY = jws.JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
_TIMEOUT_SECONDS = 5
# A key that the provider has withdrawn is trusted for at most this long, unless it is away.
_FRESH_SECONDS = 60
_SECONDS_BETWEEN_FETCHES = 1
_CLOCK_SKEW_SECONDS = 60
_UNREADABLE = (JoseError, ValueError, TypeError, LookupError, RecursionError)
_AWAY = "The sign-on provider does not answer as it should. Try again shortly, or use an API key."
_CLAIM_FAULTS = {"iss": "is from another issuer", "aud": "is addressed to another service"}


class _Discovery(BaseModel):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    scopes_supported: list[str] = []


class _Published(NamedTuple):
    discovery: _Discovery
    keys: KeySet


class SignIn(BaseModel):
    """A browser goes to `url`, and keeps the rest until it comes back."""

    url: str
    state: str
    verifier: str


class SignOn:
    def __init__(self, settings: LaunchSettings) -> None:
        assert settings.oidc_issuer
        assert settings.oidc_client_id
        self._settings, self._client_id = settings, settings.oidc_client_id
        self._issuer = settings.oidc_issuer.rstrip("/")
        self._claims = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW_SECONDS,
            iss={"essential": True, "values": [self._issuer, f"{self._issuer}/"]},
            aud={"essential": True, "values": [self._client_id, *settings.oidc_audiences]},
            sub={"essential": True},
            exp={"essential": True},
        )
        self._tls = httpx.create_ssl_context()
        self._published: _Published | None = None
        self._fetching, self._fetched_at = asyncio.Lock(), float("-inf")

    async def actors(self, token: bytes) -> dict[str, Actor]:
        """Return the token's holder in each of their tenants, in the order of the setting."""
        return self._actors(await self._verified(token))

    async def start(self, redirect_uri: str) -> SignIn:
        """Begin the authorization code flow, with PKCE. The gateway keeps no state of it."""
        discovery = (await self._current()).discovery
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        # Some providers name groups only if asked, and others refuse a scope that they lack.
        scopes = ["openid", "profile", "email", *{"groups"} & {*discovery.scopes_supported}]
        query = {
            "response_type": "code",
            "client_id": self._client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(scopes),
            "state": state,
            "nonce": _nonce(verifier),
            "code_challenge": _digest(verifier),
            "code_challenge_method": "S256",
        }
        url = httpx.URL(discovery.authorization_endpoint).copy_merge_params(query)
        return SignIn(url=str(url), state=state, verifier=verifier)

    async def finish(self, code: str, verifier: str, redirect_uri: str) -> tuple[str, list[str]]:
        """Exchange the provider's code for an ID token. Return it and its holder's tenants."""
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        form |= {"redirect_uri": redirect_uri, "client_id": self._client_id}
        secret = self._settings.oidc_client_secret
        auth = (quote_plus(self._client_id), quote_plus(secret)) if secret else None
        endpoint = (await self._current()).discovery.token_endpoint
        try:
            async with self._http(auth) as http:
                reply = await http.post(endpoint, data=form)
            if reply.is_client_error:
                raise InputError(
                    "unauthorized",
                    f"The provider refused the sign-in ({str(reply.json()['error'])[:100]}). Try "
                    "again, or ask the operator to check PARIBUS_OIDC_CLIENT_SECRET.",
                )
            token = str(reply.raise_for_status().json()["id_token"])
        except InputError:
            raise
        except (httpx.HTTPError, *_UNREADABLE):
            raise Unavailable(_AWAY) from None
        claims = await self._verified(token.encode())
        if claims.get("nonce") != _nonce(verifier):
            raise _refused("belongs to another sign-in")
        return token, list(self._actors(claims))

    def _actors(self, claims: dict[str, Any]) -> dict[str, Actor]:
        given = claims.get(self._settings.oidc_groups_claim)
        groups = given if isinstance(given, list) else [given]
        # An address that the provider has not checked may be anyone's.
        email = claims.get("email_verified") not in (False, "false") and claims.get("email")
        name = _plain(email or claims.get("preferred_username") or claims["sub"])
        found: dict[str, Actor] = {}
        for group, tenant, role in self._settings.oidc_groups:
            if group in groups:
                role = max(role, found[tenant].role, key=ROLES.index) if tenant in found else role
                found[tenant] = Actor(name, "sign_on", role, _plain(claims["sub"]))
        if not found:
            raise InputError(
                "forbidden",
                f"{name} is in no group that has a role here. The groups are read from the token's "
                f"claim {self._settings.oidc_groups_claim!r}. Ask the operator, who sets "
                "PARIBUS_OIDC_GROUPS.",
            )
        return found

    async def _verified(self, token: bytes) -> dict[str, Any]:
        """The claims come first, so that the provider is not asked about a hopeless token."""
        try:
            signed = jws.extract_compact(token, registry=_REGISTRY)
            if signed.headers()["alg"] not in _ALGORITHMS:
                raise _refused("is not signed with RSA or ECDSA")
            claims = dict(json.loads(signed.payload))
            # The allowance for clocks is for a token's start, and must not put off its end.
            if claims["exp"] <= time.time():
                raise _refused("has expired")
            self._claims.validate(claims)
        except InputError:
            raise
        except ClaimError as error:
            fault = _CLAIM_FAULTS.get(error.claim, f"has no valid {error.claim!r}")
            raise _refused(fault) from None
        except _UNREADABLE:
            raise _refused("is malformed, or has no expiry") from None
        began = time.monotonic()
        if not _is_signed(signed, (await self._current()).keys):
            await self._fetch(unless_since=began)  # The provider may have a new key.
            if not _is_signed(signed, (await self._current()).keys):
                raise _refused("is not signed by any of the provider's keys")
        return claims

    async def _current(self) -> _Published:
        """While the provider is away, what it published last stays in force."""
        now = time.monotonic()
        if self._published is None or now > self._fetched_at + _FRESH_SECONDS:
            await self._fetch(unless_since=now)
        if self._published is None:
            raise Unavailable(_AWAY)
        return self._published

    async def _fetch(self, unless_since: float) -> None:
        """Callers wait and share a fetch, so that no flood of tokens reaches the provider."""
        async with self._fetching:
            if self._fetched_at >= unless_since:
                return
            await asyncio.sleep(
                max(0, self._fetched_at + _SECONDS_BETWEEN_FETCHES - time.monotonic())
            )
            self._fetched_at = time.monotonic()
            try:
                async with asyncio.timeout(_TIMEOUT_SECONDS), self._http() as http:
                    reply = await http.get(f"{self._issuer}/.well-known/openid-configuration")
                    discovery = _Discovery.model_validate_json(reply.raise_for_status().content)
                    keys = (await http.get(discovery.jwks_uri)).raise_for_status().json()
                if discovery.issuer.rstrip("/") != self._issuer:
                    log.error("PARIBUS_OIDC_ISSUER must be %s", discovery.issuer)
                    return
                self._published = _Published(discovery, KeySet.import_key_set(keys))
            except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, *_UNREADABLE) as error:
                log.warning("The sign-on provider cannot be read: %s", type(error).__name__)

    def _http(self, auth: tuple[str, str] | None = None) -> httpx.AsyncClient:
        # A proxy has a loopback of its own, and only a provider on loopback may lack TLS.
        is_remote = self._issuer.startswith("https:")
        return httpx.AsyncClient(
            auth=auth, verify=self._tls, timeout=_TIMEOUT_SECONDS, trust_env=is_remote
        )


def _is_signed(token: jws.CompactSignature, keys: KeySet) -> bool:
    with suppress(*_UNREADABLE):
        return jws.validate_compact(token, keys, registry=_REGISTRY)
    return False


def _refused(fault: str) -> InputError:
    return InputError("unauthorized", f"The token {fault}. Sign in again, or get a new token.")


def _digest(text: str) -> str:
    return urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _nonce(verifier: str) -> str:
    """Only the browser that began a sign-in can then end it, even if the provider ignores PKCE."""
    return _digest(f"nonce:{verifier}")


def _plain(claim: object) -> str:
    return "".join(filter(str.isprintable, str(claim)))[:255]
