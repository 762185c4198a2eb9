"""What each kind of result shows. A page, a picture and a terminal all draw on this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from interpret_core.display.bars import Bar, bar_chart, path_chart
from interpret_core.display.chart import Spec
from interpret_core.display.curves import Curves, Line
from interpret_core.display.heat import heat_map
from interpret_core.display.style import COLOURS, interval_text
from interpret_core.methods.effects.interaction import InteractionResult
from interpret_core.methods.findings import digits_for, named, number
from interpret_core.methods.selection.plan import SelectionResult
from interpret_core.planning.results import Effect, EffectResult, ImportanceResult, Scale
from interpret_core.types import Label

MOST_BARS, MOST_PANELS = 15, 24

_IMPORTANCES = {
    "permutation_importance": (
        "Permutation importance",
        "How far the score falls when a feature is shuffled, with its 95% interval. Features "
        "joined by + are shuffled together.",
    ),
    "drop_importance": (
        "Drop-column importance",
        "How far the cross-validated score falls when the model is fitted again without a "
        "feature, with its 95% interval.",
    ),
    "tree_importance": (
        "Tree importance",
        "Each feature's share of the gain of all splits. It favours columns with many values.",
    ),
}
_EFFECTS = {
    "partial_dependence": ("PD", "The mean prediction when every row is given the same value."),
    "conditional_dependence": (
        "M-plot",
        "The mean prediction of the rows near each value. It includes the effects of whatever "
        "goes with the feature.",
    ),
    "ale": (
        "ALE",
        "How the prediction departs from its mean, summed from small changes to the rows that "
        "lie at each value. For a pair, what it adds to the two separate effects.",
    ),
}


@dataclass
class Table:
    """The first column names each row."""

    header: list[str]
    rows: list[list[str]]


@dataclass
class Section:
    heading: str
    note: str
    charts: list[Spec] = field(default_factory=list)
    table: Table | None = None


def left_out(n_shown: int, n_all: int, what: str) -> str:
    if n_shown >= n_all:
        return ""
    return f" Shown: the {n_shown} {what}, of {n_all:,}. The JSON and CSV results hold them all."


def scale_title(scale: Scale, output: Label | None, is_change: bool = False) -> str:
    name = {"prediction": "prediction", "probability": "probability", "raw": "raw score"}[scale]
    name = f"Change in {name}" if is_change else name.capitalize()
    return name if output is None else f"{name} of {output}"


def importance_sections(result: ImportanceResult, most_metrics: int = 4) -> Iterator[Section]:
    heading, note = _IMPORTANCES[result.method]
    metrics = list(dict.fromkeys(one.metric for one in result.importances))
    for metric in metrics[:most_metrics]:
        own = sorted((i for i in result.importances if i.metric == metric), key=lambda i: -i.mean)
        bars = [Bar(one.feature, one.mean, one.ci) for one in own[:MOST_BARS]]
        axis = "Share of gain" if metric == "impurity" else f"Fall in {metric}"
        rows = [[bar.label, number(bar.value), interval_text(bar.ci)] for bar in bars]
        n_columns = 2 + any(bar.ci for bar in bars)
        table = Table(["Feature", axis, "95% interval"][:n_columns], [r[:n_columns] for r in rows])
        baseline = getattr(result, "baseline", {}).get(metric)
        score = "" if baseline is None else f" With every feature, {metric} is {baseline:.4g}."
        yield Section(
            heading if metric == metrics[0] else f"{heading} by {metric}",
            note + score + left_out(len(bars), len(own), "largest"),
            [bar_chart(heading, axis, bars)],
            table,
        )


def by_subject(effects: Sequence[Effect]) -> list[list[Effect]]:
    """Each feature's or pair's effects, one for each output."""
    found: dict[tuple[str, ...], list[Effect]] = {}
    for effect in effects:
        found.setdefault(tuple(effect.features), []).append(effect)
    return list(found.values())


def reach(effect: Effect) -> float:
    return float(np.ptp(effect.values))


def most_moved(effects: list[Effect], most: int) -> list[Effect]:
    """In their own order."""
    kept = sorted(range(len(effects)), key=lambda i: -reach(effects[i]))[:most]
    return [effects[i] for i in sorted(kept)]


def effect_section(result: EffectResult) -> Section:
    label, note = _EFFECTS[result.method]
    subjects = by_subject(result.effects)
    shown = sorted(subjects, key=lambda own: -max(map(reach, own)))[:MOST_PANELS]
    charts = [
        (pair_chart if len(own[0].features) == 2 else _curve_chart)(result, own) for own in shown
    ]
    rows = [
        [own[0].features[0], *_extremes(own)]
        for own in shown
        if len(own[0].features) == 1  # a pair's extremes may lie in cells without rows
    ]
    note += " Bands are 95% intervals; grey bars show where the rows lie; crosses mark no rows."
    return Section(
        "Effects",
        note + left_out(len(shown), len(subjects), "widest effects"),
        charts,
        Table(["Feature", f"Lowest {label}", f"Highest {label}"], rows) if rows else None,
    )


def _extremes(effects: list[Effect]) -> list[str]:
    values = np.array([one.values for one in effects])
    return [number(end, digits=digits_for(values)) for end in (values.min(), values.max())]


def pair_chart(result: EffectResult, effects: list[Effect], *notes: str) -> Spec:
    effect, is_local = max(effects, key=reach), result.method == "ale"
    choice = f"The output that moves most, of {len(effects)}" * (len(effects) > 1)
    axis = scale_title(result.scale, effect.output, is_local)
    return heat_map(effect, axis, is_local, [*notes, choice])


def _curve_chart(result: EffectResult, effects: list[Effect]) -> Spec:
    shown, first = most_moved(effects, len(COLOURS)), effects[0]
    is_alone, label = len(effects) == 1, _EFFECTS[result.method][0]
    return Curves(
        first.features[0],
        first.categorical[0],
        scale_title(result.scale, first.output if is_alone else None, result.method == "ale"),
        [Line.of(label if is_alone else str(one.output), one) for one in shown],
        first.counts,
        first.missing.rows if first.missing else 0,
        first.ice.values if first.ice and is_alone else (),
        [f"The {len(shown)} outputs that move most, of {len(effects)}"] * (shown != effects),
    ).chart()


def interaction_sections(result: InteractionResult) -> Iterator[Section]:
    has_several = len({one.output for one in result.interactions}) > 1
    note = (
        "Strength is the standard deviation of what separate effects leave unexplained. H² is "
        "the share of the variation that this makes up."
    )
    for size, heading in ((2, "Interaction of pairs"), (1, "Interaction with all other features")):
        own = [one for one in result.interactions if len(one.features) == size]
        shown = sorted(own, key=lambda one: -one.strength)[:MOST_BARS]
        names = [" and ".join(i.features) + f" ({i.output})" * has_several for i in shown]
        bars = [Bar(name, one.strength) for name, one in zip(names, shown, strict=True)]
        rows = [[n, number(i.strength), number(i.h2)] for n, i in zip(names, shown, strict=True)]
        if shown:
            yield Section(
                heading,
                note + left_out(len(shown), len(own), "strongest"),
                [
                    bar_chart(
                        heading, f"Strength, in {scale_title(result.scale, None).lower()}", bars
                    )
                ],
                Table(["Features", "Strength", "H²"], rows),
            )


def selection_section(result: SelectionResult) -> Section:
    held_out = (
        "Its cross-validated score is optimistic, since the same folds chose it."
        if result.holdout_score is None
        else f"On rows kept out of the search it scores {result.holdout_score:.4g}."
    )
    rows, before = [], set[str]()
    for step in result.path:
        added, removed = set(step.features) - before, before - set(step.features)
        moves = [f"{w} {named(sorted(s))}" for w, s in (("Add", added), ("Drop", removed)) if s]
        rows.append(["; ".join(moves), str(len(step.features)), f"{step.score:.4g}"])
        before = set(step.features)
    return Section(
        "Feature selection",
        f"The search selects {named(result.selected)}. {held_out}"
        + left_out(MOST_PANELS, len(rows), "first steps"),
        [path_chart(result)],
        Table(["Step", "Features", "Score"], rows[:MOST_PANELS]),
    )
