"""The one place that opens a stored model, by how it runs."""

import zipfile
from pathlib import Path
from typing import NamedTuple

from interpret_core.models.files import open_model
from interpret_core.models.model import Model
from paribus.config.settings import Settings
from paribus.schemas import records
from paribus_worker.runtimes.endpoints.model import described


class Opened(NamedTuple):
    model: Model
    execution: records.Execution
    # Roughly the memory that it takes in this process.
    size: int


def open_stored(file: Path, record: records.Model, tenant: str, settings: Settings) -> Opened:
    if record.endpoint:  # each job makes its own connection
        return Opened(described(record.options), "endpoint", 0)
    types, limits = settings.trusted_types, settings.file_limits
    model = open_model(file, record.options, trusted_types=types, limits=limits)
    return Opened(model, "native", _unpacked_size(file))


def _unpacked_size(file: Path) -> int:
    if not zipfile.is_zipfile(file):
        return file.stat().st_size
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())
