"""The stages that judge the model: its performance, its drift and its expected directions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from interpret_core.display.sections import Section
from interpret_core.methods.drift.plan import Drift
from interpret_core.methods.drift.result import DriftResult
from interpret_core.methods.findings import NO_SCORES, REFERENCE_NO_SCORES
from interpret_core.methods.monotonicity import (
    Monotonicity,
    check_monotonicity,
    monotonicity_section,
    resolve_expect,
)
from interpret_core.methods.performance.contributions import SAMPLED_ROWS
from interpret_core.methods.performance.plan import Performance
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.sizing import Share
from interpret_core.methods.report.stages.base import (
    Context,
    Earlier,
    Row,
    Run,
    Stage,
    is_scored,
    study_again,
)
from interpret_core.methods.report.stages.importance import (
    RANKING,
    used_features,
)
from interpret_core.methods.summary import bounds
from interpret_core.metrics.words import metric_words
from interpret_core.notices import Notice
from interpret_core.planning.labelled import every_row
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

_SEGMENTED = 3


class _Performance(Stage):
    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        if not (is_scored(params, scope) or params.protected or params.threshold is not None):
            return {}
        return {"protected": self.method.resolve(self.params(params), scope)["protected"]}

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        """Its segments are those of the leading features."""
        n_segmented = min(context.params.top, _SEGMENTED)
        by = used_features(context, earlier)[:n_segmented]
        return self.run(by) if context.params.metrics else None

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        """All rows' Shapley values would take longer than the rest of a report on trees."""
        is_cheap = context.study.model.final.is_linear
        return {"by": run.chosen, "contribution_rows": None if is_cheap else SAMPLED_ROWS}

    def sections(self, part: PerformanceResult, report: "ReportResult") -> Iterator[Section]:
        yield from part.details()

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        if report.performance and not report.performance.calibration:
            yield "calibration (the model predicts no mean, quantile or probability)"
        if report.performance and report.performance.weak_spots_searched is False:
            yield "weak spots (too few rows, or no loss for a single row)"
        if not report.params.protected:
            yield "fairness (no protected columns)"
        elif not report.performance:
            yield "fairness (no scores)"


class _Drift(Stage):
    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        if scope.others:
            self.method.resolve(self.params(params), scope)
        return {}

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        """Its cost is that of sharing out the change, on the rows of both tables."""
        study, sizing = context.study, context.sizing
        if not study.others:
            return None
        assert self.share
        longest = max(sizing.n_rows, len(study.others["reference"].data))
        rows = sizing.budget and self.share.rows(sizing.budget, 16 * len(study.scope.names))
        return self.run(max_rows=rows if rows and rows < longest else None)

    def study(self, context: Context, params: Params) -> Study:
        """Drift also counts the rows that have no target."""
        study = study_again(context.study, params, False)
        theirs = self.method.study_params(params, "reference")
        study.others["reference"] = study_again(context.study.others["reference"], theirs, False)
        return study

    def warnings(self, context: Context, result: DriftResult, done: Done) -> list[Notice]:
        """The reference's lack of a target must not pass for the dataset's."""
        return [
            REFERENCE_NO_SCORES.notice(one.message) if one.code == NO_SCORES.code else one
            for one in result.warnings
            if context.params.metrics or one.code != NO_SCORES.code
        ]

    def sections(self, part: DriftResult, report: "ReportResult") -> Iterator[Section]:
        for one in part.sections():
            heading = f"Against the reference: {one.heading[0].lower()}{one.heading[1:]}"
            yield replace(one, heading=heading)

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        if not report.drift:
            yield "drift (no reference table)"
        elif all(one.change is None for one in report.drift.scores):
            yield "a drop in score (the two tables do not both have a score)"
        elif blind := [metric_words(one.metric) for one in report.drift.scores if one.ci is None]:
            yield f"a drop in the {' or the '.join(blind)} (no interval)"

    def rows(self, part: DriftResult) -> list[Row]:
        scores = [
            {"part": "drift.scores", "metric": one.metric, "value": one.change} | bounds(one.ci)
            for one in part.scores
        ]
        return scores + _measures(
            "drift.features", part.features, "psi", "outside_range", "contribution"
        )


class _Expectations(Plan):  # type: ignore[type-arg]
    """Check each feature in `expect`. This is no method of its own, so it gives no `Result`."""

    def units(self, done: Done) -> list[str]:
        return list(self.params.expect or ())

    def compute(self, unit: str) -> Outcome:
        direction, positive = self.params.expect[unit], self.params.positive_class
        return check_monotonicity(self.study, unit, direction, positive).model_dump(mode="json")

    def combine(self, done: Done) -> list[Outcome]:
        return [done[unit] for unit in self.units(done)]


class _Monotonicity(Stage):
    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        return {"expect": resolve_expect(params.expect or {}, scope, params.positive_class) or None}

    def start(self, context: Context, run: Run) -> Plan[Any, Any]:
        return self.method(every_row(context.study, context.params), context.params)

    def combine(self, plan: Plan[Any, Any], done: Done) -> Any:
        return plan.combine(done)

    def sections(self, part: list[Monotonicity], report: "ReportResult") -> Iterator[Section]:
        yield monotonicity_section(part)

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        if not report.monotonicity:
            yield "each row's direction (none is expected)"

    def rows(self, part: list[Monotonicity]) -> list[Row]:
        return _measures(self.name, part, "share", "largest")


PERFORMANCE = _Performance("performance", Performance, needs=RANKING, place=60)
# Its share comes on top of the budget.
DRIFT = _Drift("drift", Drift, share=Share(0.4, 1000), topic="drift", place=70)
MONOTONICITY = _Monotonicity("monotonicity", _Expectations, place=30, has_warnings=False)


def _measures(part: str, features: Iterable[Any], *names: str) -> list[Row]:
    return [
        {"part": part, "feature": one.feature, "metric": name, "value": getattr(one, name)}
        for one in features
        for name in names
    ]
