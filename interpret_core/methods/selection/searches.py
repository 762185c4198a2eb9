"""The search on all the rows and those inside the folds, advanced together by units' outcomes."""

from collections import Counter
from collections.abc import Callable, Iterator
from statistics import fmean

import numpy as np

from interpret_core.methods.selection.elimination import Elimination
from interpret_core.methods.selection.greedy import Search, Subset
from interpret_core.methods.selection.units import ALL_ROWS, Kind, Unit
from interpret_core.planning.plan import Done
from interpret_core.types import Floats


class Searches:
    """`n_folds` is 0 if the search is not nested."""

    def __init__(self, start: Callable[[], Search | Elimination], n_folds: int) -> None:
        self._by_fold = {fold: start() for fold in (ALL_ROWS, *range(n_folds))}
        self._main = self._by_fold[ALL_ROWS]
        self._n_folds = n_folds

    @property
    def is_nested(self) -> bool:
        """Nesting is given up once a fold has proved too small to be searched."""
        return self._n_folds > 0

    def wanted(self, done: Done) -> list[Unit]:
        """Bring every search up to date, and give the units that they wait for."""
        units = [unit for fold in self._by_fold for unit in self._wanted(fold, done)]
        return [unit for unit in units if self.is_nested or unit.fold == ALL_ROWS]

    def planned(self) -> Counter[Kind]:
        """Count the units of each kind that there will be, if no step is undone."""
        main, n_folds = self._main, self._n_folds
        if isinstance(main, Search):
            inner, test = n_folds * main.plain_length, n_folds * main.n_sizes
            return Counter({"folds": main.plain_length, "inner": inner, "test": test})
        rank, inner = ((n_folds + 1) * n for n in (main.n_rankings, main.plain_length))
        test = n_folds * (main.n_sizes - main.n_rankings)
        return Counter({"rank": rank, "inner": inner, "test": test})

    def path(self, fold: int = ALL_ROWS) -> list[Subset]:
        return self._by_fold[fold].path

    def own_scores(self, done: Done, fold: int = ALL_ROWS) -> Floats:
        """Give the scores by which a greedy search chose its path, as (sizes, metrics, folds)."""
        return np.array([done[self._scoring(fold, subset).name] for subset in self.path(fold)])

    def nested_scores(self, done: Done) -> Floats:
        """Give each fold's score of the sets that were chosen without it, in the same shape."""

        def score(fold: int, subset: Subset) -> list[float]:
            ranked = done.get(Unit("rank", fold, subset).name)
            return list(ranked["test"] if ranked else done[Unit("test", fold, subset).name])

        by_fold = [[score(f, subset) for subset in self.path(f)] for f in range(self._n_folds)]
        return np.array(by_fold).transpose(1, 2, 0)

    def _wanted(self, fold: int, done: Done) -> Iterator[Unit]:
        search, n_ranked = self._by_fold[fold], 0

        def strengths(subset: Subset) -> list[float] | None:
            outcome = done.get(Unit("rank", fold, subset).name)
            return list(outcome["strengths"]) if outcome else None

        def score(subset: Subset) -> float | None:
            outcome = self._outcome(self._scoring(fold, subset), done)
            return None if outcome is None else fmean(outcome[0])

        if isinstance(search, Elimination):
            if (unranked := search.rank(strengths)) is not None:
                yield Unit("rank", fold, unranked)
                return
            n_ranked = search.n_rankings
        if unscored := search.advance(score):
            yield from (self._scoring(fold, subset) for subset in unscored)
        elif fold != ALL_ROWS:
            for subset in search.path[n_ranked:]:
                if self._outcome(unit := Unit("test", fold, subset), done) is None:
                    yield unit

    def _outcome(self, unit: Unit, done: Done) -> list[list[float]] | None:
        outcome: list[list[float]] | None = done.get(name := unit.name)
        if outcome is None and name in done:
            self._n_folds = 0
        return outcome

    def _scoring(self, fold: int, subset: Subset) -> Unit:
        is_main = fold == ALL_ROWS and isinstance(self._main, Search)
        return Unit("folds" if is_main else "inner", fold, subset)
