"""Opening a model in a sandbox, and leaving the sandbox again where a safe copy will do."""

import json
import shutil
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from interpret_core.errors import InputError, listing
from interpret_core.models.files import detect_model_format, open_model
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from paribus.config.settings import Settings
from paribus.schemas.mlflow.folders import MlflowFolder
from paribus_worker.runtimes.sandbox import conversion, environments, pythons
from paribus_worker.runtimes.sandbox.disk_cache import DiskCache
from paribus_worker.runtimes.sandbox.hosted import HostedModel
from paribus_worker.runtimes.sandbox.predictor import SandboxPredictor
from paribus_worker.runtimes.sandbox.pythons import Runtime

# The child opens these itself, and leaves any other file of a folder to MLflow.
_OWN_FORMATS = ("pickle", "skops", "lightgbm", "xgboost")


def request_for(file: Path, folder: MlflowFolder | None, options: ModelOptions) -> dict[str, Any]:
    """Collect what a child must be told to open the model."""
    told = options.model_dump() | {"format": detect_model_format(file), "signature": []}
    if folder is None:
        return told
    model = folder.model
    told |= {"root": folder.root, "code": model.code, "python": model.python}
    told |= {"signature": model.signature or []}
    kind = "pickle"
    if not model.is_code:
        with folder.model_file() as inner:
            kind = detect_model_format(inner)
    is_own = model.file and kind in _OWN_FORMATS
    return told | {"format": kind, "file": model.file} if is_own else told


@dataclass(frozen=True)
class Sandbox:
    file: Path
    folder: MlflowFolder | None
    options: ModelOptions
    settings: Settings
    # Tells this tenant's file from any other.
    identity: str

    def runtime(self, held: ExitStack) -> Runtime:
        if self.options.runtime is None and self.folder and self.settings.build_runtimes:
            return environments.for_folder(self.folder, self.settings, held)
        return pythons.named(self.options.runtime or pythons.DEFAULT, self.settings)

    def remedy(self, runtime: Runtime) -> str:
        if runtime.packages:
            return "Log it again with requirements that pin the packages and versions of training."
        names = sorted(self.settings.runtimes)
        listed = f" (this worker's are {listing(names)})" if names else ""
        can_build = self.folder and self.folder.requirements and not self.settings.build_runtimes
        return (
            "Register it with the option 'runtime', naming a Python with the packages and versions "
            f"of training from the operator's PARIBUS_RUNTIMES{listed}"
            + (", or ask the operator for PARIBUS_BUILD_RUNTIMES=true." if can_build else ".")
        )

    def start(self) -> tuple[Model, HostedModel]:
        told = request_for(self.file, self.folder, self.options)
        hosted = HostedModel(self.file, told, self.runtime, self.remedy, self.settings)
        return Model(SandboxPredictor(hosted.description, hosted.numbers), self.options), hosted

    def earlier_copy(self) -> tuple[Model, int] | None:
        """Return the safe copy that this machine has already checked, and its file's size."""
        with ExitStack() as held, suppress(OSError, InputError):
            if entry := self._cache.find(self._key, held):
                return self._open_copy(entry)
        return None

    def new_copy(self, original: Model, hosted: HostedModel) -> tuple[Model, int] | None:
        with tempfile.TemporaryDirectory() as scratch, suppress(InputError):
            samplers = hosted.save(Path(scratch, "model"))
            Path(scratch, "samplers").write_text(json.dumps(samplers))
            copy, size = self._open_copy(Path(scratch))
            if conversion.reproduces(copy, original):
                fill = partial(shutil.copytree, scratch, dirs_exist_ok=True)
                with ExitStack() as held, suppress(OSError):  # then the next process converts too
                    self._cache.add(self._key, fill, held)
                return copy, size
        return None

    def _open_copy(self, entry: Path) -> tuple[Model, int]:
        types, limits = self.settings.trusted_types, self.settings.file_limits
        model = open_model(entry / "model", self.options, trusted_types=types, limits=limits)
        samplers = json.loads((entry / "samplers").read_text())
        return model.lacking(samplers), (entry / "model").stat().st_size

    @property
    def _cache(self) -> DiskCache:
        return DiskCache(self.settings.runtime_folder, self.settings.runtime_cache_bytes)

    @property
    def _key(self) -> str:
        """A check of the copy holds only for the versions of the libraries that read it."""
        readers = [version(name) for name in ("paribus", "scikit-learn", "numpy")]
        return json.dumps([self.identity, self.options.model_dump(), readers])
