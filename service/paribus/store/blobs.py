"""The bytes of models and datasets: immutable files in a folder."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ABANDONED_SECONDS = 24 * 3600


class Blobs:
    def __init__(self, data_dir: Path) -> None:
        self._folder, self._incoming = data_dir / "blobs", data_dir / "incoming"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for an upload in progress, from which `put` needs only to rename."""
        self._incoming.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._incoming) as folder:
            yield Path(folder)

    def put(self, blob: str, file: Path) -> None:
        """Move the file in. When this returns, the blob survives a power cut."""
        self._folder.mkdir(exist_ok=True)
        _flush(file)
        file.replace(self._folder / blob)
        _flush(self._folder)

    @contextmanager
    def local(self, blob: str) -> Iterator[Path]:
        """The blob as a file to read."""
        path = self._folder / blob
        path.stat()
        yield path

    def delete(self, blob: str) -> None:
        (self._folder / blob).unlink(missing_ok=True)

    def clear_abandoned(self) -> None:
        """Remove what a gateway that was killed during an upload left behind."""
        for folder in self._incoming.glob("*"):
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(folder)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
