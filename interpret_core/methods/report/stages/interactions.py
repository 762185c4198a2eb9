"""The stages that search for interactions, and draw the strongest."""

from collections.abc import Iterator
from math import comb, isqrt
from typing import TYPE_CHECKING, Any

from interpret_core.display.numbers import number
from interpret_core.display.sections import Section
from interpret_core.methods.effects.ale import Ale
from interpret_core.methods.effects.effect import by_subject, pair_chart
from interpret_core.methods.effects.interaction import InteractionResult, InteractionStrength
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.report import ranking
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.sizing import MOST_OUTPUTS, Share
from interpret_core.methods.report.stages.base import Context, Earlier, Run, Stage
from interpret_core.methods.report.stages.curves import RAW_SCORE
from interpret_core.methods.report.stages.importance import (
    RANKING,
    leading_features,
    mattering_features,
)

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

# H² costs the square of its rows. It looks among so many features, and keeps so many pairs.
_ROWS, _SEARCHED, _KEPT_PAIRS = 300, 12, 9
_DRAWN_H2, _PAIR_BINS = 0.01, 10


class _Search(Stage):
    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        """A fast model is also searched among the features that matter and get no curve."""
        sizing, leading = context.sizing, leading_features(context, earlier)
        if len(leading) < 2 or not context.params.pairs:
            return None
        if sizing.budget is None:
            wider = dict.fromkeys([*leading, *mattering_features(context, earlier)])
            return self.run(tuple(wider)[: max(len(leading), _SEARCHED)])
        assert self.share
        affordable = isqrt(int(self.share.of_budget * sizing.budget / comb(len(leading) + 1, 2)))
        rows = max(affordable, self.share.fewest_rows)
        return self.run(leading, max_rows=rows if rows < min(sizing.n_rows, _ROWS) else None)

    def expected_units(self, params: ReportParams) -> int:
        top = min(params.top, len(params.features or ()))
        return top + comb(top, 2) if params.pairs else 0

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        rows, pairs = context.params.max_rows or _ROWS, context.params.pairs
        return {
            "features": run.chosen,
            "max_rows": min(rows, _ROWS),
            "top": max(pairs, _KEPT_PAIRS),
        }

    def sections(self, part: InteractionResult, report: "ReportResult") -> Iterator[Section]:
        yield _section(part, report.pair_ale, report.n_rows)

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        if not report.params.pairs:
            yield "interactions ('pairs' is 0)"
        elif report.params.top < 2:
            yield "interactions ('top' is under 2)"
        elif report.warned_of("no_effects") is not None:
            yield "interactions (the model gives only labels)"


class _Surfaces(Stage):
    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        search, sizing = earlier[SEARCH], context.sizing
        pairs = ranking.strong_pairs(search, _DRAWN_H2, 0)[: context.params.pairs] if search else []
        if not pairs:
            return None
        chosen = tuple(tuple(context.study.scope.positions(one.features)) for one in pairs)
        # Of many outputs, only those in which the pairs interact most are drawn.
        strongest = tuple(dict.fromkeys(one.output for one in pairs))
        outputs = strongest if sizing.n_outputs > MOST_OUTPUTS else None
        return self.run(chosen, max_rows=sizing.rows(self.share, 4 * len(pairs)), outputs=outputs)

    def expected_units(self, params: ReportParams) -> int:
        return params.pairs

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        # They are drawn on the scale of H², where a link function is no interaction.
        response = "raw" if context.sizing.has_link else context.params.response
        bins = min(_PAIR_BINS, context.sizing.bins // 2)
        return {"features": run.chosen, "response": response, "bins": bins}

    def sections(self, part: Any, report: "ReportResult") -> Iterator[Section]:
        """The section of the search draws the surfaces."""
        return iter(())


SEARCH = _Search(
    "interaction_strength",
    InteractionStrength,
    needs=RANKING,
    share=Share(0.22, 60),
    topic="interactions",
    place=40,
    has_warnings=False,
)
SURFACES = _Surfaces("pair_ale", Ale, needs=(SEARCH,), share=Share(0.04, 500), has_warnings=False)


def _section(
    search: InteractionResult, pair_ale: EffectResult | None, n_rows: int | None
) -> Section:
    rows = f"{search.n_rows:,} {'rows' if search.n_rows == n_rows else 'random rows'}"
    n_features = len(search.params.features or ())
    sought = (
        f"Pairs among the {n_features} most important features were searched, on {rows}. "
        "Friedman's H² is the share of a pair's joint effect that its separate effects do not "
        "explain."
    )
    if not pair_ale:
        return Section("Interactions", f"{sought} No pair is strong enough to draw.")
    charts = []
    for effects in by_subject(pair_ale.effects):
        by_output = {one.output: one for one in effects}
        own = [one for one in search.interactions if one.features == effects[0].features]
        # Of two classes only one is searched, and it stands for the other.
        drawn = [one for one in own if one.output in by_output] or own
        best = max(drawn, key=lambda one: one.strength)
        effect = by_output.get(best.output, effects[0])
        notes = [f"H² = {number(best.h2, digits=2)}"]
        notes += [f"The strongest of {len(own)} outputs"] * (len(own) > 1)
        charts.append(pair_chart([effect], pair_ale.scale, True, *notes))
    note = (
        " Colour is what a pair adds to its two separate effects (second-order ALE). Crosses mark "
        "cells without rows."
    )
    note += RAW_SCORE * (pair_ale.scale == "raw")
    return Section("Interactions", sought + note, charts)
