"""Import a library that is an optional extra."""

import importlib
from typing import Any

from interpret_core.errors import InputError


def require_extra(library: str, extra: str | None = None) -> Any:
    try:
        return importlib.import_module(library)
    except (ImportError, OSError) as error:
        raise InputError(
            "missing_extra",
            f"The model needs {library}, which cannot be imported here ({error}). Install the "
            f"extra: pip install 'paribus[{extra or library}]'.",
        ) from error
