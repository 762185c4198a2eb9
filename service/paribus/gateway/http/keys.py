"""API keys: those in the environment, and those of a file that may change at any time."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from redis import RedisError

from paribus.config.keys_file import KeysFileError, NamedKey, hash_key, read_keys
from paribus.config.launch_settings import LaunchSettings
from paribus.config.roles import AccessRole
from paribus.schemas.problems import Unavailable
from paribus.store.actors import acting, service_actor
from paribus.store.audit.log import AuditLog

log = logging.getLogger(__name__)

_LOOK_SECONDS = 1


class Keys:
    def __init__(self, settings: LaunchSettings) -> None:
        fixed = [
            *_numbered("PARIBUS_API_KEYS", settings.api_keys, "admin"),
            *_numbered("PARIBUS_READ_ONLY_KEYS", settings.read_only_keys, "reader"),
        ]
        self._fixed = {key.sha256: key for key in fixed}
        self._path = settings.keys_file
        self._stamp: object = "unread"
        self._in_file: dict[str, NamedKey] | None = None

    def find(self, key: bytes) -> NamedKey | None:
        """Only hashes are compared, so the time that this takes says nothing of any key."""
        sha256 = hash_key(key)
        return self._fixed.get(sha256) or (self.in_file() or {}).get(sha256)

    def in_file(self) -> dict[str, NamedKey] | None:
        """Return the file's last good keys by their hashes, or None if there never were any."""
        if self._path and (stamp := _stamp(self._path)) != self._stamp:
            self._stamp = stamp
            try:
                self._in_file = {key.sha256: key for key in read_keys(self._path)}
            except KeysFileError as error:
                log.error("PARIBUS_KEYS_FILE: %s. The last good keys stay in force.", str(error))
        return self._in_file

    async def log_changes(self, audit: AuditLog) -> None:
        """Keep telling the audit log of the keys that come and go."""
        acting.set(service_actor("PARIBUS_KEYS_FILE"))
        noted = None
        while True:
            if (keys := self.in_file()) is not None and keys != noted:
                with suppress(RedisError, Unavailable):  # Requests and probes report these.
                    await audit.note_keys(keys.values())
                    noted = keys
            await asyncio.sleep(_LOOK_SECONDS)


def _numbered(variable: str, tenants: dict[str, str], role: AccessRole) -> Iterator[NamedKey]:
    """Name each key by its place among its tenant's. A hash would help to guess a weak one."""
    places = Counter[str]()
    for key, tenant in tenants.items():
        places[tenant] += 1
        name = f"{variable}.{places[tenant]}"
        yield NamedKey(tenant=tenant, name=name, role=role, sha256=hash_key(key.encode()))


def _stamp(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
