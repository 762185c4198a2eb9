"""Permutation importance."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from interpret_core.engines.base import Change, Swap
from interpret_core.methods.importance.conditioning import Neighbourhoods
from interpret_core.methods.importance.result import ImportanceResult
from interpret_core.methods.importance.shuffling import Tally, draw_shuffles
from interpret_core.metrics.base import within_range
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.params import GroupParams
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.rule import Threshold
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import GroupPlan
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
    """Whether to shuffle a feature only among rows that are alike in the other features."""
    threshold: Threshold = None


class PermutationResult(ImportanceResult):
    _heading = "Permutation importance"

    method: Literal["permutation_importance"] = "permutation_importance"
    params: PermutationParams
    baseline: dict[str, float]
    """Each metric's score with nothing shuffled."""

    def _sentences(self) -> str:
        how = "shuffled"
        if self.params.conditional:
            how += " among rows that are alike in the other features, so only what it adds to them"
            how += " counts"
        has_groups = any(len(one.columns) > 1 for one in self.importances)
        return f"How much worse the score gets when a feature is {how}." + (
            " Features joined by + or in a named group are shuffled together." * has_groups
        )


class PermutationImportance(GroupPlan[PermutationParams, PermutationResult]):
    """Measure how far the model's score falls when a feature is shuffled."""

    example: ClassVar = {"metrics": ["r2"], "n_repeats": 10, "groups": "auto"}
    example_result: ClassVar = {
        "params": {"features": ["bmi"], "metrics": ["r2"], "n_repeats": 2},
        "baseline": {"r2": 0.5},
        "importances": [
            {"feature": "bmi", "columns": ["bmi"], "metric": "r2"}
            | {"mean": 0.2, "std": 0.01, "ci": [0.14, 0.26], "values": [0.19, 0.21]}
        ],
    }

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
        return self.subject_units

    def compute(self, unit: str) -> Outcome:
        columns = self.ordered_subjects[int(unit)][1]
        alike = self._neighbourhoods.of(columns) if self.params.conditional else None
        tallies = [Tally(base, self.scoring.truth.shares) for base in self.scoring.baseline]
        for donors in self._kept_donors or self._draw_donors():
            self.study.checkpoint()
            if alike is not None:
                donors = _confine(donors, alike)
            change = Change(tuple(Swap(column, donors) for column in columns))
            for tally, scores in zip(tallies, self.scoring.scores(change), strict=True):
                tally.add(scores, donors)
        return [{"values": t.drops, "half_width": t.half_width(alike)} for t in tallies]

    def combine(self, done: Done) -> PermutationResult:
        def drops(subject: int, metric: int) -> tuple[list[float], float | None]:
            outcome = done[self.subject_units[subject]][metric]
            return outcome["values"], outcome["half_width"]

        scoring, advice = self.scoring, None if self.params.conditional else _ADVICE
        notices = self.subject_notices(advice, leaves_data=True)
        baseline = map(within_range, scoring.metrics, (s.values[0] for s in scoring.baseline))
        return self.result(
            scoring.engine.name,
            [*notices, *fit_notices(self.study, scoring.engine)],
            baseline=dict(zip(scoring.metrics, baseline, strict=True)),
            importances=self.importances(drops),
        )

    @cached_property
    def _neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.study.data)

    @cached_property
    def _kept_donors(self) -> list[Indices] | None:
        fits = len(self.study.data) * self.params.n_repeats <= _MOST_KEPT_DONORS
        return list(self._draw_donors()) if fits else None

    def _draw_donors(self) -> Iterable[Indices]:
        n_rows = len(self.study.data)
        size = self.scoring.engine.copies_per_block(n_rows)
        return draw_shuffles(n_rows, self.params.n_repeats, self.params.seed, size)


def _confine(donors: Indices, alike: Indices) -> Indices:
    """Permutations that move each row only within its own neighbourhood."""
    confined = np.empty_like(donors)
    by_neighbourhood = np.argsort(alike[donors], axis=1, kind="stable")
    confined[:, np.argsort(alike, kind="stable")] = np.take_along_axis(donors, by_neighbourhood, 1)
    return confined


permutation_importance = as_function(PermutationImportance, PermutationParams)

__all__ = ["PermutationResult", "permutation_importance"]
