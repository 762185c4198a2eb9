"""Copying the whole store while it is in use, and putting such a copy back.

A backup is laid out as a blob store. Beside the service's blobs it holds the keys of Redis, and a
manifest with every file's hash. The manifest is written last, so a backup that has one is whole.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel
from redis import OutOfMemoryError, ResponseError

from paribus.store.blobs import RESULTS, Blobs, sha256_of
from paribus.store.scripts import FORMAT_VERSION, key

_SNAPSHOT = Path(__file__).with_name("lua") / "backup" / "snapshot.lua"
_MANIFEST, _KEYS = "manifest.json", "redis.parquet"
# While this key exists, gateways delete no blob. It lapses if the backup is killed.
_PAUSE, _PAUSE_SECONDS = key("backup"), 1800
_BATCH = 200


class BackupError(Exception):
    """The message says what is wrong, and what to do."""


class Manifest(BaseModel):
    created_at: datetime
    store_format: int
    n_keys: int
    sha256: dict[str, str]
    # The blobs that records named, and that the service had already lost.
    missing: list[str]


def back_up(redis: Any, blobs: Blobs, backup: Blobs) -> Manifest:
    """`redis` must leave its replies as bytes."""
    with suppress(FileNotFoundError), backup.local(_MANIFEST) as file:
        file.stat()
        raise BackupError("there is a backup in that place already. Name a new one.")
    with _deletions_paused(redis) as renew, backup.scratch() as folder:
        keys, needed = _snapshot(redis)
        pq.write_table(keys, folder / "keys", compression="zstd")
        hashes, missing = {_KEYS: sha256_of(folder / "keys")}, []
        backup.put(_KEYS, folder / "keys")
        for name in needed:
            renew()
            try:
                hashes[name] = _copy(name, blobs, backup)
            except FileNotFoundError:
                missing.append(name)
        manifest = Manifest(
            created_at=datetime.now(UTC),
            store_format=int(redis.get(key("format")) or FORMAT_VERSION),
            n_keys=len(keys),
            sha256=hashes,
            missing=missing,
        )
        (folder / "manifest").write_text(manifest.model_dump_json())
        backup.put(_MANIFEST, folder / "manifest")
    return manifest


def restore(redis: Any, blobs: Blobs, backup: Blobs) -> Manifest:
    """The keys come last and in one step, so a restore that fails can simply be run again."""
    try:
        with backup.local(_MANIFEST) as file:
            manifest = Manifest.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValueError):
        raise BackupError("there is no finished backup in that place. Check its name.") from None
    if manifest.store_format > FORMAT_VERSION:
        raise BackupError("the backup is of a later release. Restore it with that release.")
    _require_empty(redis)
    for name, expected in manifest.sha256.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise BackupError(f"the backup's manifest names {name!r}, which leads out of it.")
        if name != _KEYS:
            with _checked(backup, name, expected) as file:
                _put_copy(file, name, blobs)
    _require_empty(redis)
    with _checked(backup, _KEYS, manifest.sha256[_KEYS]) as file, redis.pipeline() as together:
        for entry in pq.read_table(file).to_pylist():
            together.restore(entry["name"], entry["lifetime"], entry["dump"])
        try:
            together.execute()
        except ResponseError as error:
            raise BackupError(
                f"Redis refuses the backup's keys ({str(error).rpartition('error: ')[2]}). It "
                "needs room for them, and a version no older than the one that was backed up."
            ) from None
    return manifest


@contextmanager
def _deletions_paused(redis: Any) -> Iterator[Callable[[], None]]:
    def renew() -> None:
        with suppress(OutOfMemoryError):  # A blob that goes meanwhile is then reported as missing.
            redis.set(_PAUSE, 1, ex=_PAUSE_SECONDS)

    renew()
    try:
        yield renew
    finally:
        redis.delete(_PAUSE)


def _snapshot(redis: Any) -> tuple[pa.Table, list[str]]:
    """Results are most of the bytes, so they are read before the step that holds Redis up."""
    names = list(redis.scan_iter(key("result", "*"), count=5000))
    results: dict[bytes, bytes] = {}
    for start in range(0, len(names), _BATCH):
        reads = redis.pipeline(transaction=False)
        for name in (batch := names[start : start + _BATCH]):
            reads.dump(name)
        results |= {name: dump for name, dump in zip(batch, reads.execute(), strict=True) if dump}
    entries, blobs = redis.eval(_SNAPSHOT.read_text(), 0, *results)
    # A scan may name a key twice.
    rows = {
        name: {"name": name, "lifetime": _as_restored(lifetime), "dump": dump or results[name]}
        for name, lifetime, dump in entries
        if dump is not None and name != _PAUSE.encode()
    }
    schema = pa.schema({"name": pa.binary(), "lifetime": pa.int64(), "dump": pa.large_binary()})
    return pa.Table.from_pylist(list(rows.values()), schema), sorted({b.decode() for b in blobs})


def _as_restored(lifetime: int) -> int:
    """PTTL gives 0 for a key in its last moment, which RESTORE would take to mean for ever."""
    return 0 if lifetime < 0 else max(lifetime, 1)


def _copy(name: str, source: Blobs, target: Blobs) -> str:
    with source.local(name) as file:
        _put_copy(file, name, target)
        return sha256_of(file)


def _put_copy(file: Path, name: str, target: Blobs) -> None:
    with target.scratch(for_results=name.startswith(f"{RESULTS}/")) as folder:
        target.put(name, Path(shutil.copyfile(file, folder / "blob")))


@contextmanager
def _checked(backup: Blobs, name: str, sha256: str) -> Iterator[Path]:
    with ExitStack() as opened:
        try:
            file = opened.enter_context(backup.local(name))
            is_sound = sha256_of(file) == sha256
        except FileNotFoundError:
            is_sound = False
        if not is_sound:
            raise BackupError(
                f"the backup's file {name} is missing or damaged. Use another backup."
            )
        yield file


def _require_empty(redis: Any) -> None:
    if next(redis.scan_iter(key("*"), count=5000), None):
        raise BackupError(
            "this store is not empty, and a restore overwrites nothing. Name a new --data-dir, or "
            "an empty Redis that no gateway or worker uses yet."
        )
