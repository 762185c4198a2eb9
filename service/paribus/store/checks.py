"""What a gateway or a worker asks of Redis before it starts."""

import logging
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from redis import Redis, RedisError
from redis.exceptions import NoPermissionError

from paribus.config.launch_settings import LaunchSettings
from paribus.config.startup import StartError, read_settings, shared_redis
from paribus.store.scripts import CONNECTION_OPTIONS, FORMAT_VERSION, key

if TYPE_CHECKING:
    from paribus.config.settings import Settings

log = logging.getLogger(__name__)


def checked_settings(launch: LaunchSettings) -> "Settings":
    if fault := format_fault(url := shared_redis(launch)):
        raise StartError(fault)
    from paribus.config.settings import Settings  # takes seconds, so it comes after the check

    settings = read_settings(Settings)
    with suppress(OSError):  # a worker may have the folder read-only
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    _warn_if_forgetful(url)
    return settings


def connection_fault(url: str) -> str | None:
    try:
        with Redis.from_url(url, **CONNECTION_OPTIONS) as redis:
            redis.ping()
    except RedisError as error:
        return str(error)
    return None


def format_fault(url: str) -> str | None:
    """None too while Redis is away: the caller waits for it, and every script checks again."""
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


def _warn_if_forgetful(url: str) -> None:
    with suppress(RedisError), Redis.from_url(url, **CONNECTION_OPTIONS) as redis:
        info: Any = redis.info()
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            log.warning("Redis may evict accepted jobs. Set its maxmemory-policy to noeviction.")
        if not info.get("aof_enabled", True):
            log.warning("Redis loses accepted jobs if it is killed. Set its appendonly to yes.")
