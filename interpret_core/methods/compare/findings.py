"""A comparison's findings. Each follows from the result's own numbers."""

from collections.abc import Iterator

import numpy as np

from interpret_core.display.numbers import interval_text, number, percent
from interpret_core.display.text import named
from interpret_core.methods.compare.result import CompareResult
from interpret_core.methods.compare.schemas import GapChange, ImportanceChange, ScoreChange
from interpret_core.methods.findings import FindingKind, Rules
from interpret_core.methods.performance.outcomes import outcome_words
from interpret_core.methods.spreads import largest_alike, size, spread
from interpret_core.metrics.words import as_read, interval_as_read, metric_words
from interpret_core.planning.results import Finding
from interpret_core.planning.rule import DecisionRule, columns_of, entry_name
from interpret_core.rounding import rounding

RULES = Rules[CompareResult]("compare")
# A change counts if it is at least this share of all importance, of the largest effect, or of a
# selection ratio.
_MATERIAL = 0.05
_RESHAPED = 0.25
_ROUNDING = 1e-12
# How often `fairness_worse` may be a false alarm, over all columns and outcomes together.
_CHANCE = 0.025


def _direction(one: ScoreChange | ImportanceChange) -> int:
    """Give the side of zero that the whole interval lies on, or 0. Without one, use the change."""
    low, high = one.ci or (one.change, one.change)
    # A loss follows the spread of the errors, and every other metric is a share of one.
    unit = 0 if one.metric.startswith("neg_") else 1
    least = _ROUNDING * max(abs(one.model), abs(one.against), unit)
    return (low > least) - (high < -least)


SCORE_WORSE = FindingKind("score_worse", "warning", needs_scores=True)
SCORE_BETTER = FindingKind("score_better", "info", needs_scores=True)
SCORE_UNCLEAR = FindingKind("score_unclear", "info", needs_scores=True)


@RULES.finding(SCORE_WORSE, SCORE_BETTER, SCORE_UNCLEAR)
def _scores(result: CompareResult) -> Iterator[Finding]:
    return map(_score, result.scores)


def _score(score: ScoreChange) -> Finding:
    ends = interval_as_read(score.metric, score.ci)
    ci = f"95% interval {interval_text(ends)}" if ends else "this metric has no interval"
    new, old, change = (
        as_read(score.metric, x) for x in (score.model, score.against, score.change)
    )
    numbers = (
        f"{metric_words(score.metric)}: {new:.4g} against {old:.4g}, a change of "
        f"{number(change, '+')} ({ci})."
    )
    if _direction(score) < 0:
        return SCORE_WORSE(f"The model is worse by {numbers}")
    if _direction(score) > 0:
        return SCORE_BETTER(f"The model is better by {numbers}")
    return SCORE_UNCLEAR(f"Neither model is clearly better by {numbers}")


FAIRNESS_WORSE = FindingKind("fairness_worse", "warning", needs_parameter="protected")


@RULES.finding(FAIRNESS_WORSE)
def _fairness(result: CompareResult) -> Iterator[Finding]:
    rule = DecisionRule.of(result.params)
    for entry in rule.protected:
        first = next(one for one in result.fairness if one.column == entry_name(entry))
        sides = [first, *filter(None, [first.opposite])]
        chance = _CHANCE / len(sides) / len(rule.protected)
        if not (worse := [one for one in sides if _has_fallen(one, chance)]):
            continue
        clauses = "; and ".join(_fall_text(one, rule) for one in worse)
        message = f"The model is less fair by {named([first.column])}: {clauses}."
        if len(worse) < len(sides):
            message += " This matters if that is the outcome that people want."
        if (flips := result.flipped) and flips.is_at_likeliest:
            is_alike = flips.cutoff == flips.against_cutoff
            label = "its likeliest class" if is_alike else "each model's own label for it"
            message += f" Each row counts as {label}. Set 'threshold' if you decide otherwise."
        yield FAIRNESS_WORSE(message, map(str, columns_of(entry)))


