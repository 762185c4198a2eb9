"""Clients of Redis that follow the primary through a failover."""

from typing import Any

import redis
import redis.asyncio
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from paribus.config.redis_url import RedisUrl

# Without these, a frozen Redis would hold every caller for ever.
TIMEOUTS: dict[str, Any] = {"socket_timeout": 3, "socket_connect_timeout": 2}
_SENTINEL_TIMEOUTS: dict[str, Any] = {"socket_timeout": 0.5, "socket_connect_timeout": 0.5}
_DEMOTED = ("READONLY", "read only replica", "NOREPLICAS", "MASTERDOWN", "instance state changed")
_NOT_PRIMARY = "Redis is not a primary that takes writes"


def open_redis(url: str, **options: Any) -> redis.Redis:
    pool = _pool(redis, RedisUrl.parse(url), redis.ConnectionPool, options)

    class Connection(pool.connection_class):  # type: ignore[name-defined, misc]
        def read_response(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return super().read_response(*args, **kwargs)
            except redis.ResponseError as error:
                if not _is_demotion(error):
                    raise
                self.disconnect()
                pool.disconnect(inuse_connections=False)
                raise redis.ConnectionError(_NOT_PRIMARY) from None

    pool.connection_class = Connection
    return redis.Redis.from_pool(pool)


def open_async_redis(url: str, **options: Any) -> redis.asyncio.Redis:
    # One retry replaces a connection that a restart or failover ended. Scripts can be repeated.
    options["retry"] = Retry(NoBackoff(), 1, (redis.ConnectionError,))
    address = RedisUrl.parse(url)
    if not address.sentinels:
        options |= {"max_connections": 128, "timeout": 3}
    pool = _pool(redis.asyncio, address, redis.asyncio.BlockingConnectionPool, options)

    class Connection(pool.connection_class):  # type: ignore[name-defined, misc]
        async def read_response(self, *args: Any, **kwargs: Any) -> Any:
            try:
                return await super().read_response(*args, **kwargs)
            except redis.ResponseError as error:
                if not _is_demotion(error):
                    raise
                await self.disconnect()
                await pool.disconnect(inuse_connections=False)
                raise redis.ConnectionError(_NOT_PRIMARY) from None

    pool.connection_class = Connection
    return redis.asyncio.Redis.from_pool(pool)


def sentinel_options(address: RedisUrl) -> dict[str, Any]:
    return _SENTINEL_TIMEOUTS | address.sentinel_options


def _pool(flavour: Any, address: RedisUrl, kind: Any, own: dict[str, Any]) -> Any:
    """Make a pool from the classes of `flavour`, which is `redis` or `redis.asyncio`."""
    options = {"decode_responses": True, **TIMEOUTS, **own, **address.options}
    # The URL's scheme has named a class of the plain flavour.
    named = options.pop("connection_class", redis.Connection).__name__
    if not address.sentinels:
        return kind(connection_class=getattr(flavour, named), **options)
    sentinels = flavour.Sentinel(address.sentinels, sentinel_kwargs=sentinel_options(address))
    options = {"max_connections": 2**16, **options, "ssl": address.uses_tls}
    return flavour.SentinelConnectionPool(address.service, sentinels, **options)


def _is_demotion(error: redis.ResponseError) -> bool:
    """After a failover, an open connection stays with the old primary, and redis-py keeps it."""
    is_known = isinstance(error, redis.ReadOnlyError | redis.exceptions.MasterDownError)
    return is_known or any(sign in str(error) for sign in _DEMOTED)
