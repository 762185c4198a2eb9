"""Load a skops file against the allow-list."""

import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import skops.io

from interpret_core.errors import InputError, listing
from interpret_core.inputs.limits import Limits
from interpret_core.inputs.models.allow_list import allowed_types


def load_skops(path: Path, trusted_types: Sequence[str], limits: Limits) -> tuple[Any, str | None]:
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    found = skops.io.get_untrusted_types(file=path)
    if untrusted := sorted(set(found) - allowed_types() - set(trusted_types)):
        raise InputError(
            "untrusted_type",
            f"The model holds {listing(untrusted)}. The operator can allow these in "
            "PARIBUS_TRUSTED_TYPES.",
        )
    with warnings.catch_warnings():
        return skops.io.load(path, trusted=found), None
