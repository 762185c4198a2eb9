"""URLs that clients name, held against the hosts that the operator lists."""

import httpx

from interpret_core.errors import InputError
from paribus.config.settings import Settings

_PORTS = {"http": 80, "https": 443}
# These `mounts` keep httpx from sending loopback requests to a proxy, which has its own loopback.
DIRECT = dict.fromkeys(("all://127.0.0.1", "all://localhost", "all://[::1]"))


def callback_url(settings: Settings, tenant: str, text: str) -> httpx.URL:
    url = _parsed(text, "callback_url")
    if host := _unlisted(url, settings.callback_hosts.of(tenant)):
        raise InputError(
            "forbidden",
            f"Callbacks may not go to {host}. Ask the operator to add '{tenant}:{host}' to "
            "PARIBUS_CALLBACK_HOSTS.",
        )
    if not settings.callback_secrets.of(tenant):
        raise InputError(
            "not_configured",
            "There is no secret to sign your callbacks with. Ask the operator to add one for "
            f"{tenant!r} to PARIBUS_CALLBACK_SECRETS.",
        )
    return url


def endpoint_url(settings: Settings, tenant: str, text: str) -> httpx.URL:
    url = _parsed(text, "The endpoint's url")
    if host := _unlisted(url, settings.endpoint_hosts.of(tenant)):
        raise InputError(
            "forbidden",
            f"Rows may not be sent to {host}. Ask the operator to add '{tenant}:{host}' to "
            "PARIBUS_ENDPOINT_HOSTS, for gateways and workers.",
        )
    return url


def origins(url: httpx.URL) -> list[str]:
    return [f"{url.scheme}://{spelling}" for spelling in _spellings(url)]


def address(url: httpx.URL) -> str:
    host = url.raw_host.decode()
    port = _PORTS[url.scheme] if url.port is None else url.port
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _parsed(text: str, field: str) -> httpx.URL:
    """Parse a URL with the library that will call it, so that both agree on its host."""
    try:
        url = httpx.URL(text)
        host = url.raw_host.decode()
    except (httpx.InvalidURL, ValueError):
        url, host = httpx.URL(), ""
    if url.scheme not in _PORTS or not host or url.userinfo:
        raise InputError(
            "invalid_request",
            f"{field} must be an http:// or https:// URL, without a user name or password.",
        )
    return url


def _unlisted(url: httpx.URL, listed: list[str]) -> str | None:
    """Return the entry that would allow the URL, or None if the list has it."""
    spellings = _spellings(url)
    return None if any(entry.lower() in spellings for entry in listed) else spellings[-1]


def _spellings(url: httpx.URL) -> list[str]:
    """Spell the host with its port, and also without it if that is the scheme's default."""
    return [address(url), address(url).removesuffix(f":{_PORTS[url.scheme]}")]
