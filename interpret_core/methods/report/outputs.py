"""Saying which classes or targets a part of a report leaves out."""

from typing import TYPE_CHECKING, TypeAlias

from interpret_core.display.text import named
from interpret_core.methods.effects.ale import AleResult
from interpret_core.methods.effects.partial_dependence import PartialDependenceResult
from interpret_core.methods.shapley.result import ShapleyResult
from interpret_core.types import Label

if TYPE_CHECKING:
    from interpret_core.methods.report.result import ReportResult

_Part: TypeAlias = PartialDependenceResult | AleResult | ShapleyResult


def left_out(part: _Part, report: "ReportResult") -> str:
    """Name the classes or targets that a part does not cover, if there are any."""
    covered, classes = _covered(part), report.classes
    if classes:
        # The curve of one of two classes says all about the other.
        others = [str(label) for label in classes if label not in covered and len(classes) > 2]
        return f"the class{'es' * (len(others) > 1)} {named(others)}" if others else ""
    if report.params.outputs:
        is_all = len(covered) >= len(report.target) > 0
        return "" if is_all else "any target that is not in 'outputs'"
    is_cut = part.params.outputs is not None
    return f"the targets after the first {len(covered)}" if is_cut else ""


def outputs_note(part: _Part, report: "ReportResult") -> str:
    if not (others := left_out(part, report)):
        return ""
    n_classes = len(report.classes or ())
    which = f" This covers {len(_covered(part))} of the {n_classes} classes." * bool(n_classes)
    return f"{which} It leaves out {others}; 'outputs' chooses which to draw."


def _covered(part: _Part) -> set[Label | None]:
    entries = part.attributions if isinstance(part, ShapleyResult) else part.effects
    return {one.output for one in entries}
