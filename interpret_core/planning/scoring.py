"""What the methods that score predictions share: metrics, and groups of columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from interpret_core.engines.base import Change, Engine
from interpret_core.errors import InputError, listing
from interpret_core.metrics import Scorer, Scores, Truth
from interpret_core.notices import Notice
from interpret_core.planning.cutoffs import labels_at
from interpret_core.planning.diagnostics import feature_notices
from interpret_core.planning.intervals import importance
from interpret_core.planning.params import FeatureRef, GroupParams, Params, ScoreParams
from interpret_core.planning.plan import Plan, R
from interpret_core.planning.results import Importance
from interpret_core.planning.rule import DecisionRule
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.types import Predictions, Response

S = TypeVar("S", bound=ScoreParams)
G = TypeVar("G", bound=GroupParams)


def metric_names(metrics: Sequence[str] | None, params: Params, scope: Scope) -> list[str]:
    """Give the metrics, by default the model's own, and refuse those that do not suit it."""
    return Scorer(metrics, scope.info, scope.positive(params.positive_class) is not None).names


@dataclass
class Scoring:
    """Scores a study's rows by resolved metrics, as the rows are and after a change."""

    study: Study
    metrics: Sequence[str]
    # If it is given, a classifier's labels follow it.
    threshold: float | None = field(default=None, kw_only=True)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.metrics, self.study.model.info, self.study.positive is not None)

    @cached_property
    def responses(self) -> set[Response]:
        """What to ask of the model. Labels at a threshold follow from the probabilities."""
        wanted = set(self.scorer.responses)
        is_cut = self.threshold is not None and "label" in wanted
        return wanted | {"probability"} if is_cut else wanted

    @cached_property
    def truth(self) -> Truth:
        return self.study.truth()

    @cached_property
    def engine(self) -> Engine:
        return self.study.start_engine(self.responses)

    @cached_property
    def baseline(self) -> list[Scores]:
        return self.scores(None) if self.metrics else []

    def answers(self, change: Change | None) -> Predictions:
        """The responses that the metrics need, each as (copies, rows, outputs)."""
        answers = self.engine.scored(change, self.responses)
        answers = self.engine.settle_ties(change, answers) if self.scorer.ranks else answers
        return self.at_threshold(answers)

    @cached_property
    def unchanged(self) -> Predictions:
        """Every response that describes the rows as they are, each as (1, rows, outputs)."""
        info = self.study.model.info
        wanted: set[Response] = {"label" if info.classes else "prediction"}
        if "probability" in info.abilities:
            wanted.add("probability")
        answers = self.at_threshold(self.study.start_engine(wanted).scored(None, wanted))
        return answers | (self.answers(None) if self.metrics else {})

    def at_threshold(self, answers: Predictions) -> Predictions:
        if self.threshold is None or "label" not in answers:
            return answers
        labels = labels_at(self.threshold, answers["probability"], self.study.positive or 0)
        return {**answers, "label": labels}

    def scores(self, change: Change | None) -> list[Scores]:
        """Score each copy of the change by each metric."""
        return self.scorer(self.truth, self.answers(change))


class ScorePlan(Plan[S, R]):
    needs_target = True

    @classmethod
    def resolve(cls, params: S, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        return resolved | {"metrics": metric_names(params.metrics, params, scope)}

    @cached_property
    def scoring(self) -> Scoring:
        threshold = DecisionRule.of(self.params).threshold
        return Scoring(self.study, self.params.metrics or (), threshold=threshold)


class GroupPlan(ScorePlan[G, R]):
    @classmethod
    def resolve(cls, params: G, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        if isinstance(params.groups, Mapping):
            resolved["groups"] = named_groups(params.groups, scope)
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

    @cached_property
    def subject_units(self) -> list[str]:
        """An earlier release found other groups, and its saved units must not pass for these."""
        may_differ = self.params.groups == "auto" and self.study.associations.has_candidates
        return ["+" * may_differ + str(number) for number in range(len(self.subjects))]

    def importances(
        self, drops: Callable[[int, int], tuple[ArrayLike, float | None]]
    ) -> list[Importance]:
        """`drops` gives the values and half their interval, by number of subject and of metric."""
        return [
            importance(name, self.scope.named(columns), metric, *drops(number, m))
            for m, metric in enumerate(self.scoring.metrics)
            for number, (name, columns) in enumerate(self.ordered_subjects)
        ]

    def subject_notices(self, advice: str | None, leaves_data: bool = False) -> Iterator[Notice]:
        groups = list(self.subjects.values())
        columns = sorted({column for group in groups for column in group})
        return feature_notices(self.study, columns, advice, leaves_data, groups)


def named_groups(groups: Mapping[str, Sequence[FeatureRef]], scope: Scope) -> dict[str, list[str]]:
    resolved = {name: scope.named(columns) for name, columns in groups.items()}
    for name, columns in resolved.items():
        if name in scope.names and name not in columns:
            raise InputError(
                "invalid_params",
                f"The group {name!r} has the name of a feature outside it. Rename the group.",
            )
    return resolved


def disjoint_groups(
    groups: Mapping[str, Sequence[FeatureRef]], scope: Scope, consequence: str = ""
) -> dict[str, list[str]]:
    """Resolve groups that may share no column. `consequence` goes into the refusal."""
    resolved = named_groups(groups, scope)
    uses = Counter(column for columns in resolved.values() for column in columns)
    if shared := [column for column, count in uses.items() if count > 1]:
        raise InputError(
            "invalid_params",
            f"More than one group holds {listing(shared)}{consequence}. "
            "Put each column in one group only.",
            columns=shared,
            option="groups",
        )
    return resolved