def _has_fallen(one: GapChange, chance: float) -> bool:
    if one.change is None or one.against is None or one.p_value is None:
        return False
    is_large = -one.change > _MATERIAL * one.against
    return one.measure.endswith("ratio") and is_large and one.p_value < chance


def _fall_text(one: GapChange, rule: DecisionRule) -> str:
    is_share = one.measure == "selection_ratio"
    what = f"share {outcome_words(rule, one.outcome)}" if is_share else "mean prediction"
    low, *_, high = sorted(one.groups, key=lambda level: one.groups[level][0])
    rates = [(percent if is_share else number)(one.groups[level][0]) for level in (low, high)]
    return (
        f"the {what} is {rates[0]} for {named([low])} and {rates[1]} for {named([high])}, a ratio "
        f"of {one.model:.2f} against {one.against:.2f} (a change of {one.change:+.2f}, 95% "
        f"interval {interval_text(one.ci, 3, [1])})"
    )


DECISIONS_FLIPPED = FindingKind("decisions_flipped", "info")


@RULES.finding(DECISIONS_FLIPPED)
def _flips(result: CompareResult) -> Iterator[Finding]:
    if (flips := result.flipped) and flips.rows:
        params = result.params
        is_class = params.positive_class is not None or params.threshold is None
        yield DECISIONS_FLIPPED(
            f"The {'predicted class' if is_class else 'decision'} differs on {flips.rows:,} of "
            f"{flips.n_rows:,} rows: {percent(flips.share)}{' by weight' * bool(result.weight)}. "
            + flips.rule_text(params.positive_class)
        )


FEATURES_ADDED = FindingKind("features_added", "info")
FEATURES_REMOVED = FindingKind("features_removed", "info")


@RULES.finding(FEATURES_ADDED, FEATURES_REMOVED)
def _features(result: CompareResult) -> Iterator[Finding]:
    if added := result.added:
        yield FEATURES_ADDED(f"The model newly takes {named(added)}.", added)
    if removed := result.removed:
        message = f"The model no longer takes {named(removed)}."
        yield FEATURES_REMOVED(message, removed)


IMPORTANCE_CHANGED = FindingKind("importance_changed", "info", needs_scores=True)


@RULES.finding(IMPORTANCE_CHANGED)
def _importances(result: CompareResult) -> Iterator[Finding]:
    first = [one for one in result.importances if one.metric == result.scores[0].metric]
    total = max(sum(max(o.model, 0) for o in first), sum(max(o.against, 0) for o in first))
    moved = [one for one in first if _direction(one) and abs(one.change) >= _MATERIAL * total]
    moved.sort(key=lambda one: -abs(one.change))
    clauses = [
        f"{word} on {named(names)}"
        for word, sign in (("more", 1), ("less", -1))
        if (names := [one.feature for one in moved if _direction(one) == sign])
    ]
    if clauses:
        message = f"The model relies {', and '.join(clauses)}."
        yield IMPORTANCE_CHANGED(message, [one.feature for one in moved])


EFFECT_CHANGED = FindingKind("effect_changed", "info")


@RULES.finding(EFFECT_CHANGED)
def _effects(result: CompareResult) -> Iterator[Finding]:
    wholes = [max(spread(e.model, e.counts), spread(e.against, e.counts)) for e in result.effects]
    gaps: dict[str, float] = {}
    largest = largest_alike(wholes, [one.output for one in result.effects], result.scale)
    for one, whole, most in zip(result.effects, wholes, largest, strict=True):
        gap = spread(one.change, one.counts)  # of shape: a shift of all rows does not count
        noise = size(np.ptp(one.ci, axis=1) / 2, one.counts)
        if gap > max(_RESHAPED * whole, _MATERIAL * most, noise, rounding(np.array(one.model))):
            gaps[one.feature] = max(gaps.get(one.feature, 0), gap)
    if names := sorted(gaps, key=lambda name: -gaps[name]):
        message = f"Partial dependence has changed shape for {named(names)}."
        yield EFFECT_CHANGED(message, names)
