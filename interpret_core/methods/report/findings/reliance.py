"""What the model relies on, and what it does not."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from interpret_core.display.numbers import digits_for, number, percent, point_text
from interpret_core.display.text import named
from interpret_core.methods.findings import FindingKind
from interpret_core.methods.importance.result import ranked
from interpret_core.methods.performance.result import PerformanceResult
from interpret_core.methods.report import ranking
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.methods.report.outputs import left_out
from interpret_core.methods.summary import drawn_outputs
from interpret_core.planning.results import Finding, Importance
from interpret_core.types import Floats, as_points

_MAIN_SHARE, _MOST_MAIN = 0.8, 5
# A group is named by at most so many members, each at least this important beside the strongest.
_MOST_MEMBERS, _OF_STRONGEST = 2, 0.25
_MOST_ASSOCIATIONS = 4
# These metrics move with every prediction. Accuracy can stand still while predictions change.
_SENSITIVE = re.compile("r2|explained_variance|mean|log_loss|brier")
# Predictions differ by a column of few levels if two of those lie so many deviations apart.
_FEW_LEVELS, _LEVEL_ROWS, _WIDE_GAP, _CLEAR_ERRORS, _MOST_GAPS = 6, 30, 0.4, 4, 2


MAIN_FEATURES = FindingKind("main_features", "info", rank=210, line="What drives it")


@RULES.finding(MAIN_FEATURES)
def main_features(evidence: Evidence) -> Iterator[Finding]:
    report = evidence.report
    subjects, singles = ranked(report.permutation_importance), report.single_importances()
    measure = "the summed importance"
    if not subjects and report.shapley:
        subjects = singles = sorted(report.shapley.importances, key=lambda one: -one.mean)
        measure = "the summed Shapley importance"
        if others := left_out(report.shapley, report):
            measure += f", without {others}"
    main, total = [], 0.0
    for one, share in zip(subjects, ranking.shares(subjects), strict=True):
        if subjects is singles and len(one.columns) > 1:  # This is the pool of all other features.
            continue
        # Passing over an unclear feature would put a smaller one in its place.
        if total >= _MAIN_SHARE or not ranking.is_clear(one):
            break
        main.append(one)
        total += share
    if not main:
        return
    speakers = [_speakers(one, singles) for one in main]
    names = [_subject_text(one, own) for one, own in zip(main, speakers, strict=True)]
    if len(names) > _MOST_MAIN + 1:
        names[_MOST_MAIN:] = [f"{len(names) - _MOST_MAIN} more"]
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    message = f"The model relies most on {listed}: {percent(min(total, 1))} of {measure}."
    yield MAIN_FEATURES(message, [name for own in speakers for name in own])


def _speakers(subject: Importance, singles: Sequence[Importance]) -> list[str]:
    """Give the columns by which the message names a feature or a group."""
    strongest, *others = ranking.members(subject, singles) or [subject]
    least = max(_OF_STRONGEST * strongest.mean, 0)
    return [strongest.feature, *(o.feature for o in others if o.mean > least)][:_MOST_MEMBERS]


def _subject_text(subject: Importance, speakers: list[str]) -> str:
    if len(subject.columns) == 1:
        return named([subject.feature])
    if not ranking.is_named_by_members(subject):
        return f"the group {named([subject.feature])} (above all {named(speakers)})"
    rest = [column for column in subject.columns if column not in speakers]
    with_rest = ["", " (with 1 associated column)", f" (with {len(rest)} associated columns)"]
    return " + ".join(named([name]) for name in speakers) + with_rest[min(len(rest), 2)]


ASSOCIATED_FEATURES = FindingKind("associated_features", "info", rank=260)


@RULES.finding(ASSOCIATED_FEATURES)
def associations(evidence: Evidence) -> Iterator[Finding]:
    subjects = ranked(evidence.report.permutation_importance)
    rank = {name: place for place, name in enumerate(evidence.used)}
    leading = sorted(
        evidence.associated, key=lambda n: min(rank.get(f, len(rank)) for f in n.features)
    )
    said = set()
    for notice in leading[:_MOST_ASSOCIATIONS]:
        if not subjects:
            advice = "Prefer ALE for their effects."
        elif any(set(notice.features) <= set(one.columns) for one in subjects):
            advice = "Such columns are shuffled together, and so share one importance."
        elif evidence.report.params.groups == "auto":
            advice = "They are shuffled apart, which makes rows unlike the data."
        else:
            advice = "Shuffling one alone makes rows unlike the data; groups='auto' avoids that."
        message = notice.message + advice * (advice not in said)
        said.add(advice)
        yield ASSOCIATED_FEATURES(message.rstrip(), notice.features)


UNUSED_FEATURES = FindingKind("unused_features", "info", rank=270, needs_scores=True)
UNCLEAR_IMPORTANCE = FindingKind("unclear_importance", "info", rank=280, needs_scores=True)


@RULES.finding(UNUSED_FEATURES, UNCLEAR_IMPORTANCE)
def idle_features(evidence: Evidence) -> Iterator[Finding]:
    report = evidence.report
    if not report.scores:
        return
    # Other findings and warnings already account for these.
    skipped = {*evidence.out_of_range, *(report.warned_of("constant_column") or ())}
    still = ranking.unmoved(report.single_importances())
    # Where the model knows none of a column's levels, it only seems not to use it.
    skipped |= set(report.warned_of("unseen_levels") or ()).intersection(still)
    still = still if _SENSITIVE.search(report.scores[0].metric) else []
    if unused := [name for name in still if name not in skipped]:
        rows = report.permutation_importance.n_rows
        where = "these rows" if rows == report.n_rows else f"a random sample of {rows:,} rows"
        message = f"Unused on {where}: shuffling {named(unused)} never moves the score."
        yield UNUSED_FEATURES(message + _gaps(evidence, unused), unused)
    skipped |= set(unused)
    # A group can be unclear although one of its members, shuffled alone, is not.
    skipped |= {one.feature for one in report.single_importances() if ranking.is_clear(one)}
    unclear = [
        column
        for one in ranked(report.permutation_importance)
        if not ranking.is_clear(one)
        for column in one.columns
        if column not in skipped
    ]
    if unclear:
        message = f"There is no clear sign that the score gains from {named(unclear)}."
        yield UNCLEAR_IMPORTANCE(message + _gaps(evidence, unclear), unclear)


def _gaps(evidence: Evidence, names: list[str]) -> str:
    """Say where predictions differ by these columns, since unused does not mean treated alike."""
    study, report = evidence.study, evidence.report
    sentences = list(_protected(report.performance, names)) if report.performance else []
    outputs = drawn_outputs(report.params, study.scope)
    if outputs is None or len(outputs.labels) > 1:
        return "".join(f" {sentence}" for sentence in sentences)
    predicted = outputs.take(study.start_engine([]).baseline([outputs.scale])[outputs.scale])[:, 0]
    others = [name for name in names if name not in report.params.protected]
    found = [gap for name in others if (gap := _gap(evidence, name, predicted))]
    if found:
        what = {"probability": f"probability of {outputs.labels[0]!r}", "raw": "raw score"}
        gaps = "; ".join(text for _, text in sorted(found, reverse=True)[:_MOST_GAPS])
        sentences.append(
            f"The mean {what.get(outputs.scale, 'prediction')} still differs {gaps}. To compare "
            "groups and see what stands in for a column, name it in 'protected'."
        )
    return "".join(f" {sentence}" for sentence in sentences)


def _protected(performance: PerformanceResult, names: list[str]) -> Iterator[str]:
    for column in (name for name in names if name in performance.params.protected):
        rates = next(one for one in performance.fairness if one.column == column)
        if rates.surest:
            is_rate = rates.measure == "selection_ratio"
            what, text = ("share selected", percent) if is_rate else ("mean prediction", number)
            if performance.params.favourable is not None:
                what = f"share that gets {rates.outcome!r}"
            low, high = (f"{text(rates.groups[k] or 0)} for {named([k])}" for k in rates.surest)
            yield f"By {named([column])}, the {what} is {low} and {high}."
        if proxies := [one.feature for one in performance.proxies if one.column == column]:
            yield f"{named(proxies)} can stand in for {named([column])}."


def _gap(evidence: Evidence, name: str, predicted: Floats) -> tuple[float, str] | None:
    data = evidence.study.data
    feature = data.feature(evidence.study.scope.position(name))
    if feature.values.nunique() > _FEW_LEVELS:
        return None
    codes = feature.codes
    sizes = np.bincount(codes[(codes >= 0) & (data.shares > 0)])
    levels = np.flatnonzero(sizes >= _LEVEL_ROWS)
    if len(levels) < 2:
        return None
    means = [np.average(predicted[codes == k], weights=data.shares[codes == k]) for k in levels]
    ends = [int(np.argmin(means)), int(np.argmax(means))]
    gap = float(np.ptp(means) / (predicted.std() or np.inf))
    if gap < max(_WIDE_GAP, _CLEAR_ERRORS * np.sqrt(np.sum(1 / sizes[levels[ends]]))):
        return None
    labels, digits = as_points(feature.levels), digits_for(means)
    low, high = (
        f"{number(means[end], digits=digits)} for {named([point_text(labels[levels[end]])])}"
        for end in ends
    )
    return gap, f"by {named([name])}, from {low} to {high}"
