"""Permutation importance."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from interpret_core.engines.base import Change, Engine, Swap
from interpret_core.methods.importance.conditioning import Neighbourhoods
from interpret_core.methods.importance.shuffling import Tally, draw_shuffles
from interpret_core.metrics import Scores, Truth
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import importance
from interpret_core.planning.params import GroupParams
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.results import ImportanceResult
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import GroupPlan, score
from interpret_core.types import Indices

_MOST_KEPT_DONORS = 2**24
_ADVICE = (
    "Shuffling one of them makes rows unlike any in the data. Shuffle them together with "
    "groups='auto', set conditional=true, and use ALE for their effects."
)


class PermutationParams(GroupParams):
    n_repeats: int = Field(default=10, ge=1)
    """How many times to shuffle each feature."""
    conditional: bool = False
    """Shuffle only among rows that are alike in the other features."""


class PermutationResult(ImportanceResult):
    method: Literal["permutation_importance"] = "permutation_importance"
    params: PermutationParams
    baseline: dict[str, float]
    """Each metric's score with nothing shuffled."""


class PermutationImportance(GroupPlan[PermutationParams, PermutationResult]):
    """How far the model's score falls when a feature is shuffled."""

    method = "permutation_importance"
    params_type = PermutationParams
    result_type = PermutationResult
    example: ClassVar = {"metrics": ["r2"], "n_repeats": 10, "groups": "auto"}

    @classmethod
    def resolve(cls, params: PermutationParams, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        n_scores = len(resolved["metrics"]) * (len(resolved["features"]) + len(params.groups or ()))
        scope.limits.require("max_repeats", params.n_repeats, "Repeats", "Lower 'n_repeats'.")
        scope.limits.require(
            "max_result_values",
            n_scores * params.n_repeats,
            "Numbers in the result",
            "Ask for fewer features, metrics or repeats.",
        )
        return resolved

    def units(self, done: Done) -> list[str]:
        return [str(number) for number in range(len(self.subjects))]

    def compute(self, unit: str) -> Outcome:
        columns = self.ordered_subjects[int(unit)][1]
        alike = self._neighbourhoods.of(columns) if self.params.conditional else None
        tallies = [Tally(base, self._truth.shares) for base in self._baseline]
        for donors in self._kept_donors or self._draw_donors():
            self.study.checkpoint()
            if alike is not None:
                donors = _confine(donors, alike)
            change = Change(tuple(Swap(column, donors) for column in columns))
            shuffled = score(self.scorer, self._truth, self._engine, change)
            for tally, scores in zip(tallies, shuffled, strict=True):
                tally.add(scores, donors)
        return [{"values": t.drops, "half_width": t.half_width(alike)} for t in tallies]

    def combine(self, done: Done) -> PermutationResult:
        importances = [
            importance(
                name, self.column_names(name), metric, np.array(part["values"]), part["half_width"]
            )
            for m, metric in enumerate(self.scorer.names)
            for number, name in enumerate(self.subjects)
            for part in [done[str(number)][m]]
        ]
        advice = None if self.params.conditional else _ADVICE
        return self.result(
            self._engine.name,
            [
                *self.subject_notices(advice, leaves_data=True),
                *fit_notices(self.study, self._engine),
            ],
            baseline={
                n: s.values[0] for n, s in zip(self.scorer.names, self._baseline, strict=True)
            },
            importances=importances,
        )

    @cached_property
    def _engine(self) -> Engine:
        return self.study.start_engine(self.scorer.responses)

    @cached_property
    def _truth(self) -> Truth:
        return self.study.truth()

    @cached_property
    def _baseline(self) -> list[Scores]:
        return score(self.scorer, self._truth, self._engine)

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.study.data)

    @cached_property
    def _kept_donors(self) -> list[Indices] | None:
        fits = len(self.study.data) * self.params.n_repeats <= _MOST_KEPT_DONORS
        return list(self._draw_donors()) if fits else None

    def _draw_donors(self) -> Iterable[Indices]:
        """Blocks of the permutations that scikit-learn draws for this seed, for every feature."""
        n_rows, n_repeats = len(self.study.data), self.params.n_repeats
        shuffles = draw_shuffles(n_rows, self.params.seed)
        size = self._engine.copies_per_block(n_rows)
        for start in range(0, n_repeats, size):
            yield np.array([next(shuffles) for _ in range(min(size, n_repeats - start))])


def _confine(donors: Indices, alike: Indices) -> Indices:
    """Permutations that move each row only within its own neighbourhood."""
    confined = np.empty_like(donors)
    by_neighbourhood = np.argsort(alike[donors], axis=1, kind="stable")
    confined[:, np.argsort(alike, kind="stable")] = np.take_along_axis(donors, by_neighbourhood, 1)
    return confined


permutation_importance = as_function(PermutationImportance, PermutationParams)

__all__ = ["PermutationResult", "permutation_importance"]
