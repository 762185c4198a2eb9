"""Models and tables from the blob store, kept in memory for the next job."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache

from interpret_core.tables import Table
from paribus.config.settings import Settings
from paribus.schemas import records
from paribus.store.blobs import Blobs
from paribus_worker.inputs import GivenModel, GivenTable
from paribus_worker.runtimes.opening import Opened, open_stored
from paribus_worker.runtimes.signature import with_signed_names

T = TypeVar("T")

# Small objects take more memory than their files suggest.
_SMALLEST_ENTRY = 4 * 1024**2


class Loader:
    """Drops what was used longest ago. Blobs belong to one tenant, so nothing is shared across."""

    def __init__(self, blobs: Blobs, settings: Settings) -> None:
        self._blobs, self._settings = blobs, settings
        # Trimmed in `kept`, as the cache's own bound would refuse an entry that exceeds it.
        self._kept = LRUCache[str, tuple[Any, int]](math.inf, getsizeof=lambda entry: entry[1])

    def model(self, fields: records.Fields) -> GivenModel:
        return GivenModel.stored(self.opened(fields).model, records.Model.from_fields(fields))

    def opened(self, fields: records.Fields) -> Opened:
        record = records.Model.from_fields(fields)
        # Records that share a file may say different things of it.
        told = record.model_dump_json(include={"options": True, "source": {"signature"}})
        load = partial(self._load_model, record=record, tenant=fields["tenant"])
        return self._get(fields["blob"] + told, fields, load)

    def table(self, fields: records.Fields) -> GivenTable:
        table = self._get(fields["blob"], fields, _load_table)
        return GivenTable(table, records.Dataset.from_fields(fields).sha256)

    def clear(self) -> None:
        self._kept.clear()

    def _get(self, key: str, fields: records.Fields, load: Callable[[Path], tuple[T, int]]) -> T:
        def from_file() -> tuple[T, int]:
            with self._blobs.checked(fields) as file:
                return load(file)

        return self.kept(key, from_file)

    def kept(self, key: str, make: Callable[[], tuple[T, int]]) -> T:
        """`make` gives the value and its size, and is called only if the key has none."""
        if key not in self._kept:
            self._kept[key] = make()
        value: T = self._kept[key][0]
        # The two newest are the running job's model and table.
        while len(self._kept) > 2 and self._kept.currsize > self._settings.cache_bytes:
            self._kept.popitem()
        return value

    def _load_model(self, file: Path, record: records.Model, tenant: str) -> tuple[Opened, int]:
        opened = open_stored(file, record, tenant, self._settings)
        model = with_signed_names(opened.model, record.signature)
        size = opened.size * (1 + model.final.has_trees)  # the engines keep their own reading
        return opened._replace(model=model), max(size, _SMALLEST_ENTRY)


def _load_table(file: Path) -> tuple[Table, int]:
    table = Table.open(file)
    return table, max(int(table.frame.memory_usage(deep=True).sum()), _SMALLEST_ENTRY)
