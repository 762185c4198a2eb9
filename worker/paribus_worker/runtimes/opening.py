"""The one place that opens a stored model, by how it runs."""

import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from interpret_core.errors import InputError
from interpret_core.models.model import Model
from paribus.config.settings import Settings
from paribus.schemas import records
from paribus.schemas.mlflow.folders import MlflowFolder
from paribus_worker.runtimes.endpoints.model import described
from paribus_worker.runtimes.safe_files import CODE_MAY_HELP, open_safely
from paribus_worker.runtimes.sandbox import pythons
from paribus_worker.runtimes.sandbox.opening import Sandbox

# The refusals that another Python may not make.
_RUNTIME_MAY_HELP = ("incompatible_version", "missing_extra")
# A child reads these only through MLflow, in their folders.
_WORKERS_OWN = ("catboost", "onnx")
_NAME_A_RUNTIME = (
    "Or send it to a worker that has sandboxes, which this one lacks: register it with the option "
    "'runtime', as 'default' or a name from the operator's PARIBUS_RUNTIMES."
)


class Opened(NamedTuple):
    model: Model
    execution: records.Execution
    # Roughly the memory that it takes, with any child's.
    size: int


def open_stored(file: Path, record: records.Model, tenant: str, settings: Settings) -> Opened:
    if record.endpoint:  # each job makes its own connection
        return Opened(described(record.options), "endpoint", 0)
    folder = MlflowFolder.read(file, settings.file_limits) if record.format == "mlflow" else None
    sandbox = Sandbox(file, folder, record.options, settings, f"{tenant}:{record.sha256}")
    may_run = settings.allows_pickles(tenant) and record.format not in _WORKERS_OWN
    can_run = may_run and "sandboxes" in settings.worker_serves
    if not (can_run and record.options.runtime):
        try:
            model = open_safely(file, folder, record.options, settings)
            return Opened(model, "native", _unpacked_size(file))
        except InputError as error:
            if not may_run or error.code not in CODE_MAY_HELP + _RUNTIME_MAY_HELP:
                raise
            if not can_run:  # the gateway could not tell that from the file's format
                raise InputError(error.code, f"{error.message} {_NAME_A_RUNTIME}") from None
            if error.code in _RUNTIME_MAY_HELP:
                _require_other_python(sandbox, error)
    return _open_in(sandbox, record)


def _require_other_python(sandbox: Sandbox, refusal: InputError) -> None:
    with ExitStack() as held:
        runtime = sandbox.runtime(held)
    if runtime == pythons.own():
        advice = sandbox.remedy(runtime)
        raise InputError(refusal.code, f"{refusal.message} There is another way. {advice}")


def _open_in(sandbox: Sandbox, record: records.Model) -> Opened:
    # Once a model is ready, its record has said what it can do, and that must stay true.
    converts = record.status != "ready" or record.execution != "sandbox"
    if converts and (copy := sandbox.earlier_copy()):
        return Opened(copy[0], "converted", copy[1])
    model, hosted = sandbox.start()
    if converts and (copy := sandbox.new_copy(model, hosted)):
        hosted.close()
        return Opened(copy[0], "converted", copy[1])
    return Opened(model, "sandbox", hosted.memory())


def _unpacked_size(file: Path) -> int:
    if not zipfile.is_zipfile(file):
        return file.stat().st_size
    with zipfile.ZipFile(file) as archive:
        return sum(member.file_size for member in archive.infolist())
