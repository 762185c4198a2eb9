"""The zip of a skops file, with a bound on what it unpacks to."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from interpret_core.limits import Limits
from interpret_core.models.loading.checks import unreadable

Node = dict[str, Any]

_BYTES_PER_SCHEMA_BYTE = 4  # Parsed JSON takes several times the room of its text.


class Archive(zipfile.ZipFile):
    """Counts every read, because a schema may name the same member many times."""

    def __init__(self, path: Path, limits: Limits) -> None:
        super().__init__(path)
        self._limits, self._unpacked = limits, 0
        self._changes: dict[str, Callable[[bytes], bytes]] = {}
        self._added: dict[str, NDArray[Any]] = {}

    def rewrite(self, node: Node, change: Callable[[bytes], bytes]) -> None:
        """Have a node's bytes pass through `change` when they are read."""
        self._changes[node["file"]] = change

    def add_array(self, array: NDArray[Any]) -> Node:
        name = f"added/{len(self._added)}.npy"
        self._added[name] = array
        kind = {"__module__": "numpy", "__class__": "ndarray", "__loader__": "NdArrayNode"}
        return {**kind, "type": "numpy", "file": name}

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        if isinstance(name, str) and name in self._added:
            self._count(self._added[name].nbytes)
            return npy(self._added[name])
        member = name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)
        self._count_member(member)
        with self.open(member) as file:
            data = file.read(member.file_size)  # Without a size, a false header unpacks it all.
        if data.startswith(b"PK"):  # A sparse matrix is a zip of its own.
            with zipfile.ZipFile(io.BytesIO(data)) as inner:
                for part in inner.infolist():
                    self._count_member(part)
        change = self._changes.get(member.filename)
        return change(data) if change else data

    def _count_member(self, member: zipfile.ZipInfo) -> None:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise unreadable(
                "The skops file uses bzip2 or LZMA, whose unpacked size cannot be bounded. Save "
                "it without compression, or with compression=zipfile.ZIP_DEFLATED."
            )
        weight = _BYTES_PER_SCHEMA_BYTE if member.filename == "schema.json" else 1
        self._count(weight * member.file_size)

    def _count(self, size: int) -> None:
        self._unpacked += size
        self._limits.check_bytes(self._unpacked)


def npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def type_name(node: Node) -> str:
    return f"{node['__module__']}.{node['__class__']}"
