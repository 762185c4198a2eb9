"""The bytes of models and datasets: immutable files, in a folder or a bucket."""

import errno
import os
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

_ABANDONED_SECONDS = 24 * 3600
# A private Redis shares the disk, and ends when it cannot write. Uploads leave it this much.
_RESERVE_BYTES = 64 * 1024**2

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class BlobsUnavailable(OSError):
    """The store may answer later."""


class Blobs(ABC):
    def __init__(self, data_dir: Path) -> None:
        self._incoming = data_dir / "incoming"

    @abstractmethod
    def put(self, blob: str, file: Path) -> None:
        """May move the file. When this returns, the blob survives a power cut."""

    @abstractmethod
    def local(self, blob: str) -> AbstractContextManager[Path]:
        """The blob as a file to read, or FileNotFoundError."""

    @abstractmethod
    def delete(self, blob: str) -> None: ...

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for a transfer in progress."""
        self._incoming.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._incoming) as folder:
            yield Path(folder)

    def clear_abandoned(self) -> None:
        """Remove what a process that was killed during a transfer left behind."""
        for folder in self._incoming.glob("*"):
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(folder)


class FolderBlobs(Blobs):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        self._folder = data_dir / "blobs"

    def put(self, blob: str, file: Path) -> None:
        require_room(file)
        self._folder.mkdir(exist_ok=True)
        _flush(file)
        file.replace(self._folder / blob)
        _flush(self._folder)

    @contextmanager
    def local(self, blob: str) -> Iterator[Path]:
        path = self._folder / blob
        path.stat()
        yield path

    def delete(self, blob: str) -> None:
        (self._folder / blob).unlink(missing_ok=True)


def require_room(path: Path) -> None:
    if shutil.disk_usage(path).free < _RESERVE_BYTES:
        raise OSError(errno.ENOSPC, "The disk is nearly full")


def open_blobs(data_dir: Path, url: str | None) -> Blobs:
    if url is None:
        return FolderBlobs(data_dir)
    from paribus.store.bucket import BucketBlobs  # needs an extra

    return BucketBlobs(data_dir, url)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
