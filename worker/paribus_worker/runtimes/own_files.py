"""Opening the user's own model in the command's process."""

import atexit
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from interpret_core.errors import InputError
from interpret_core.models.files import detect_model_format
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.models.portable.estimators import package_of
from interpret_core.types import Array
from paribus.config.settings import Settings
from paribus.schemas.mlflow.folders import MlflowFolder
from paribus.schemas.records import SignatureColumn
from paribus_worker.runtimes.safe_files import CODE_MAY_HELP, open_safely
from paribus_worker.runtimes.sandbox import faults
from paribus_worker.runtimes.sandbox.child.estimators import LIBRARIES
from paribus_worker.runtimes.sandbox.child.loading import open_subject
from paribus_worker.runtimes.sandbox.child.messages import Fault
from paribus_worker.runtimes.sandbox.child.subject import Subject
from paribus_worker.runtimes.sandbox.opening import request_for
from paribus_worker.runtimes.sandbox.predictor import Description, SandboxPredictor
from paribus_worker.runtimes.signature import with_signed_names

_REMEDY = "Install the packages and versions of training here, or let a service open it (--url)."


def open_own(
    file: Path, told: ModelOptions, settings: Settings, *, is_trusted: bool
) -> tuple[Model, list[SignatureColumn]]:
    """Gives the model, and the signature of its MLflow folder."""
    is_folder = detect_model_format(file) == "mlflow"
    folder = MlflowFolder.read(file, settings.file_limits) if is_folder else None
    if folder and folder.model.is_code and not is_trusted:
        raise InputError(
            "pickled_model",
            "Loading this MLflow model can run any code. If it is your own, add --trust.",
        )
    try:
        model = open_safely(file, folder, told, settings)
    except InputError as error:
        if not (is_trusted and error.code in CODE_MAY_HELP):
            raise
        model = _trusted(file, folder, told)
    columns = folder.model.signature if folder else None
    signature = [SignatureColumn(**column) for column in columns or ()]
    return with_signed_names(model, signature), signature


def _trusted(file: Path, folder: MlflowFolder | None, told: ModelOptions) -> Model:
    request = request_for(file, folder, told)
    if folder:
        scratch = TemporaryDirectory()
        atexit.register(scratch.cleanup)  # the model may read its artifacts at any time
        with zipfile.ZipFile(file) as archive:
            archive.extractall(scratch.name)
        file = Path(scratch.name, folder.root)
    sys.path.append("")  # as for a script in this folder, so that the user's modules are found
    with _worded():
        subject = open_subject(file, request)
    if package_of(subject.final) in LIBRARIES:
        with suppress(InputError):  # this way has the fast engines and refits
            return Model(subject.model, told, _sample(subject))

    def ask(inputs: pd.DataFrame | Array, responses: list[str]) -> dict[str, Array]:
        with _worded():
            return subject.numbers(pd.DataFrame(inputs), responses)

    return Model(SandboxPredictor(Description(**subject.describe()), ask), told)


def _sample(subject: Subject) -> pd.DataFrame | None:
    """It tells the library the columns of a pipeline whose first step records none."""
    return subject.trial_rows() if subject.features else None


@contextmanager
def _worded() -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Fault as fault:
        raise faults.worded(fault.facts, "this Python", _REMEDY) from None
