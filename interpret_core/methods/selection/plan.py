"""Feature selection, by a greedy search or by elimination, repeated inside each fold."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from interpret_core.display.text import named
from interpret_core.engines import choose_refitter
from interpret_core.engines.gram import GramRefitter
from interpret_core.engines.refits import Split
from interpret_core.errors import InputError, counted
from interpret_core.methods.refitting import RefitPlan
from interpret_core.methods.selection.elimination import Elimination
from interpret_core.methods.selection.greedy import Search, Subset
from interpret_core.methods.selection.params import SelectionParams
from interpret_core.methods.selection.result import Best, SelectionResult, Step
from interpret_core.methods.selection.searches import Searches
from interpret_core.methods.selection.stand_ins import find_stand_ins
from interpret_core.methods.selection.units import ALL_ROWS, Fits, Unit
from interpret_core.notices import Notice
from interpret_core.planning.functions import as_function
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import GroupPlan, disjoint_groups
from interpret_core.types import Floats, Indices

_ADVICE = "Either can stand in for the other, so which one is selected may be chance."
# The most players for which a whole greedy search is cheap: by real fits, and from Gram matrices.
_CHEAP, _CHEAP_FROM_GRAM = 20, 150
# The searches inside the folds use fewer folds than `cv` if they would need more fits than this.
_NESTED_FITS, _NESTED_FITS_FROM_GRAM = 1_500, 50_000


class FeatureSelection(
    RefitPlan[SelectionParams, SelectionResult], GroupPlan[SelectionParams, SelectionResult]
):
    """Select the features that the model needs, with a score that the search did not flatter."""

    example: ClassVar = {"n_features": 4}

    @classmethod
    def resolve(cls, params: SelectionParams, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        groups = disjoint_groups(resolved.get("groups", {}), scope)
        keep = scope.named(c for name in params.keep for c in groups.get(str(name), [name]))
        if params.search == "elimination" and (
            params.direction == "forward" or params.floating or params.nested is False
        ):
            raise InputError(
                "invalid_params",
                "Elimination goes backward, undoes no step and is always nested. Leave out "
                "'direction', 'floating' and 'nested', or set search='greedy'.",
                option="search",
            )
        features = scope.named([*resolved["features"], *keep, *chain(*groups.values())])
        if params.groups != "auto":
            owners = {column: name for name, group in groups.items() for column in group}
            _check_size(params, *(len({owners.get(c, c) for c in own}) for own in (features, keep)))
        return resolved | {"features": features, "keep": keep}

    def units(self, done: Done) -> list[str]:
        wanted = self._searches.wanted(done)
        if not wanted and self._is_greedy:
            wanted = [Unit("folds", ALL_ROWS, self._candidates)]
        if all(unit.name in done for unit in wanted) and self.params.holdout is not None:
            sets = dict.fromkeys([self._chosen(done), self._candidates])
            wanted = [Unit("holdout", ALL_ROWS, subset) for subset in sets]
        return [unit.name for unit in wanted]

    def total(self, done: Done) -> int:
        known, params = super().total(done), self.params
        if known == len(done):
            return known
        stops_early = params.n_features not in ("auto", len(self._candidates))
        n_last = (stops_early and self._is_forward) + 2 * (params.holdout is not None)
        return max(known, self._searches.planned().total() + n_last)

    def alike(self, unit: str, done: Done) -> tuple[str, int]:
        kind, _, subset = Unit.parse(unit)
        finished = [name for name in done if name.startswith(kind)]
        if kind == "rank":  # Each size is much quicker than the one before.
            n_done = sum(name.count(",") == len(subset) - 1 for name in finished)
            return f"rank {len(subset)}", self.params.cv + 1 - n_done
        n_planned = 2 if kind == "holdout" else self._searches.planned()[kind]
        return kind, max(n_planned - len(finished), 0)

    def compute(self, unit: str) -> Outcome:
        return self.compute_all([unit])[unit]

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        return self._fits.compute(units, may_fail=self._is_greedy and not self.params.nested)

    def combine(self, done: Done) -> SelectionResult:
        self.units(done)  # This brings the searches up to date in a process that did not run them.
        searches, chosen, candidates = self._searches, self._chosen(done), self._candidates
        path, scores = searches.path(), self._path_scores(done)
        nested = searches.nested_scores(done)[:, 0] if searches.is_nested else None
        means = [None] * len(path) if nested is None else nested.mean(axis=1).tolist()
        steps = list(map(self._step, path, scores, means))
        whole = done[Unit("folds", ALL_ROWS, candidates).name] if self._is_greedy else scores[0]
        best = _best(scores[:, 0])
        others = self._of_folds(len(chosen))

        def held_out(subset: Subset) -> float | None:
            return done[Unit("holdout", ALL_ROWS, subset).name][0] if self.params.holdout else None

        fields = {} if nested is None else self._nested_fields(done, nested, others)
        stand_ins = find_stand_ins(
            self.study, self._columns(chosen), self._columns(candidates), others
        )
        return self.refit_result(
            [*self._notices(chosen, fields), *self._candidate_notices()],
            params=self._params_used(),
            selected=self._names(chosen),
            path=steps,
            best=Best(size=len(path[best]), standard_error=_standard_error(scores[best, 0])),
            holdout_score=held_out(chosen),
            all_features=self._step(candidates, np.array(whole), None),
            holdout_score_of_all=held_out(candidates),
            stand_ins={self.scope.names[c]: self.scope.named(own) for c, own in stand_ins.items()},
            **fields,
        )

    def folded_rows(self) -> Indices:
        return self._outer_split.train

    def _path_scores(self, done: Done) -> Floats:
        searches = self._searches
        return searches.own_scores(done) if self._is_greedy else searches.nested_scores(done)

    def _chosen(self, done: Done) -> Subset:
        return self._searches.path()[self._place(self._path_scores(done)[:, 0])]

    def _place(self, scores: Floats) -> int:
        """Choose a place on a path by its scores, which are (sizes, folds)."""
        sizes = np.array([len(subset) for subset in self._searches.path()])
        if self.params.n_features != "auto":
            return int(np.argmax(sizes == self.params.n_features))
        means, best = scores.mean(axis=1), _best(scores)
        is_close = means >= means[best] - _standard_error(scores[best])
        return int(np.where(is_close, sizes, np.inf).argmin())

    def _of_folds(self, size: int) -> list[list[int]]:
        """Give the columns that the search inside each fold kept at this size."""
        paths = map(self._searches.path, range(self.params.cv * self._searches.is_nested))
        return [self._columns(next(one for one in path if len(one) == size)) for path in paths]

    def _nested_fields(self, done: Done, nested: Floats, others: list[list[int]]) -> dict[str, Any]:
        by_fold = []
        for fold in range(self.params.cv):
            # Choosing the size is part of the search, so a fold's own score has no say in it.
            if self._is_greedy:
                scores = self._searches.own_scores(done, fold)[:, 0]
            else:
                scores = np.delete(nested, fold, axis=1)
            by_fold.append(nested[self._place(scores), fold])
        counts = Counter(column for own in others for column in own)
        return {
            "nested_score": float(np.mean(by_fold)),
            "nested_standard_error": _standard_error(np.array(by_fold)),
            "stability": {
                self.scope.names[column]: counts[column] / len(others)
                for column in self._columns(self._candidates)
            },
        }

    def _notices(self, chosen: Subset, fields: Mapping[str, Any]) -> Iterator[Notice]:
        if not fields:
            if self._wants_nesting:
                message = (
                    "The search could not be repeated inside each fold, which leaves too few rows "
                    "to fit and score on. So there is no 'nested_score'. Give more rows."
                )
                yield Notice(code="not_nested", message=message, features=[])
            return
        scoring, selected = self.scoring, self._names(chosen)
        constant = scoring.scorer.of_constant(scoring.truth, scoring.metrics[0])
        if constant is not None and fields["nested_score"] <= constant:
            message = (
                "On rows that the search did not see, the selected features predict no better "
                "than a constant. The selection may be nothing but chance."
            )
            yield Notice(code="selection_without_skill", message=message, features=selected)
        if shaky := [name for name in selected if fields["stability"][name] <= 0.5]:
            message = (
                f"At most half of the searches inside the folds selected {named(shaky)}. Other "
                "rows or another seed may give other features; see 'stability' and 'stand_ins'."
            )
            yield Notice(code="unstable_selection", message=message, features=shaky)

    def _candidate_notices(self) -> Iterator[Notice]:
        """A column that is no candidate cannot be selected in another's place."""
        candidates = set(self._names(self._candidates))
        for one in self.subject_notices(_ADVICE):
            if one.code != "associated_features" or len(candidates.intersection(one.features)) > 1:
                yield one

    def _step(self, subset: Subset, scores: Floats, nested: float | None) -> Step:
        return Step(
            features=self._names(subset),
            size=len(subset),
            score=scores[0].mean(),
            std=scores[0].std(),
            scores=dict(zip(self.scoring.metrics, scores.mean(axis=1), strict=True)),
            nested_score=nested,
        )

    def _params_used(self) -> SelectionParams:
        used = {
            "search": "greedy" if self._is_greedy else "elimination",
            "direction": "forward" if self._is_forward else "backward",
            "floating": bool(self.params.floating),
            "nested": self._searches.is_nested,
        }
        return self.params.model_copy(update=used)

    def _columns(self, subset: Subset) -> list[int]:
        return sorted(column for player in subset for column in self._players[player])

    def _names(self, subset: Subset) -> list[str]:
        return self.scope.named(self._columns(subset))

    @cached_property
    def _players(self) -> list[list[int]]:
        """They are in the model's order, so that a tie goes to the first column."""
        allowed = set(self.scope.positions(self.params.features))
        return sorted(sorted(allowed.intersection(own)) for own in self.subjects.values())

    @cached_property
    def _candidates(self) -> Subset:
        return frozenset(range(len(self._players)))

    @cached_property
    def _keep(self) -> Subset:
        columns = set(self.scope.positions(self.params.keep))
        keep = frozenset(n for n, own in enumerate(self._players) if columns.intersection(own))
        _check_size(self.params, len(self._players), len(keep))
        return keep

    @cached_property
    def _has_gram(self) -> bool:
        """It ignores `engine`, which must not change what is selected."""
        study = self.study
        if not study.model.final.is_least_squares:
            return False
        refitter = self.validation.refitter
        if self.params.engine == "batched":
            rest = refitter.splits, refitter.responses, study.checkpoint
            refitter, _ = choose_refitter("auto", study.model, study.data, *rest)
        return isinstance(refitter, GramRefitter)

    @cached_property
    def _is_greedy(self) -> bool:
        params, n_free = self.params, len(self._candidates - self._keep)
        if params.search != "auto":
            return params.search == "greedy"
        is_named = params.direction is not None or params.floating is not None
        return is_named or n_free <= _CHEAP or (n_free <= _CHEAP_FROM_GRAM and self._has_gram)

    @property
    def _is_forward(self) -> bool:
        return self._is_greedy and self.params.direction != "backward"

    @cached_property
    def _wants_nesting(self) -> bool:
        if not self._is_greedy or self.params.nested is not None:
            return not self._is_greedy or bool(self.params.nested)
        most = _CHEAP_FROM_GRAM if self._has_gram else _CHEAP
        return self._start().plain_length <= most * (most + 1) // 2 + 1

    def _start(self) -> Search | Elimination:
        params = self.params
        size = None if params.n_features == "auto" else params.n_features
        if not self._is_greedy:
            return Elimination(self._candidates, self._keep, size)
        return Search(self._candidates, self._keep, self._is_forward, bool(params.floating), size)

    @cached_property
    def _searches(self) -> Searches:
        return Searches(self._start, self.params.cv * self._wants_nesting)

    @cached_property
    def _fits(self) -> Fits:
        n_inner, cv = 2, self.params.cv
        if self._is_greedy:
            most = _NESTED_FITS_FROM_GRAM if self._has_gram else _NESTED_FITS
            n_inner = max(2, min(most // (cv * max(self._start().plain_length, 1)), cv))
        outer, players = self._outer_split, self._players
        return Fits(self.scoring, self.folds, self.validation, outer, players, n_inner)

    @cached_property
    def _outer_split(self) -> Split:
        if self.params.holdout is None:
            rows = super().folded_rows()
            return Split(rows, rows[:0])
        return self.folds.hold_out(self.params.holdout)


def _check_size(params: SelectionParams, n_players: int, n_kept: int) -> None:
    if params.n_features != "auto" and not n_kept <= params.n_features <= n_players:
        groups = " A group counts as one." * bool(params.groups)
        raise InputError(
            "invalid_params",
            f"Cannot select {params.n_features} of {counted(n_players, 'feature')} while keeping "
            f"{n_kept}.{groups} Set 'n_features' between {max(n_kept, 1)} and {n_players}.",
        )


def _best(scores: Floats) -> int:
    return int(scores.mean(axis=1).argmax())


def _standard_error(by_fold: Floats) -> float:
    return float(by_fold.std(ddof=1) / np.sqrt(len(by_fold))) if len(by_fold) > 1 else 0.0


feature_selection = as_function(FeatureSelection, SelectionParams)

__all__ = ["SelectionResult", "feature_selection"]
