"""The stages that fit the model again, and so run only if `include` names them."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from interpret_core.display.sections import Section
from interpret_core.methods.importance.drop_column import DropImportance
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.stages.base import (
    Context,
    Earlier,
    Run,
    Stage,
)
from interpret_core.methods.selection.plan import FeatureSelection
from interpret_core.planning.results import Result
from interpret_core.planning.scope import Scope

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult


class _Included(Stage):
    def resolve(self, params: ReportParams, scope: Scope) -> dict[str, Any]:
        if self.name in params.include:
            self.method.resolve(self.params(params), scope)
        return {}

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        return self.run() if self.name in context.params.include else None

    def sections(self, part: Result, report: "ReportResult") -> Iterator[Section]:
        return islice(part.sections(), 1)


class _Selection(_Included):
    def params(self, params: ReportParams, **own: Any) -> Any:
        # The report's groups keep twins together, whereas a selection should keep only one.
        return super().params(params, **own, groups=None)


DROP_IMPORTANCE = _Included("drop_importance", DropImportance, place=80)
FEATURE_SELECTION = _Selection("feature_selection", FeatureSelection, place=90)
