"""Matching the names in a request, a table and a model to each other."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from interpret_core.errors import InputError, listing, suggestion
from interpret_core.models.columns import as_identifier
from interpret_core.models.info import ModelInfo

# The parameters that may name columns which are no features.
_ANY_COLUMN = ("cv_group", "cv_order", "by", "protected")


def loose(name: object) -> str:
    """Return a key that is equal for spellings that differ only in case, padding or form."""
    return unicodedata.normalize("NFKC", str(name)).strip().casefold()


def _loose_name(name: str) -> str:
    return re.sub(r"\s", "_", loose(name))  # LightGBM stores a space as an underscore


def _texts(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


class Names:
    """Finds a name exactly, or else loosely if only one fits."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._exact = {name: position for position, name in enumerate(self.all)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for position, name in enumerate(self.all):
            found[_loose_name(name)].append(position)
        return found

    def _respelt(self, name: str) -> list[int]:
        """One name must be the other's export, since `a<b` and `a>b` are exported alike."""
        exported = as_identifier(name)
        return [
            i for i, own in enumerate(self.all) if exported == own or as_identifier(own) == name
        ]

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        alike = self._loose.get(_loose_name(name)) or self._respelt(name)
        if len(alike) > 1:
            raise InputError(
                "ambiguous_column",
                f"{name!r} could mean {listing(self.all[i] for i in alike)}. "
                "Rename the columns so that one matches exactly.",
                columns=[self.all[i] for i in alike],
            )
        return alike[0] if alike else None


@dataclass(frozen=True)
class Header:
    """What is known of a table without its rows."""

    columns: Sequence[str]
    n_rows: int
    n_targets: int = 0
    has_weights: bool = False
    # False for an array, whose columns are only numbered.
    named: bool = True
    # The columns that hold targets, weights, the offset and the owner's predictions.
    reserved: tuple[str, ...] = ()
    has_offset: bool = False
    n_predictions: int = 0

    @classmethod
    def of_table(
        cls,
        columns: Sequence[str],
        n_rows: int,
        target: str | Sequence[str] | None,
        weight: str | None,
        offset: str | None = None,
        predictions: str | Sequence[str] | None = None,
    ) -> Self:
        roles = {"target": target, "weight": weight, "offset": offset, "predictions": predictions}
        bare = cls(columns, n_rows)
        found = {role: bare.columns_for(names, role) for role, names in roles.items()}
        return cls(
            columns,
            n_rows,
            n_targets=len(found["target"]),
            has_weights=weight is not None,
            reserved=tuple(name for names in found.values() for name in names),
            has_offset=offset is not None,
            n_predictions=len(found["predictions"]),
        )

    def columns_for(self, names: str | Sequence[str] | None, role: str) -> list[str]:
        listed = [names] if isinstance(names, str) else names or []
        return [self.column(name, role) for name in listed]

    def column(self, name: str, role: str) -> str:
        position = Names(self.columns).find(name)
        if position is None:
            advice = self._if_garbled([name])
            raise InputError(
                "unknown_column",
                f"The dataset has no column {name!r} to use as '{role}'. "
                f"{suggestion(name, self.columns)}{advice}",
                columns=[name],
                option="encoding" if advice else role,
            )
        return self.columns[position]

    def model_columns(self, info: ModelInfo, params: Mapping[str, Any] | None = None) -> list[str]:
        """Return the column for each feature. Those that `params` name need not be features."""
        if repeated := [name for name, count in Counter(self.columns).items() if count > 1]:
            raise InputError(
                "ambiguous_column",
                f"The table repeats the columns {listing(repeated)}. Rename them.",
                columns=repeated,
            )
        if info.features and self.named:
            columns = self._by_name(info.features)
            if inputs := [name for name in self.reserved[: self.n_targets] if name in columns]:
                raise InputError(
                    "invalid_target",
                    f"The target {listing(inputs)} is one of the model's inputs, so it cannot be "
                    "what the model predicts. Choose the column of true values.",
                    columns=inputs,
                    option="target",
                )
            return columns
        others = [name for name in self.columns if name not in self.reserved]
        if len(others) > info.n_features:
            aside = self._named_in(params or {})
            if len(rest := [name for name in others if name not in aside]) == info.n_features:
                return rest
        if len(others) != info.n_features:
            raise InputError(
                "column_mismatch",
                f"Without names on both sides, columns are matched by order. The model takes "
                f"{info.n_features}, but besides target and weight the table has {len(others)}: "
                f"{listing(others)}. Give exactly the model's columns, and name any target.",
            )
        return others

    def _if_garbled(self, missing: Sequence[str]) -> str:
        """Advise on names beyond ASCII, which a wrong guess of the encoding would have changed."""
        is_plain = "".join(missing).isascii() or "".join(self.columns).isascii()
        return "" if is_plain else " If its names look garbled, upload it with 'encoding'."

    def _named_in(self, params: Mapping[str, Any]) -> set[str]:
        found = map(Names(self.columns).find, _texts([params.get(role) for role in _ANY_COLUMN]))
        return {self.columns[position] for position in found if position is not None}

    def _by_name(self, features: list[str]) -> list[str]:
        names = Names(self.columns)
        found = [names.find(feature) for feature in features]
        uses = Counter(found)
        missing = [
            feature
            for feature, position in zip(features, found, strict=True)
            if position is None or (uses[position] > 1 and self.columns[position] != feature)
        ]
        if missing:
            raise InputError(
                "missing_column",
                f"The model needs {listing(missing)}, which the dataset lacks. "
                f"Add or rename columns; it has {listing(self.columns, 20)}."
                + (advice := self._if_garbled(missing)),
                columns=missing,
                option="encoding" if advice else None,
            )
        return [self.columns[position] for position in found if position is not None]
