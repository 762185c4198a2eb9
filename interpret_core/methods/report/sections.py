"""How a report draws several methods together."""

from collections.abc import Iterator
from dataclasses import replace

from interpret_core.display.numbers import number
from interpret_core.display.sections import Section
from interpret_core.methods.effects.effect import (
    by_subject,
    curve_chart,
    line,
    most_moved,
    pair_chart,
)
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.report.disagreements import leaves_range, level_shift, matched
from interpret_core.planning.results import scale_title

_MOST_OUTPUTS = 3
_CURVES = (
    "Partial dependence (PD) gives every row the same value; the faint grey marks are single rows "
    "(ICE). Accumulated local effects (ALE) change rows only a little, and are drawn at PD's "
    "level. The M-plot is the mean prediction of the rows near each value, so it includes the "
    "effects of whatever goes with the feature. Bands are 95% intervals, and grey bars show where "
    "the rows lie. Each chart has its own scale."
)


def effect_sections(
    dependences: EffectResult, ale: EffectResult, conditional: EffectResult | None
) -> Iterator[Section]:
    charts = []
    for effects in by_subject(dependences.effects):
        shown = most_moved(effects, _MOST_OUTPUTS if len(effects) <= _MOST_OUTPUTS else 1)
        for dependence, local in matched(shown, ale.effects):
            lines = [line("PD", dependence), line("ALE", local, level_shift(dependence, local))]
            for _, effect in matched([dependence], conditional.effects if conditional else []):
                # Its band is wide wherever rows are few, and would hide the other two.
                lines.append(replace(line("M-plot", effect), band=None, is_optional=True))
            notes = [f"The output that moves most, of {len(effects)}"] * (len(shown) < len(effects))
            if ale.scale == "probability" and leaves_range(dependence, local):
                notes.append("ALE is a sum of steps, which here leaves the range 0 to 1")
            axis = scale_title(dependences.scale, dependence.output)
            charts.append(curve_chart(dependence, axis, lines, notes))
    if charts:
        yield Section("Effects of the leading features", _CURVES, charts)


def interaction_section(search: InteractionResult, pair_ale: EffectResult | None) -> Section:
    sought = f"Pairs of the leading features were ranked by Friedman's H² on {search.n_rows} rows."
    if not pair_ale:
        return Section("Interactions", f"{sought} None stands out enough to draw.")
    charts = []
    for effects in by_subject(pair_ale.effects):
        h2 = max(one.h2 for one in search.interactions if one.features == effects[0].features)
        bound = "up to" if len(effects) > 1 else "="
        charts.append(pair_chart(effects, pair_ale.scale, True, f"H² {bound} {number(h2)}"))
    note = (
        " Colour is what a pair adds to its two separate effects (second-order ALE). Crosses mark "
        "cells without rows."
    )
    if pair_ale.scale == "raw":
        note += " The raw score is on the model's link scale, such as log-odds or a logarithm."
    return Section("Interactions", sought + note, charts)
