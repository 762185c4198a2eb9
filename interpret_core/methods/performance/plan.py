"""The method `performance`, which needs only the predictions for the rows as they are."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from interpret_core.methods.cuts import Cut, cut
from interpret_core.methods.performance.agreement import (
    Agreement,
    calibrated_outputs,
    for_segments,
)
from interpret_core.methods.performance.calibration import calibrate, deviance_explained
from interpret_core.methods.performance.classes import class_scores
from interpret_core.methods.performance.contributions import gap_fields
from interpret_core.methods.performance.fairness import fairness, proxies
from interpret_core.methods.performance.findings import RULES
from interpret_core.methods.performance.groups import Groups, groups_of, measures, resolve_groups
from interpret_core.methods.performance.losses import row_losses
from interpret_core.methods.performance.ranking import ranking, threshold_table
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.performance.schemas import PerformanceParams
from interpret_core.methods.performance.segments import Segments
from interpret_core.methods.performance.weak_spots import has_room, weak_spots
from interpret_core.methods.scores import measure_scores, one_row_notices
from interpret_core.methods.summary import column_roles
from interpret_core.planning.cutoffs import Cutoff, cutoff_of
from interpret_core.planning.decider import Decider
from interpret_core.planning.diagnostics import fit_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.labelled import every_row, labelling_notices
from interpret_core.planning.plan import Done, Outcome
from interpret_core.planning.rule import DecisionRule, columns_of
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import ScorePlan, Scoring
from interpret_core.planning.study import Study
from interpret_core.types import Indices

_INTERVALS, _MOST_LEVELS = 10, 30
_COLUMNS_PER_UNIT = 16


class Performance(ScorePlan[PerformanceParams, PerformanceResult]):
    """Scores, cut-offs, calibration, segments, weak spots and fairness, with findings."""

    finding_codes = RULES.codes
    example: ClassVar = {"by": ["age", "bmi"], "protected": ["sex"], "threshold": 150}

    def __init__(self, study: Study, params: PerformanceParams) -> None:
        super().__init__(study, params)
        self._cuts: dict[str, Cut] = {}

    @classmethod
    def resolve(cls, params: PerformanceParams, scope: Scope) -> dict[str, Any]:
        resolved = super().resolve(params, scope)
        by = resolved["features"] if params.by is None else scope.any_columns(params.by, "by")
        return resolved | {"by": by} | resolve_groups(DecisionRule.of(params), scope)

    def units(self, done: Done) -> list[str]:
        starts = range(0, len(self.params.by or ()), _COLUMNS_PER_UNIT)
        return [
            "overall",
            "ranking",
            "weak_spots",
            *(f"segments:{start}" for start in starts),
            *(f"fairness:{place}" for place in range(len(self.params.protected))),
        ]

    def compute(self, unit: str) -> Outcome:
        """Compute some of the result's fields, or a part of one that is a list."""
        match unit.split(":"):
            case ["segments", start]:
                names = list(self.params.by or ())[int(start) :][:_COLUMNS_PER_UNIT]
                return {"segments": [one for name in names for one in self._segments_of(str(name))]}
            case ["fairness", place]:
                return self._fairness(int(place))
            case ["ranking"]:
                return self._ranking()
            case ["weak_spots"]:
                spots = self._weak_spots()
                return {"weak_spots": spots or [], "weak_spots_searched": spots is not None}
        return self._overall()

    def combine(self, done: Done) -> PerformanceResult:
        fields: dict[str, Any] = {"segments": [], "fairness": [], "proxies": []}
        for unit in self.units(done):
            for name, value in done[unit].items():
                fields[name] = fields[name] + value if name in fields else value
        scoring = self.scoring
        notices = [*fit_notices(self.study, scoring.engine), *one_row_notices(scoring)]
        notices += labelling_notices(self._everyone.study)
        fields |= column_roles(self.study)
        draft = self.result(scoring.engine.name, notices, findings=[], **fields)
        return draft.model_copy(update={"findings": RULES.run(draft, draft.warnings)})

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(self.study, self.params.metrics or (), threshold=self.params.threshold)

    @cached_property
    def _everyone(self) -> Scoring:
        """The decisions for all rows, since the rows without a target may be the declined ones."""
        study = every_row(self.study, self.params)
        if study is self.study:
            return self.scoring
        return Scoring(study, (), threshold=self.params.threshold)

    @cached_property
    def _decider(self) -> Decider | None:
        return Decider.of(self.params, self.scope.info)

    @cached_property
    def _cutoff(self) -> Cutoff | None:
        return cutoff_of(self._everyone.unchanged, self.study.positive, self.params.threshold)

    @cached_property
    def _groups(self) -> list[Groups]:
        return [groups_of(entry, self._everyone.study) for entry in self.params.protected]

    @cached_property
    def _outputs(self) -> list[Agreement]:
        return calibrated_outputs(self.scope.info, self.scoring.truth, self.scoring.unchanged)

    @cached_property
    def _compared(self) -> Agreement | None:
        scoring = self.scoring
        return for_segments(self._outputs, self.scope.info, scoring.truth, scoring.unchanged)

    @cached_property
    def _segments(self) -> Segments:
        return Segments(self.scoring, self._compared, self.params.min_rows)

    def _cut(self, name: str) -> Cut:
        if name not in self._cuts:
            self.study.checkpoint()
            column = self.study.column(name)
            self._cuts[name] = cut(column, _INTERVALS, _MOST_LEVELS, self.params.min_rows)
        return self._cuts[name]

    def _overall(self) -> dict[str, Any]:
        scoring, outputs, cutoff = self.scoring, self._outputs, self._cutoff
        # The default metrics include accuracy, which nobody has then asked for.
        is_default = list(scoring.metrics) == self.scope.info.default_metrics
        asks_labels = "label" in scoring.scorer.responses and not is_default
        return {
            "cutoff": cutoff and cutoff.model_dump(),
            "cutoff_assumed": bool(cutoff and cutoff.basis == "likeliest" and not asks_labels),
            "scores": _dumped(measure_scores(scoring)),
            "deviance_explained": deviance_explained(self.study, scoring.truth, scoring.unchanged),
            "calibration": _dumped(calibrate(one, len(outputs)) for one in outputs),
            "classes": _dumped(class_scores(scoring, self._everyone)),
            "compared": self._compared and self._compared.kind,
        }

    def _ranking(self) -> dict[str, Any]:
        if not (found := ranking(self.study)):
            return {}
        assert self._decider
        assert self._cutoff
        study, used = self._everyone.study, self._cutoff.threshold
        table = threshold_table(study, self._decider, used, self._groups)
        return {"ranking": found.model_dump(mode="json"), "thresholds": _dumped(table)}

    def _segments_of(self, name: str) -> list[dict[str, Any]]:
        own = self._cut(name)
        return self._segments.of(own.codes, [[condition] for condition in own.groups])

    def _weak_spots(self) -> list[dict[str, Any]] | None:
        """Give None if there can be no search, which is not the same as finding none."""
        n_rows = int(np.count_nonzero(self.study.data.shares))
        if not has_room(n_rows, self.params.min_rows) or not (losses := row_losses(self.scoring)):
            return None
        params, data, targets = self.params, self.study.data, self.study.source.targets
        # Rows that are picked by their outcome have an unusual loss under any model.
        outcomes = {*(() if targets is None else targets)} - {*self.scope.names}
        names = dict.fromkeys(map(str, [*(params.features or ()), *(params.by or ())]))
        cuts = [self._cut(name) for name in names if name not in outcomes]
        spots = weak_spots(cuts, losses, data.shares, data.shuffled, params.min_rows)
        found = []
        for conditions, inside in spots:
            (segment,) = self._segments.of(np.where(inside, 0, 1), [conditions])
            shares = data.shares * inside / (data.shares @ inside)
            own = {
                "metric": losses.metric,
                "loss": float(shares @ losses.actual),
                "overall_loss": float(data.shares @ losses.actual),
                "expected_loss": float(shares @ losses.expected),
            }
            found.append(segment | own)
        return found

    def _fairness(self, place: int) -> dict[str, Any]:
        study, groups = self._everyone.study, self._groups[place]
        first, *rest = fairness(groups, measures(groups, self._everyone, self._decider))
        first = first.model_copy(update=gap_fields(first, groups, study, self.params))
        own = columns_of(self.params.protected[place])
        others = (str(one) for one in self.params.features or () if one not in own)
        features = ((one, self._finest_groups(one)) for one in others)
        return {
            "fairness": _dumped([first, *rest]),
            "proxies": _dumped(proxies(groups, features, study.data.shares)),
        }

    def _finest_groups(self, name: str) -> Indices:
        """Many small levels, as postcodes are, can tell what their pool does not."""
        self.study.checkpoint()
        column = self._everyone.study.column(name)
        if column.categorical:
            return column.codes
        return cut(column, _INTERVALS, _MOST_LEVELS, self.params.min_rows).codes


def _dumped(parts: Any) -> list[dict[str, Any]]:
    return [one.model_dump(mode="json") for one in parts]


performance = as_function(Performance, PerformanceParams)

__all__ = ["PerformanceResult", "performance"]
