"""Holding a table against the types in a model's MLflow signature."""

from collections.abc import Iterable

from interpret_core.errors import InputError, listing
from interpret_core.tables import Column
from paribus.schemas.records import SignatureColumn

_NUMERIC_TYPES = ("integer", "long", "float", "double")


def require_signed_numbers(signature: Iterable[SignatureColumn], columns: Iterable[Column]) -> None:
    types = {column.name: column.type for column in columns}
    numeric = [column.name for column in signature if column.type in _NUMERIC_TYPES]
    if wrong := [name for name in numeric if types.get(name) == "text"]:
        raise InputError(
            "column_mismatch",
            f"The model's signature has numbers in {listing(wrong)}, where the dataset has text. "
            "Mend the cells that are not numbers.",
        )
