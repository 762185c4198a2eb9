"""The models and tables of a request, put together.

Jobs, `/v1/explanations` and the command line all do that here, so that they give one answer.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, Self

from interpret_core.data.second_table import held_together
from interpret_core.data.source import Source
from interpret_core.errors import InputError, listing
from interpret_core.models.model import Model
from interpret_core.planning.results import Role
from interpret_core.planning.scope import DatasetRole, about
from interpret_core.tables import Table
from paribus.schemas import records
from paribus.schemas.reference import Roles, reference_roles
from paribus.schemas.signature import require_signed_numbers
from paribus_worker.runtimes.endpoints.fractions import fractional_columns


class GivenModel(NamedTuple):
    model: Model
    sha256: str
    # The types that an MLflow signature or a model server's record declares for its columns.
    signature: Sequence[records.SignatureColumn]

    @classmethod
    def stored(cls, model: Model, record: records.Model) -> Self:
        types = record.endpoint.types if record.endpoint else {}
        text = [records.SignatureColumn(name=n, type=t) for n, t in types.items() if t == "string"]
        return cls(model, record.sha256, text or record.signature)


class GivenTable(NamedTuple):
    table: Table
    sha256: str


class Inputs:
    """The first table must have every column in `roles`. A second has those that it has."""

    def __init__(
        self,
        models: Mapping[Role, GivenModel],
        tables: Mapping[DatasetRole, GivenTable],
        roles: Roles,
    ) -> None:
        self.models = {role: given.model for role, given in models.items()}
        files: list[tuple[str, GivenModel | GivenTable]] = [*models.items(), *tables.items()]
        self.hashes: dict[str, Any] = {f"{role}_sha256": given.sha256 for role, given in files}
        self.text_columns = _text_columns(models.values())
        self.sources: dict[DatasetRole, Source] = {}
        for role, (table, _) in tables.items():
            with nullcontext() if role == "dataset" else about(role):
                own = reference_roles(list(table.frame.columns), roles) if self.sources else roles
                source = Source.of_table(table, *own)
                for given in models.values():
                    require_signed_numbers(given.signature, table.columns)
                    _require_whole_numbers(given.signature, table)
            self.sources[role] = with_text(source, self.text_columns)
        self.sources = held_together(self.sources)


def with_text(source: Source, names: Iterable[str]) -> Source:
    """Gives these columns as the file spelt them, even if they look like numbers."""
    frame = source.frame.copy(deep=False)
    for name in set(names).intersection(frame.columns):
        spelt = source.written_text(name)
        frame[name] = frame[name].astype("str") if spelt is None else spelt
    return replace(source, frame=frame)


def _require_whole_numbers(signature: Sequence[records.SignatureColumn], table: Table) -> None:
    """MLflow's server cuts a fraction off, so the model that is served never sees these rows."""
    whole = [one.name for one in signature if one.type in ("integer", "long")]
    if wrong := fractional_columns(table.frame, [name for name in whole if name in table.frame]):
        raise InputError(
            "column_mismatch",
            f"The model's signature has whole numbers in {listing(wrong)}, where the table has "
            "fractions. MLflow's server would cut them off, and its predict refuses them. Make "
            "those values whole, or log the model with a signature that has 'double' there.",
            columns=wrong,
        )


def _text_columns(models: Iterable[GivenModel]) -> set[str]:
    """The columns that one model declares as text, and that no other takes as anything else."""
    texts = [(given.model, _free_text(given)) for given in models]
    wanted = {name for _, text in texts for name in text}
    for model, text in texts:
        if wanted:
            wanted -= set(model.info.features or wanted) - text - _text_levels(model)
    return wanted


def _text_levels(model: Model) -> set[str]:
    levels = model.columns.levels.items()
    return {model.info.names[p] for p, known in levels if any(isinstance(k, str) for k in known)}


def _free_text(given: GivenModel) -> set[str]:
    model = given.model
    text = {column.name for column in given.signature if column.type == "string"}
    # Levels that the model has kept are matched in any spelling already.
    return text and text - {model.info.names[place] for place in model.columns.categorical}
