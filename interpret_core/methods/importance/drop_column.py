"""Drop-column importance."""

from typing import ClassVar, Literal

import numpy as np

from interpret_core.methods.importance.result import ImportanceResult
from interpret_core.methods.refitting import RefitPlan
from interpret_core.planning.functions import as_function
from interpret_core.planning.intervals import critical_value
from interpret_core.planning.params import FoldParams, GroupParams
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.rule import Threshold
from interpret_core.planning.scoring import GroupPlan
from interpret_core.types import Floats

_ALL = "all"
_ADVICE = (
    "When one is dropped the others cover for it, so each may seem to matter little. "
    "Drop them together with groups='auto'."
)


class DropParams(GroupParams, FoldParams):
    threshold: Threshold = None


class DropResult(ImportanceResult):
    _heading = "Drop-column importance"
    _note = (
        "How far the cross-validated score falls when the model is fitted again without a "
        "feature, with its 95% interval."
    )

    method: Literal["drop_importance"] = "drop_importance"
    params: DropParams
    baseline: dict[str, float]
    """Each metric's mean cross-validated score with all features."""


class DropImportance(RefitPlan[DropParams, DropResult], GroupPlan[DropParams, DropResult]):
    """Measure how far the cross-validated score falls when a feature is left out of the fit."""

    example: ClassVar = {"cv": 5}

    def units(self, done: Done) -> list[str]:
        return [_ALL, *self.subject_units]

    def compute(self, unit: str) -> Outcome:
        dropped = [] if unit == _ALL else self.ordered_subjects[int(unit)][1]
        kept = [column for column in range(len(self.scope.names)) if column not in dropped]
        return self.validation.scores([kept])[0].tolist()

    def combine(self, done: Done) -> DropResult:
        baseline, n_folds = np.array(done[_ALL]), self.params.cv

        def drops(subject: int, metric: int) -> tuple[Floats, float]:
            by_fold = baseline[metric] - done[self.subject_units[subject]][metric]
            return by_fold, critical_value(n_folds) * by_fold.std(ddof=1) / np.sqrt(n_folds)

        return self.refit_result(
            self.subject_notices(_ADVICE),
            baseline=dict(zip(self.scoring.metrics, baseline.mean(axis=1), strict=True)),
            importances=self.importances(drops),
        )


drop_importance = as_function(DropImportance, DropParams)

__all__ = ["DropResult", "drop_importance"]
