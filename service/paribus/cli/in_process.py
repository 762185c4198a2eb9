"""Explaining files in the command's own process, with the checks that a worker makes."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from interpret_core import InputError, Result
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.models.files import open_model
from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.planning.plan import Outcome
from interpret_core.planning.prediction_check import check_predictions
from interpret_core.tables import read_table
from paribus.config.settings import Settings
from paribus.config.startup import read_settings
from paribus.store.blobs import sha256_of

# Units go in chunks, since some share work, but in enough of them for the bar to move.
_STEPS = 50


def compute(
    options: Namespace,
    target: str | list[str] | None,
    told: ModelOptions,
    params: Any,
    progress: Callable[[int, int], None],
) -> Result:
    files = {role: getattr(options, role) for role in ("model", "against", "dataset")}
    hashes = {f"{role}_sha256": sha256_of(Path(name)) for role, name in files.items() if name}
    settings = read_settings(Settings)
    method, limits = METHODS[options.method], settings.work_limits
    models = {role: _load(getattr(options, role), told, settings) for role in method.models}
    source = _read(options, target, settings)
    plan = method.start(models, {"dataset": source} if source else {}, params, limits)
    checks = check_predictions(models, source, [], params, limits)
    done: dict[str, Outcome] = {}
    while pending := plan.pending(done):
        progress(len(done), total := plan.total(done))
        done |= plan.compute_all(pending[: 1 + total // _STEPS])
    result: Result = plan.combine(done).model_copy(update=hashes | {"prediction_checks": checks})
    return result


def _load(name: str, told: ModelOptions, settings: Settings) -> Model:
    types, limits = settings.trusted_types, settings.file_limits
    return open_model(Path(name), told, trusted_types=types, limits=limits)


def _read(options: Namespace, target: str | list[str] | None, settings: Settings) -> Source | None:
    roles = (target, options.weight, options.offset, options.predictions)
    if options.dataset:
        table = read_table(Path(options.dataset), limits=settings.file_limits)
        return Source.of_table(table, *roles)
    if any(roles):
        raise InputError(
            "dataset_required",
            "--target, --weight, --offset and --predictions name columns. Give a table.",
        )
    return None
