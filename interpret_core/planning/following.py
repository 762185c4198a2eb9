"""Filling a request's parameters in from a decision rule that was stated once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from interpret_core.data.names import Header, Names
from interpret_core.display.text import named
from interpret_core.errors import InputError
from interpret_core.models.info import ModelInfo
from interpret_core.notices import Notice
from interpret_core.planning.params import FeatureRef, Params
from interpret_core.planning.plan import P, Plan
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.rule_checks import check_rule
from interpret_core.planning.scope import Scope, WorkLimits

DROPPED_FEATURES = "dropped_features"
# A row that lies exactly on a threshold must stay on its side when the other class is cut.
_PAST_TIES = 1e-9


@dataclass(frozen=True)
class Following:
    """How one request follows a rule. Its own parameters override the rule's parts."""

    rule: DecisionRule
    # The parts that the request has switched off, by giving an empty list.
    cleared: Sequence[str] = ()
    # Whether the rule, or `expect`, was stated for all versions, of which one may lack a feature.
    is_rule_shared: bool = False
    is_expect_shared: bool = False

    def apply(
        self, plan: type[Plan[P, Any]], params: P, info: ModelInfo, header: Header | None
    ) -> tuple[P, list[Notice]]:
        """Give the parameters to run with, and warnings about what could not be followed."""
        known = Names(info.features or (*info.names, *(header.columns if header else ())))
        rule, notices = self.rule, []
        dropped: dict[str, list[str]] = {}
        if self.is_rule_shared:
            rule, dropped = _without_unknown(rule, known)
        if rule.stated:
            check_rule(rule, info)
        own = DecisionRule.of(params).stated.keys() | {*self.cleared}
        declared = {k: v for k, v in rule.stated.items() if k in plan.params_type.model_fields}
        unusable = plan.unusable_rule_parts(header)
        update = {k: v for k, v in declared.items() if k not in own and k not in unusable}
        if unused := [name for name in declared if name not in own and name in unusable]:
            notices.append(_unused_notice(unused))
        if "threshold" in update and params.positive_class is not None:
            update["threshold"] = _threshold_for(params, rule, info)
        if self.is_expect_shared and (expect := getattr(params, "expect", None)):
            dropped["expect"] = [name for name in expect if known.find(name) is None]
            update["expect"] = {k: v for k, v in expect.items() if k not in dropped["expect"]}
        notices += [_dropped_notice(part, names) for part, names in dropped.items() if names]
        return params.model_copy(update=update), notices


def cleared_parts(params: Params) -> list[str]:
    """List the parts given as empty lists. Ask before saving, which makes defaults lists too."""
    given = params.model_fields_set & DecisionRule.model_fields.keys()
    return [name for name, value in params if name in given and value == []]


def _threshold_for(params: Params, rule: DecisionRule, info: ModelInfo) -> float | None:
    """The rule's threshold is about the rule's class. The same decisions must come of it."""
    scope = Scope(info, None, WorkLimits())
    if scope.positive(params.positive_class) == scope.positive(rule.positive_class):
        return rule.threshold
    assert rule.threshold is not None
    if info.task == "binary":
        return min(round(1 - rule.threshold + _PAST_TIES, 15), 1)
    raise InputError(
        "invalid_params",
        f"The decision rule's threshold of {rule.threshold:g} is for the class "
        f"{rule.positive_class!r}, and the request names {params.positive_class!r}. Give a "
        "'threshold' for that class too, or leave 'positive_class' out.",
        option="threshold",
    )


def _without_unknown(rule: DecisionRule, known: Names) -> tuple[DecisionRule, dict[str, list[str]]]:
    """Give the rule without the features that the model lacks, and those features by part."""

    def lacks(feature: FeatureRef) -> bool:
        return isinstance(feature, str) and known.find(feature) is None

    codes = [
        one.model_copy(update={"features": kept})
        for one in rule.reason_codes
        if (kept := [name for name in one.features if not lacks(name)])
    ]
    mutable = rule.mutable and {name: way for name, way in rule.mutable.items() if not lacks(name)}
    dropped = {
        "reason_codes": [str(f) for one in rule.reason_codes for f in one.features if lacks(f)],
        "mutable": [name for name in rule.mutable or () if lacks(name)],
    }
    return rule.model_copy(update={"reason_codes": codes, "mutable": mutable}), dropped


def _dropped_notice(part: str, names: list[str]) -> Notice:
    message = (
        f"This model does not take {named(names)}, which {part!r} names, so that part was left "
        "out. If the model has not dropped it on purpose, check the spelling."
    )
    return Notice(code=DROPPED_FEATURES, message=message, features=names, option=part)


def _unused_notice(parts: list[str]) -> Notice:
    message = (
        f"Without a target, this result does not use the decision rule's "
        f"{' or '.join(map(repr, parts))}. Name the column of true values in 'target'."
    )
    return Notice(code="rule_not_used", message=message, features=[], option="target")
