"""A report's findings. Each follows by a rule that docs/reports.md states."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from interpret_core.display.numbers import interval_text, number, percent
from interpret_core.errors import InputError
from interpret_core.methods.findings import GRAVE, finding, in_order
from interpret_core.methods.monotonicity import monotonicity_findings
from interpret_core.methods.report.findings import reliance, suspects
from interpret_core.methods.report.findings.directions import directions
from interpret_core.methods.report.findings.disagreements import advice_by_feature, disagreements
from interpret_core.methods.report.findings.evidence import Evidence
from interpret_core.methods.report.findings.interactions import interactions
from interpret_core.methods.report.verdict import TOPICS
from interpret_core.metrics.words import as_read, interval_as_read, metric_words
from interpret_core.planning.results import Finding
from interpret_core.planning.scoring import Scoring

CODES = tuple(dict.fromkeys([*TOPICS, *GRAVE]))
# Warnings that are findings too, besides the grave ones.
_RAISED: dict[str, Literal["info", "warning"]] = {
    "one_row_decides": "warning",
    "reference_no_scores": "info",
}


def report_findings(evidence: Evidence) -> list[Finding]:
    report, scope = evidence.report, evidence.study.scope
    advice, outside = advice_by_feature(evidence), list(suspects.outside_range(evidence))
    out_of_range = [name for one in outside for name in one.features]
    main = list(reliance.main_features(evidence))
    found = [
        *suspects.leaks(evidence),
        *suspects.identifiers(evidence, out_of_range),
        *outside,
        *(report.performance.findings if report.performance else ()),
        *(report.drift.findings if report.drift else ()),
        *monotonicity_findings(report.monotonicity),
        *_quality(evidence),
        *main,
        *directions(evidence, advice, [name for one in main for name in one.features]),
        *disagreements(evidence, advice),
        *reliance.associations(evidence),
        *interactions(evidence),
        *reliance.idle_features(evidence, out_of_range),
    ]
    notices = report.warnings
    found += [finding(n.code, _RAISED[n.code], n.message) for n in notices if n.code in _RAISED]
    if any(one.code == "miscalibrated" for one in found):  # which says it in more detail
        notices = [one for one in notices if one.code != "miscalibrated"]
    if scope.info.statistic == "anomaly" and not report.target:  # nobody expects a score of it
        found += [finding(n.code, "info", n.message) for n in notices if n.code == "no_scores"]
        notices = [one for one in notices if one.code != "no_scores"]
    found = in_order(found, notices, len(evidence.study.source.frame))
    return sorted(found, key=lambda one: (one.severity != "warning", _place(one)))


def _place(one: Finding) -> int:
    """What is too small to be a warning goes after the notes."""
    is_small = one.severity == "info" and one.code in GRAVE
    return CODES.index(one.code) + len(CODES) * is_small


def _quality(evidence: Evidence) -> Iterator[Finding]:
    report = evidence.report
    sentences: list[str] = []
    for score in report.scores[:2]:
        metric, value = score.metric, number(as_read(score.metric, score.value))
        ci = interval_text(interval_as_read(metric, score.ci))
        text = f"{metric_words(metric, capital=True)} is {value}"
        text += f" (95% interval {ci})" * bool(ci and not sentences)
        if score.constant is not None:
            text += f", against {number(as_read(metric, score.constant))} for a constant"
        sentences.append(f"{text}.")
    explained = report.performance and report.performance.deviance_explained
    is_binary = evidence.study.scope.info.task == "binary"
    if sentences and is_binary and all(one.metric != "roc_auc" for one in report.scores[:2]):
        with suppress(InputError):  # the model gives only labels, or the rows have one class
            area = Scoring(evidence.study, ["roc_auc"]).baseline[0].values[0]
            sentences.append(f"ROC AUC is {number(area)}.")
    elif explained and explained > 0:
        sentences.append(f"The model explains {percent(explained)} of the deviance.")
    if sentences:
        yield finding("quality", "info", " ".join(sentences))
