"""What PARIBUS_REDIS_URL says: one server, or the Sentinels that know the primary."""

import re
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from redis import ConnectionPool
from redis.connection import parse_url

_SENTINEL = re.compile(r"(rediss?)\+sentinel://([^/]*@)?([^/@]+)/([^/?]+)(/\d+)?/?(\?.*)?")
_SENTINEL_PORT = 26379
_FORMS = (
    "must be a redis://, rediss:// or unix:// URL, or redis+sentinel://HOST,HOST/NAME, "
    "with any password percent-encoded"
)


@dataclass(frozen=True, repr=False)
class RedisUrl:
    # The options have redis-py's names. With Sentinels they include no host or port.
    options: dict[str, Any]
    uses_tls: bool
    sentinels: list[tuple[str, int]] = field(default_factory=list)
    service: str = ""
    sentinel_options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, url: str) -> Self:
        """Parse a URL, or raise a ValueError that quotes no value, as any may be a password."""
        try:
            parsed = cls._parse(url)
        except ValueError:
            raise ValueError(_FORMS) from None
        try:
            ConnectionPool(**parsed.options).make_connection()  # This does not connect.
        except Exception as error:
            unknown = re.search(r"unexpected keyword argument ('\w+')", str(error))
            fault = f"the option {unknown[1]}" if unknown else "a value of an option"
            raise ValueError(f"has {fault}, which redis-py does not take here") from None
        return parsed

    @classmethod
    def _parse(cls, url: str) -> Self:
        uses_tls = url.startswith("rediss")
        if not (found := _SENTINEL.fullmatch(url)):
            return cls(_options(url), uses_tls)
        scheme, user, hosts, service, database, query = (part or "" for part in found.groups())
        options = _options(f"{scheme}://{user}primary{database}{query}")
        del options["host"]
        own = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
        if uses_tls:
            own |= {"ssl": True, **tls_options(options)}
        places = [urlsplit(f"//{host}") for host in hosts.split(",")]
        sentinels = [(place.hostname or "", place.port or _SENTINEL_PORT) for place in places]
        return cls(options, uses_tls, sentinels, service, own)


def tls_options(options: dict[str, Any]) -> dict[str, Any]:
    own = {name: value for name, value in options.items() if name.startswith("ssl_")}
    return {"ssl_cert_reqs": "required"} | own


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
    # These would change the shape of replies.
    for name in ("decode_responses", "encoding", "encoding_errors", "legacy_responses"):
        options.pop(name, None)
    if str(options.get("protocol")) == "3":
        del options["protocol"]
    return options
