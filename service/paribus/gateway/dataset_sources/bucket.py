"""The objects of a table in a bucket."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import S3Store

from interpret_core.errors import InputError
from interpret_core.tables.lake import Part
from paribus.schemas.problems import Unavailable
from paribus.store.bucket import lasting_fault, open_bucket, read_span

if TYPE_CHECKING:
    from obstore import ObjectMeta


@contextmanager
def bucket_parts(uri: str, may_be_object: bool) -> Iterator[Iterator[Part]]:
    bucket, _, name = uri.removeprefix("s3://").partition("/")
    try:
        yield _parts(open_bucket(f"s3://{bucket}"), name, may_be_object)
    except InputError:
        raise
    except (FileNotFoundError, ValueError):  # The second is for a name that no object can have.
        raise InputError(
            "not_found", "The bucket has no such object or folder. Check the uri."
        ) from None
    except (PermissionDeniedError, UnauthenticatedError):
        raise InputError(
            "forbidden",
            "The bucket refuses the gateway, which it also does for a missing object if the "
            "gateway may not list. Check the uri, or ask the operator to check AWS_* and the "
            "right ListBucket.",
        ) from None
    except BaseError as error:
        if fault := lasting_fault(error):
            raise InputError("storage_refused", f"The bucket {fault}") from None
        raise Unavailable(
            "The bucket does not answer, or the object changed. Try again shortly."
        ) from None


def _parts(store: S3Store, name: str, may_be_object: bool) -> Iterator[Part]:
    # Some writers mark each folder with an empty object.
    with suppress(FileNotFoundError):
        if may_be_object and (entry := store.head(name))["size"]:
            yield Part(name, "", partial(_opened, store, entry))
            return
    entries = (one for one in chain.from_iterable(store.list(name)) if one["size"])
    if (first := next(entries, None)) is None:
        raise FileNotFoundError
    for entry in chain([first], entries):
        path = entry["path"]
        yield Part(path, path.removeprefix(f"{name}/"), partial(_opened, store, entry))


def _opened(store: S3Store, entry: "ObjectMeta") -> BinaryIO:
    return io.BufferedReader(_Object(store, entry))


class _Object(io.RawIOBase):
    """A file that fetches only what is read, and fails if the object is replaced meanwhile."""

    def __init__(self, store: S3Store, entry: "ObjectMeta") -> None:
        self._store, self._entry, self._position = store, entry, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._entry["size"])[whence]
        return self._position

    def readinto(self, buffer: Any, /) -> int:
        chunk = read_span(self._store, self._entry, self._position, len(buffer))
        buffer[: len(chunk)] = chunk
        self._position += len(chunk)
        return len(chunk)
