"""Load a model file of any known format. The heavy imports wait until they are needed."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from interpret_core.errors import InputError
from interpret_core.limits import Limits
from interpret_core.models.families import FORMATS
from interpret_core.models.files.detect import detect_model_format, pickled
from interpret_core.models.info import ModelOptions
from interpret_core.models.loading.checks import describe, unreadable
from interpret_core.models.model import Model
from interpret_core.types import Response

_SAVED_WITH = "_paribus_saved_with"


def load_model(
    path: Path, *, trusted_types: Sequence[str] = (), limits: Limits | None = None
) -> Any:
    """Load a model, or raise an `InputError` that says why not.

    The checks are no sandbox: load files from strangers in a process that may die.
    """
    limits = limits or Limits()
    model_format = detect_model_format(path)
    if model_format == "pickle":
        raise pickled()
    if model_format == "mlflow":
        raise unreadable(
            "The file is a zip of an MLflow model's folder. Give the model's own file."
        )
    limits.check_bytes(path.stat().st_size)
    try:
        if model_format != "skops":
            return FORMATS[model_format].load(path)
        from interpret_core.models.scikit_learn.skops.load import load_skops

        model, version = load_skops(path, trusted_types, limits)
    except InputError:
        raise
    except MemoryError as error:
        message = "The model does not fit in memory. Send a smaller one."
        raise InputError("limit_exceeded", message) from error
    except Exception as error:  # Loaders raise many types for damaged bytes.
        raise unreadable(
            f"The {model_format} file cannot be loaded ({describe(error)}). It may "
            "be damaged or cut short; save it again."
        ) from error
    if version and hasattr(model, "get_params") and not isinstance(model, type):
        setattr(model, _SAVED_WITH, version)
    return model


def open_model(
    path: Path,
    options: ModelOptions,
    *,
    trusted_types: Sequence[str] = (),
    limits: Limits | None = None,
) -> Model:
    """Load a model and try it, since one from another release may load and still not work."""
    estimator = load_model(path, trusted_types=trusted_types, limits=limits)
    try:
        model = Model(estimator, options)
        _predict_one_row(model)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"The model loads but does not work: {describe(error)}."
        if saved := saved_with(estimator):
            from interpret_core.models.scikit_learn.skops.versions import refusal

            raise refusal(saved, cause) from error
        raise unreadable(f"{cause} Fit and save it again.") from error
    return model


def _predict_one_row(model: Model) -> None:
    response: Response = "prediction" if model.info.classes is None else "label"
    try:
        model.respond(model.inputs(model.placeholder(1)), [response])
    except InputError as error:
        # A sound model may well refuse made-up values, but it lacks none of its attributes.
        if isinstance(error.__cause__, AttributeError) and not model.columns.text:
            raise error.__cause__ from None


def saved_with(estimator: object) -> str | None:
    """The version of scikit-learn that saved a loaded model, if it is not the installed one."""
    version: str | None = getattr(estimator, "__dict__", {}).get(_SAVED_WITH)
    return version


def preload() -> None:
    """Import what loading needs. It starts no threads, so the process may fork afterwards."""
    importlib.import_module("interpret_core.models.scikit_learn.skops.load")
    for booster in FORMATS:
        with suppress(ImportError, OSError):
            importlib.import_module(booster)
