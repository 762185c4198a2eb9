"""A stage of a report: one method, with its needs, its share of the budget and its section."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from interpret_core.display.sections import Section
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.sizing import Share, Sizing
from interpret_core.notices import Notice
from interpret_core.planning.params import Params
from interpret_core.planning.plan import Done, Plan
from interpret_core.planning.scope import Scope
from interpret_core.planning.study import Study

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

# The results of the stages that have ended. A stage that did not run has None.
Earlier: TypeAlias = Mapping["Stage", Any]
Row: TypeAlias = dict[Any, Any]
_RENAMED = dict.fromkeys(["mean", "h2", "score"], "value")
_RENAMED |= {"ci_low": "low", "ci_high": "high", "features": "feature"}


@dataclass(frozen=True, eq=False)
class Stage:
    """By default a stage runs its method on all features, and shows that method's sections."""

    name: str
    """The result's field that it fills. Jobs that are under way store this name."""
    method: type[Plan[Any, Any]]
    _: KW_ONLY
    needs: tuple["Stage", ...] = ()
    """The stages whose results it chooses by. It waits until they have ended."""
    share: Share | None = None
    """Its part of a slow model's budget. Without one, it uses every row."""
    topic: str = ""
    """What `budget_reached` calls it. Without a topic, that warning does not list it."""
    place: int = 100
    """The page shows the stages from the lowest place up."""
    has_warnings: bool = True
    """False if its warnings would only repeat those of another stage, or its own section."""

    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        """Refuse a request that the stage cannot serve, and give the parameters to replace."""
        return {}

    def choose(self, context: "Context", earlier: Earlier) -> "Run | None":
        """Say what the stage looks at, and on how many rows. None leaves the stage out."""
        if self.method.needs_target and not context.params.metrics:
            return None
        n_features = len(context.params.features or ())
        return self.run(max_rows=context.sizing.rows(self.share, n_features))

    def expected_units(self, params: ReportParams) -> int:
        """Estimate its units for the progress bar, while it still waits for other stages."""
        return 0

    def own_params(self, context: "Context", run: "Run") -> dict[str, Any]:
        """Give the parameters that it does not take over from the report."""
        return {"features": run.chosen} if run.chosen else {}

    def study(self, context: "Context", params: Params) -> Study:
        """Give the model and the sample of rows that it works on."""
        return context.sampled(params)

    def combine(self, plan: Plan[Any, Any], done: Done) -> Any:
        """Give its result, or None if it draws effects and every feature was skipped."""
        is_effect = issubclass(plan.result_type, EffectResult)
        if is_effect and not any(outcome["effects"] for outcome in done.values()):
            return None
        return plan.combine(done)

    def field(self, context: "Context", result: Any) -> Any:
        """Give what the report keeps of the result, which is None if the stage did not run."""
        return result

    def warnings(self, context: "Context", result: Any, done: Done) -> list[Notice]:
        if not self.has_warnings:
            return []
        if result is None:
            return [Notice(**one) for outcome in done.values() for one in outcome["warnings"]]
        return list(result.warnings)

    def sections(self, part: Any, report: "ReportResult") -> Iterator[Section]:
        """Draw its part of the page. `part` is the report's field, and is never empty."""
        yield from part.sections()

    def verdict(self, part: Any, report: "ReportResult") -> Iterator[tuple[str, str]]:
        """Give sentences for the verdict that are no finding, each with the label of its line."""
        return iter(())

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        """Say what it did not look for and why, so that nobody takes that for "none found"."""
        return iter(())

    def rows(self, part: Any) -> list[Row]:
        """Give its rows of the report's tidy table."""
        frame = part.to_frame().rename(columns=_RENAMED)
        inner = "." + frame["part"] if "part" in frame else ""
        return list(frame.assign(part=self.name + inner).to_dict("records"))

    def run(self, chosen: tuple[Any, ...] = (), **cuts: Any) -> "Run":
        """Make the answer of `choose`. A cut that is None is no cut."""
        return Run(self, chosen, tuple(cut for cut in cuts.items() if cut[1] is not None))

    def params(self, params: ReportParams, **own: Any) -> Any:
        """Make the method's parameters from those that the report has too, and from `own`."""
        kind = self.method.params_type
        return kind(**({key: value for key, value in params if key in kind.model_fields} | own))

    def start(self, context: "Context", run: "Run") -> Plan[Any, Any]:
        own = self.own_params(context, run) | dict(run.cuts)
        if context.params.max_rows and own.get("max_rows", 0) > context.params.max_rows:
            del own["max_rows"]
        params = self.params(context.params, **own)
        params = params.model_copy(update=self.method.resolve(params, context.study.scope))
        study = self.study(context, params)
        if self.method.needs_target and study.data.y is None:
            study = study.judged_by_own_labels()
        return self.method(study, params)

    @property
    def depth(self) -> int:
        """How many stages, one after another, must end before it starts."""
        return max((need.depth + 1 for need in self.needs), default=0)


@dataclass(frozen=True)
class Run:
    """A stage, with the choices that one report has made for it."""

    stage: Stage
    chosen: tuple[Any, ...]
    """The positions of its features. If there are none, it takes those of the report."""
    cuts: tuple[tuple[str, Any], ...]
    """Parameters that were cut down, to keep to the budget or to what the page draws."""

    def unit(self, own: str) -> str:
        # The name carries the choices, so a unit needs no other unit's outcome.
        return json.dumps([self.stage.name, self.chosen, own, *self.cuts], separators=(",", ":"))

    @staticmethod
    def of_unit(unit: str, stages: Mapping[str, Stage]) -> tuple["Run", str]:
        name, chosen, own, *cuts = _hashable(json.loads(unit))
        return Run(stages[name], chosen, tuple(cuts)), own


class Context:
    """What the stages of one report share."""

    def __init__(self, study: Study, params: ReportParams) -> None:
        self.study, self.params, self.sizing = study, params, Sizing(study, params)
        self._plans: dict[Run, Plan[Any, Any]] = {}
        self._studies = {params.max_rows: study}

    def plan(self, run: Run) -> Plan[Any, Any]:
        if run not in self._plans:
            self._plans[run] = run.stage.start(self, run)
        return self._plans[run]

    def sampled(self, params: Params) -> Study:
        """Stages that take the same number of rows share one study, and so one engine."""
        if params.max_rows not in self._studies:
            study = study_again(self.study, params, has_target(self.study.scope))
            self._studies[params.max_rows] = study
        return self._studies[params.max_rows]


def study_again(study: Study, params: Params, needs_target: bool) -> Study:
    """Sample the same model and table by other parameters."""
    return Study(study.model, study.source, study.scope, params, needs_target, study.checkpoint)


def has_target(scope: Scope) -> bool:
    return bool(scope.header and scope.header.n_targets)


def is_scored(params: ReportParams, scope: Scope) -> bool:
    return has_target(scope) and bool(params.metrics or scope.info.default_metrics)


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
