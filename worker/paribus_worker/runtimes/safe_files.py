"""Opening a file in a safe format, alone or in the folder of an MLflow model, in this process."""

from contextlib import nullcontext
from pathlib import Path

from interpret_core.errors import InputError
from interpret_core.models.files import open_model
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from paribus.config.settings import Settings
from paribus.schemas.mlflow.folders import MlflowFolder

# The refusals that do not hold for one who may run the model's own code.
CODE_MAY_HELP = ("pickled_model", "untrusted_type")


def open_safely(
    file: Path, folder: MlflowFolder | None, options: ModelOptions, settings: Settings
) -> Model:
    if folder and folder.model.is_code:
        raise InputError("pickled_model", folder.model.refusal())
    types, limits = settings.trusted_types, settings.file_limits
    with folder.model_file() if folder else nullcontext(file) as own:
        return open_model(own, options, trusted_types=types, limits=limits)
