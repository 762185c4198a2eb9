"""Folders that a machine's workers make once and share. Those used longest ago go first."""

import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

_SIZE = ".size"
_ABANDONED_SECONDS = 24 * 3600


class DiskCache:
    """A folder that is in use is locked until `held` is closed or its process ends."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder, self._most_bytes = folder.absolute(), most_bytes

    def find(self, key: str, held: ExitStack) -> Path | None:
        entry = self._place(key)
        with suppress(FileNotFoundError, NotADirectoryError):
            descriptor = _lock(entry, fcntl.LOCK_SH, held)
            if os.path.samestat(os.fstat(descriptor), entry.stat()):  # else it was evicted since
                os.utime(entry)
                return entry
        return None

    def find_or_make(self, key: str, make: Callable[[Path], object], held: ExitStack) -> Path:
        """If another process is already making the entry, wait for it."""
        if found := self.find(key, held):
            return found
        with ExitStack() as making:
            lock = self._folder / "locks" / self._place(key).name
            lock.mkdir(parents=True, exist_ok=True)
            _lock(lock, fcntl.LOCK_EX, making)
            return self.find(key, held) or self.add(key, make, held)

    def add(self, key: str, make: Callable[[Path], object], held: ExitStack) -> Path:
        entry = self._place(key)
        entry.parent.mkdir(parents=True, exist_ok=True)
        with self._scratch() as scratch:
            (draft := Path(scratch, "draft")).mkdir()
            make(draft)
            size = sum(file.lstat().st_size for file in draft.rglob("*"))
            (draft / _SIZE).write_text(str(size))
            _lock(draft, fcntl.LOCK_SH, held)
            with suppress(OSError):  # another process has made the same
                draft.rename(entry)
        self._evict()
        return entry

    def _place(self, key: str) -> Path:
        return self._folder / "entries" / hashlib.sha256(key.encode()).hexdigest()[:32]

    def _scratch(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(dir=self._folder, prefix="scratch-")

    def _evict(self) -> None:
        entries = []
        for entry in self._folder.glob("entries/*"):
            with suppress(OSError, ValueError):  # another process evicts too
                entries.append((entry.stat().st_mtime, int((entry / _SIZE).read_text()), entry))
        excess = sum(size for _, size, _ in entries) - self._most_bytes
        for _, size, entry in sorted(entries):
            if excess <= 0:
                break
            with suppress(OSError), ExitStack() as held, self._scratch() as scratch:
                _lock(entry, fcntl.LOCK_EX | fcntl.LOCK_NB, held)
                entry.rename(Path(scratch, "evicted"))
                excess -= size
        for left in self._folder.glob("scratch-*"):  # by a process that was killed
            with suppress(OSError):
                if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(left)


def _lock(folder: Path, kind: int, held: ExitStack) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    held.callback(os.close, descriptor)
    fcntl.flock(descriptor, kind)
    return descriptor
