"""How good the model's scores are."""

from collections.abc import Iterator
from contextlib import suppress

from interpret_core.display.numbers import interval_text, number, percent
from interpret_core.errors import InputError
from interpret_core.methods.findings import NO_SCORES, FindingKind
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.metrics.words import as_read, interval_as_read, metric_words
from interpret_core.planning.results import Finding
from interpret_core.planning.scoring import Scoring

QUALITY = FindingKind("quality", "info", rank=200, line="How good", needs_scores=True)


@RULES.finding(QUALITY)
def _quality(evidence: Evidence) -> Iterator[Finding]:
    report = evidence.report
    sentences: list[str] = []
    for score in report.scores[:2]:
        metric, value = score.metric, number(as_read(score.metric, score.value))
        ci = interval_text(interval_as_read(metric, score.ci))
        text = f"{metric_words(metric, capital=True)} is {value}"
        text += f" (95% interval {ci})" * bool(ci and not sentences)
        if score.constant is not None:
            text += f", against {number(as_read(metric, score.constant))} for a constant prediction"
        sentences.append(f"{text}.")
    explained = report.performance and report.performance.deviance_explained
    is_binary = evidence.study.scope.info.task == "binary"
    if sentences and is_binary and all(one.metric != "roc_auc" for one in report.scores[:2]):
        with suppress(InputError):  # The model may give only labels, or the rows one class.
            area = Scoring(evidence.study, ["roc_auc"]).baseline[0].values[0]
            sentences.append(f"ROC AUC is {number(area)}.")
    elif explained and explained > 0:
        sentences.append(f"The model explains {percent(explained)} of the deviance.")
    if sentences:
        yield QUALITY(" ".join(sentences))


@RULES.finding(NO_SCORES)
def _unscored_detector(evidence: Evidence) -> Iterator[Finding]:
    """Nobody expects a score of a detector of outliers, so its lack is only a note."""
    if evidence.study.scope.info.statistic == "anomaly" and not evidence.report.target:
        for one in evidence.report.warnings:
            if one.code == NO_SCORES.code:
                yield NO_SCORES(one.message, as_note=True)
