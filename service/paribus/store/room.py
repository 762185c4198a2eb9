"""Keeping room on the disk and in Redis. A private Redis ends when it cannot write to its disk."""

import errno
import io
import shutil
from pathlib import Path
from typing import Any

from interpret_core.errors import InputError

# Files stop at this much free space, and new records at half of it. Deleting needs the rest.
_RESERVE_BYTES = 64 * 2**20
# Several processes may each write this much between two looks at the disk.
_STEP_BYTES = 2**20
MOST_RECORD_BYTES = 4 * 2**20


def require_room(path: Path, size: int = 0) -> int:
    """Return how many bytes files may still take."""
    if (room := shutil.disk_usage(path).free - _RESERVE_BYTES) < size:
        raise nearly_full()
    return room


def redis_has_disk(data_dir: Path) -> bool:
    """Only the private Redis's disk can be seen from here."""
    folder = data_dir / "redis"
    return not folder.is_dir() or shutil.disk_usage(folder).free >= _RESERVE_BYTES // 2


def require_room_for_redis(data_dir: Path) -> None:
    if not redis_has_disk(data_dir):
        raise nearly_full()


def require_small_record(text: str) -> None:
    """Redis serves nobody else while it copies a record, and every poll and list copies it."""
    if len(text) > MOST_RECORD_BYTES:
        raise InputError(
            "limit_exceeded",
            f"The record would have {len(text):,} bytes, and may have {MOST_RECORD_BYTES:,}. Use "
            "fewer or shorter names of columns, groups and levels.",
        )


class SparingFile(io.FileIO):
    """A new file, which fails as on a full disk before it would take any of the reserve."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w")
        self._path = path

    def write(self, content: Any, /) -> int:
        whole = rest = memoryview(content).cast("B")
        while rest:
            require_room(self._path, len(rest))
            rest = rest[super().write(rest[:_STEP_BYTES]) :]
        return len(whole)


def write_sparingly(path: Path, content: bytes) -> None:
    with SparingFile(path) as file:
        file.write(content)


def nearly_full() -> OSError:
    return OSError(errno.ENOSPC, "The disk is nearly full")
