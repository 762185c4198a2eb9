"""Explaining files in the command's own process, with the checks that a worker makes."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from interpret_core import InputError, Result
from interpret_core.methods import METHODS
from interpret_core.models.info import ModelOptions
from interpret_core.planning.following import Following, cleared_parts
from interpret_core.planning.functions import parse_params
from interpret_core.planning.plan import Outcome, Plan
from interpret_core.planning.prediction_check import check_predictions
from interpret_core.planning.rule import DecisionRule
from interpret_core.tables import ReadOptions
from paribus.client.files import rows_format
from paribus.config.settings import Settings
from paribus.config.startup import read_settings
from paribus.schemas.tidy_csv import csv_chunks
from paribus.store.results.tables import read_batches, write_table
from paribus_worker.command_line import read_inputs

# Units go in chunks, since some share work, but in enough of them for the bar to move.
_STEPS = 50


def compute(
    options: Namespace,
    target: str | list[str] | None,
    told: ModelOptions,
    reading: ReadOptions,
    params: Any,
    progress: Callable[[int, int], None],
) -> Result:
    settings = read_settings(Settings)
    method, limits = METHODS[options.method], settings.work_limits
    roles = (target, options.weight, options.offset, options.predictions)
    if any(roles) and not options.dataset:
        raise InputError(
            "dataset_required",
            "--target, --weight, --offset and --predictions name columns. Give a table.",
        )
    models = {role: Path(getattr(options, role)) for role in method.given_models(vars(options).get)}
    tables = {role: Path(name) for role in method.datasets if (name := getattr(options, role))}
    inputs = read_inputs(models, tables, roles, told, reading, settings, is_trusted=options.trust)
    source, info = inputs.sources.get("dataset"), inputs.models["model"].info
    following = Following(parse_params(DecisionRule, options.decision or {}), cleared_parts(params))
    params, notices = following.apply(method, params, info, source.header if source else None)
    plan = method.start(inputs.models, inputs.sources, params, limits)
    plan.study.notices += notices
    checks = check_predictions(inputs.models, source, [], params, limits)
    done: dict[str, Outcome] = {}
    with _saving_rows(plan, options.rows_out) if options.rows_out else nullcontext():
        while pending := plan.pending(done):
            progress(len(done), total := plan.total(done))
            done |= plan.compute_all(pending[: 1 + total // _STEPS])
    result: Result = plan.combine(done)
    return result.model_copy(update=inputs.hashes | {"prediction_checks": checks})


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
