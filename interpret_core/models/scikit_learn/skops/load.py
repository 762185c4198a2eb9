"""Load a skops file: bound its size, audit its schema, build it, and check what was built."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

# skops's own `load` takes these same steps, but leaves no room between them.
from skops.io._audit import audit_tree, get_tree
from skops.io._utils import read_schema

from interpret_core.errors import InputError, listing
from interpret_core.limits import Limits
from interpret_core.models.families import FORMATS
from interpret_core.models.loading.archive import Archive
from interpret_core.models.loading.checks import describe
from interpret_core.models.loading.settings import tame_settings
from interpret_core.models.scikit_learn.skops import older_schema, versions
from interpret_core.models.scikit_learn.skops import schema as skops_schema
from interpret_core.models.scikit_learn.skops.allow_list import allowed_types
from interpret_core.models.scikit_learn.skops.array_checks import check_arrays
from interpret_core.models.scikit_learn.skops.graph import objects_in


def load_skops(path: Path, trusted_types: Sequence[str], limits: Limits) -> tuple[Any, str | None]:
    """The model, and the version of scikit-learn that saved it if that is not ours."""
    with Archive(path, limits) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        schema, context = read_schema(archive)
        version = older_schema.other_version(skops_schema.nodes(schema))
        try:
            if version:
                older_schema.restate(skops_schema.nodes(schema), archive, version)
            skops_schema.prepare(schema, archive, trusted_types)
            model = _build(get_tree(schema, context, trusted=None), trusted_types, version)
            _settle(model, version)
        except (InputError, MemoryError):
            raise
        except Exception as error:
            if version is None:
                raise
            reason = f"It cannot be loaded ({describe(error)})."
            raise versions.refusal(version, reason) from error
    return model, version


def _build(tree: Any, trusted_types: Sequence[str], version: str | None) -> Any:
    trusted = allowed_types() | set(trusted_types)
    if untrusted := sorted(tree.get_unsafe_set() - trusted):
        if version and (gone := older_schema.not_installed(untrusted)):
            raise versions.refusal(version, f"This release lacks {listing(gone)}.")
        raise InputError(
            "untrusted_type",
            f"The model holds types that are not on the allow-list: {listing(untrusted)}. Build "
            "it without them, or ask the operator to install their package and add them to "
            "PARIBUS_TRUSTED_TYPES.",
        )
    audit_tree(tree, trusted=list(trusted))
    return tree.construct()


def _settle(model: Any, version: str | None) -> None:
    parts = objects_in(model)
    versions.mend(parts, version)
    for part in parts:
        packages = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
        for package in packages & FORMATS.keys():
            FORMATS[package].settle(part)
    check_arrays(parts)
    for part in parts:
        tame_settings(part)
