"""Copying a table from storage that the operator has listed."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from interpret_core.errors import InputError, listing
from paribus.config.settings import Settings
from paribus.gateway.http.bodies import too_large
from paribus.schemas.problems import Unavailable
from paribus.store.blobs import require_room

_URI = re.compile(r"(s3://[\w.-]+|file://)(/[^/\x00-\x1f]+)+")
_CHUNK_BYTES = 8 * 1024**2


def copy_table(settings: Settings, tenant: str, uri: str, copy: Path) -> None:
    uri, prefixes = _plain(uri), settings.dataset_prefixes.of(tenant)
    if not _URI.fullmatch(uri) or {".", ".."} & set(uri.split("/")):
        raise InputError(
            "invalid_request",
            "uri must name one file, as s3://bucket/key or file:///path, without '.' or '..'.",
        )
    granted = [prefix for prefix in map(_plain, prefixes) if _is_under(uri, prefix)]
    if not granted or _is_under(uri, settings.blob_url):
        raise _outside(prefixes)
    chunks: Iterable[bytes | memoryview]
    if uri.startswith("s3:"):
        chunks = _from_bucket(settings, uri)
    else:
        # A link may lead elsewhere.
        path, *folders = (Path(os.path.realpath(one[len("file://") :])) for one in (uri, *granted))
        is_own = path.is_relative_to(settings.data_dir.resolve())
        if is_own or not any(map(path.is_relative_to, folders)):
            raise _outside(prefixes)
        chunks = _from_disk(settings, path)
    _write(settings, chunks, copy)


def _plain(uri: str) -> str:
    """A file's URI is percent-encoded, and an object's key is not."""
    return unquote(uri) if uri.startswith("file:") else uri


def _is_under(uri: str, prefix: str | None) -> bool:
    return prefix is not None and uri.startswith(prefix.rstrip("/") + "/")


def _outside(prefixes: list[str]) -> InputError:
    return InputError(
        "forbidden",
        f"The uri is outside the storage that you may read ({listing(prefixes) or 'none'}). "
        "Upload the file, or ask the operator to extend PARIBUS_DATASET_PREFIXES.",
    )


def _write(settings: Settings, chunks: Iterable[bytes | memoryview], copy: Path) -> None:
    with copy.open("wb") as file:
        for chunk in chunks:
            _check_size(settings, file.tell() + len(chunk))
            require_room(copy)
            file.write(chunk)


def _check_size(settings: Settings, size: int) -> None:
    if size > settings.max_upload_bytes:
        raise too_large(settings, "max_upload_bytes", "file")


def _from_disk(settings: Settings, path: Path) -> Iterator[bytes]:
    try:
        with ExitStack() as opened:
            # Step by step, so that a link that has appeared since the check is not followed.
            # Without O_NONBLOCK, opening a pipe would wait for ever.
            descriptor = None
            for depth, step in enumerate(path.parts, 1):
                only_passing = 0 if depth == len(path.parts) else getattr(os, "O_PATH", 0)
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | only_passing
                descriptor = os.open(step, flags, dir_fd=descriptor)
                opened.callback(os.close, descriptor)
            assert descriptor is not None
            if not stat.S_ISREG((facts := os.fstat(descriptor)).st_mode):
                raise InputError("not_found", "The uri names no plain file. Name one file.")
            _check_size(settings, facts.st_size)
            yield from iter(partial(os.read, descriptor, _CHUNK_BYTES), b"")
    except OSError as error:
        raise InputError(
            "forbidden" if isinstance(error, PermissionError) else "not_found",
            f"The gateway cannot read the file: {error.strerror}. Check the uri.",
        ) from None


def _from_bucket(settings: Settings, uri: str) -> Iterator[memoryview]:
    # These need an extra.
    from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError

    from paribus.store.bucket import lasting_fault, open_bucket, read_chunks

    bucket, _, name = uri.removeprefix("s3://").partition("/")
    try:
        store = open_bucket(f"s3://{bucket}")
        entry = store.head(name)
        _check_size(settings, entry["size"])
        yield from read_chunks(store, entry)
    except InputError:
        raise
    except (FileNotFoundError, ValueError):  # the second for a name that no object can have
        raise InputError("not_found", "The bucket has no such object. Check the uri.") from None
    except (PermissionDeniedError, UnauthenticatedError):
        raise InputError(
            "forbidden",
            "The bucket refuses the gateway. Check the uri, or ask the operator to check AWS_*.",
        ) from None
    except BaseError as error:
        if fault := lasting_fault(error):
            raise InputError("storage_refused", f"The bucket {fault}") from None
        raise Unavailable(
            "The bucket does not answer, or the object changed. Try again shortly."
        ) from None
