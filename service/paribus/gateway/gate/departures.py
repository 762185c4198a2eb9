"""The gate's own findings: ways in which a job could miss what an admin wants looked for."""

from collections.abc import Iterator, Mapping, Sequence
from math import isclose
from typing import Any

from interpret_core.data.levels import Levels
from interpret_core.data.names import loose
from interpret_core.display.text import named
from interpret_core.methods import METHODS
from interpret_core.models.info import ModelInfo
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule, ProtectedEntry, columns_of, entry_name
from interpret_core.types import Label

_RULE_NOT_FOLLOWED, _NARROWED_JOB = DEPARTURES = ("rule_not_followed", "narrowed_job")
# A smaller sample could hide a gap between groups that all the rows would show.
_FEWEST_SAMPLED_ROWS = 5000


def unexamined(
    protected: Sequence[ProtectedEntry], used: Sequence[ProtectedEntry], names: Sequence[str] = ()
) -> list[str]:
    """List the protected entries that a job left out. `names` are the model's features."""

    def columns(entry: ProtectedEntry) -> set[str]:
        features = dict[object, str](enumerate(names))
        return {loose(features.get(one, one)) for one in columns_of(entry)}

    examined = [columns(entry) for entry in used]
    return [entry_name(entry) for entry in protected if columns(entry) not in examined]


def unexamined_groups(entries: list[str], whose: str, remedy: str) -> Finding:
    message = (
        f"{whose} protects {named(entries)}, whose groups were not compared. {remedy} The table "
        "needs at least two of the groups, with weights above 0."
    )
    return _warning(_RULE_NOT_FOLLOWED, message, entries)


def other_decisions(
    rule: DecisionRule, used: DecisionRule, method: str, info: ModelInfo, whose: str, remedy: str
) -> Iterator[Finding]:
    """Find out whether the job judged other decisions than those that the rule makes."""
    takes, classes = METHODS[method].params_type.model_fields, info.classes
    differs = "threshold" in takes and not _cuts_alike(rule, used, classes)
    differs |= "favourable" in takes and not _is_same(rule.favourable, used.favourable)
    if differs:
        stated, own = (_cut_in_words(one, classes) for one in (rule, used))
        message = f"{whose} is: {stated}. The job used: {own}. {remedy}"
        yield _warning(_RULE_NOT_FOLLOWED, message)


def narrowings(method: str, params: Mapping[str, Any], n_rows: int) -> Iterator[Finding]:
    """Find the parameters that make a job look at less of a dataset of `n_rows` than by default."""
    fields = METHODS[method].params_type.model_fields
    asked = {name: value for name, value in params.items() if value is not None and name in fields}
    narrowed = ["features"] * ("features" in asked)
    if asked.get("max_rows", n_rows) < min(n_rows, _FEWEST_SAMPLED_ROWS):
        narrowed.append("max_rows")
    if "min_rows" in asked and asked["min_rows"] > fields["min_rows"].default:
        narrowed.append("min_rows")
    if "budget" in asked and asked["budget"] < fields["budget"].default:
        narrowed.append("budget")
    if narrowed:
        message = (
            f"With its {named(narrowed)}, the job looked at less than it does by default, and may "
            "have missed a warning. Submit it again with the default."
        )
        yield _warning(_NARROWED_JOB, message)


def _warning(code: str, message: str, features: Sequence[str] = ()) -> Finding:
    return Finding(code=code, severity="warning", message=message, features=list(features))


def _is_same(one: Label | None, other: Label | None) -> bool:
    return one is other if one is None or other is None else Levels([one]).find(other) == 0


def _positive(rule: DecisionRule, classes: list[Label] | None) -> Label | None:
    is_default = rule.positive_class is None and classes is not None and len(classes) == 2
    return classes[1] if classes and is_default else rule.positive_class


def _cuts_alike(rule: DecisionRule, used: DecisionRule, classes: list[Label] | None) -> bool:
    is_same_class = _is_same(_positive(rule, classes), _positive(used, classes))
    is_binary = len(classes or ()) == 2
    if rule.threshold is None or used.threshold is None:
        is_free = is_binary or rule.positive_class is None
        return rule.threshold is used.threshold and (is_same_class or is_free)
    if is_same_class:
        return rule.threshold == used.threshold
    return is_binary and isclose(rule.threshold + used.threshold, 1, abs_tol=1e-8)


def _cut_in_words(rule: DecisionRule, classes: list[Label] | None) -> str:
    cut = DecisionRule(
        positive_class=_positive(rule, classes),
        threshold=rule.threshold,
        favourable=rule.favourable,
    )
    return cut.in_words(bool(classes))
