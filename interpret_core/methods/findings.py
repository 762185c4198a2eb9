"""What the findings of several methods share: their order, and measures of curves."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.data.column_types import count_unseen
from interpret_core.display.text import named
from interpret_core.notices import Notice
from interpret_core.planning.results import Finding, Scale
from interpret_core.types import Floats, Label

# Warnings that put every other number in doubt.
GRAVE = ("no_better_than_constant", "miscalibrated", "mean_mismatch", "unseen_levels", "no_scores")
# What cannot be found in a result that has the finding `no_scores`.
NEED_SCORES = (
    *("score_worse", "score_better", "score_unclear", "importance_changed"),
    *("no_better_than_constant", "possible_leak", "main_features"),
    *("unused_features", "unclear_importance", "quality", "mean_mismatch", "miscalibrated"),
    *("class_never_predicted", "weak_spot", "one_row_decides", "score_dropped"),
)
# What is looked for only if the request has this.
NEED_PARAMETER = {
    **dict.fromkeys(("unequal_selection", "selection_rates", "proxy"), "protected"),
    "not_monotonic": "expect",
}
NEED_REFERENCE = ("drift", "score_dropped")
# Unseen levels in fewer of the rows are no warning.
_SMALL_SHARE = 0.01


def fatal_codes(named: Iterable[str]) -> set[str]:
    """What closes a gate. It must not pass for want of the score that a code rests on."""
    fatal = set(named)
    if fatal.intersection(NEED_SCORES):
        fatal.add("no_scores")
    if "score_dropped" in fatal:
        fatal.add("reference_no_scores")
    return fatal


def unjudged(method: str, fatal: set[str], scores: Iterable[Any]) -> str | None:
    """Why a gate can neither close nor pass. `drift` has no finding for a lack of scores."""
    if method != "drift" or "score_dropped" not in fatal:
        return None
    if any(score.change is not None for score in scores):
        return None
    return "score_dropped needs scores. Give both the dataset and the reference a target."


def finding(
    code: str, severity: Literal["info", "warning"], message: str, features: Iterable[str] = ()
) -> Finding:
    return Finding(code=code, severity=severity, message=message, features=list(features))


def in_order(
    findings: Iterable[Finding], notices: Iterable[Notice], n_rows: int = 0
) -> list[Finding]:
    """With the grave notices, and warnings first. `n_rows` is of the whole dataset."""
    grave = [one for one in notices if one.code in GRAVE]
    unseen = [one for one in grave if one.code == "unseen_levels"]
    found = [finding(n.code, "warning", n.message, n.features) for n in grave if n not in unseen]
    found += [*findings, *([_unseen_levels(unseen, n_rows)] if unseen else [])]
    return sorted(found, key=lambda one: one.severity != "warning")


def _unseen_levels(notices: list[Notice], n_rows: int) -> Finding:
    counts = Counter({one.features[0]: count_unseen(one) for one in notices})
    names, most = [name for name, _ in counts.most_common()], max(counts.values())
    message = notices[0].message
    if len(notices) > 1:
        rows = "one row" if most == 1 else f"up to {most:,} rows"
        message = f"{named(names)} hold levels that the model was not trained on, in {rows} each."
    severity: Literal["info", "warning"] = "warning"
    if counts.total() < _SMALL_SHARE * n_rows:
        severity = "info"
    return finding("unseen_levels", severity, message, names)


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
