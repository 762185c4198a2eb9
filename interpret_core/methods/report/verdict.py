"""The few lines that a report opens with."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from interpret_core.display.text import named
from interpret_core.methods.findings import KINDS, MEAN_MISMATCH, MISCALIBRATED, FindingKind
from interpret_core.planning.results import Finding


def verdict_lines(
    subject: str,
    findings: Sequence[Finding],
    sentences: Sequence[tuple[str, str]],
    unchecked: Sequence[str],
) -> Iterator[tuple[str, str]]:
    """Give each line's label and text. Each of `sentences` ends the line that it names."""
    yield "Model", subject
    for kind in _with_lines():
        messages = [one.message for one in findings if one.code == kind.code]
        if messages := messages + [text for line, text in sentences if line == kind.line]:
            yield kind.line, " ".join(messages)
    topics: dict[str, dict[str, None]] = {}
    for one in findings:
        if one.severity == "warning":
            topic = (one.code in KINDS and KINDS[one.code].topic) or one.code.replace("_", " ")
            topics.setdefault(topic, {}).update(dict.fromkeys(one.features))
    listed = [topic.format(named(list(own))) if own else topic for topic, own in topics.items()]
    yield "To check", _sentence(listed) if listed else "No check gave a warning."
    if unchecked:
        yield "Not checked", _sentence(unchecked)


def further_findings(findings: Sequence[Finding]) -> Iterator[tuple[str, str]]:
    """Give the severity and text of what the verdict has not said, with one entry for a code."""
    is_off = any(one.code == MISCALIBRATED.code for one in findings)
    said = {kind.code for kind in [*_with_lines(), *[MEAN_MISMATCH] * is_off]}
    rest = (one for one in findings if one.code not in said)
    for (severity, _), alike in groupby(rest, lambda one: (one.severity, one.code)):
        yield severity, " ".join(one.message for one in alike)


def _sentence(clauses: Sequence[str]) -> str:
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}."


def _with_lines() -> list[FindingKind]:
    return sorted((kind for kind in KINDS.values() if kind.line), key=lambda kind: kind.rank)
