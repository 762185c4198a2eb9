"""What the findings of several methods share: their order, and measures of curves."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.notices import Notice
from interpret_core.planning.results import Finding, Scale
from interpret_core.types import Floats, Label

# Warnings that put every other number in doubt.
GRAVE = ("no_better_than_constant", "miscalibrated", "mean_mismatch", "unseen_levels", "no_scores")
# What cannot be found in a result that has the finding `no_scores`.
NEED_SCORES = (
    *("score_worse", "score_better", "score_unclear", "importance_changed"),
    *("no_better_than_constant", "possible_leak", "main_features"),
    *("unused_features", "unclear_importance"),
)


def finding(
    code: str, severity: Literal["info", "warning"], message: str, features: Iterable[str] = ()
) -> Finding:
    return Finding(code=code, severity=severity, message=message, features=list(features))


def in_order(findings: Iterable[Finding], notices: Iterable[Notice]) -> list[Finding]:
    grave = [finding(n.code, "warning", n.message, n.features) for n in notices if n.code in GRAVE]
    return sorted([*grave, *findings], key=lambda one: one.severity != "warning")


def spread(values: ArrayLike, counts: Any) -> float:
    """A curve's standard deviation over the rows."""
    return size(np.subtract(values, np.average(np.asarray(values), weights=counts)), counts)


def size(values: Floats, counts: Any) -> float:
    """A curve's root mean square over the rows."""
    return float(np.sqrt(np.average(values**2, weights=counts)))


def largest_alike(
    spreads: Sequence[float], outputs: Sequence[Label | None], scale: Scale | None
) -> list[float]:
    """For each curve, the largest spread in its units. Only probabilities share theirs."""
    units = [None if scale == "probability" else output for output in outputs]
    largest: dict[Label | None, float] = {}
    for unit, own in zip(units, spreads, strict=True):
        largest[unit] = max(own, largest.get(unit, 0))
    return [largest[unit] for unit in units]
