"""A report's findings: those of its own rules, and those of the methods that it runs."""

from collections.abc import Iterator

from interpret_core.methods.drift import findings as drift
from interpret_core.methods.findings import KINDS
from interpret_core.methods.monotonicity import NOT_MONOTONIC, monotonicity_findings
from interpret_core.methods.performance import findings as performance

# Importing a module adds its rules.
from interpret_core.methods.report.findings import (  # noqa: F401
    directions,
    disagreements,
    interactions,
    quality,
    reliance,
    suspects,
)
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.planning.results import Finding

__all__ = ["RULES", "report_findings"]
_ADOPTED = [*performance.RULES.kinds, *drift.RULES.kinds]


def report_findings(evidence: Evidence) -> list[Finding]:
    """Give the findings from the gravest down."""
    found = RULES.run(evidence, evidence.report.warnings, len(evidence.study.source.frame))
    return sorted(found, key=_place)


@RULES.finding(*_ADOPTED, NOT_MONOTONIC)
def _of_parts(evidence: Evidence) -> Iterator[Finding]:
    """Take what the parts' rules found. The report raises its own warnings, for all rows."""
    report = evidence.report
    for part in (report.performance, report.drift):
        yield from (one for one in (part.findings if part else ()) if KINDS[one.code] in _ADOPTED)
    yield from monotonicity_findings(report.monotonicity)


def _place(one: Finding) -> tuple[bool, bool, int]:
    """A warning about the input that was lowered to a note goes after the other notes."""
    kind = KINDS[one.code]
    is_lowered = bool(kind.raised_in) and one.severity != kind.severity
    return one.severity != "warning", is_lowered, kind.rank
