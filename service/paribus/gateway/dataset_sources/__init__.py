"""Copying a table from storage that the operator has listed."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from interpret_core.errors import InputError, listing
from interpret_core.tables.lake import MOST_FILES, Part, is_parquet, partition_values, write_lake
from paribus.config.settings import Settings
from paribus.gateway.dataset_sources.disk import disk_parts
from paribus.gateway.http.bodies import too_large
from paribus.schemas.records import DatasetSource
from paribus.store.room import SparingFile, require_room

_URI = re.compile(r"(s3://[\w.-]+|file://)(/[^/\x00-\x1f]+)+")
_CHUNK_BYTES = 8 * 1024**2
# Files are joined in memory, so only one folder is read at a time.
_JOINING = threading.Lock()


def copy_table(settings: Settings, tenant: str, source: DatasetSource, copy: Path) -> None:
    uri = _plain(source.uri).removesuffix("/")
    with _parts(settings, tenant, uri) as found:
        parts = list(islice(found, MOST_FILES + 1))
        is_chosen = source.columns is not None or source.where
        if len(parts) == 1 and parts[0].name == "" and not is_chosen:
            (only,) = parts
            if not (partition_values(only.path) and is_parquet(only)):
                return _copy_file(settings, only, copy)
        with _JOINING, SparingFile(copy) as file:
            write_lake(parts, source.columns, source.where or {}, settings.file_limits, file)
    _check_size(settings, copy.stat().st_size)


@contextmanager
def _parts(settings: Settings, tenant: str, uri: str) -> Iterator[Iterator[Part]]:
    prefixes = settings.dataset_prefixes.of(tenant)
    if not _URI.fullmatch(uri) or {".", ".."} & set(uri.split("/")):
        raise InputError(
            "invalid_request",
            "uri must name one file or folder, as s3://bucket/key or file:///path, without '.' "
            "or '..'.",
        )
    granted = [prefix for prefix in map(_plain, prefixes) if _is_under(f"{uri}/", prefix)]
    if not granted or _is_under(f"{uri}/", settings.blob_url):
        raise _outside(prefixes)
    if uri.startswith("s3:"):
        # It needs an extra.
        from paribus.gateway.dataset_sources.bucket import bucket_parts

        if _is_under(settings.blob_url or "", uri):
            raise _outside(prefixes)
        # A prefix grants its folder, but not an object of the same name.
        is_granted = any(_is_under(uri, prefix) for prefix in granted)
        with bucket_parts(uri, may_be_object=is_granted) as parts:
            yield parts
        return
    folders = [Path(os.path.realpath(one.removeprefix("file://"))) for one in granted]

    def followed(path: Path) -> Path:
        """A link may lead elsewhere."""
        real = Path(os.path.realpath(path))
        is_own = real.is_relative_to(settings.data_dir.resolve())
        if is_own or not any(map(real.is_relative_to, folders)):
            raise _outside(prefixes)
        return real

    yield disk_parts(Path(uri.removeprefix("file://")), followed)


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


def _copy_file(settings: Settings, part: Part, copy: Path) -> None:
    with part.open() as original, copy.open("wb") as file:
        _check_size(settings, original.seek(0, os.SEEK_END))
        original.seek(0)
        while chunk := original.read(_CHUNK_BYTES):
            _check_size(settings, file.tell() + len(chunk))
            require_room(copy)
            file.write(chunk)


def _check_size(settings: Settings, size: int) -> None:
    if size > settings.max_upload_bytes:
        raise too_large(settings, "max_upload_bytes", "file")
