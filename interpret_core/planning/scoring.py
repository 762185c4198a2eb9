"""What the methods that score predictions share: metrics, and groups of columns."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from interpret_core.engines.base import Change, Engine
from interpret_core.errors import InputError
from interpret_core.metrics import Scorer, Scores, Truth
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import association_notices, column_notices
from interpret_core.planning.params import FeatureRef, GroupParams, ScoreParams
from interpret_core.planning.plan import Plan, R
from interpret_core.planning.scope import Scope

S = TypeVar("S", bound=ScoreParams)
G = TypeVar("G", bound=GroupParams)


def _scorer(params: ScoreParams, scope: Scope) -> Scorer:
    return Scorer(params.metrics, scope.info, scope.positive(params.positive_class) is not None)


class ScorePlan(Plan[S, R]):
    needs_target = True

    @classmethod
    def resolve(cls, params: S, scope: Scope) -> dict[str, Any]:
        return {"features": scope.named(params.features), "metrics": _scorer(params, scope).names}

    @cached_property
    def scorer(self) -> Scorer:
        return _scorer(self.params, self.scope)


class GroupPlan(ScorePlan[G, R]):
    @classmethod
    def resolve(cls, params: G, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        if isinstance(params.groups, Mapping):
            resolved["groups"] = _named_groups(params.groups, scope)
        return resolved

    @cached_property
    def subjects(self) -> dict[str, list[int]]:
        """What gets an importance: the features that are in no group, then the groups."""
        names, features = self.scope.names, self.scope.positions(self.params.features)
        if self.params.groups == "auto":
            found = [g for g in self.study.associations.groups if not set(g).isdisjoint(features)]
            groups = {" + ".join(sorted(names[column] for column in g)): g for g in found}
        else:
            groups = {
                name: self.scope.positions(g) for name, g in (self.params.groups or {}).items()
            }
        grouped = {column for group in groups.values() for column in group}
        return {names[column]: [column] for column in features if column not in grouped} | groups

    @cached_property
    def ordered_subjects(self) -> list[tuple[str, list[int]]]:
        return list(self.subjects.items())

    def column_names(self, subject: str) -> list[str]:
        return [self.scope.names[column] for column in self.subjects[subject]]

    def subject_notices(self, advice: str | None, leaves_data: bool) -> Iterator[Notice]:
        subjects = list(self.subjects.values())
        yield from column_notices(self.study, sorted({c for group in subjects for c in group}))
        if advice:
            yield from association_notices(self.study, subjects, advice, leaves_data)


def _named_groups(groups: Mapping[str, Sequence[FeatureRef]], scope: Scope) -> dict[str, list[str]]:
    resolved = {name: scope.named(columns) for name, columns in groups.items()}
    for name, columns in resolved.items():
        if name in scope.names and name not in columns:
            raise InputError(
                "invalid_params",
                f"The group {name!r} has the name of a feature outside it. Rename the group.",
            )
    return resolved


def score(
    scorer: Scorer, truth: Truth, engine: Engine, change: Change | None = None
) -> list[Scores]:
    """Of each copy of a change, or of the rows as they are."""
    answers = engine.scored(change, scorer.responses)
    return scorer(truth, engine.settle_ties(change, answers) if scorer.ranks else answers)
