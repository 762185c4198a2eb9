"""A report: the other methods in stages, each choosing what the next looks at."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from math import comb
from typing import Any, ClassVar

import numpy as np

from interpret_core.data.grids import interval_edges
from interpret_core.methods.effects.ale import Ale
from interpret_core.methods.effects.conditional_dependence import ConditionalDependence
from interpret_core.methods.effects.interaction import InteractionStrength
from interpret_core.methods.effects.partial_dependence import PartialDependence
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.importance.drop_column import DropImportance
from interpret_core.methods.importance.permutation import PermutationImportance
from interpret_core.methods.report.findings import (
    CODES,
    report_findings,
    single_importances,
    unmoved,
    widest,
)
from interpret_core.methods.report.result import ReportParams, ReportResult
from interpret_core.methods.report.stages import Stage, by_stage
from interpret_core.methods.scores import measure_scores, one_row_notices
from interpret_core.methods.selection.plan import FeatureSelection
from interpret_core.methods.summary import column_roles, drawn_outputs
from interpret_core.metrics import no_default_metric
from interpret_core.notices import Notice
from interpret_core.planning.diagnostics import association_notices
from interpret_core.planning.functions import as_function
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Outcome, Plan
from interpret_core.planning.scope import Scope
from interpret_core.planning.scoring import Scoring
from interpret_core.planning.study import Study
from interpret_core.rounding import rounding
from interpret_core.types import as_points

_PLANS: dict[str, type[Plan[Any, Any]]] = {
    "permutation_importance": PermutationImportance,
    "ungrouped_importance": PermutationImportance,
    # Without a metric, coarse curves choose the leading features. The result leaves them out.
    "screening": PartialDependence,
    "partial_dependence": PartialDependence,
    "conditional_dependence": ConditionalDependence,
    "ale": Ale,
    "interaction_strength": InteractionStrength,
    "pair_ale": Ale,
    "drop_importance": DropImportance,
    "feature_selection": FeatureSelection,
}
_CURVES = ("partial_dependence", "conditional_dependence", "ale")
_BINS, _PAIR_BINS, _ICE_ROWS, _ROWS_PER_BIN = 30, 10, 30, 30
# H² costs the square of its rows, and here it only chooses which pairs to draw.
_INTERACTION_ROWS = 300
_SCREENING_POINTS = 10
_LEAST_H2 = 0.01
# The findings and the heat maps say what these would say, once for every method.
_SAID_ELSEWHERE = ("associated_features", "extrapolation")


class Report(Plan[ReportParams, ReportResult]):
    """The score, importances, effects and interactions of a model, with findings in plain words."""

    needs_target = True
    finding_codes = CODES
    example: ClassVar = {"top": 4}

    def __init__(self, study: Study, params: ReportParams) -> None:
        super().__init__(study, params)
        self._plans: dict[Stage, Plan[Any, Any]] = {}
        self._results: dict[Stage, Any] = {}

    @classmethod
    def resolve(cls, params: ReportParams, scope: Scope) -> dict[str, Any]:
        include = list(dict.fromkeys(params.include))
        for name in include:
            _PLANS[name].resolve(_params_for(name, params), scope)
        drawn_outputs(params, scope)
        if not (params.metrics or scope.info.default_metrics):
            return {"features": scope.named(params.features), "include": include}
        own = _params_for("permutation_importance", params)
        return PermutationImportance.resolve(own, scope) | {"include": include}

    def units(self, done: Done) -> list[str]:
        return [
            stage.unit(unit)
            for stage, own in self._stages(done)
            for unit in self._plan(stage).units(own)
        ]

    def total(self, done: Done) -> int:
        stages = list(self._stages(done))
        known = sum(self._plan(stage).total(own) for stage, own in stages)
        if not self.pending(done):
            return known
        top, pairs = min(self.params.top, len(self.params.features or ())), self.params.pairs
        later = dict.fromkeys(_CURVES, top) | {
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
            for unit, outcome in self._plan(stage).compute_all(list(own)).items()
        }

    def combine(self, done: Done) -> ReportResult:
        stages = list(self._stages(done))
        results: dict[str, Any] = dict.fromkeys(_PLANS)
        results |= {stage.name: self._result(stage, own) for stage, own in stages}
        del results["screening"]
        if not self.params.metrics:
            results["permutation_importance"] = self._no_importances()
        draft = self.result(
            results["permutation_importance"].engine,
            [],
            findings=[],
            estimator=self.scope.info.estimator,
            scores=measure_scores(self._scoring),
            **column_roles(self.study),
            **results,
        )
        notices = {(n.code, n.message): n for n in self._notices(stages)}
        draft = draft.model_copy(update={"warnings": list(notices.values())})
        singles = [[column] for column in self.scope.positions(self.params.features)]
        associated = list(association_notices(self.study, singles, "", leaves_data=False))
        return draft.model_copy(update={"findings": report_findings(draft, associated)})

    def _stages(self, done: Done) -> Iterator[tuple[Stage, Done]]:
        """The stages that are known to be needed, each with its own outcomes so far."""
        outcomes = by_stage(done)

        def with_outcomes(*stages: Stage) -> list[tuple[Stage, Done]]:
            return [(stage, outcomes.get(stage, {})) for stage in stages]

        importances = with_outcomes(*self._importance_stages)
        yield from importances + with_outcomes(*map(Stage, self.params.include))
        if not self._finished(importances) or drawn_outputs(self.params, self.scope) is None:
            return
        used = self._used_features([self._result(*one) for one in importances])
        leading = tuple(self.scope.positions(used[: self.params.top]))
        if leading:
            yield from with_outcomes(*(Stage(name, leading) for name in _CURVES))
        if len(leading) > 1 and self.params.pairs:
            yield from (search := with_outcomes(Stage("interaction_strength", leading)))
            if self._finished(search) and (pairs := self._strong_pairs(*search[0])):
                yield from with_outcomes(Stage("pair_ale", pairs))

    def _used_features(self, results: list[Any]) -> list[str]:
        """From the most important down."""
        if not self.params.metrics:
            return widest(results[0].effects) if results[0] else []
        ranked = single_importances(*results)
        wanted = set(self.params.features or ()) - set(unmoved(ranked))
        return [one.feature for one in ranked if one.feature in wanted]

    def _no_importances(self) -> Any:
        plan = PermutationImportance(self.study, _params_for("permutation_importance", self.params))
        return plan.result(self.study.start_engine([]).name, [], baseline={}, importances=[])

    @cached_property
    def _importance_stages(self) -> list[Stage]:
        if not self.params.metrics:
            return [Stage("screening")]
        grouped = Stage("permutation_importance")
        plan = self._plan(grouped)
        assert isinstance(plan, PermutationImportance)
        names = self.scope.names
        groups = [g for name, g in plan.subjects.items() if [name] != [names[c] for c in g]]
        members = tuple(sorted({column for group in groups for column in group}))
        return [grouped, Stage("ungrouped_importance", members)] if members else [grouped]

    def _strong_pairs(self, stage: Stage, own: Done) -> tuple[tuple[int, ...], ...]:
        found = self._result(stage, own).interactions
        strong = [one.features for one in found if len(one.features) == 2 and one.h2 >= _LEAST_H2]
        return tuple(dict.fromkeys(tuple(self.scope.positions(pair)) for pair in strong))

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
            kind, scope, study = _PLANS[stage.name], self.scope, self.study
            params = _params_for(stage.name, self.params, **self._own_params(stage))
            params = params.model_copy(update=kind.resolve(params, scope))
            if params.max_rows != self.params.max_rows:
                study = Study(study.model, study.source, scope, params, True, study.checkpoint)
            self._plans[stage] = kind(study, params)
        return self._plans[stage]

    def _own_params(self, stage: Stage) -> dict[str, Any]:
        own: dict[str, Any] = {"features": stage.chosen} if stage.chosen else {}
        match stage.name:
            case "ungrouped_importance":
                own["groups"] = None
            case "screening":
                own["grid_size"] = _SCREENING_POINTS
            case "partial_dependence":
                own |= {"ice": _ICE_ROWS, "grid_values": dict(self._edges(stage.chosen)) or None}
            case "conditional_dependence" | "ale":
                own["bins"] = self._bins
            case "interaction_strength":
                n_rows = min(self.params.max_rows or _INTERACTION_ROWS, _INTERACTION_ROWS)
                own |= {"top": self.params.pairs, "max_rows": n_rows}
            case "pair_ale":  # on the scale of H², where a link function is no interaction
                own["response"] = "raw" if self._has_link else self.params.response
                own["bins"] = min(_PAIR_BINS, self._bins // 2)
        return own

    @cached_property
    def _bins(self) -> int:
        return min(_BINS, max(_PAIR_BINS, len(self.study.data) // _ROWS_PER_BIN))

    @cached_property
    def _has_link(self) -> bool:
        if self.scope.info.classes:
            return "raw" in self.scope.info.abilities
        both = self.study.start_engine([]).baseline(["raw", "prediction"])
        columns = zip(both["raw"].T, both["prediction"].T, strict=True)
        return any(np.abs(raw - own).max() > 2 * rounding(own) for raw, own in columns)

    def _edges(self, columns: Iterable[int]) -> Iterator[tuple[str, list[Any]]]:
        """ALE's points. On them, PD can be held against it without any interpolation."""
        for feature in map(self.study.data.feature, columns):
            if not feature.categorical and len(feature.ordered):
                edges = interval_edges(feature.ordered, self._bins, "auto")
                points = as_points(feature.like(edges)) if feature.timeline else edges.tolist()
                yield feature.name, points

    @cached_property
    def _scoring(self) -> Scoring:
        return Scoring(self.study, self.params.metrics or ())

    def _notices(self, stages: list[tuple[Stage, Done]]) -> Iterator[Notice]:
        for stage, own in stages:
            result = self._result(stage, own)
            if result is None:
                yield from (Notice(**n) for outcome in own.values() for n in outcome["warnings"])
            elif stage.name not in ("interaction_strength", "pair_ale", "conditional_dependence"):
                yield from (n for n in result.warnings if n.code not in _SAID_ELSEWHERE)
        yield from one_row_notices(self._scoring)
        if not self.params.metrics:
            message = f"There are no scores or importances. {no_default_metric(self.scope.info)}"
            yield Notice(code="no_scores", message=message, features=[])
        if drawn_outputs(self.params, self.scope) is None:
            message = "The model gives neither probabilities nor scores, so it has no curves."
            yield Notice(code="no_effects", message=message, features=[])


def _params_for(name: str, params: Params, **own: Any) -> Any:
    """The report's parameters that the stage has too, and its own."""
    kind = _PLANS[name].params_type
    return kind(**({key: value for key, value in params if key in kind.model_fields} | own))


report = as_function(Report, ReportParams)

__all__ = ["ReportResult", "report"]
