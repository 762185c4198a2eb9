"""Where a tenant's callbacks may go."""

import httpx

from interpret_core.errors import InputError
from paribus.config.settings import Settings

_PORTS = {"http": 80, "https": 443}


def checked_url(settings: Settings, tenant: str, text: str) -> httpx.URL:
    """Parsed by the library that will call it, so that the two cannot disagree on its host."""
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode()
    except (httpx.InvalidURL, ValueError):
        url, host = httpx.URL(), ""
    if url.scheme not in _PORTS or not host or url.userinfo:
        raise InputError(
            "invalid_request",
            "callback_url must be an http:// or https:// URL, without a user name or password.",
        )
    host = f"[{host}]" if ":" in host else host
    port = _PORTS[url.scheme] if url.port is None else url.port
    spellings = [f"{host}:{port}", *([host] if port == _PORTS[url.scheme] else [])]
    if not any(listed.lower() in spellings for listed in settings.callback_hosts.of(tenant)):
        raise InputError(
            "forbidden",
            f"Callbacks may not go to {spellings[-1]}. Ask the operator to add "
            f"'{tenant}:{spellings[-1]}' to PARIBUS_CALLBACK_HOSTS.",
        )
    if not settings.callback_secrets.of(tenant):
        raise InputError(
            "not_configured",
            "There is no secret to sign your callbacks with. Ask the operator to add one for "
            f"{tenant!r} to PARIBUS_CALLBACK_SECRETS.",
        )
    return url
