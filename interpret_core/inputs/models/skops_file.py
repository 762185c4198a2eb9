"""Load a skops file: bound its size, audit its schema, build it, and check what was built."""

import io
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sklearn

# skops's own `load` takes these same steps, but leaves no room between them.
from skops.io._audit import audit_tree, get_tree
from skops.io._utils import read_schema

from interpret_core.errors import InputError, listing
from interpret_core.inputs.limits import Limits
from interpret_core.inputs.models import older_versions, skops_schema
from interpret_core.inputs.models.allow_list import allowed_types
from interpret_core.inputs.models.array_checks import check_arrays
from interpret_core.inputs.models.detect import describe, unreadable
from interpret_core.inputs.models.graph import objects_in
from interpret_core.inputs.models.settings import tame_settings

_BYTES_PER_SCHEMA_BYTE = 4  # Parsed JSON takes several times the room of its text.


def load_skops(path: Path, trusted_types: Sequence[str], limits: Limits) -> tuple[Any, str | None]:
    """The model, and the version of scikit-learn that saved it if that is not ours."""
    with _BoundedZip(path, limits) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        schema, context = read_schema(archive)
        version = skops_schema.other_sklearn_version(schema)
        try:
            skops_schema.prepare(schema, trusted_types)
            model = _build(get_tree(schema, context, trusted=None), trusted_types, version)
            _check(model, is_older=version is not None)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            if version is None:
                raise
            raise InputError(
                "incompatible_version",
                f"The model cannot be loaded ({describe(error)}).{_versions(version)}",
            ) from error
    return model, version


def _build(tree: Any, trusted_types: Sequence[str], version: str | None) -> Any:
    trusted = allowed_types() | set(trusted_types)
    if untrusted := sorted(tree.get_unsafe_set() - trusted):
        raise InputError(
            "untrusted_type",
            f"The model holds types that are not on the allow-list: {listing(untrusted)}. Build "
            "it without them, or ask the operator to install their package and add them to "
            f"PARIBUS_TRUSTED_TYPES.{_versions(version)}",
        )
    audit_tree(tree, trusted=list(trusted))
    return tree.construct()


def _check(model: Any, *, is_older: bool) -> None:
    parts = objects_in(model)
    if is_older:
        for part in parts:
            older_versions.mend(part)
    check_arrays(parts)
    for part in parts:
        tame_settings(part)


def _versions(version: str | None) -> str:
    if version is None:
        return ""
    return (
        f" It was saved with scikit-learn {version}, and {sklearn.__version__} is installed here; "
        f"fit and save it again with {sklearn.__version__}."
    )


class _BoundedZip(zipfile.ZipFile):
    """Counts every read, because a schema may name the same member many times."""

    def __init__(self, path: Path, limits: Limits) -> None:
        super().__init__(path)
        self._limits, self._unpacked = limits, 0

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        member = name if isinstance(name, zipfile.ZipInfo) else self.getinfo(name)
        self._count(member)
        with self.open(member) as file:
            data = file.read(member.file_size)  # Without a size, a false header unpacks it all.
        if data.startswith(b"PK"):  # A sparse matrix is a zip of its own.
            with zipfile.ZipFile(io.BytesIO(data)) as inner:
                for part in inner.infolist():
                    self._count(part)
        return data

    def _count(self, member: zipfile.ZipInfo) -> None:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise unreadable(
                "The skops file uses bzip2 or LZMA, whose unpacked size cannot be bounded. Save "
                "it without compression, or with compression=zipfile.ZIP_DEFLATED."
            )
        weight = _BYTES_PER_SCHEMA_BYTE if member.filename == "schema.json" else 1
        self._unpacked += weight * member.file_size
        self._limits.check_bytes(self._unpacked)
