"""Holding a decision rule against the recorded facts about a model."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from interpret_core.data.names import Names, loose
from interpret_core.errors import InputError, listing
from interpret_core.models.info import ModelInfo
from interpret_core.notices import Notice
from interpret_core.planning.cutoffs import check_threshold, require_probability, require_selection
from interpret_core.planning.rule import (
    Bounds,
    DecisionRule,
    Freedom,
    ProtectedEntry,
    ReasonCode,
    columns_of,
)
from interpret_core.planning.scope import Scope, WorkLimits
from interpret_core.types import Label


def resolve_rule(rule: DecisionRule, scope: Scope) -> dict[str, Any]:
    """Refuse what the model rules out, and give the parts to replace, in the model's spelling.

    `protected` is left to each method, since only some need its columns in the dataset.
    """
    with _about("positive_class"):
        scope.positive(rule.positive_class)
    check_threshold(rule.threshold, rule.positive_class, scope)
    resolved: dict[str, Any] = {}
    if rule.favourable is not None:
        with _about("favourable"):
            resolved["favourable"] = _favourable(rule.favourable, rule.threshold, scope)
    if rule.reason_codes:
        with _about("reason_codes"):
            resolved["reason_codes"] = _reason_codes(rule.reason_codes, scope)
    if rule.mutable is not None:
        with _about("mutable"):
            resolved["mutable"] = _mutable(rule.mutable, lambda name: scope.named([name])[0])
    return resolved


def check_rule(rule: DecisionRule, info: ModelInfo | None) -> None:
    """Refuse a rule as it is stated. Without a model, only what no model allows is refused."""
    if info is None or info.features is None:
        # The features' names are not known, or are those of whichever table comes.
        with _about("reason_codes"):
            _require_apart(rule.reason_codes)
        with _about("mutable"):
            _mutable(rule.mutable or {}, str)
        rule = rule.model_copy(update={"reason_codes": (), "mutable": None})
    if info is not None:
        scope = Scope(info, None, WorkLimits())
        resolve_rule(rule, scope)
        if rule.protected and not (info.classes and rule.favourable is not None):
            require_selection("protected", rule.positive_class, scope)
    elif rule.positive_class is not None or not _may_be_regressor(rule.favourable):
        require_probability(rule.threshold)


def resolve_protected(protected: Sequence[ProtectedEntry], scope: Scope) -> list[ProtectedEntry]:
    """Give each entry once, by the names that `Study.column` takes. The dataset must have them."""
    entries: dict[frozenset[str], Any] = {}
    for entry in protected:
        columns = scope.any_columns(columns_of(entry), "protected")
        entries.setdefault(frozenset(columns), columns if len(columns) > 1 else columns[0])
    return list(entries.values())


def protected_features(protected: Sequence[ProtectedEntry], scope: Scope) -> list[str]:
    """Give the model's features that are protected, alone or in a combination."""
    names = Names(scope.names)
    columns = (column for entry in protected for column in columns_of(entry))
    return scope.named(c for c in columns if isinstance(c, int) or names.find(c) is not None)


def misspelt_protected(protected: Sequence[ProtectedEntry], scope: Scope) -> Iterator[Notice]:
    """The rows may lack a protected column, so only a name close to a feature's stands out."""
    features, columns = Names(scope.names), scope.header.columns if scope.header else ()
    for column in dict.fromkeys(column for entry in protected for column in columns_of(entry)):
        if not isinstance(column, str) or column in columns or features.find(column) is not None:
            continue
        if close := get_close_matches(column, scope.names, 1, 0.75):
            message = (
                f"No reason is flagged for the protected column {column!r}, which is no feature. "
                f"If you meant {close[0]!r}, mend 'protected'."
            )
            yield Notice(code="rule_not_used", message=message, features=close, option="protected")


@contextmanager
def _about(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        opening = "" if repr(option) in error.message else f"In {option!r}: "
        raise error.reworded(opening + error.message, option=option) from error


def _may_be_regressor(favourable: Label | None) -> bool:
    return favourable is None or loose(favourable) in ("high", "low")


def _favourable(label: Label, threshold: float | None, scope: Scope) -> Label:
    if classes := scope.info.classes:
        return classes[scope.class_position(label)]
    if not _may_be_regressor(label):
        fault = f"A regressor has no class {label!r}. Set 'favourable' to 'high' or 'low'."
    elif threshold is None:
        fault = "A regressor's 'favourable' needs a 'threshold' that divides high from low."
    else:
        return loose(label)
    raise InputError("invalid_params", fault)


def _reason_codes(codes: Sequence[ReasonCode], scope: Scope) -> list[ReasonCode]:
    resolved = [one.model_copy(update={"features": scope.named(one.features)}) for one in codes]
    _require_apart(resolved)
    return resolved


def _require_apart(codes: Sequence[ReasonCode]) -> None:
    if repeated := [code for code, n in Counter(one.code for one in codes).items() if n > 1]:
        raise InputError(
            "invalid_params",
            f"More than one entry has the code {listing(repeated)}. "
            "Put all the features of a code into one entry.",
        )
    owners: dict[object, str] = {}
    for one in codes:
        for feature in one.features:
            if owners.setdefault(feature, one.code) != one.code:
                raise InputError(
                    "invalid_params",
                    f"The codes {owners[feature]!r} and {one.code!r} both name {feature!r}, so "
                    "its part would count twice. Give each feature one code only.",
                    columns=[feature],
                )


def _mutable(mutable: Mapping[str, Freedom], spell: Callable[[str], str]) -> dict[str, Freedom]:
    resolved: dict[str, Freedom] = {}
    for given, freedom in mutable.items():
        name = spell(given)
        if fault := "is named twice" if name in resolved else _emptiness(freedom):
            raise InputError("invalid_params", f"{name!r} {fault}.", columns=[name])
        resolved[name] = freedom
    return resolved


def _emptiness(freedom: Freedom) -> str | None:
    """Say why no value is allowed, as far as that shows without a table."""
    if freedom == []:
        return "has an empty list of levels. Leave it out if it may not change"
    if not isinstance(freedom, Bounds) or freedom.low is None or freedom.high is None:
        return None
    low, high = freedom.low, freedom.high
    if isinstance(low, str) != isinstance(high, str):
        return f"has a range from {low!r} to {high!r}. Give two numbers or two dates"
    if not isinstance(low, str) and not isinstance(high, str) and low > high:
        return f"has an empty range, from {low:g} to {high:g}. Swap 'low' and 'high'"
    return None
