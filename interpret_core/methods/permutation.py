"""Permutation importance."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import Field

from interpret_core.diagnostics import fit_notices
from interpret_core.engines.additive import AdditiveEngine
from interpret_core.engines.base import Change, Engine, Swap
from interpret_core.engines.batched import BatchedEngine
from interpret_core.engines.verify import orders_alike
from interpret_core.kernel import kernel
from interpret_core.methods.conditioning import Neighbourhoods
from interpret_core.methods.intervals import critical_value, importance
from interpret_core.methods.scoring import GroupPlan
from interpret_core.metrics import Scores, Truth
from interpret_core.params import GroupParams
from interpret_core.plan import Done, Outcome
from interpret_core.results import ImportanceResult
from interpret_core.scope import Scope
from interpret_core.types import Floats, Indices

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
    _fallback: str | None = None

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
        tallies = [_Tally(base, self._truth.shares) for base in self._baseline]
        for donors in self._kept_donors or self._draw_donors():
            self.study.checkpoint()
            if alike is not None:
                donors = _confine(donors, alike)
            change = Change(tuple(Swap(column, donors) for column in columns))
            predictions = self._engine.predict(change, self.scorer.responses)
            for tally, scores in zip(tallies, self.scorer(self._truth, predictions), strict=True):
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
            engine_fallback=self._fallback or self.study.engine_fallback,
        )

    @cached_property
    def _engine(self) -> Engine:
        study = self.study
        engine = study.start_engine(self.scorer.responses)
        if not (self.scorer.ranks and isinstance(engine, AdditiveEngine)):
            return engine
        batched = BatchedEngine(study.model, study.data, study.checkpoint)
        if orders_alike(engine, batched, self.scorer.responses):
            return engine
        self._fallback = "the model's own rounding breaks ties that a ranking metric counts"
        return batched

    @cached_property
    def _truth(self) -> Truth:
        return self.study.truth()

    @cached_property
    def _baseline(self) -> list[Scores]:
        predictions = self._engine.baseline(self.scorer.responses)
        return self.scorer(
            self._truth, {name: values[None] for name, values in predictions.items()}
        )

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
        shuffles = _shuffles(n_rows, self.params.seed)
        size = self._engine.copies_per_block(n_rows)
        for start in range(0, n_repeats, size):
            yield np.array([next(shuffles) for _ in range(min(size, n_repeats - start))])


def _shuffles(n_rows: int, seed: int) -> Iterator[Indices]:
    random = np.random.RandomState(np.random.RandomState(seed).randint(2**31))
    order, donors = np.arange(n_rows), np.arange(n_rows)
    while True:
        random.shuffle(order)
        donors = donors[order]
        yield donors


def _confine(donors: Indices, alike: Indices) -> Indices:
    """Permutations that move each row only within its own neighbourhood."""
    confined = np.empty_like(donors)
    by_neighbourhood = np.argsort(alike[donors], axis=1, kind="stable")
    confined[:, np.argsort(alike, kind="stable")] = np.take_along_axis(donors, by_neighbourhood, 1)
    return confined


class _Tally:
    """One metric's drops over the repeats, and each row's part in them.

    A row plays two parts: it takes another row's value, and it gives its own away. The variance
    of the mean drop is that of the two parts' sum, less the shuffling noise that this counts twice.
    """

    def __init__(self, baseline: Scores, shares: Floats) -> None:
        self.drops: list[float] = []
        self._baseline, self._shares = baseline, shares
        self._as_taker, self._as_giver = np.zeros(len(shares)), np.zeros(len(shares))
        self._squares = 0.0

    def add(self, scores: Scores, donors: Indices) -> None:
        drops = self._baseline.values - scores.values
        if scores.influence is not None and self._baseline.influence is not None:
            shares = self._shares
            centres = np.vecdot(self._baseline.influence, shares) - np.vecdot(
                scores.influence, shares
            )
            influence = np.ascontiguousarray(scores.influence)
            self._squares += add_parts(
                self._baseline.influence[0],
                influence,
                centres,
                shares,
                donors,
                self._as_taker,
                self._as_giver,
            )
        self.drops += drops.tolist()

    def half_width(self, alike: Indices | None) -> float | None:
        if self._baseline.influence is None:
            return None
        n_repeats, giver = len(self.drops), self._as_giver
        if alike is not None:  # what a neighbourhood shares is already in the takers' parts
            giver = giver - (np.bincount(alike, giver) / np.bincount(alike))[alike]
        both = self._as_taker + giver
        variance = (both @ both - self._squares) / n_repeats**2
        from_shuffling = np.var(self.drops) / max(n_repeats - 1, 1)
        return critical_value(len(both)) * float(np.sqrt(max(variance, from_shuffling)))


@kernel
def add_parts(
    before: Floats,
    after: Floats,
    centres: Floats,
    shares: Floats,
    donors: Indices,
    as_taker: Floats,
    as_giver: Floats,
) -> float:
    """Credit each change in a row's influence to it and to its donor. Gives the sum of squares."""
    squares = 0.0
    for repeat in range(len(after)):
        for row in range(len(shares)):
            part = (before[row] - after[repeat, row] - centres[repeat]) * shares[row]
            as_taker[row] += part
            as_giver[np.uint64(donors[repeat, row])] += part
            squares += part * part
    return squares
