"""A report runs other methods in stages, and the earlier stages choose what the later look at."""

from typing import Any, ClassVar

from interpret_core.data.names import Header
from interpret_core.methods.drift.plan import Drift
from interpret_core.methods.report.findings.evidence import Evidence
from interpret_core.methods.report.findings.gather import RULES, report_findings
from interpret_core.methods.report.notices import report_notices
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.result import PARTS, ReportResult
from interpret_core.methods.report.stages.base import Context, Earlier, Run, Stage
from interpret_core.methods.report.stages.curves import LINK_ALE, LINK_DEPENDENCE
from interpret_core.methods.report.stages.importance import SCREENING, used_features
from interpret_core.methods.scores import measure_scores
from interpret_core.methods.summary import column_roles, drawn_outputs
from interpret_core.planning.functions import as_function
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import Scoring
from interpret_core.planning.study import Study

# These stages only inform choices and findings, so the result does not hold them.
_HELPERS = [SCREENING, LINK_DEPENDENCE, LINK_ALE]
# Every stage comes after those that it needs.
_STAGES = {one.name: one for one in sorted([*PARTS, *_HELPERS], key=lambda one: one.depth)}
_NEEDED = {need for stage in _STAGES.values() for need in stage.needs}


class Report(Plan[ReportParams, ReportResult]):
    """A verdict on a model, with its scores, importances, effects and findings in plain words."""

    datasets = ("dataset", "reference")
    takes_target = quotes_rows = True
    finding_codes = RULES.codes
    example: ClassVar = {"top": 4}

    def __init__(self, study: Study, params: ReportParams) -> None:
        super().__init__(study, params)
        self._context = Context(study, params)
        self._choices: dict[Stage, Run | None] = {}
        self._results: dict[Run, Any] = {}

    @classmethod
    def study_params(cls, params: ReportParams, role: str) -> Params:
        drift: type[Plan[Any, Any]] = Drift
        return drift.study_params(params, role)

    @classmethod
    def unusable_rule_parts(cls, header: Header | None) -> tuple[str, ...]:
        return () if header and header.n_targets else ("threshold", "favourable", "protected")

    @classmethod
    def resolve(cls, params: ReportParams, scope: Scope) -> dict[str, Any]:
        include = list(dict.fromkeys(params.include))
        resolved: dict[str, Any] = {"features": scope.named(params.features), "include": include}
        drawn_outputs(params, scope)
        for name in ("metrics", "include", "protected", "threshold"):
            if getattr(params, name) not in (None, (), []):
                scope.require_target(f"A report with {name!r}")
        for stage in _STAGES.values():
            resolved |= stage.resolve(params, scope)
        return resolved

    def units(self, done: Done) -> list[str]:
        runs, _ = self._runs(done)
        plan = self._context.plan
        return [run.unit(unit) for run, own in runs.items() for unit in plan(run).units(own)]

    def total(self, done: Done) -> int:
        runs, waiting = self._runs(done)
        known = sum(self._context.plan(run).total(own) for run, own in runs.items())
        return known + sum(stage.expected_units(self.params) for stage in waiting)

    def alike(self, unit: str, done: Done) -> tuple[str, int]:
        run, own = Run.of_unit(unit, _STAGES)
        kind, n_left = self._context.plan(run).alike(own, _by_run(done).get(run, {}))
        return run.stage.name + kind, n_left

    def compute(self, unit: str) -> Outcome:
        return self.compute_all([unit])[unit]

    def compute_all(self, units: list[str]) -> dict[str, Outcome]:
        return {
            run.unit(unit): outcome
            for run, own in _by_run(dict.fromkeys(units)).items()
            for unit, outcome in self._context.plan(run).compute_all(list(own)).items()
        }

    def combine(self, done: Done) -> ReportResult:
        context, (runs, _) = self._context, self._runs(done)
        results: dict[Stage, Any] = dict.fromkeys(_STAGES.values())
        results |= {run.stage: self._result(run, own) for run, own in runs.items()}
        scoring = Scoring(self.study, self.params.metrics or (), threshold=self.params.threshold)
        draft = self.result(
            self.study.start_engine([]).name,
            [],
            findings=[],
            estimator=self.scope.info.estimator,
            classes=self.scope.info.classes,
            scores=measure_scores(scoring),
            **column_roles(self.study),
            **{stage.name: stage.field(context, results[stage]) for stage in PARTS},
        )
        said = {r: r.stage.warnings(context, results[r.stage], own) for r, own in runs.items()}
        draft = draft.model_copy(update={"warnings": report_notices(scoring, self.params, said)})
        evidence = Evidence(
            self.study,
            draft,
            used=[self.scope.names[column] for column in used_features(context, results)],
            has_link=context.sizing.n_outputs > 0 and context.sizing.has_link,
            link_dependence=results[LINK_DEPENDENCE],
            link_ale=results[LINK_ALE],
        )
        return draft.model_copy(update={"findings": report_findings(evidence)})

    def _runs(self, done: Done) -> tuple[dict[Run, Done], list[Stage]]:
        """Give the runs that are known so far with their outcomes, and the stages that wait."""
        outcomes, waiting = _by_run(done), []
        runs: dict[Run, Done] = {}
        earlier: dict[Stage, Any] = {}
        for stage in _STAGES.values():
            if not all(need in earlier for need in stage.needs):
                waiting.append(stage)
            elif (run := self._choose(stage, earlier)) is None:
                earlier[stage] = None
            else:
                own = runs[run] = outcomes.get(run, {})
                if stage in _NEEDED and not self._context.plan(run).pending(own):
                    earlier[stage] = self._result(run, own)
        return runs, waiting

    def _choose(self, stage: Stage, earlier: Earlier) -> Run | None:
        if stage not in self._choices:
            self._choices[stage] = stage.choose(self._context, earlier)
        return self._choices[stage]

    def _result(self, run: Run, own: Done) -> Any:
        if run not in self._results:
            self._results[run] = run.stage.combine(self._context.plan(run), own)
        return self._results[run]


def _by_run(done: Done) -> dict[Run, dict[str, Outcome]]:
    found: dict[Run, dict[str, Outcome]] = {}
    for unit, outcome in done.items():
        run, own = Run.of_unit(unit, _STAGES)
        found.setdefault(run, {})[own] = outcome
    return found


report = as_function(Report, ReportParams)

__all__ = ["ReportResult", "report"]
