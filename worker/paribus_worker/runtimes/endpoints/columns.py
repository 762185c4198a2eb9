"""A table's columns as JSON values of the types that a server takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from interpret_core.errors import InputError

# Types go by Open Inference's names, which have none for times.
DATETIME = "DATETIME"
DATATYPES = {
    "boolean": "BOOL",
    "integer": "INT32",
    "long": "INT64",
    "float": "FP32",
    "double": "FP64",
    "string": "BYTES",
    "datetime": DATETIME,
}
WHOLE = {f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
FRACTIONAL = {"FP16", "FP32", "FP64"}

_INFERRED = {
    "boolean": "BOOL",
    "integer": "INT64",
    **dict.fromkeys(("floating", "mixed-integer-float", "decimal", "empty"), "FP64"),
    **dict.fromkeys(("datetime64", "datetime", "date"), DATETIME),
}


class Column(NamedTuple):
    name: str
    datatype: str
    # A gap is None.
    values: list[Any]

    def with_gaps_as(self, number: float) -> Self:
        if self.datatype not in FRACTIONAL:
            return self
        return self._replace(values=[number if one is None else one for one in self.values])


@dataclass(frozen=True)
class Feature:
    """Its type is settled by the whole dataset, so that no answer depends on a row's batch."""

    name: str
    datatype: str
    is_declared: bool
    # One value that is no gap, if the dataset has any.
    example: Any

    @classmethod
    def of(cls, column: "pd.Series[Any]", declared: str | None, has_null_booleans: bool) -> Self:
        present = column.dropna()
        own = _INFERRED.get(infer_dtype(_plain(present)), "BYTES")
        if column.hasnans and (own == "INT64" or (own == "BOOL" and not has_null_booleans)):
            own = "FP64"
        if declared == "BYTES" and own not in ("BYTES", DATETIME) and len(present):
            raise InputError(
                "column_mismatch",
                f"The model server takes {column.name!r} as text, and the dataset has none there. "
                "Upload the dataset again, with 'text' for that column in 'types'.",
            )
        bare = cls(str(column.name), declared or own, declared is not None, None)
        example = next(iter(bare.encode(present[:1]).values), None)
        return cls(bare.name, bare.datatype, bare.is_declared, example)

    def encode(self, column: "pd.Series[Any]") -> Column:
        gaps, datatype = column.isna().to_numpy(), self.datatype
        present = _plain(column[~gaps] if gaps.any() else column)
        if datatype == "BYTES":
            values: list[Any] = list(map(str, present.tolist()))
        elif datatype == DATETIME:
            values = self._times(present)
        else:
            numbers = self._numbers(present)
            if datatype not in FRACTIONAL and (misfit := self._misfit(numbers, bool(gaps.any()))):
                if self.is_declared:
                    raise self._refusal(misfit)
                datatype = "FP64"  # as where a request's own grid has fractions
            kind = float if datatype in FRACTIONAL else datatype.lower()
            values = numbers.astype(kind).tolist()
        if gaps.any():
            whole = np.full(len(gaps), None)
            whole[~gaps] = values
            values = whole.tolist()
        return Column(self.name, datatype, values)

    def _times(self, present: "pd.Series[Any]") -> list[Any]:
        if len(present) and present.dtype.kind in "biuf":
            raise self._refusal("numbers")
        return [one if isinstance(one, str) else one.isoformat() for one in present.tolist()]

    def _numbers(self, present: "pd.Series[Any]") -> Any:
        if present.dtype.kind in "mM":
            raise self._refusal("times")
        try:
            numbers = pd.to_numeric(present).to_numpy()
            is_finite = np.isfinite(numbers).all()
        except (TypeError, ValueError):
            raise self._refusal("text") from None
        if not is_finite:
            raise InputError(
                "invalid_data",
                f"{self.name!r} holds infinity, which JSON cannot carry to a model server.",
            )
        return numbers

    def _misfit(self, numbers: Any, has_gaps: bool) -> str | None:
        """A server would cut a fraction off, or take a gap for False, and say nothing."""
        if has_gaps and (self.datatype in WHOLE or self.is_declared):
            return "gaps"
        if numbers.dtype.kind == "b" or not len(numbers):
            return None
        if (numbers % 1).any():
            return "fractions"
        limits = np.iinfo(self.datatype.lower()) if self.datatype in WHOLE else None
        low, high = (limits.min, limits.max) if limits else (0, 1)
        fits = low <= int(numbers.min()) and int(numbers.max()) <= high
        return None if fits else f"numbers outside {low:,} to {high:,}"

    def _refusal(self, found: str) -> InputError:
        return InputError(
            "column_mismatch",
            f"The model server takes {self.name!r} as {self.datatype}, which cannot hold {found}. "
            "Mend those values, or the type in the endpoint's 'types' or the server's signature.",
        )


def with_examples(columns: list[Column], features: Sequence[Feature]) -> list[Column]:
    """Add one more row if a column has only gaps.

    A server finds a column's type from its values. With none, pandas keeps the gaps as None, which
    imputers and encoders tell from the NaN that they get in any other batch.
    """
    examples = {
        column.name: feature.example
        for column, feature in zip(columns, features, strict=True)
        if all(value is None for value in column.values)
    }
    if all(example is None for example in examples.values()):
        return columns
    return [
        column._replace(values=[*column.values, examples.get(column.name, column.values[0])])
        for column in columns
    ]


def _plain(present: "pd.Series[Any]") -> "pd.Series[Any]":
    is_coded = isinstance(present.dtype, pd.CategoricalDtype)
    return present.astype(object).infer_objects() if is_coded else present
