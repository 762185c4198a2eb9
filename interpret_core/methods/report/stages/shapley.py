"""The stage that explains a sample of single rows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from interpret_core.display.sections import Section
from interpret_core.methods.report.outputs import outputs_note
from interpret_core.methods.report.sizing import MOST_OUTPUTS, MOST_RANKED_OUTPUTS, Share
from interpret_core.methods.report.stages.base import (
    Context,
    Earlier,
    Row,
    Run,
    Stage,
    has_target,
    study_again,
)
from interpret_core.methods.report.stages.curves import RAW_SCORE
from interpret_core.methods.report.stages.importance import (
    RANKING,
    leading_features,
    used_features,
)
from interpret_core.methods.shapley.plan import Shapley
from interpret_core.methods.shapley.result import ShapleyResult
from interpret_core.methods.summary import bounds
from interpret_core.planning.params import Params
from interpret_core.planning.study import Study

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

_PLAYERS, _ROWS, _BACKGROUND, _SLOW_BACKGROUND = 9, 150, 100, 16
_OTHERS = "(all other features)"
# So few rows, or fewer, get no picture of their spread.
_FEW_ROWS = 6


class _Shapley(Stage):
    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        """Features that the page would not draw are one player."""
        if not leading_features(context, earlier):
            return None
        sizing, budget = context.sizing, context.params.budget
        n_features = len(context.study.scope.names)
        kept = used_features(context, earlier)[:_PLAYERS] if n_features > _PLAYERS + 1 else ()
        rows, background = _ROWS * 2 // (1 + min(sizing.n_outputs, MOST_OUTPUTS)), _BACKGROUND
        if budget and context.study.start_engine([]).name not in ("trees", "linear"):
            assert self.share
            background = _SLOW_BACKGROUND
            cost = 4 * background * (len(kept) + 1 if kept else n_features)
            rows = min(rows, self.share.rows(budget, cost))
        outputs = (
            sizing.outputs if context.params.metrics else sizing.liveliest(MOST_RANKED_OUTPUTS)
        )
        rows = min(rows, sizing.n_rows)
        return self.run(kept, max_rows=rows, background_rows=background, outputs=outputs)

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        others = set(range(len(context.study.scope.names))) - set(run.chosen)
        groups = {_OTHERS: sorted(others)} if run.chosen else None
        # This tolerance ends the sampling after one round of draws, whose cost is known.
        return {"groups": groups, "reasons": 0, "tolerance": 1}

    def study(self, context: Context, params: Params) -> Study:
        """Leave out the report's reference, which would become the background."""
        return study_again(context.study, params, has_target(context.study.scope))

    def field(self, context: Context, result: ShapleyResult | None) -> ShapleyResult | None:
        """Drop the rows' values of the pooled features, which would dwarf the rest."""
        if result is None:
            return None
        data = [[None if isinstance(cell, dict) else cell for cell in row] for row in result.data]
        return result.model_copy(update={"data": data})

    def sections(self, part: ShapleyResult, report: "ReportResult") -> Iterator[Section]:
        """Shapley importances stand in where no score gives permutation importances."""
        if len(part.data) <= _FEW_ROWS:
            return
        importance, rows = islice(part.sections(), 2)
        others = outputs_note(part, report)
        if not report.scores:
            yield replace(importance, note=importance.note + others)
        how, is_sample = "exact" if part.exact else "estimated", part.n_rows != report.n_rows
        note = (
            f"What each feature adds to the predictions of {part.n_rows:,} "
            f"{'random rows' if is_sample else 'rows'}. {rows.note} The values are {how}, against "
            f"a background of {part.background_rows:,} of those rows."
        )
        yield replace(rows, note=note + others + RAW_SCORE * (part.scale == "raw"))

    def rows(self, part: ShapleyResult) -> list[Row]:
        return [dict(i, part=self.name, value=i.mean) | bounds(i.ci) for i in part.importances]


SHAPLEY = _Shapley(
    "shapley", Shapley, needs=RANKING, share=Share(0.1, 20), place=50, has_warnings=False
)
