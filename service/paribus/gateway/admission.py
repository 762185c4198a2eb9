"""Whether a tenant may register a file, and which kind of worker is to inspect it."""

from pathlib import Path
from typing import Any

from interpret_core.errors import InputError, suggestion
from interpret_core.models.files import detect_model_format, pickled
from paribus.config.settings import Settings
from paribus.schemas.mlflow.folders import MlflowFolder
from paribus.schemas.waiting import RUNTIME
from paribus.store.work.pools import Pool


def admit(file: Path, runtime: str | None, tenant: str, settings: Settings) -> dict[str, Any]:
    """Return the facts for a model's record, or refuse it. Nothing of the model is loaded."""
    facts: dict[str, Any] = {"format": detect_model_format(file)}
    may_run, needs_sandbox = settings.allows_pickles(tenant), runtime is not None
    if facts["format"] == "pickle":
        if not may_run:
            raise pickled()
        needs_sandbox = True
    elif facts["format"] == "mlflow":
        model = MlflowFolder.read(file, settings.file_limits).model
        if model.is_code and not may_run:
            raise InputError("pickled_model", model.refusal())
        facts["folder_signature"] = model.signature
        needs_sandbox |= may_run and bool(model.is_code or model.code or settings.build_runtimes)
    if needs_sandbox and not may_run:
        raise InputError(
            "pickled_model",
            "A 'runtime' opens the model in a sandbox, which only the tenants in the operator's "
            "PARIBUS_PICKLE_TENANTS may use. Leave it out, or ask the operator.",
        )
    return facts | {"execution": "sandbox" if needs_sandbox else "native"}


def require_runtime(name: str, pools: list[Pool], settings: Settings) -> None:
    """Refuse a runtime that no worker has, since its model would wait for ever."""
    live = {word for pool in pools for word in pool.words if word.startswith(RUNTIME)}
    known = sorted({"default", *settings.runtimes, *(one.removeprefix(RUNTIME) for one in live)})
    if name not in known:
        raise InputError(
            "unknown_runtime",
            f"No live worker has a runtime {name!r}. {suggestion(name, known)} The operator names "
            "them in PARIBUS_RUNTIMES.",
        )
