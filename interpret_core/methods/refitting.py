"""Cross-validation, for the methods that fit the model again on fewer columns."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from interpret_core.engines import choose_refitter
from interpret_core.engines.refits import Split
from interpret_core.errors import InputError
from interpret_core.models.refit import refit_notices
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.params import FoldParams
from interpret_core.planning.plan import R
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import ScorePlan, Scoring
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices

F = TypeVar("F", bound=FoldParams)


class RefitPlan(ScorePlan[F, R]):
    refits = True

    @classmethod
    def resolve(cls, params: F, scope: Scope) -> dict[str, Any]:
        header, name = scope.require_dataset(cls.method), scope.info.estimator
        scope.require_ability(
            "refit",
            f"{cls.method} fits the model again, which this {name} does not allow. Use "
            "permutation_importance. A booster of a classifier or regressor can be fitted again if "
            "it comes as its scikit-learn wrapper, in a skops file.",
        )
        if header.has_weights:
            scope.require_ability(
                "weighted_refit",
                f"This {name} cannot be fitted with weights. Leave 'weight' out, "
                "or use permutation_importance.",
            )
        _require_folds(params.cv, min(header.n_rows, params.max_rows or header.n_rows), "rows")
        scope.limits.require("max_repeats", params.cv, "Folds", "Lower 'cv'.")
        return super().resolve(params, scope)

    def folded_rows(self) -> Indices:
        return np.arange(len(self.study.data))

    @cached_property
    def validation(self) -> "CrossValidation":
        splits = _split_rows(self.study, self.folded_rows(), self.params.cv, self.params.shuffle)
        return CrossValidation(self.scoring, splits)

    def refit_result(self, notices: Iterable[Notice], **fields: Any) -> R:
        study, validation = self.study, self.validation
        notices = [
            *notices,
            *fit_notices(study, self.scoring.engine),
            *refit_notices(study.model, study.data.weights is not None),
        ]
        engine, fallback = validation.refitter.name, validation.fallback
        return self.result(engine, notices, engine_fallback=fallback, **fields)


def _require_folds(n_folds: int, available: int, what: str) -> None:
    if available < n_folds:
        raise InputError(
            "too_few_rows",
            f"{n_folds} folds need at least {n_folds} {what}, and there are {available}. "
            "Lower 'cv' or give more rows.",
        )


def _split_rows(study: Study, rows: Indices, n_folds: int, shuffle: bool) -> list[Split]:
    """scikit-learn's own folds for these rows."""
    data, classes = study.data, study.model.info.classes
    assert data.y is not None
    y = data.y[rows]
    groups = None if data.fold_groups is None else data.fold_groups[rows]
    _require_folds(n_folds, len(rows), "rows")
    if classes:
        for label, count in zip(classes, np.bincount(y), strict=False):
            _require_folds(n_folds, count or n_folds, f"rows of class {label!r}")
    if groups is None:
        splitter = StratifiedKFold if classes else KFold
    else:
        _require_folds(n_folds, len(np.unique(groups)), "groups in 'cv_group'")
        splitter = StratifiedGroupKFold if classes else GroupKFold
    folds = splitter(n_folds, shuffle=shuffle, random_state=data.seed if shuffle else None)
    splits = [Split(rows[train], rows[test]) for train, test in folds.split(rows, y, groups)]
    if not all(len(split.test) for split in splits):
        raise InputError("too_few_rows", "The groups in 'cv_group' leave a fold empty. Lower 'cv'.")
    return splits


class CrossValidation:
    def __init__(self, scoring: Scoring, splits: list[Split]) -> None:
        study, scorer = scoring.study, scoring.scorer
        self._truths = [study.truth(split.test) for split in splits]
        self._scorer, self._engine = scorer, scoring.engine
        self.refitter, self.fallback = choose_refitter(
            study.wanted_engine, study.model, study.data, splits, scorer.responses, study.checkpoint
        )

    def scores(self, subsets: Sequence[Sequence[int]]) -> Floats:
        """The scores of fits on each set of columns, as (subsets, metrics, folds)."""
        size = self._engine.copies_per_block(max(len(truth.y) for truth in self._truths))
        return np.concatenate(
            [self._scores(subsets[i : i + size]) for i in range(0, len(subsets), size)]
        )

    def _scores(self, subsets: Sequence[Sequence[int]]) -> Floats:
        by_fold = [
            [scores.values for scores in self._scorer(truth, self.refitter.predict(fold, subsets))]
            for fold, truth in enumerate(self._truths)
        ]
        return np.array(by_fold).transpose(2, 1, 0)
