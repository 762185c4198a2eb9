"""What a part asks of Redis before it starts."""

import logging
from contextlib import suppress
from typing import Any

from redis import Redis, RedisError
from redis.exceptions import NoPermissionError

from paribus.store.scripts import CONNECTION_OPTIONS, FORMAT_VERSION, key

log = logging.getLogger(__name__)


def connection_fault(url: str) -> str | None:
    try:
        with Redis.from_url(url, **CONNECTION_OPTIONS) as redis:
            redis.ping()
    except RedisError as error:
        return str(error)
    return None


def format_fault(url: str) -> str | None:
    """None too while Redis is away: a part waits for it, and every script checks again."""
    with suppress(RedisError), Redis.from_url(url, **CONNECTION_OPTIONS) as redis:
        stored: Any = redis.get(key("format"))
        if int(stored or 0) > FORMAT_VERSION:
            return (
                f"the store has format {stored}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade Paribus, or restore a backup from this release."
            )
    return None


def allows_any_channel(url: str) -> bool:
    try:
        with Redis.from_url(url, **CONNECTION_OPTIONS) as redis:
            redis.publish("/paribus.probe", "")
    except RedisError as error:
        return not isinstance(error, NoPermissionError)
    return True


def warn_if_forgetful(url: str) -> None:
    with suppress(RedisError), Redis.from_url(url, **CONNECTION_OPTIONS) as redis:
        info: Any = redis.info()
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            log.warning("Redis may evict accepted jobs. Set its maxmemory-policy to noeviction.")
        if not info.get("aof_enabled", True):
            log.warning("Redis loses accepted jobs if it is killed. Set its appendonly to yes.")
