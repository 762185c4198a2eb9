"""The Redis that `paribus serve` starts for itself, and the state of its files."""

import json
import logging
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from redis import Redis, RedisError

from paribus.config.startup import StartError
from paribus.local.supervisor import Supervisor
from paribus.store.checks import connection_fault

log = logging.getLogger(__name__)

_DAMAGED = re.compile(r"Bad file format|Unrecoverable error|Unknown command|RDB|AOF manifest|exist")
_COMPACTION_SPARE_BYTES = 16 * 2**20
_RESTORE = "Restore the data folder from a backup"


def start_redis(supervisor: Supervisor, program: str, folder: Path) -> str:
    """Start the private Redis in `folder`, and return its URL."""
    folder.mkdir(exist_ok=True)
    _require_whole(folder)
    path = supervisor.enter_context(_socket_path(folder / "socket"))
    options = {
        "port": "0",
        "unixsocket": str(path),
        "unixsocketperm": "600",
        "dir": str(folder),
        "logfile": "redis.log",
        "save": "",
        "appendonly": "yes",
        "appendfsync": "always",
        "maxmemory-policy": "noeviction",
        "repl-diskless-sync-delay": "0",  # A backup need not wait for others to join it.
    }
    command = [program, *(word for k, v in options.items() for word in (f"--{k}", v))]
    # Only the logs of this start and the one before are kept.
    (own_log := folder / "redis.log").touch()
    own_log.replace(folder / "redis.log.1")
    own_log.touch()
    # Callbacks run last to first, so Redis has ended by then.
    supervisor.callback(_note_sizes, folder)
    supervisor.start(f"Redis (see {own_log})", command, os.environ, is_needed=True)
    url = f"unix://{path}"
    try:
        supervisor.wait_until(lambda: connection_fault(url) is None)
    except StartError:
        if damage := [line for line in _lines(own_log) if _is_damage(line)]:
            raise StartError(_damage_message(program, folder, damage[0])) from None
        raise
    if any("short read while loading" in line for line in _lines(own_log)):
        log.warning(
            "Redis's file in %s ended inside a record, which is dropped. After a crash or a power "
            "cut that loses nothing that was accepted. If the file was cut in a copy or by a disk, "
            "its last records are lost: stop now, and restore the data folder from a backup.",
            folder,
        )
    supervisor.chores.append(_Compaction(url, folder).tend)
    return url


class _Compaction:
    """Lets Redis compact its log only while the disk has room for the copy that this writes."""

    def __init__(self, url: str, folder: Path) -> None:
        self._redis: Any = Redis.from_url(url, socket_timeout=1, retry=None)
        self._folder, self._next = folder, 0.0

    def tend(self) -> None:
        if time.monotonic() < self._next:
            return
        with suppress(RedisError):
            size = self._redis.info("memory")["used_memory"]
            has_room = shutil.disk_usage(self._folder).free > size + _COMPACTION_SPARE_BYTES
            self._redis.config_set("auto-aof-rewrite-percentage", 100 if has_room else 0)
        self._next = time.monotonic() + 1


def _lines(file: Path) -> list[str]:
    return file.read_text(errors="replace").splitlines()


def _is_damage(line: str) -> bool:
    return " # " in line and bool(_DAMAGED.search(line))


def _damage_message(program: str, folder: Path, line: str) -> str:
    cause = line.partition(" # ")[2].partition(": make a backup")[0].strip(" .")
    files = [*folder.rglob("*.manifest"), folder / "appendonly.aof"]
    mend = f"{Path(program).name.replace('server', 'check-aof')} --fix {shlex.quote(str(files[0]))}"
    return (
        f"Redis's files in {folder} are damaged ({cause}). {_RESTORE}. Or copy the folder and run "
        f"`{mend}`, which drops every record from the damage on."
    )


def _sizes(folder: Path) -> dict[str, int]:
    files = [*folder.rglob("*.aof"), *folder.glob("*/*.rdb")]
    return {str(file.relative_to(folder)): file.stat().st_size for file in files}


def _note_sizes(folder: Path) -> None:
    """Note the files' sizes, unless they are damaged: a mended file would then count as cut."""
    with suppress(OSError):
        if not any(map(_is_damage, _lines(folder / "redis.log")[-5:])):
            (folder / "sizes.json").write_text(json.dumps(_sizes(folder)))


def _require_whole(folder: Path) -> None:
    """Refuse files that have shrunk. Redis misses a cut that falls between two records."""
    note, sizes = folder / "sizes.json", _sizes(folder)
    try:
        noted: dict[str, int] = json.loads(note.read_text())
    except (OSError, ValueError):
        return
    for name, size in noted.items():
        if sizes.get(name, size) < size:
            raise StartError(
                f"{folder / name} has {sizes[name]:,} bytes, and had {size:,} when the service "
                f"stopped, so its last records are lost. {_RESTORE}, or delete {note} to go on "
                "without them."
            )
    note.unlink()


@contextmanager
def _socket_path(link: Path) -> Iterator[Path]:
    """Provide a short path for the socket, as the limit is about 100 bytes, and link to it."""
    stale = link.resolve()
    if stale.parent.name.startswith("paribus-") and connection_fault(f"unix://{stale}"):
        with suppress(OSError):  # A killed run may have left its socket.
            stale.unlink(missing_ok=True)
            stale.parent.rmdir()
    short = None if len(tempfile.gettempdir()) < 60 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="paribus-", dir=short) as private:
        link.unlink(missing_ok=True)
        link.symlink_to(path := Path(private, "redis.sock"))
        try:
            yield path
        finally:
            link.unlink(missing_ok=True)
