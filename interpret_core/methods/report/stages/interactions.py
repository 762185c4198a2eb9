"""The stages that search for interactions, and draw the strongest."""

from collections.abc import Iterator
from dataclasses import replace
from math import comb, isqrt
from typing import TYPE_CHECKING, Any

from interpret_core.data.grids import tally
from interpret_core.display.chart import Spec
from interpret_core.display.numbers import number, percent
from interpret_core.display.sections import Section
from interpret_core.errors import counted
from interpret_core.methods.cuts import group_text
from interpret_core.methods.effects.ale import Ale, AleResult
from interpret_core.methods.effects.effect import Effect, by_subject, pair_chart
from interpret_core.methods.effects.exact_interactions import suits_all_rows
from interpret_core.methods.effects.interaction import InteractionStrength, interaction_outputs
from interpret_core.methods.effects.interaction_result import InteractionResult
from interpret_core.methods.effects.segment_chart import SEGMENTS_LEGEND, segment_chart
from interpret_core.methods.report import ranking
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.sizing import MOST_OUTPUTS, Share
from interpret_core.methods.report.stages.base import Context, Earlier, Row, Run, Stage
from interpret_core.methods.report.stages.curves import RAW_SCORE
from interpret_core.methods.report.stages.importance import (
    RANKING,
    leading_features,
    mattering_features,
    used_features,
)
from interpret_core.planning.results import Scale, scale_title

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

# Unless it is exact, H² costs the square of its rows, and looks among only so many features.
_ROWS, _SEARCHED, _EXACT_ROWS = 300, 12, 2_000
_KEPT_PAIRS, _DRAWN_H2, _PAIR_BINS = 9, 0.01, 10
# A feature with no more values than this is better as the segments than as the axis.
_FEW_VALUES = 12


class _Search(Stage):
    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        """A fast model is also searched among features that get no curve: if exact, among all."""
        sizing, leading, study = context.sizing, leading_features(context, earlier), context.study
        if len(leading) < 2 or not context.params.pairs:
            return None
        if _is_exact(context):
            ranked = [
                *used_features(context, earlier),
                *study.scope.positions(context.params.features),
            ]
            return self.run(tuple(dict.fromkeys(ranked)))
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
        own = {"features": run.chosen, "top": max(context.params.pairs, _KEPT_PAIRS)}
        most = _EXACT_ROWS if _is_exact(context) else _ROWS
        return own | {"max_rows": min(context.params.max_rows or most, most)}

    def sections(self, part: InteractionResult, report: "ReportResult") -> Iterator[Section]:
        yield _section(part, report)

    def verdict(self, part: InteractionResult, report: "ReportResult") -> Iterator[tuple[str, str]]:
        if part.variance_shares and report.ale:
            yield "Which way", _how_much(part, report.ale)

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


