"""The few lines that a report opens with, and the order of its findings."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from interpret_core.display.text import named
from interpret_core.planning.results import Finding

# Each code from the gravest down, with what a warning of it asks the reader to check.
TOPICS = {
    "no_better_than_constant": "a model that is no better than a constant",
    "possible_leak": "a possible leak in {}",
    "identifier": "the use of {} as a feature",
    "outside_training_range": "{} outside the training range",
    "score_dropped": "a score below that on the reference",
    "miscalibrated": "calibration",
    "mean_mismatch": "calibration",
    "class_never_predicted": "a class that is never predicted",
    "unequal_selection": "unequal selection by {}",
    "proxy": "proxies for a protected column",
    "not_monotonic": "the direction of {}",
    "drift": "drift from the reference",
    "weak_spot": "a weak spot",
    "one_row_decides": "single rows that decide the score",
    "no_scores": "the lack of a score",
    "unseen_levels": "unseen levels of {}",
    "quality": "",
    "main_features": "",
    "direction": "",
    "selection_rates": "",
    "effects_disagree": "the curves of {}",
    "interaction": "",
    "associated_features": "",
    "unused_features": "",
    "unclear_importance": "",
    "reference_no_scores": "",
}
_LINES = {"quality": "How good", "main_features": "What drives it", "direction": "Which way"}


def verdict_lines(subject: str, findings: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    yield "Model", subject
    for code, label in _LINES.items():
        if messages := [one.message for one in findings if one.code == code]:
            yield label, " ".join(messages)
    topics: dict[str, dict[str, None]] = {}
    for one in findings:
        if one.severity == "warning":
            topic = TOPICS.get(one.code) or one.code.replace("_", " ")
            topics.setdefault(topic, {}).update(dict.fromkeys(one.features))
    listed = "; ".join(t.format(named(list(own))) if own else t for t, own in topics.items())
    yield "To check", f"{listed[0].upper()}{listed[1:]}." if listed else "No check gave a warning."


def further_findings(findings: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    """The severity and the text of what the verdict has not said. Like findings are one."""
    is_off = any(one.code == "miscalibrated" for one in findings)
    said = {*_LINES, *(["mean_mismatch"] if is_off else [])}
    rest = (one for one in findings if one.code not in said)
    for (severity, _), alike in groupby(rest, lambda one: (one.severity, one.code)):
        yield severity, " ".join(one.message for one in alike)
