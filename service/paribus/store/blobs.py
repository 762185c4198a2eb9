"""The bytes of models, datasets and large results: immutable files, in a folder or a bucket."""

import errno
import hashlib
import logging
import os
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from interpret_core.errors import InputError
from paribus.schemas.records import Fields
from paribus.store.room import require_room

log = logging.getLogger(__name__)

_ABANDONED_SECONDS = 24 * 3600

# The names of jobs' files start with this folder, the only one to which workers write.
RESULTS = "results"
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class BlobsUnavailable(OSError):
    """The store may answer later."""


class BlobsRefused(InputError):
    """The store answers, but waiting will not help."""

    def __init__(self, cause: str) -> None:
        log.error("The bucket %s", cause)
        super().__init__("storage_refused", f"The service's bucket {cause}")


class Blobs(ABC):
    def __init__(self, data_dir: Path) -> None:
        self._incoming = self._incoming_results = data_dir / "incoming"

    @abstractmethod
    def put(self, blob: str, file: Path) -> None:
        """Store the file, which may move it. When this returns, the blob survives a power cut.

        It replaces a blob that is there, so that a new upload mends a damaged one.
        """

    @abstractmethod
    def local(self, blob: str) -> AbstractContextManager[Path]:
        """Provide the blob as a file to read, or raise FileNotFoundError."""

    @abstractmethod
    def delete(self, blob: str) -> None: ...

    def read(self, blob: str) -> bytes:
        """Return a small blob, unchecked, or raise FileNotFoundError."""
        with self.local(blob) as file:
            return file.read_bytes()

    @contextmanager
    def checked(self, upload: Fields) -> Iterator[Path]:
        """Provide the file of a model, dataset or job, after checking it against its hash."""
        with ExitStack() as opened:
            try:
                file = opened.enter_context(self.local(upload["blob"]))
                address = blob_address(upload["tenant"], sha256_of(file))
            except FileNotFoundError:
                cause = "missing from the folder or bucket that gateways and workers must share"
                raise _lost(upload, "missing_blob", cause) from None
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
                raise _lost(upload, "damaged_blob", "damaged: the disk cannot read it") from None
            if address != upload["blob"].removeprefix(f"{RESULTS}/").partition("-")[0]:
                raise _lost(upload, "damaged_blob", "damaged: it does not match its hash")
            yield file

    @contextmanager
    def scratch(self, for_results: bool = False) -> Iterator[Path]:
        """Provide a temporary folder for a transfer in progress."""
        incoming = self._incoming_results if for_results else self._incoming
        incoming.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=incoming) as folder:
            yield Path(folder)

    def clear_abandoned(self) -> None:
        """Remove what a process that was killed during a transfer left behind."""
        for folder in {*self._incoming.glob("*"), *self._incoming_results.glob("*")}:
            with suppress(OSError):
                if folder.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(folder)


class FolderBlobs(Blobs):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir)
        self._folder = data_dir / "blobs"
        # That folder may be a volume of its own, and a file is moved within one.
        self._incoming_results = self._folder / RESULTS / "incoming"

    def put(self, blob: str, file: Path) -> None:
        require_room(file)
        (target := self._folder / blob).parent.mkdir(parents=True, exist_ok=True)
        _flush(file)
        file.replace(target)
        _flush(target.parent)

    @contextmanager
    def local(self, blob: str) -> Iterator[Path]:
        yield self._folder / blob

    def delete(self, blob: str) -> None:
        (self._folder / blob).unlink(missing_ok=True)


def blob_address(tenant: str, sha256: str) -> str:
    """Return the start of a blob's name. `sha256` is of the stored bytes, not the upload's."""
    return hashlib.sha256(f"{tenant}:{sha256}".encode()).hexdigest()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def open_blobs(data_dir: Path, url: str | None) -> Blobs:
    if url is None:
        return FolderBlobs(data_dir)
    from paribus.store.bucket import BucketBlobs  # needs an extra

    return BucketBlobs(data_dir, url)


def _lost(upload: Fields, code: str, cause: str) -> InputError:
    log.error("The blob %s is %s", upload["blob"], cause)
    is_job = upload["kind"] == "job"
    remedy = "Submit the job again" if is_job else "Upload the file again and use the new record"
    return InputError(
        code,
        f"The stored file of the {upload['kind']} {upload['id']} is {cause}. {remedy}, "
        "or ask the operator to restore it from a backup.",
    )


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
