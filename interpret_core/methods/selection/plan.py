"""Greedy feature selection."""

from functools import cached_property
from statistics import fmean
from typing import Any, ClassVar

import numpy as np

from interpret_core.engines.refits import Split
from interpret_core.errors import InputError
from interpret_core.methods.refitting import CrossValidation, RefitPlan
from interpret_core.methods.selection.greedy import Search, Subset
from interpret_core.methods.selection.result import SelectionParams, SelectionResult, Step
from interpret_core.planning.diagnostics import feature_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.scope import Scope
from interpret_core.types import Indices

_HOLDOUT = "holdout:"
_ADVICE = "Either can stand in for the other, so which one is selected may be chance."


class FeatureSelection(RefitPlan[SelectionParams, SelectionResult]):
    """Select features by a greedy search for the best cross-validated score."""

    example: ClassVar = {"direction": "backward", "n_features": 4}

    @classmethod
    def resolve(cls, params: SelectionParams, scope: Scope) -> dict[str, Any]:
        resolved, keep = super().resolve(params, scope), scope.named(params.keep)
        features = scope.named([*resolved["features"], *keep])
        if params.n_features != "auto" and not len(keep) <= params.n_features <= len(features):
            raise InputError(
                "invalid_params",
                f"Cannot select {params.n_features} features out of {len(features)} while keeping "
                f"{len(keep)}. Set 'n_features' between {max(len(keep), 1)} and {len(features)}.",
            )
        return resolved | {"features": features, "keep": keep}

    def units(self, done: Done) -> list[str]:
        wanted = self._search.advance(lambda subset: _mean_score(done, subset))
        if wanted:
            return [_key(subset) for subset in wanted]
        last = [_key(self._candidates)]
        if self.params.holdout is not None:
            last += [_HOLDOUT + _key(subset) for subset in (self._choose(done), self._candidates)]
        return list(dict.fromkeys(last))

    def total(self, done: Done) -> int:
        known, params = super().total(done), self.params
        if not self.pending(done):
            return known
        stops_early = params.n_features not in ("auto", len(self._candidates))
        n_last = (stops_early and params.direction == "forward") + 2 * (params.holdout is not None)
        return max(known, self._search.plain_length + n_last)

    def compute(self, unit: str) -> Outcome:
        return self.compute_all([unit])[unit]

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        held_out = [unit for unit in units if unit.startswith(_HOLDOUT)]
        outcomes = _scores(self.validation, [unit for unit in units if unit not in held_out])
        if held_out:
            outcomes |= _scores(CrossValidation(self.scoring, [self._outer_split]), held_out)
        return outcomes

    def combine(self, done: Done) -> SelectionResult:
        self.units(done)  # brings the search up to date in a process that did not run it
        chosen, candidates = self._choose(done), self._candidates

        def held_out(subset: Subset) -> float | None:
            return done[_HOLDOUT + _key(subset)][0][0] if self.params.holdout else None

        return self.refit_result(
            feature_notices(self.study, self.scope.positions(self.params.features), _ADVICE),
            selected=self.scope.named(sorted(chosen)),
            path=[self._step(subset, np.array(done[_key(subset)])) for subset in self._search.path],
            holdout_score=held_out(chosen),
            all_features=self._step(candidates, np.array(done[_key(candidates)])),
            holdout_score_of_all=held_out(candidates),
        )

    def _step(self, subset: Subset, scores: Any) -> Step:
        means = dict(zip(self.scoring.metrics, scores.mean(axis=1), strict=True))
        names = self.scope.named(sorted(subset))
        return Step(features=names, score=scores[0].mean(), std=scores[0].std(), scores=means)

    def _choose(self, done: Done) -> Subset:
        path = sorted(self._search.path, key=len)
        if self.params.n_features != "auto":
            return next(subset for subset in path if len(subset) == self.params.n_features)
        folds = np.array([done[_key(subset)][0] for subset in path])
        means = folds.mean(axis=1)
        standard_error = folds[means.argmax()].std(ddof=1) / np.sqrt(self.params.cv)
        return path[int(np.argmax(means >= means.max() - standard_error))]

    @cached_property
    def _candidates(self) -> Subset:
        return frozenset(self.scope.positions(self.params.features))

    @cached_property
    def _search(self) -> Search:
        params = self.params
        return Search(
            candidates=self._candidates,
            keep=frozenset(self.scope.positions(params.keep)),
            forward=params.direction == "forward",
            floating=params.floating,
            size=None if params.n_features == "auto" else params.n_features,
        )

    @cached_property
    def _outer_split(self) -> Split:
        if self.params.holdout is None:
            rows = super().folded_rows()
            return Split(rows, rows[:0])
        return self.folds.hold_out(self.params.holdout)

    def folded_rows(self) -> Indices:
        return self._outer_split.train


def _scores(validation: CrossValidation, units: list[str]) -> dict[str, Outcome]:
    subsets = [[*map(int, unit.removeprefix(_HOLDOUT).split(","))] for unit in units]
    return dict(zip(units, validation.scores(subsets).tolist(), strict=True)) if units else {}


def _key(subset: Subset) -> str:
    return ",".join(map(str, sorted(subset)))


def _mean_score(done: Done, subset: Subset) -> float | None:
    outcome = done.get(_key(subset))
    return None if outcome is None else fmean(outcome[0])


feature_selection = as_function(FeatureSelection, SelectionParams)

__all__ = ["SelectionResult", "feature_selection"]
