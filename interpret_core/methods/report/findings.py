"""A report's findings. Each follows from the result's own numbers, by a rule in docs/reports.md."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from interpret_core.display.numbers import number, percent
from interpret_core.display.text import named
from interpret_core.methods.effects.effect import Effect
from interpret_core.methods.findings import GRAVE, finding, in_order, spread
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.importance.result import ranked
from interpret_core.methods.report.disagreements import disagreements
from interpret_core.methods.report.result import ReportResult
from interpret_core.metrics import skill
from interpret_core.notices import Notice
from interpret_core.planning.results import Finding, Importance
from interpret_core.rounding import rounding

CODES = (
    "possible_leak",
    "effects_disagree",
    "main_features",
    "associated_features",
    "interaction",
    "unused_features",
    "unclear_importance",
    *GRAVE,
)
_MAIN_SHARE = 0.8
_DOMINANT_SHARE, _TELLING_SHARE = 0.9, 0.03
_GOOD_SKILL, _SUSPECT_SKILL = 0.5, 0.95
_STRONG_H2 = 0.05
_MOST_ASSOCIATIONS = 4
_ROUNDING = 1e-12
# Metrics that move with every prediction. Accuracy can stand still while predictions change.
_SENSITIVE = re.compile("r2|explained_variance|mean|log_loss|brier")


def report_findings(report: ReportResult, associated: list[Notice]) -> list[Finding]:
    subjects = ranked(report.permutation_importance)
    singles = single_importances(report.permutation_importance, report.ungrouped_importance)
    dependence, ale = report.partial_dependence, report.ale
    found = [
        *_leak(report, subjects, singles),
        *_main_features(subjects),
        *(disagreements(dependence, ale, associated) if dependence and ale else ()),
        *_associations(subjects, associated),
        *_interaction(report),
        *_idle_features(report, subjects, singles),
    ]
    return in_order(found, report.warnings)


def single_importances(
    grouped: PermutationResult, ungrouped: PermutationResult | None = None
) -> list[Importance]:
    """Each column's importance by itself, from the most important down."""
    both = [*ranked(grouped), *(ranked(ungrouped) if ungrouped else [])]
    singles = {one.feature: one for one in both if one.columns == [one.feature]}
    return sorted(singles.values(), key=lambda one: -one.mean)


def unmoved(importances: Sequence[Importance]) -> list[str]:
    """The features whose every shuffle leaves the score as it is, but for rounding."""
    sizes = {one.feature: max(map(abs, one.values)) for one in importances}
    rounding = _ROUNDING * max(sizes.values(), default=0)
    return [name for name, size in sizes.items() if size <= rounding]


def _shares(importances: Sequence[Importance]) -> list[float]:
    gains = [max(one.mean, 0) for one in importances]
    total = sum(gains) or 1
    return [gain / total for gain in gains]


def _is_clear(importance: Importance) -> bool:
    return (importance.ci[0] if importance.ci else min(importance.values)) > 0


def _main_features(subjects: list[Importance]) -> Iterator[Finding]:
    main, total = [], 0.0
    for one, share in zip(subjects, _shares(subjects), strict=True):
        if total < _MAIN_SHARE and _is_clear(one):
            main.append(one)
            total += share
    if main:
        message = (
            f"The model relies most on {named([one.feature for one in main])}: "
            f"{percent(min(total, 1))} of the summed importance, by {main[0].metric}."
        )
        yield finding("main_features", "info", message, [c for one in main for c in one.columns])


def _leak(
    report: ReportResult, subjects: list[Importance], singles: list[Importance]
) -> Iterator[Finding]:
    if not report.scores:
        return
    score = report.scores[0]
    gain = skill(score.metric, score.value, score.constant)
    shares = dict(zip([one.feature for one in singles], _shares(singles), strict=True))
    two = list(shares)[:2]
    if gain >= _SUSPECT_SKILL and sum(shares[name] for name in two) >= _DOMINANT_SHARE:
        dominant = two
    elif gain >= _GOOD_SKILL and _shares(subjects)[0] >= _DOMINANT_SHARE:
        dominant = subjects[0].columns
    else:
        return
    suspects = [name for name in shares if name in dominant and shares[name] >= _TELLING_SHARE]
    # Among few features, or when most of them take part, dominance means nothing.
    if not suspects or len(shares) < max(3, 2 * len(suspects)):
        return
    holds, it = ("holds", "it is") if len(suspects) == 1 else ("hold", "they are")
    message = (
        f"Possible leak: {named(suspects)} {holds} "
        f"{percent(min(sum(shares[name] for name in suspects), 1))} of the importance of single "
        f"features, and the model's {score.metric} is {score.value:.4g}. Check that {it} known "
        "when a prediction is made, and not derived from the target."
    )
    yield finding("possible_leak", "warning", message, suspects)


def _associations(subjects: list[Importance], associated: list[Notice]) -> Iterator[Finding]:
    rank = {column: i for i, one in reversed(list(enumerate(subjects))) for column in one.columns}
    leading = sorted(associated, key=lambda n: min(rank.get(f, len(subjects)) for f in n.features))
    for notice in leading[:_MOST_ASSOCIATIONS]:
        is_grouped = any(set(notice.features) <= set(one.columns) for one in subjects)
        if not subjects:
            advice = "Prefer ALE for their effects."
        elif is_grouped:
            advice = "They are shuffled together, and share one importance."
        else:
            advice = "Shuffling one alone makes rows unlike the data; groups='auto' avoids that."
        yield finding(notice.code, "info", notice.message + advice, notice.features)


def _interaction(report: ReportResult) -> Iterator[Finding]:
    if not report.interaction_strength:
        return
    pairs = [one for one in report.interaction_strength.interactions if len(one.features) == 2]
    if strong := [one for one in pairs if one.h2 >= _STRONG_H2]:
        best = max(strong, key=lambda one: one.strength)
        output = "" if best.output is None else f" for {best.output!r}"
        message = (
            f"{named(best.features)} interact: the effect of one depends on the other "
            f"(H² = {number(best.h2)}{output}, on {report.interaction_strength.n_rows} rows)."
        )
        yield finding("interaction", "info", message, best.features)


def _idle_features(
    report: ReportResult, subjects: list[Importance], singles: list[Importance]
) -> Iterator[Finding]:
    if not report.scores:
        return
    score = report.scores[0]
    constant = {f for n in report.warnings if n.code == "constant_column" for f in n.features}
    still = unmoved(singles) if _SENSITIVE.search(score.metric) else []
    unused = [name for name in still if name not in constant]
    if unused:
        message = f"Unused on these rows: shuffling {named(unused)} never moves the score."
        yield finding("unused_features", "info", message, unused)
    explained = constant | set(unused)
    unclear = [one for one in subjects if not _is_clear(one) and set(one.columns) - explained]
    if unclear:
        message = (
            f"There is no clear sign that the score gains from "
            f"{named([one.feature for one in unclear])}."
        )
        yield finding(
            "unclear_importance", "info", message, [c for u in unclear for c in u.columns]
        )


def widest(effects: list[Effect]) -> list[str]:
    """The features whose curves move at all, from the widest down."""
    spreads: dict[str, float] = {}
    for one in effects:
        values = np.array(one.values)
        if (own := spread(values, one.counts)) > rounding(values):
            spreads[one.features[0]] = max(own, spreads.get(one.features[0], 0))
    return sorted(spreads, key=lambda name: -spreads[name])
