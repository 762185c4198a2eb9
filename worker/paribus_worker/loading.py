"""Models and tables from the blob store, kept in memory for the next job."""

import zipfile
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from interpret_core.models.files import open_model
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.tables import Table
from paribus.config.settings import Settings
from paribus.schemas import records
from paribus.store.blobs import Blobs

T = TypeVar("T")

# Small objects take more memory than their files suggest.
_SMALLEST_ENTRY = 4 * 1024**2


class Loader:
    """Drops what was used longest ago. Blobs belong to one tenant, so nothing is shared across."""

    def __init__(self, blobs: Blobs, settings: Settings) -> None:
        self._blobs, self._settings = blobs, settings
        self._kept: OrderedDict[str, tuple[Any, int]] = OrderedDict()

    def model(self, fields: records.Fields) -> Model:
        options = records.Model.from_fields(fields).options
        # Records that share a file may say different things of it.
        key = fields["blob"] + options.model_dump_json()
        return self._get(key, fields, partial(self._load_model, options=options))

    def table(self, fields: records.Fields) -> Table:
        return self._get(fields["blob"], fields, _load_table)

    def clear(self) -> None:
        self._kept.clear()

    def _get(self, key: str, fields: records.Fields, load: Callable[[Path], tuple[T, int]]) -> T:
        if key not in self._kept:
            with self._blobs.checked(fields) as file:
                self._kept[key] = load(file)
        self._kept.move_to_end(key)
        # The two newest are the running job's model and table.
        while (
            len(self._kept) > 2
            and sum(n for _, n in self._kept.values()) > self._settings.cache_bytes
        ):
            self._kept.popitem(last=False)
        value: T = self._kept[key][0]
        return value

    def _load_model(self, file: Path, options: ModelOptions) -> tuple[Model, int]:
        types, limits = self._settings.trusted_types, self._settings.file_limits
        model = open_model(file, options, trusted_types=types, limits=limits)
        return model, max(_unpacked_size(file), _SMALLEST_ENTRY)


def _load_table(file: Path) -> tuple[Table, int]:
    table = Table.open(file)
    return table, max(int(table.frame.memory_usage(deep=True).sum()), _SMALLEST_ENTRY)


def _unpacked_size(file: Path) -> int:
    if not zipfile.is_zipfile(file):
        return file.stat().st_size
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())
