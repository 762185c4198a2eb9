"""What a gateway or a worker asks of Redis before it starts."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from redis import AuthenticationError, Redis, RedisError, ResponseError
from redis.exceptions import NoPermissionError

from paribus.config.launch_settings import LaunchSettings
from paribus.config.startup import StartError, read_settings, shared_redis
from paribus.store.connection import open_redis
from paribus.store.scripts import FORMAT_VERSION, key, script_commands
from paribus.store.upgrades import upgrade_store

if TYPE_CHECKING:
    from paribus.config.settings import Settings

log = logging.getLogger(__name__)

_RIGHTS = "Give that user: ~paribus* ~_kombu* &paribus:* +@all -@admin -flushall -flushdb"
_CELERY_NEEDS = {"LPUSH": "paribus.quick", "BRPOP": "paribus.quick", "SADD": "_kombu.binding.x"}
_MOST_ARGUMENTS = 4


def checked_settings(launch: LaunchSettings) -> "Settings":
    require_fit(url := shared_redis(launch))
    from paribus.config.settings import Settings  # This import takes seconds, so it comes second.

    settings = read_settings(Settings)
    with suppress(OSError):  # A worker may have the folder read-only.
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    _warn_of_risks(url)
    # If Redis is away, a worker's sweeper upgrades the store once it is back.
    with suppress(RedisError), open_redis(url) as redis:
        upgrade_store(redis)
    return settings


def connection_fault(url: str) -> str | None:
    try:
        with open_redis(url) as redis:
            redis.ping()
    except RedisError as error:
        return str(error)
    return None


def require_fit(url: str) -> None:
    """Raise if Redis is unfit. An absent Redis passes, since the caller waits for it."""
    try:
        with open_redis(url) as redis:
            fault = next(_faults(redis), None)
    except AuthenticationError:
        fault = "Redis refuses the user or the password in PARIBUS_REDIS_URL."
    except NoPermissionError as error:
        fault = f"the user in PARIBUS_REDIS_URL lacks a right ({error}). {_RIGHTS}"
    except RedisError:
        return
    if fault:
        raise StartError(fault)


def _faults(redis: Redis) -> Iterator[str]:
    info = _info(redis)
    # Valkey uses the second name. Our scripts declare no keys, so no cluster can route them.
    if (mode := info.get("redis_mode", info.get("server_mode", "standalone"))) != "standalone":
        yield (
            f"PARIBUS_REDIS_URL names a Redis in {mode} mode. Name a plain server, "
            "or its Sentinels as redis+sentinel://HOST,HOST/NAME."
        )
    version = str(info.get("redis_version", "6.2"))
    if [int(number) for number in version.split(".")[:2]] < [6, 2]:
        yield f"Redis {version} is too old. Paribus needs 6.2 or later."
    if info.get("maxmemory") and str(info.get("maxmemory_policy")).startswith("allkeys"):
        yield (
            f"Redis's maxmemory-policy is {info['maxmemory_policy']}, so it would delete accepted "
            "jobs and uploads when it is full. Set it to noeviction."
        )
    stored: Any = redis.get(key("format"))
    if int(stored or 0) > FORMAT_VERSION:
        yield (
            f"the store has format {stored}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade Paribus, or restore a backup from this release."
        )
    # A script that meets a refusal ends there, and keeps what it has written.
    redis.publish(key("probe"), "")
    if denied := list(_denied(redis)):
        yield f"the user in PARIBUS_REDIS_URL may not run {', '.join(denied[:5])}. {_RIGHTS}"


def _denied(redis: Redis) -> Iterator[str]:
    """Redis judges a command's rights when a transaction queues it, and this one never runs."""
    needs = [*((name, key("probe")) for name in script_commands()), *_CELERY_NEEDS.items()]
    own: Any
    with Redis(connection_pool=redis.connection_pool, single_connection_client=True) as own:
        own.execute_command("MULTI")
        for name, target in needs:
            for count in range(_MOST_ARGUMENTS + 1):  # Find a count that the command takes.
                try:
                    own.connection.send_command(name, *[target] * count)
                    own.connection.read_response()
                except NoPermissionError:
                    yield f"{name} on {target}"
                except ResponseError:
                    continue
                break
        own.execute_command("DISCARD")


def allows_any_channel(url: str) -> bool:
    try:
        with open_redis(url) as redis:
            redis.publish("/paribus.probe", "")
    except RedisError as error:
        return not isinstance(error, NoPermissionError)
    return True


def _info(redis: Redis) -> Any:
    with suppress(NoPermissionError):
        return redis.info()
    return {}


def _warn_of_risks(url: str) -> None:
    with suppress(RedisError), open_redis(url) as redis:
        info = _info(redis)
        if info.get("role") == "slave":
            log.warning("Redis is a read-only replica. Nothing works until it is the primary.")
        if info.get("maxmemory_policy", "noeviction") != "noeviction":
            log.warning(
                "Redis may evict keys that Paribus needs. Set its maxmemory-policy to noeviction."
            )
        if not info.get("aof_enabled", True):
            log.warning("Redis loses accepted jobs if it is killed. Set its appendonly to yes.")
