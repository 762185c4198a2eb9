"""Drop-column importance."""

from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from interpret_core.planning.folds import CrossValidation, check_refit, split_rows
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import critical_value, importance
from interpret_core.planning.params import FoldParams, GroupParams
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.results import ImportanceResult
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import GroupPlan

_ALL = "all"
_ADVICE = (
    "When one is dropped the others cover for it, so each may seem to matter little. "
    "Drop them together with groups='auto'."
)


class DropParams(GroupParams, FoldParams):
    pass


class DropResult(ImportanceResult):
    method: Literal["drop_importance"] = "drop_importance"
    params: DropParams
    baseline: dict[str, float]
    """Each metric's mean cross-validated score with all features."""


class DropImportance(GroupPlan[DropParams, DropResult]):
    """How far the cross-validated score falls when the model is fitted without a feature."""

    method = "drop_importance"
    params_type = DropParams
    result_type = DropResult
    example: ClassVar = {"cv": 5}
    refits = True

    @classmethod
    def resolve(cls, params: DropParams, scope: Scope) -> dict[str, Any]:
        check_refit(cls.method, params, scope)
        return super().resolve(params, scope)

    def units(self, done: Done) -> list[str]:
        return [_ALL, *map(str, range(len(self.subjects)))]

    def compute(self, unit: str) -> Outcome:
        dropped = [] if unit == _ALL else self.ordered_subjects[int(unit)][1]
        kept = [column for column in range(len(self.scope.names)) if column not in dropped]
        return self._validation.scores([kept])[0].tolist()

    def combine(self, done: Done) -> DropResult:
        baseline, n_folds = np.array(done[_ALL]), self.params.cv
        importances = []
        for m, metric in enumerate(self.scorer.names):
            for number, name in enumerate(self.subjects):
                drops = baseline[m] - done[str(number)][m]
                half_width = critical_value(n_folds) * drops.std(ddof=1) / np.sqrt(n_folds)
                importances.append(
                    importance(name, self.column_names(name), metric, drops, half_width)
                )
        return self.result(
            self._validation.refitter.name,
            [*self.subject_notices(_ADVICE, leaves_data=False), *self._validation.notices()],
            engine_fallback=self._validation.fallback,
            baseline=dict(zip(self.scorer.names, baseline.mean(axis=1), strict=True)),
            importances=importances,
        )

    @cached_property
    def _validation(self) -> CrossValidation:
        rows = np.arange(len(self.study.data))
        splits = split_rows(self.study, rows, self.params.cv, self.params.shuffle)
        return CrossValidation(self.study, self.scorer, splits)


drop_importance = as_function(DropImportance, DropParams)

__all__ = ["DropResult", "drop_importance"]
