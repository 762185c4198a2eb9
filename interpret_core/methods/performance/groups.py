"""The groups of an entry of `protected`, and what is measured in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.methods.cuts import GAP, Cut, cut, group_text
from interpret_core.planning.cutoffs import require_selection
from interpret_core.planning.decider import Decider
from interpret_core.planning.rule import DecisionRule, ProtectedEntry, columns_of, entry_name
from interpret_core.planning.rule_checks import resolve_protected
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import Scoring
from interpret_core.planning.study import Study
from interpret_core.types import Array, Floats, Indices, Label

_INTERVALS = 4


@dataclass(frozen=True)
class Groups:
    column: str
    # Each row's position in `names`.
    codes: Indices
    names: list[str]

    def sums(self, terms: Array) -> Floats:
        return np.bincount(self.codes, terms, len(self.names))


class Measure(NamedTuple):
    """The mean of `values` in each group is compared. A row with a share of 0 does not count."""

    name: str
    outcome: Label | None
    values: Array
    shares: Floats
    # Whether it is the measure before it, for all the other outcomes.
    is_opposite: bool = False


def resolve_groups(rule: DecisionRule, scope: Scope) -> dict[str, Any]:
    """Check `protected` for a method that compares its groups."""
    if rule.protected:
        named = rule.favourable if rule.positive_class is None else rule.positive_class
        require_selection("protected", named, scope)
    return {"protected": resolve_protected(rule.protected, scope) if rule.protected else []}


def groups_of(entry: ProtectedEntry, study: Study) -> Groups:
    """The groups of several columns are those combinations of their own that some row has."""
    limits, name = study.scope.limits, entry_name(entry)
    what = f"Levels of the protected column {name!r}"
    codes, members = np.zeros(len(study.data), np.intp), [list[str]()]
    for column in (study.column(str(one)) for one in columns_of(entry)):
        if column.categorical:
            limits.require("max_levels", len(column.levels), what, "Group them in a new column.")
        own = cut(column, _INTERVALS, limits.max_levels, min_rows=1)
        names, n_own = _names(own), len(own.groups)
        pairs, codes = np.unique(codes * n_own + own.codes, return_inverse=True)
        if members[0]:
            limits.require("max_levels", len(pairs), what, "Combine fewer columns.")
        members = [[*members[pair // n_own], names[pair % n_own]] for pair in pairs.tolist()]
    return Groups(name, codes, _distinct([entry_name([*own]) for own in members]))


def _names(groups: Cut) -> list[str]:
    return [
        (GAP if one.levels[0] is None else str(one.levels[0])) if one.levels else group_text(one)
        for one in groups.groups
    ]


def _distinct(names: Sequence[str]) -> list[str]:
    """Add a mark where two levels are spelt alike."""
    found: dict[str, None] = {}
    for name in names:
        found[next(name + "'" * n for n in range(len(names)) if name + "'" * n not in found)] = None
    return list(found)


def wanted_outcome(decider: Decider) -> int:
    """The outcome whose rates are measured: the favourable one, or else the positive one."""
    return (decider.positive or 0) if decider.favourable is None else decider.favourable


def measures(groups: Groups, decisions: Scoring, decider: Decider | None) -> list[Measure]:
    """Selection is measured on all the rows, and errors on those that have a target."""
    study, answers = decisions.study, decisions.unchanged
    y, shares = study.data.y, study.data.shares
    assert y is not None
    if decider is None:
        return [_mean_prediction(groups, answers["prediction"][0, :, 0].astype(float), y, shares)]
    wanted = wanted_outcome(decider)
    selected, actual = decider.decide(answers)[0] == wanted, decider.actual(y) == wanted
    outcome = decider.outcomes[wanted]
    found = [Measure("selection_ratio", outcome, selected, shares)]
    if decider.favourable is None:  # Nothing says which outcome people want, so both are measured.
        other = decider.outcomes[1 - wanted] if decider.is_binary else None
        found.append(Measure("selection_ratio", other, ~selected, shares, is_opposite=True))
    # A rank or a hazard is not in the units of the target, so no threshold cuts both.
    if study.model.info.statistic not in ("rank", "survival"):
        for kind, rows in (("true", actual), ("false", ~actual)):
            name = f"{kind}_positive_rate_difference"
            found.append(Measure(name, outcome, selected, shares * rows * has_target(y)))
    return found


def _mean_prediction(groups: Groups, predicted: Floats, y: Floats, shares: Floats) -> Measure:
    """A ratio suits an amount, also where a linear model predicts below zero for a few rows."""
    sums, weights = groups.sums(shares * predicted), groups.sums(shares)
    is_amount = predicted.min() > 0 or (np.nanmin(y) >= 0 and (sums[weights > 0] > 0).all())
    name = "mean_prediction_ratio" if is_amount else "mean_prediction_difference"
    return Measure(name, None, predicted, shares)
