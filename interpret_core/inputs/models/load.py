"""Load a model file of any known format. The heavy imports wait until they are needed."""

import importlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from interpret_core.errors import InputError
from interpret_core.inputs.models.detect import describe, detect_model_format, unreadable
from interpret_core.limits import Limits

_SAVED_WITH = "_paribus_saved_with"


def load_model(
    path: Path, *, trusted_types: Sequence[str] = (), limits: Limits | None = None
) -> Any:
    """Load a model, or raise an `InputError` that says why not.

    The checks are no sandbox: load files from strangers in a process that may die.
    """
    limits = limits or Limits()
    model_format = detect_model_format(path)
    limits.check_bytes(path.stat().st_size)
    try:
        if model_format != "skops":
            from interpret_core.inputs.models.libraries import LIBRARIES

            return LIBRARIES[model_format].load(path)
        from interpret_core.inputs.models.skops_file import load_skops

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


def saved_with(estimator: object) -> str | None:
    """The version of scikit-learn that saved a loaded model, if it is not the installed one."""
    version: str | None = getattr(estimator, "__dict__", {}).get(_SAVED_WITH)
    return version


def preload() -> None:
    """Import what loading needs. It starts no threads, so the process may fork afterwards."""
    importlib.import_module(f"{__package__}.skops_file")
    from interpret_core.inputs.models.libraries import LIBRARIES

    for booster in LIBRARIES:
        with suppress(ImportError, OSError):
            importlib.import_module(booster)
