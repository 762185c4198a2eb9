"""Downloading a model's artifacts, within bounds. Only MLflow's process imports this."""

import resource
from pathlib import Path
from typing import Any

from paribus.gateway.mlflow.refusal import Refusal

_MOST_ENTRIES = 10_000
_ADVICE = "Log a smaller one, or ask the operator to raise PARIBUS_MAX_UPLOAD_BYTES."


def download(
    store: Any, sizes: dict[str, int], name: str, folder: Path, most: int, advice: str = _ADVICE
) -> Path:
    too_large = Refusal("too_large", f"The artifact {name} has more than {most:,} bytes. {advice}")
    if sizes[name] > most:
        raise too_large
    # A store may not know the size, or be wrong about it, so the system stops the writing too.
    file, before = folder / name, resource.getrlimit(resource.RLIMIT_FSIZE)
    if before[0] == resource.RLIM_INFINITY or before[0] > most:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most + 1, before[1]))
    try:
        store.download_artifacts(name, str(folder))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        if file.exists() and file.stat().st_size > most:
            raise too_large
    return file


def download_all(store: Any, folder: Path, most: int) -> None:
    """`most` bounds all the files together."""
    sizes, left = _all_sizes(store), most
    too_large = Refusal("too_large", f"The model has more than {most:,} bytes. {_ADVICE}")
    if sum(sizes.values()) > most:
        raise too_large
    folder.mkdir()
    for name in sizes:
        try:
            left -= download(store, sizes, name, folder, left).stat().st_size
        except Refusal:
            raise too_large from None


def _all_sizes(store: Any) -> dict[str, int]:
    sizes, pending, count = dict[str, int](), list[str | None]([None]), 0
    while pending:
        for entry in store.list_artifacts(pending.pop()):
            count, path = count + 1, Path(entry.path)
            if count > _MOST_ENTRIES:
                message = f"The model has more than {_MOST_ENTRIES:,} files. Log it with fewer."
                raise Refusal("too_large", message)
            if path.is_absolute() or ".." in path.parts:
                message = "A path among the model's artifacts leads out of them. Log it again."
                raise Refusal("unreadable_model", message)
            if entry.is_dir:
                pending.append(entry.path)
            else:
                sizes[entry.path] = entry.file_size or 0
    return sizes
