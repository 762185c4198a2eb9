"""Explaining files in the command's own process, with the checks that a worker makes."""

import hashlib
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from interpret_core import InputError, Result
from interpret_core.estimators.model import Model
from interpret_core.inputs.models import load_model
from interpret_core.inputs.source import Source
from interpret_core.inputs.tables import read_table
from interpret_core.methods import METHODS
from interpret_core.methods.compare import Compare
from interpret_core.plan import Outcome, Plan
from paribus.store.settings import Settings

# Units go in chunks, since some share work, but in enough of them for the bar to move.
_STEPS = 50


def compute(
    options: Namespace,
    target: str | list[str] | None,
    params: Any,
    progress: Callable[[int, int], None],
) -> Result:
    files = {role: getattr(options, role) for role in ("model", "against", "dataset")}
    hashes = {f"{role}_sha256": _sha256(Path(name)) for role, name in files.items() if name}
    plan, done = _start(options, target, params), dict[str, Outcome]()
    while pending := plan.pending(done):
        progress(len(done), total := plan.total(done))
        done |= plan.compute_all(pending[: 1 + total // _STEPS])
    result: Result = plan.combine(done).model_copy(update=hashes)
    return result


def _start(options: Namespace, target: str | list[str] | None, params: Any) -> Plan[Any, Any]:
    settings, source = _settings(), None
    limits = settings.file_limits
    model, *others = (
        Model(load_model(Path(name), trusted_types=settings.trusted_types, limits=limits))
        for name in (options.model, options.against)
        if name is not None
    )
    if options.dataset:
        table = read_table(Path(options.dataset), limits=limits)
        source = Source.of_table(table, target, options.weight)
    elif target or options.weight:
        raise InputError("dataset_required", "--target and --weight name columns. Give a table.")
    if others:
        return Compare.start_pair(model, others[0], source, params, settings.work_limits)
    return METHODS[options.method].start(model, source, params, settings.work_limits)


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"PARIBUS_{str(one['loc'][0]).upper()}: {one['msg']}" for one in error.errors())
        raise InputError("invalid_params", "; ".join(faults)) from None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
