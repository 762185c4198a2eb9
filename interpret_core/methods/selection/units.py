"""The units of a selection, each of which asks one thing about one set of players."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple, Self, cast

import numpy as np

from interpret_core.engines.refits import Split
from interpret_core.errors import InputError
from interpret_core.methods.refitting import CrossValidation
from interpret_core.methods.selection import ranking
from interpret_core.methods.selection.greedy import Subset
from interpret_core.planning.folds import Folds
from interpret_core.planning.plan import Outcome
from interpret_core.planning.scoring import Scoring

Kind = Literal["folds", "inner", "test", "rank", "holdout"]
# The fold of the search that sees every row.
ALL_ROWS = -1
# A ranking by permutation holds out one of this many parts, and another at each size.
_PARTS = 4


class Unit(NamedTuple):
    """The kind says what the outcome is.

    - `folds` is the scores over the request's folds, as (metrics, folds).
    - `inner` is the same over folds that are cut from one fold's training rows.
    - `test` is that fold's own score by each metric, and `holdout` that of the held-out rows.
    - `rank` is each player's `strengths` in a fit on that fold's training rows, with its `test`.
    """

    kind: Kind
    fold: int
    subset: Subset

    @classmethod
    def parse(cls, name: str) -> Self:
        kind, fold, players = name.split(":")
        return cls(cast(Kind, kind), int(fold), frozenset(map(int, players.split(","))))

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.fold}:{','.join(map(str, sorted(self.subset)))}"


class Fits:
    """Computes units. `outer` is the rows that are searched, and those that are held out."""

    def __init__(
        self,
        scoring: Scoring,
        folds: Folds,
        validation: CrossValidation,
        outer: Split,
        players: Sequence[Sequence[int]],
        n_inner: int,
    ) -> None:
        self._scoring, self._folds, self._validation = scoring, folds, validation
        self._outer, self._players, self._n_inner = outer, players, n_inner
        self._inner: dict[tuple[int, int], CrossValidation] = {}

    def compute(self, names: list[str], may_fail: bool) -> dict[str, Outcome]:
        """If it `may_fail`, a fold's unit that its few rows do not allow has the outcome None."""
        outcomes: dict[str, Outcome] = {}
        units = sorted(map(Unit.parse, names), key=lambda unit: unit[:2])
        for (kind, fold), alike in groupby(units, key=lambda unit: (unit.kind, unit.fold)):
            own = list(alike)
            try:
                found = self._compute(kind, fold, [unit.subset for unit in own])
            except InputError:
                if not may_fail or fold == ALL_ROWS:
                    raise
                found = [None] * len(own)
            outcomes.update(zip((unit.name for unit in own), found, strict=True))
        return outcomes

    def _compute(self, kind: Kind, fold: int, subsets: list[Subset]) -> list[Outcome]:
        if kind == "rank":
            return [self._rank(fold, subset) for subset in subsets]
        columns = [self._columns(subset) for subset in subsets]
        if kind == "test":
            return list(self._validation.scores(columns, [fold])[..., 0].tolist())
        if kind == "holdout":
            return list(self._holdout.scores(columns)[..., 0].tolist())
        validation = self._validation if kind == "folds" else self._inside(fold, self._n_inner)
        return list(validation.scores(columns).tolist())

    def _rank(self, fold: int, subset: Subset) -> Outcome:
        study, refitter = self._scoring.study, self._validation.refitter
        players = [self._players[player] for player in sorted(subset)]
        may_be_exact = study.model.final.has_trees or study.model.final.is_linear
        strengths = test = None
        if may_be_exact or fold != ALL_ROWS:
            train, rows = self._split(fold)
            refit = refitter.fit(train, self._columns(subset))
            if may_be_exact:
                metric = self._scoring.metrics[0]
                strengths = ranking.by_shapley(study, refit, train, players, metric)
            if fold != ALL_ROWS:
                answers = {name: one[None] for name, one in refitter.answer(refit, rows).items()}
                test = self._validation.judge(fold, answers)[0].tolist()
        if strengths is None:
            inner = self._inside(fold, _PARTS)
            part = len(subset) % len(inner.refitter.splits)
            strengths = ranking.by_permutation(study, inner, part, players)
        return {"strengths": strengths, "test": test}

    def _columns(self, subset: Subset) -> list[int]:
        return sorted(column for player in subset for column in self._players[player])

    def _split(self, fold: int) -> Split:
        return self._outer if fold == ALL_ROWS else self._validation.refitter.splits[fold]

    def _inside(self, fold: int, n_folds: int) -> CrossValidation:
        if (fold, n_folds) not in self._inner:
            splits = self._folds.split_again(np.sort(self._split(fold).train), n_folds)
            self._inner[fold, n_folds] = CrossValidation(self._scoring, splits)
        return self._inner[fold, n_folds]

    @cached_property
    def _holdout(self) -> CrossValidation:
        return CrossValidation(self._scoring, [self._outer])
