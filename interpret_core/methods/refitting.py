"""Cross-validation, for the methods that fit the model again on fewer columns."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from interpret_core.engines import choose_refitter
from interpret_core.engines.refits import Split
from interpret_core.errors import listing
from interpret_core.models.info import ModelInfo
from interpret_core.models.refit import refit_notices
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.folds import Folds, check_folds
from interpret_core.planning.params import FoldParams
from interpret_core.planning.plan import R
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import ScorePlan, Scoring
from interpret_core.types import Floats, Indices, Predictions

F = TypeVar("F", bound=FoldParams)


class RefitPlan(ScorePlan[F, R]):
    refits = True

    @classmethod
    def resolve(cls, params: F, scope: Scope) -> dict[str, Any]:
        header, name = scope.require_dataset(cls.method), scope.info.estimator
        scope.require_ability("refit", _no_refit(cls.method, scope.info))
        if header.has_weights:
            scope.require_ability(
                "weighted_refit",
                f"This {name} cannot be fitted with weights. Leave 'weight' out, "
                "or use permutation_importance.",
            )
        check_folds(params, scope)
        scope.limits.require("max_repeats", params.cv, "Folds", "Lower 'cv'.")
        return super().resolve(params, scope)

    def folded_rows(self) -> Indices:
        return np.arange(len(self.study.data))

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.study, self.params)

    @cached_property
    def validation(self) -> "CrossValidation":
        return CrossValidation(self.scoring, self.folds.split(self.folded_rows()))

    def refit_result(self, notices: Iterable[Notice], **fields: Any) -> R:
        study, validation = self.study, self.validation
        notices = [
            *notices,
            *self.folds.notices(),
            *fit_notices(study, self.scoring.engine),
            *refit_notices(study.model, study.data.weights is not None),
        ]
        engine, fallback = validation.refitter.name, validation.fallback
        return self.result(engine, notices, engine_fallback=fallback, **fields)


def _no_refit(method: str, info: ModelInfo) -> str:
    others = ["report", "permutation_importance", "performance"]
    if info.classes is None or {"probability", "raw"} & set(info.abilities):
        others += ["shapley", "partial_dependence", "conditional_dependence", "ale"]
        others += ["interaction_strength"]
    if info.dropped_steps:
        return (
            f"{method} fits the model again, but its safe copy lacks "
            f"{listing(info.dropped_steps)}, and a fit without that would be another model. Call "
            f"interpret_core.{method} on the pipeline itself, which runs every step. "
            f"These need no refit: {', '.join(others)}."
        )
    of_boosters = (
        "A booster of a classifier or regressor can be fitted again if it comes as its "
        "scikit-learn wrapper, in a skops file. "
    )
    return (
        f"{method} fits the model again, which this {info.estimator} does not allow. "
        f"{of_boosters if 'trees' in info.abilities else ''}"
        f"These need no refit: {', '.join(others)}."
    )


class CrossValidation:
    def __init__(self, scoring: Scoring, splits: list[Split]) -> None:
        study, responses = scoring.study, scoring.responses
        self._truths = [study.truth(split.test) for split in splits]
        self._scoring, self._engine = scoring, scoring.engine
        self.refitter, self.fallback = choose_refitter(
            study.wanted_engine, study.model, study.data, splits, responses, study.checkpoint
        )

    def scores(self, subsets: Sequence[Sequence[int]], folds: Sequence[int] = ()) -> Floats:
        """The scores of fits on each set of columns, as (subsets, metrics, folds).

        By default all the folds are scored.
        """
        size = self._engine.copies_per_block(max(len(truth.y) for truth in self._truths))
        folds = folds or range(len(self._truths))
        blocks = (subsets[i : i + size] for i in range(0, len(subsets), size))
        return np.concatenate(
            [np.dstack([self.judge(f, self.refitter.predict(f, b)) for f in folds]) for b in blocks]
        )

    def judge(self, fold: int, answers: Predictions) -> Floats:
        """Score sets of answers for a fold's rows, as (sets, metrics)."""
        scores = self._scoring.scorer(self._truths[fold], self._scoring.at_threshold(answers))
        return np.column_stack([one.values for one in scores])
