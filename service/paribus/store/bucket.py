"""Blobs in S3-compatible storage. The endpoint and credentials are the usual AWS_* variables."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import S3Store

from paribus.store.blobs import Blobs, BlobsUnavailable

if TYPE_CHECKING:
    from obstore import ObjectMeta

# Files move in chunks, so that one short timeout suits every size.
_CHUNK_BYTES = 8 * 1024**2
_TIMEOUT = timedelta(seconds=15)


class BucketBlobs(Blobs):
    def __init__(self, data_dir: Path, url: str) -> None:
        super().__init__(data_dir)
        self._url = url.rstrip("/")

    @cached_property
    def _store(self) -> S3Store:
        """Made at first use: the client's threads would not survive a worker's fork."""
        return open_bucket(self._url)

    def put(self, blob: str, file: Path) -> None:
        with _reaching(FileNotFoundError):  # here it is the bucket that is not found
            try:
                self._store.put(blob, file, chunk_size=_CHUNK_BYTES, max_concurrency=2)
            except PermissionDeniedError:
                raise PermissionError(errno.EACCES, "The bucket refuses the write") from None

    @contextmanager
    def _local(self, blob: str) -> Iterator[Path]:
        with self.scratch() as folder:
            with _reaching(), (folder / "blob").open("wb") as file:
                file.writelines(read_chunks(self._store, self._store.head(blob)))
            yield folder / "blob"

    def delete(self, blob: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._store.delete(blob)


def open_bucket(url: str) -> S3Store:
    return S3Store.from_url(
        url,
        client_options={
            "allow_http": os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://"),
            "timeout": _TIMEOUT,
            "connect_timeout": timedelta(seconds=2),
        },
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=3)},
    )


def read_chunks(store: S3Store, entry: "ObjectMeta") -> Iterator[memoryview]:
    """Fails if the object is replaced meanwhile, so that chunks of two never mix."""
    for start in range(0, entry["size"], _CHUNK_BYTES):
        span = (start, min(start + _CHUNK_BYTES, entry["size"]))
        chunk = store.get(entry["path"], options={"range": span, "if_match": entry["e_tag"]})
        yield memoryview(chunk.bytes())


@contextmanager
def _reaching(*also: type[Exception]) -> Iterator[None]:
    failures: tuple[type[Exception], ...] = (BaseError, *also)
    try:
        yield
    except failures as error:
        # Not its message, which quotes the server's reply and so may hold credentials.
        raise BlobsUnavailable(
            f"{type(error).__name__} from the bucket; check PARIBUS_BLOB_URL and AWS_*"
        ) from None
