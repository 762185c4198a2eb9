"""What `paribus explain` takes from the worker: a request's inputs, from the user's own files."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

from interpret_core.models.info import ModelOptions
from interpret_core.planning.results import Role
from interpret_core.planning.scope import DatasetRole, about
from interpret_core.tables import ReadOptions, read_table
from paribus.config.settings import Settings
from paribus.schemas.mlflow.folders import as_file
from paribus.schemas.reference import Roles
from paribus.store.blobs import sha256_of
from paribus_worker.inputs import GivenModel, GivenTable, Inputs
from paribus_worker.runtimes.own_files import open_own


def read_inputs(
    model_paths: Mapping[Role, Path],
    table_paths: Mapping[DatasetRole, Path],
    roles: Roles,
    options: ModelOptions,
    reading: ReadOptions,
    settings: Settings,
    *,
    is_trusted: bool,
) -> Inputs:
    # First, since a missing table should not wait for a model to load.
    hashes = {role: sha256_of(path) for role, path in table_paths.items()}
    models = {}
    for model_role, path in model_paths.items():
        with as_file(path) as file:
            sha256 = sha256_of(file)
            model, signature = open_own(file, options, settings, is_trusted=is_trusted)
            models[model_role] = GivenModel(model, sha256, signature)
    tables = {}
    for role, path in table_paths.items():
        with nullcontext() if role == "dataset" else about(role):
            tables[role] = GivenTable(read_table(path, reading, settings.file_limits), hashes[role])
    return Inputs(models, tables, roles)