class _Segments(_Surfaces):
    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        """Each pair becomes a feature and the one that segments it. A feature has one chart."""
        if (run := super().choose(context, earlier)) is None:
            return None

        def has_few_values(column: int) -> bool:
            feature = context.study.data.feature(column)
            return feature.categorical or len(tally(feature.ordered)[0]) <= _FEW_VALUES

        ranks = context.study.scope.positions(earlier[SEARCH].params.features)
        by: dict[int, int] = {}
        for pair in run.chosen:
            first, second = sorted(pair, key=lambda c: (has_few_values(c), ranks.index(c)))
            by.setdefault(*((second, first) if first in by else (first, second)))
        return replace(run, chosen=tuple(by.items()))

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        names = context.study.scope.names
        by = {names[column]: other for column, other in run.chosen}
        bins = max(_PAIR_BINS, context.sizing.bins // 2)
        return super().own_params(context, run) | {"features": list(by), "by": by, "bins": bins}

    def rows(self, part: AleResult) -> list[Row]:
        """The table has no column for segments, so each stands where a pair's second point does."""
        rows: list[Row] = []
        for one in part.effects:
            if one.segment:
                where = {"feature_2": one.segment[0].column, "at_2": group_text(one.segment[0])}
                rows += [
                    r | where for r in super().rows(part.model_copy(update={"effects": [one]}))
                ]
        return rows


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
SEGMENTS = _Segments(
    "segment_ale", Ale, needs=(SEARCH,), share=Share(0.04, 500), has_warnings=False
)


def _is_exact(context: Context) -> bool:
    scale = interaction_outputs(context.params, context.study.scope).scale
    return suits_all_rows(context.study, scale)


def _how_much(search: InteractionResult, curves: AleResult) -> str:
    """Says how much of the model the curves show, for the drawn output where that is least."""
    drawn = {one.output for one in curves.effects}
    own = [one for one in search.variance_shares if one.output in drawn] or search.variance_shares
    n_curves, n_searched = len(curves.params.features or ()), len(search.params.features or ())
    least = min(own, key=lambda one: one.cumulative[n_curves - 1])

    def share(value: float) -> str:
        return percent(min(max(round(value, 6), 0), 1))

    shown = least.cumulative[n_curves - 1]
    text = f"The curves of the {n_curves} leading features show"
    if n_curves == 1:
        text = "The curve of the leading feature shows"
    text += f" {share(shown)} of the model's variance"
    text += " on the link scale" * (search.scale == "raw" and curves.scale == "probability")
    text += f" for {least.output!r}, and no less for the others" * (len(own) > 1)
    if round(least.main - shown, 3) > 0:
        text += f", and those of {n_searched} features would show {share(least.main)}"
    if search.is_additive:
        return f"{text}. No two of them interact."
    return f"{text}. Interactions of pairs add {share(least.pairs)}."


def _section(search: InteractionResult, report: "ReportResult") -> Section:
    rows = f"{search.n_rows:,} {'rows' if search.n_rows == report.n_rows else 'random rows'}"
    n_features = len(search.params.features or ())
    among = counted(n_features, "feature")
    if n_features < len(report.params.features or ()):
        among = f"{n_features} most important features"
    pairs = "All pairs" if search.has_all_pairs else "Pairs"
    sought = f"{pairs} among the {among} were searched, on {rows}."
    if search.is_additive:
        return Section("Interactions", f"{sought} None interacts: their effects simply add up.")
    sought += (
        " Friedman's H² is the share of a pair's joint effect that its separate effects do not "
        "explain."
    )
    if not (surfaces := report.pair_ale):
        return Section("Interactions", f"{sought} No pair is strong enough to draw.")
    by_pair = {
        frozenset([*own[0].features, own[-1].segment[0].column]): own
        for own in by_subject(report.segment_ale.effects if report.segment_ale else ())
        if own[-1].segment
    }
    # A pair that got no curves is drawn as a surface, as are all those of an earlier release.
    drawn = [by_pair.get(frozenset(own[0].features), own) for own in by_subject(surfaces.effects)]
    if any(own[-1].segment for own in drawn):
        sought += (
            " A chart with curves shows one feature's effect (ALE) in segments of the other. "
            "Without an interaction the curves would be parallel."
        ) + SEGMENTS_LEGEND
    if not all(own[-1].segment for own in drawn):
        sought += (
            " Colour is what a pair adds to its two separate effects (second-order ALE). Crosses "
            "mark cells without rows."
        )
    charts = [_chart(own, search, surfaces.scale) for own in drawn]
    return Section("Interactions", sought + RAW_SCORE * (surfaces.scale == "raw"), charts)


def _chart(effects: list[Effect], search: InteractionResult, scale: Scale) -> Spec:
    pair = {*effects[0].features, *(one.column for one in effects[-1].segment or ())}
    own = [one for one in search.interactions if set(one.features) == pair]
    outputs = {one.output for one in effects}
    # Of two classes only one is searched, and it stands for the other.
    best = max([one for one in own if one.output in outputs] or own, key=lambda one: one.strength)
    output = best.output if best.output in outputs else effects[0].output
    effects = [one for one in effects if one.output == output]
    notes = [f"H² = {number(best.h2, digits=2)}"]
    notes += [f"The strongest of {len(own)} outputs"] * (len(own) > 1)
    if effects[-1].segment:
        return segment_chart(effects, scale_title(scale, output, True), notes)
    return pair_chart(effects, scale, True, *notes)
