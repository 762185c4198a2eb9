"""The stages that draw how each leading feature moves the model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from interpret_core.data.grids import interval_edges, log_scale, nearest, tally
from interpret_core.display.charts.style import with_note
from interpret_core.display.sections import Section
from interpret_core.display.text import named
from interpret_core.methods.effects.ale import Ale
from interpret_core.methods.effects.conditional_dependence import ConditionalDependence
from interpret_core.methods.effects.effect import by_subject, curve_chart, line
from interpret_core.methods.effects.partial_dependence import (
    PartialDependence,
    PartialDependenceResult,
)
from interpret_core.methods.effects.result import CURVES_LEGEND, EffectResult
from interpret_core.methods.report.matching import counterpart, matches
from interpret_core.methods.report.outputs import left_out, outputs_note
from interpret_core.methods.report.params import ReportParams
from interpret_core.methods.report.sizing import MOST_OUTPUTS, Share, Sizing
from interpret_core.methods.report.stages.base import (
    Context,
    Earlier,
    Run,
    Stage,
)
from interpret_core.methods.report.stages.importance import (
    RANKING,
    leading_features,
)
from interpret_core.planning.results import scale_title
from interpret_core.types import Array, as_points

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

_ICE_ROWS = 30
RAW_SCORE = " The raw score is on the model's link scale, such as log-odds or a logarithm."
_CURVES = (
    "Partial dependence (PD) gives every row the same value; the faint grey marks are random rows "
    "(ICE). Accumulated local effects (ALE) change rows only a little, and are drawn at PD's "
    "level. The M-plot is the mean prediction of the rows near each value, so it includes the "
    "effects of whatever goes with the feature. Each chart has its own scale."
) + CURVES_LEGEND


class _Curves(Stage):
    """Draws ALE. The stages of the other curves differ from it in a few points."""

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        if not (leading := leading_features(context, earlier)):
            return None
        sizing = context.sizing
        rows = sizing.rows(self.share, self._cost_per_row(sizing, leading))
        return self.run(leading, max_rows=rows, outputs=sizing.outputs)

    def expected_units(self, params: ReportParams) -> int:
        return min(params.top, len(params.features or ()))

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        return {"features": run.chosen, "bins": context.sizing.bins}

    def sections(self, part: Any, report: "ReportResult") -> Iterator[Section]:
        """The section of partial dependence draws all the curves together."""
        return iter(())

    def _cost_per_row(self, sizing: Sizing, leading: tuple[int, ...]) -> int:
        # ALE takes two predictions on each scale, and the M-plot one. They share these rows.
        return (2 * _n_scales(sizing) + 1) * len(leading)


class _Dependence(_Curves):
    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        own = {"features": run.chosen, "grid_values": dict(_grids(context, run.chosen)) or None}
        return own | ({"ice": _ICE_ROWS} if context.sizing.n_outputs <= MOST_OUTPUTS else {})

    def sections(self, part: PartialDependenceResult, report: "ReportResult") -> Iterator[Section]:
        if report.ale:
            note = outputs_note(part, report)
            if (n_rows := min(part.n_rows or 0, report.ale.n_rows or 0)) != report.n_rows:
                note += f" Each curve rests on a random sample of at least {n_rows:,} rows."
            n_drawn, n_classes = len(by_subject(part.effects)[0]), len(report.classes or ())
            is_cut = n_classes > max(n_drawn, 2)
            choice = f"{n_drawn} of the {n_classes} classes {'is' if n_drawn == 1 else 'are'} drawn"
            choice *= is_cut
            for one in _sections(part, report.ale, report.conditional_dependence):
                charts = [with_note(chart, choice) if choice else chart for chart in one.charts]
                yield replace(one, note=one.note + note, charts=charts)

    def unchecked(self, report: "ReportResult") -> Iterator[str]:
        if not report.params.top:
            yield "the features' curves ('top' is 0)"
        elif report.warned_of("no_effects") is not None:
            yield "the features' curves (the model gives only labels)"
        elif report.partial_dependence and (others := left_out(report.partial_dependence, report)):
            yield f"the curves of {others} (name them in 'outputs')"
        if names := report.warned_of("feature_skipped"):
            yield f"the curves of {named(names)} (see the warnings)"

    def _cost_per_row(self, sizing: Sizing, leading: tuple[int, ...]) -> int:
        return sizing.n_points(leading, sizing.bins * 3 // 2) * _n_scales(sizing)


class _Conditional(_Curves):
    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        is_drawn = context.sizing.n_outputs <= MOST_OUTPUTS
        return super().choose(context, earlier) if is_drawn else None


class _OnLinkScale(_Curves):
    """A link function alone can make PD and ALE differ, so they are compared before it."""

    def choose(self, context: Context, earlier: Earlier) -> Run | None:
        run = super().choose(context, earlier)
        return run if run and _n_scales(context.sizing) > 1 else None

    def expected_units(self, params: ReportParams) -> int:
        return 0

    def own_params(self, context: Context, run: Run) -> dict[str, Any]:
        own = super().own_params(context, run) | {"response": "raw"}
        return {name: value for name, value in own.items() if name != "ice"}


class _LinkDependence(_OnLinkScale, _Dependence):
    pass


_DEPENDENCE, _LOCAL = Share(0.15, 100), Share(0.08, 1000)
DEPENDENCE = _Dependence(
    "partial_dependence",
    PartialDependence,
    needs=RANKING,
    share=_DEPENDENCE,
    topic="partial dependence",
    place=20,
)
CONDITIONAL = _Conditional(
    "conditional_dependence", ConditionalDependence, needs=RANKING, share=_LOCAL, has_warnings=False
)
ALE = _Curves("ale", Ale, needs=RANKING, share=_LOCAL, topic="ALE")
LINK_DEPENDENCE = _LinkDependence(
    "link_dependence", PartialDependence, needs=RANKING, share=_DEPENDENCE, has_warnings=False
)
LINK_ALE = _OnLinkScale("link_ale", Ale, needs=RANKING, share=_LOCAL, has_warnings=False)


def _n_scales(sizing: Sizing) -> int:
    return 2 if sizing.has_link and sizing.scale != "raw" else 1


def _grids(context: Context, columns: Iterable[int]) -> Iterator[tuple[str, list[Any]]]:
    """Give ALE's points for each numeric feature, and more where those lie far apart."""
    bins = context.sizing.bins
    for feature in map(context.study.data.feature, columns):
        if not feature.categorical and len(feature.ordered):
            points = _filled(interval_edges(feature.ordered, bins, "auto"), feature.ordered, bins)
            is_time = feature.timeline is not None
            yield feature.name, as_points(feature.like(points)) if is_time else points.tolist()


