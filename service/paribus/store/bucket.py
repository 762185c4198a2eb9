"""Blobs in S3-compatible storage. The endpoint and credentials are the usual AWS_* variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from paribus.store.blobs import Blobs, BlobsRefused, BlobsUnavailable
from paribus.store.room import SparingFile

if TYPE_CHECKING:
    from obstore import GetOptions, ObjectMeta

# Files move in chunks, so that one short timeout suits every size.
_CHUNK_BYTES = 8 * 1024**2
_TIMEOUT = timedelta(seconds=15)
_CHECK = "The operator should check"


class BucketBlobs(Blobs):
    def __init__(self, data_dir: Path, url: str) -> None:
        super().__init__(data_dir)
        self._url = url.rstrip("/")

    @cached_property
    def _store(self) -> S3Store:
        """Make the client at first use, since its threads would not survive a worker's fork."""
        return open_bucket(self._url)

    def put(self, blob: str, file: Path) -> None:
        with _reaching():
            try:
                self._store.put(blob, file, chunk_size=_CHUNK_BYTES, max_concurrency=2)
            except FileNotFoundError:
                raise BlobsRefused(f"does not exist. {_CHECK} PARIBUS_BLOB_URL.") from None
            except BaseError as error:
                if "ETag" not in str(error):
                    raise
                # Only an upload in parts needs the ETags that this store leaves out.
                with suppress(BaseError):
                    self._store.put(blob, file, use_multipart=False)
                if self._store.head(blob)["size"] != file.stat().st_size:
                    raise

    @contextmanager
    def local(self, blob: str) -> Iterator[Path]:
        with self.scratch() as folder:
            with _reaching(), SparingFile(folder / "blob") as file:
                file.writelines(read_chunks(self._store, self._store.head(blob)))
            yield folder / "blob"

    def delete(self, blob: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._store.delete(blob)


def open_bucket(url: str) -> S3Store:
    return S3Store.from_url(
        url,
        # Some stores lack the call that deletes many objects at once, and all have DELETE.
        disable_bulk_delete=True,
        client_options={
            "allow_http": os.environ.get("AWS_ENDPOINT_URL", "").startswith("http://"),
            "timeout": _TIMEOUT,
            "connect_timeout": timedelta(seconds=2),
        },
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=3)},
    )


def read_chunks(store: S3Store, entry: "ObjectMeta") -> Iterator[memoryview]:
    for start in range(0, entry["size"], _CHUNK_BYTES):
        yield read_span(store, entry, start, _CHUNK_BYTES)


def read_span(store: S3Store, entry: "ObjectMeta", start: int, size: int) -> memoryview:
    """Read up to one chunk, and fail if the object was replaced, so that two never mix."""
    if start >= (end := min(start + min(size, _CHUNK_BYTES), entry["size"])):
        return memoryview(b"")
    unchanged: GetOptions = {"if_unmodified_since": entry["last_modified"]}
    if entry["e_tag"]:  # Some stores send none.
        unchanged = {"if_match": entry["e_tag"]}
    chunk = store.get(entry["path"], options={**unchanged, "range": (start, end)})
    return memoryview(chunk.bytes())


def lasting_fault(error: Exception) -> str | None:
    """Say what is wrong, unless it is an outage. The error's own text may quote credentials."""
    if isinstance(error, PermissionDeniedError | UnauthenticatedError):
        return (
            f"refuses the credentials. {_CHECK} AWS_ACCESS_KEY_ID, its secret and its rights. "
            "Without the right ListBucket, a blob that is missing is refused too."
        )
    if "redirect without LOCATION" in str(error) or "AuthorizationHeaderMalformed" in str(error):
        return f"is in another region. {_CHECK} AWS_REGION."
    if "status code: 400" in str(error) and "RequestTimeout" not in str(error):
        return f"calls the request bad. {_CHECK} AWS_REGION, AWS_ENDPOINT_URL and the credentials."
    return None


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        if fault := lasting_fault(error):
            raise BlobsRefused(fault) from None
        raise BlobsUnavailable(
            f"{type(error).__name__} from the bucket; check PARIBUS_BLOB_URL and AWS_*"
        ) from None
