"""Explaining files in the command's own process, with the checks that a worker makes."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from interpret_core import InputError, Result
from interpret_core.data.source import Source
from interpret_core.methods import METHODS
from interpret_core.models.info import ModelOptions
from interpret_core.planning.plan import Outcome, Plan
from interpret_core.planning.prediction_check import check_predictions
from interpret_core.planning.scope import DatasetRole, about
from interpret_core.tables import read_table
from paribus.cli.model_files import open_local
from paribus.client.files import rows_format
from paribus.config.settings import Settings
from paribus.config.startup import read_settings
from paribus.schemas.mlflow.folders import as_file
from paribus.schemas.reference import Columns, reference_roles
from paribus.schemas.tidy_csv import csv_chunks
from paribus.store.blobs import sha256_of
from paribus.store.results.tables import read_batches, write_table

# Units go in chunks, since some share work, but in enough of them for the bar to move.
_STEPS = 50


def compute(
    options: Namespace,
    target: str | list[str] | None,
    told: ModelOptions,
    params: Any,
    progress: Callable[[int, int], None],
) -> Result:
    files = {role: getattr(options, role) for role in ("dataset", "reference")}
    hashes = {f"{role}_sha256": sha256_of(Path(name)) for role, name in files.items() if name}
    settings = read_settings(Settings)
    method, limits = METHODS[options.method], settings.work_limits
    models = {}
    for role in method.models:
        with as_file(Path(getattr(options, role))) as file:
            hashes[f"{role}_sha256"] = sha256_of(file)
            models[role] = open_local(file, told, settings, is_trusted=options.trust)
    source = _read(options, target, settings)
    sources: dict[DatasetRole, Source] = {"dataset": source} if source else {}
    if options.reference:
        sources["reference"] = _read_reference(options, target, settings)
    plan = method.start(models, sources, params, limits)
    checks = check_predictions(models, source, [], params, limits)
    done: dict[str, Outcome] = {}
    with _saving_rows(plan, options.rows_out) if options.rows_out else nullcontext():
        while pending := plan.pending(done):
            progress(len(done), total := plan.total(done))
            done |= plan.compute_all(pending[: 1 + total // _STEPS])
    result: Result = plan.combine(done).model_copy(update=hashes | {"prediction_checks": checks})
    return result


@contextmanager
def _saving_rows(plan: Plan[Any, Any], out: Path) -> Iterator[None]:
    """Each unit's rows wait on the disk, and `out` appears only once it is whole."""
    with TemporaryDirectory(prefix=".paribus-", dir=out.parent) as name:
        folder = Path(name)
        plan.keep_rows = lambda unit, rows: write_table(folder / f"unit-{unit}", [rows])
        yield
        batches = plan.row_batches(lambda unit: pd.read_parquet(folder / f"unit-{unit}"))
        write_table(folder / "parquet", batches)
        if rows_format(out) == "csv":
            with (folder / "csv").open("wb") as file:
                file.writelines(csv_chunks(*read_batches(folder / "parquet")))
        (folder / rows_format(out)).replace(out)


def _read_reference(options: Namespace, target: Columns, settings: Settings) -> Source:
    roles = (target, options.weight, options.offset, options.predictions)
    with about("reference"):
        table = read_table(Path(options.reference), limits=settings.file_limits)
        return Source.of_table(table, *reference_roles(table.frame.columns.tolist(), roles))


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