def _filled(edges: Array, ordered: Array, bins: int) -> Array:
    """Add the rows' own values along each interval that is wider than three even ones."""
    values, scale = tally(ordered)[0], log_scale(ordered)
    places = np.log1p(values / scale) if scale else values.astype(float)  # as a chart lays them out
    bounds = places[values.searchsorted(edges)]
    even, widths = np.linspace(bounds[0], bounds[-1], bins + 1), np.diff(bounds, append=bounds[-1])
    wanted = even[widths[bounds.searchsorted(even, "right") - 1] > 3 * (even[1] - even[0])]
    return np.union1d(edges, values[nearest(wanted, places)])


def _sections(
    dependences: EffectResult, ale: EffectResult, conditional: EffectResult | None
) -> Iterator[Section]:
    n_outputs = len(by_subject(dependences.effects)[0])
    if n_outputs > MOST_OUTPUTS:
        for heading, own in (("Partial dependence", dependences), ("Local effects (ALE)", ale)):
            section = next(own.sections())
            yield Section(f"{heading} of the leading features", section.note, section.charts)
        return
    charts = []
    for one in matches(dependences.effects, ale.effects):
        lines = [line("PD", one.dependence), line("ALE", one.local, one.shift)]
        if ale.scale == "probability" and not one.leaves_range and lines[1].band is not None:
            lines[1].band = lines[1].band.clip(0, 1)
        if conditional and (effect := counterpart(one.dependence, conditional.effects)):
            # Its band is wide wherever rows are few, and would hide the other two.
            lines.append(replace(line("M-plot", effect), band=None, is_optional=True))
        notes = []
        if ale.scale == "probability" and one.leaves_range:
            notes.append("ALE is a sum of steps, which here leaves the range 0 to 1")
        axis = scale_title(dependences.scale, one.dependence.output)
        charts.append(curve_chart(one.dependence, axis, lines, notes))
    if charts:
        yield Section("Effects of the leading features", _CURVES, charts)
