"""Cross-validation, for the methods that fit the model again on fewer columns."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from interpret_core.engines import choose_refitter
from interpret_core.engines.refits import Split
from interpret_core.errors import InputError
from interpret_core.metrics import Scorer
from interpret_core.models.refit import refit_notices
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.params import FoldParams
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study
from interpret_core.types import Floats, Indices


def check_refit(method: str, params: FoldParams, scope: Scope) -> None:
    header, name = scope.require_dataset(method), scope.info.estimator
    scope.require_ability(
        "refit",
        f"{method} fits the model again, which this {name} does not allow. Use "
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


def _require_folds(n_folds: int, available: int, what: str) -> None:
    if available < n_folds:
        raise InputError(
            "too_few_rows",
            f"{n_folds} folds need at least {n_folds} {what}, and there are {available}. "
            "Lower 'cv' or give more rows.",
        )


def split_rows(study: Study, rows: Indices, n_folds: int, shuffle: bool) -> list[Split]:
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
    def __init__(self, study: Study, scorer: Scorer, splits: list[Split]) -> None:
        self._study, self._scorer = study, scorer
        self._truths = [study.truth(split.test) for split in splits]
        self._engine = study.start_engine(scorer.responses)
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

    def notices(self) -> Iterator[Notice]:
        yield from fit_notices(self._study, self._engine)
        yield from refit_notices(self._study.model, self._study.data.weights is not None)
