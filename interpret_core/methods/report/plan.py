"""A report: the other methods in stages, each choosing what the next looks at."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from math import comb
from typing import Any, ClassVar

from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.importance.permutation import PermutationImportance
from interpret_core.methods.monotonicity import check_monotonicity, resolve_expect
from interpret_core.methods.report.findings.evidence import Evidence
from interpret_core.methods.report.findings.gather import RULES, report_findings
from interpret_core.methods.report.findings.interactions import drawn_pairs
from interpret_core.methods.report.notices import report_notices
from interpret_core.methods.report.ranking import mattering, single_importances, unmoved, widest
from interpret_core.methods.report.result import ReportParams, ReportResult
from interpret_core.methods.report.sizing import Sizing
from interpret_core.methods.report.stages import PARTS, PLANS, Stage, by_stage, params_for
from interpret_core.methods.scores import measure_scores
from interpret_core.methods.shapley.result import ShapleyResult
from interpret_core.methods.summary import column_roles, drawn_outputs
from interpret_core.notices import Notice
from interpret_core.planning.functions import as_function
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import Scoring
from interpret_core.planning.study import Study

_SEGMENTED = 3
# No method of its own: its units are the features in `expect`.
_MONOTONICITY = Stage("monotonicity")


class Report(Plan[ReportParams, ReportResult]):
    """A verdict on a model, with its scores, importances, effects and findings in plain words."""

    datasets = ("dataset", "reference")
    takes_target = True
    finding_codes = RULES.codes
    example: ClassVar = {"top": 4}

    def __init__(self, study: Study, params: ReportParams) -> None:
        super().__init__(study, params)
        self._plans: dict[Stage, Plan[Any, Any]] = {}
        self._results: dict[Stage, Any] = {}
        self._studies = {params.max_rows: study}
        self._sizing = Sizing(study, params)

    @classmethod
    def study_params(cls, params: ReportParams, role: str) -> Params:
        return PLANS["drift"].study_params(params, role)

    @classmethod
    def resolve(cls, params: ReportParams, scope: Scope) -> dict[str, Any]:
        include = list(dict.fromkeys(params.include))
        resolved: dict[str, Any] = {"features": scope.named(params.features), "include": include}
        drawn_outputs(params, scope)
        resolved["expect"] = (
            resolve_expect(params.expect or {}, scope, params.positive_class) or None
        )
        for name in ("metrics", "include", "protected", "threshold"):
            if getattr(params, name) not in (None, (), []):
                scope.require_target(f"A report with {name!r}")
        for name in [*include, *(["drift"] if scope.others else [])]:
            PLANS[name].resolve(params_for(name, params), scope)
        is_scored = _has_target(scope) and (params.metrics or scope.info.default_metrics)
        if not (is_scored or params.protected or params.threshold is not None):
            return resolved
        protected = PLANS["performance"].resolve(params_for("performance", params), scope)
        own = PermutationImportance.resolve(params_for("permutation_importance", params), scope)
        return resolved | own | {"protected": protected["protected"]}

    def units(self, done: Done) -> list[str]:
        staged = [
            stage.unit(unit)
            for stage, own in self._stages(done)
            for unit in self._plan(stage).units(own)
        ]
        return [*map(_MONOTONICITY.unit, self.params.expect or ()), *staged]

    def total(self, done: Done) -> int:
        stages = list(self._stages(done))
        known = sum(self._plan(stage).total(own) for stage, own in stages)
        known += len(self.params.expect or ())
        if not self.pending(done):
            return known
        top, pairs = min(self.params.top, len(self.params.features or ())), self.params.pairs
        later = dict.fromkeys(("partial_dependence", "ale"), top) | {
            "interaction_strength": top + comb(top, 2) if pairs else 0,
            "pair_ale": pairs,
        }
        begun = {stage.name for stage, _ in stages}
        return known + sum(n for name, n in later.items() if name not in begun)

    def alike(self, unit: str, done: Done) -> tuple[str, int]:
        stage = Stage.of_unit(unit)[0]
        own = by_stage(done).get(stage, {})
        return stage.name, self._plan(stage).total(own) - len(own)

    def compute(self, unit: str) -> Outcome:
        return self.compute_all([unit])[unit]

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        return {
            stage.unit(unit): outcome
            for stage, own in by_stage(dict.fromkeys(units)).items()
            for unit, outcome in self._compute_stage(stage, list(own)).items()
        }

    def _compute_stage(self, stage: Stage, units: list[str]) -> dict[str, Outcome]:
        if stage != _MONOTONICITY:
            return self._plan(stage).compute_all(units)
        expect, positive = self.params.expect or {}, self.params.positive_class
        checks = (check_monotonicity(self.study, name, expect[name], positive) for name in units)
        return {one.feature: one.model_dump(mode="json") for one in checks}

    def combine(self, done: Done) -> ReportResult:
        stages = list(self._stages(done))
        results = {stage.name: self._result(stage, own) for stage, own in stages}
        parts = {name: results.get(name) for name in PARTS}
        parts["permutation_importance"] = parts["permutation_importance"] or self._no_importances()
        parts["shapley"] = parts["shapley"] and _without_rest(parts["shapley"])
        draft = self.result(
            self.study.start_engine([]).name,
            [],
            findings=[],
            estimator=self.scope.info.estimator,
            classes=self.scope.info.classes,
            scores=measure_scores(self._scoring),
            monotonicity=[done[_MONOTONICITY.unit(name)] for name in self.params.expect or ()],
            **column_roles(self.study),
            **parts,
        )
        said = {stage: list(self._warnings(stage, own)) for stage, own in stages}
        notices = report_notices(self._scoring, self.params, said)
        draft = draft.model_copy(update={"warnings": notices})
        evidence = Evidence(
            self.study,
            draft,
            used=self._used([results[stage.name] for stage in self._ranking_stages]),
            has_link=self._has_curves and self._sizing.has_link,
            link_dependence=results.get("link_dependence"),
            link_ale=results.get("link_ale"),
        )
        return draft.model_copy(update={"findings": report_findings(evidence)})

    def _stages(self, done: Done) -> Iterator[tuple[Stage, Done]]:
        """The stages that are known to be needed, each with its own outcomes so far."""
        outcomes, sizing, params = by_stage(done), self._sizing, self.params

        def with_outcomes(*stages: Stage) -> list[tuple[Stage, Done]]:
            return [(stage, outcomes.get(stage, {})) for stage in stages]

        ranking = with_outcomes(*self._ranking_stages)
        yield from ranking + with_outcomes(*map(Stage, params.include))
        if self.study.others:
            yield from with_outcomes(sizing.drift())
        if not self._finished(ranking):
            return
        results = [self._result(*one) for one in ranking]
        used = tuple(self.scope.positions(self._used(results)))
        leading = used[: params.top]
        if params.metrics:
            yield from with_outcomes(Stage("performance", leading[:_SEGMENTED]))
        if not (leading and self._has_curves):
            return
        yield from with_outcomes(*sizing.curves(leading), sizing.shapley(used))
        if len(leading) > 1 and params.pairs:
            others = self.scope.positions(mattering(*results)) if params.metrics else used
            yield from (
                search := with_outcomes(sizing.search(leading, (c for c in others if c in used)))
            )
            if self._finished(search):
                pairs = drawn_pairs(self._result(*search[0]), params)
                chosen = tuple(tuple(self.scope.positions(one.features)) for one in pairs)
                if pairs:
                    yield from with_outcomes(sizing.surfaces(chosen, (p.output for p in pairs)))

    @cached_property
    def _has_curves(self) -> bool:
        return drawn_outputs(self.params, self.scope) is not None

    @cached_property
    def _ranking_stages(self) -> list[Stage]:
        if not self.params.metrics and self._has_curves:
            return [self._sizing.screening()]
        grouped = self._sizing.importance("permutation_importance")
        plan = self._plan(grouped)
        assert isinstance(plan, PermutationImportance)
        names = self.scope.names
        groups = [g for name, g in plan.subjects.items() if [name] != [names[c] for c in g]]
        members = tuple(sorted({column for group in groups for column in group}))
        if not members:
            return [grouped]
        return [grouped, self._sizing.importance("ungrouped_importance", members)]

    def _used(self, results: list[Any]) -> list[str]:
        """From the most important feature down, by the results of the ranking stages."""
        if self._ranking_stages[0].name == "screening":
            return widest(results[0].effects) if results[0] else []
        ranked = single_importances(*results)
        wanted = set(self.params.features or ()) - set(unmoved(ranked))
        return [one.feature for one in ranked if one.feature in wanted]

    def _no_importances(self) -> Any:
        plan = PermutationImportance(self.study, params_for("permutation_importance", self.params))
        return plan.result(self.study.start_engine([]).name, [], baseline={}, importances=[])

    def _finished(self, stages: Iterable[tuple[Stage, Done]]) -> bool:
        return not any(self._plan(stage).pending(own) for stage, own in stages)

    def _result(self, stage: Stage, own: Done) -> Any:
        """None for effects of which every one was skipped."""
        if stage not in self._results:
            plan = self._plan(stage)
            is_effect = issubclass(plan.result_type, EffectResult)
            is_empty = is_effect and not any(outcome["effects"] for outcome in own.values())
            self._results[stage] = None if is_empty else plan.combine(own)
        return self._results[stage]

    def _plan(self, stage: Stage) -> Plan[Any, Any]:
        if stage not in self._plans:
            self._plans[stage] = self._start(stage)
        return self._plans[stage]

    def _start(self, stage: Stage) -> Plan[Any, Any]:
        kind, whole = PLANS[stage.name], self.study
        params = params_for(stage.name, self.params, **self._sizing.params(stage))
        params = params.model_copy(update=kind.resolve(params, self.scope))
        if stage.name == "drift":  # which also counts the rows that have no target
            study, theirs = _again(whole, params, False), kind.study_params(params, "reference")
            study.others["reference"] = _again(whole.others["reference"], theirs, False)
        elif stage.name == "shapley":  # whose background is not to be the reference
            study = _again(whole, params, _has_target(self.scope))
        else:
            if params.max_rows not in self._studies:
                self._studies[params.max_rows] = _again(whole, params, _has_target(self.scope))
            study = self._studies[params.max_rows]
        if kind.needs_target and study.data.y is None:
            study = study.judged_by_own_labels()
        return kind(study, params)

    @cached_property
    def _scoring(self) -> Scoring:
        return Scoring(self.study, self.params.metrics or ())

    def _warnings(self, stage: Stage, own: Done) -> Iterable[Notice]:
        if (result := self._result(stage, own)) is not None:
            return list(result.warnings)
        return (Notice(**notice) for outcome in own.values() for notice in outcome["warnings"])


def _without_rest(shapley: ShapleyResult) -> ShapleyResult:
    """The rows' own values of all the pooled features would be most of a wide table's report."""
    data = [[None if isinstance(cell, dict) else cell for cell in row] for row in shapley.data]
    return shapley.model_copy(update={"data": data})


def _again(study: Study, params: Params, needs_target: bool) -> Study:
    """The same model and table, sampled by other parameters."""
    return Study(study.model, study.source, study.scope, params, needs_target, study.checkpoint)


def _has_target(scope: Scope) -> bool:
    return bool(scope.header and scope.header.n_targets)


report = as_function(Report, ReportParams)

__all__ = ["ReportResult", "report"]
