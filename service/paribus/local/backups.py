"""`paribus backup` and `paribus restore`, for a service that is running or stopped."""

import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from redis import RedisError

from interpret_core.errors import InputError
from paribus.config.launch_settings import LaunchSettings
from paribus.config.startup import StartError
from paribus.local.private_redis import start_redis
from paribus.local.stack import locked, redis_program
from paribus.local.supervisor import Supervisor
from paribus.store import backup
from paribus.store.blobs import Blobs, open_blobs
from paribus.store.checks import connection_fault
from paribus.store.connection import open_redis

_LONGEST_CALL_SECONDS = 600


def back_up(settings: LaunchSettings, place: str) -> None:
    if not (settings.redis_url or (settings.data_dir / "redis").is_dir()):
        raise StartError(
            f"{settings.data_dir} holds no store. Name the service's --data-dir, or set its "
            "PARIBUS_REDIS_URL."
        )
    manifest = _run(backup.back_up, settings, place)
    print(f"Backed up {_contents(manifest)} to {place}.")
    if manifest.missing:
        raise StartError(
            f"the backup lacks {len(manifest.missing):,} files that the service's records name, "
            f"such as {manifest.missing[0]}. Check --data-dir and PARIBUS_BLOB_URL."
        )


def restore(settings: LaunchSettings, place: str) -> None:
    manifest = _run(backup.restore, settings, place)
    print(f"Restored {_contents(manifest)}, as of {manifest.created_at:%Y-%m-%d %H:%M} UTC.")


def _contents(manifest: backup.Manifest) -> str:
    return f"{manifest.n_keys:,} keys of Redis and {len(manifest.sha256) - 1:,} files"


def _run(
    step: Callable[[Any, Blobs, Blobs], backup.Manifest], settings: LaunchSettings, place: str
) -> backup.Manifest:
    if _is_own_store(settings, place):
        raise StartError(
            f"{place} is the store's own place, where the service deletes files. A backup must be "
            "kept in another one."
        )
    options = {"decode_responses": False, "socket_timeout": _LONGEST_CALL_SECONDS}
    try:
        with (
            _redis_url(settings) as url,
            open_redis(url, **options) as redis,
            _opened(place) as copy,
        ):
            return step(redis, open_blobs(settings.data_dir, settings.blob_url), copy)
    except RedisError as error:
        raise StartError(f"Redis does not serve the store: {error}") from None
    except (backup.BackupError, InputError, OSError) as error:
        raise StartError(str(error)) from None


def _is_own_store(settings: LaunchSettings, place: str) -> bool:
    if settings.blob_url:
        return place.rstrip("/") == settings.blob_url.rstrip("/")
    return Path(place).resolve() == settings.data_dir.resolve()


@contextmanager
def _opened(place: str) -> Iterator[Blobs]:
    if place.startswith("s3://"):
        with tempfile.TemporaryDirectory() as folder:
            yield open_blobs(Path(folder), place)
    elif "://" in place:
        raise StartError("a backup is in a folder, or at s3://bucket/prefix.")
    else:
        # A backup holds every tenant's data, so only its owner may read it.
        before = os.umask(0o077)
        try:
            yield open_blobs(Path(place), None)
        finally:
            os.umask(before)


@contextmanager
def _redis_url(settings: LaunchSettings) -> Iterator[str]:
    """Start the private Redis for the while, unless `paribus serve` is running it."""
    folder = settings.data_dir.resolve()
    running = f"unix://{(folder / 'redis' / 'socket').resolve()}"
    if settings.redis_url or not connection_fault(running):
        yield settings.redis_url or running
        return
    with locked(folder), Supervisor(folder / "processes.json") as supervisor:
        url = start_redis(supervisor, redis_program(), folder / "redis")
        # The supervisor would only note a signal, and the copying would go on.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        yield url
