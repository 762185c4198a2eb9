"""How a report draws several methods together."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from interpret_core.display.charts.style import COLOURS
from interpret_core.display.numbers import number
from interpret_core.display.sections import MOST_BARS, Section, left_out
from interpret_core.methods.effects.effect import by_subject, curve_chart, line, pair_chart
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.effects.result import CURVES_LEGEND, EffectResult
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.report import ranking
from interpret_core.methods.report.matching import counterpart, matches
from interpret_core.methods.shapley.result import ShapleyResult
from interpret_core.planning.results import Importance, scale_title

# Up to so many outputs get a chart each. More share one, which has room for so many.
MOST_OUTPUTS, MOST_CLASSES = 3, len(COLOURS)
_LONGEST_LABEL = 46
_CURVES = (
    "Partial dependence (PD) gives every row the same value; the faint grey marks are single rows "
    "(ICE). Accumulated local effects (ALE) change rows only a little, and are drawn at PD's "
    "level. The M-plot is the mean prediction of the rows near each value, so it includes the "
    "effects of whatever goes with the feature. Each chart has its own scale."
) + CURVES_LEGEND
_RAW_SCORE = " The raw score is on the model's link scale, such as log-odds or a logarithm."


def importance_sections(
    grouped: PermutationResult, ungrouped: PermutationResult | None, n_rows: int | None
) -> Iterator[Section]:
    """By the first metric."""
    singles = ranking.single_importances(grouped, ungrouped)

    def strongest_first(one: Importance) -> Importance:
        names = [member.feature for member in ranking.members(one, singles)]
        if len(names) < 2 or not ranking.is_named_by_members(one):
            return one
        if len(names) > 3 or (len(names) == 3 and len(one.feature) > _LONGEST_LABEL):
            names[1:] = [f"{len(names) - 1} more"]
        return one.model_copy(update={"feature": " + ".join(names)})

    renamed = grouped.model_copy(
        update={"importances": [*map(strongest_first, grouped.importances)]}
    )
    sample = f" This is on a sample of {grouped.n_rows:,} rows." * (grouped.n_rows != n_rows)
    for section in islice(renamed.sections(), 1):
        yield replace(section, note=section.note + sample)
    for section in islice(ungrouped.sections() if ungrouped else (), 1):
        note = (
            "Each member of a group, shuffled alone. That makes rows unlike the data, so use "
            "these to rank the members, and the group's own importance for their size."
        )
        n_members = len(ranking.single_importances(ungrouped)) if ungrouped else 0
        note += left_out(MOST_BARS, n_members, "largest")
        yield Section("Importance within the groups", note, table=section.table)


def effect_sections(
    dependences: EffectResult, ale: EffectResult, conditional: EffectResult | None, n_classes: int
) -> Iterator[Section]:
    n_outputs = len(by_subject(dependences.effects)[0])
    if n_outputs > MOST_OUTPUTS:
        some = f" These are {n_outputs} of the {n_classes} classes; 'outputs' names others."
        for heading, own in (("Partial dependence", dependences), ("Local effects (ALE)", ale)):
            section = next(own.sections())
            note = section.note + some * (n_classes > n_outputs)
            yield Section(f"{heading} of the leading features", note, section.charts)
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


def interaction_section(search: InteractionResult, pair_ale: EffectResult | None) -> Section:
    n_features = len(search.params.features or ())
    sought = (
        f"Pairs among the {n_features} leading features were sought on {search.n_rows:,} rows. "
        "Friedman's H² is the share of a pair's joint effect that its separate effects do not "
        "explain."
    )
    if not pair_ale:
        return Section("Interactions", f"{sought} None stands out enough to draw.")
    charts = []
    for effects in by_subject(pair_ale.effects):
        by_output = {one.output: one for one in effects}
        own = [one for one in search.interactions if one.features == effects[0].features]
        # Of two classes only one is searched, and it stands for the other.
        drawn = [one for one in own if one.output in by_output] or own
        best = max(drawn, key=lambda one: one.strength)
        effect = by_output.get(best.output, effects[0])
        notes = [f"H² = {number(best.h2, digits=2)}"]
        notes += [f"One of {len(own)} outputs"] * (len(own) > 1)
        charts.append(pair_chart([effect], pair_ale.scale, True, *notes))
    note = (
        " Colour is what a pair adds to its two separate effects (second-order ALE). Crosses mark "
        "cells without rows."
    )
    note += _RAW_SCORE * (pair_ale.scale == "raw")
    return Section("Interactions", sought + note, charts)


def shapley_sections(shapley: ShapleyResult, has_importances: bool) -> Iterator[Section]:
    """Its importances stand in where no score gives any."""
    importance, rows = islice(shapley.sections(), 2)
    if not has_importances:
        yield importance
    how = "exact" if shapley.exact else "estimated"
    note = (
        f"What each feature adds to a row's prediction, for a sample of {len(shapley.data):,} "
        f"rows. The values are {how}, against a background of {shapley.background_rows:,} of "
        "those. The colour is the rank of the row's own value, and grey where that is a category "
        "or is missing."
    )
    if len(shapley.attributions) > 1:
        note += f" Each chart is for one class or target, and there are at most {MOST_OUTPUTS}."
    yield replace(rows, note=note + _RAW_SCORE * (shapley.scale == "raw"))
