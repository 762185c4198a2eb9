"""Where partial dependence and ALE differ, and which of them to believe.

Partial dependence is misled by associated features. ALE is not, but it adds up steps, so one step
that rests on a few unusual rows moves all of the curve beyond it.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from interpret_core.display.text import named
from interpret_core.methods.findings import FindingKind
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.methods.report.matching import Match, matches
from interpret_core.methods.spreads import largest_alike, size, spread
from interpret_core.planning.results import Finding
from interpret_core.rounding import rounding

# A gap must exceed these shares of the feature's own effect, and of the largest effect.
_OF_OWN, _OF_LARGEST = 0.25, 0.05
_FEW_ROWS = 20


class Advice(NamedTuple):
    trusted: Literal["ale", "partial_dependence"] | None
    text: str
    is_misled: bool


def advice_by_feature(evidence: Evidence) -> dict[str, Advice]:
    """Advise on each feature whose two curves differ, on the link scale if there is one."""
    dependences = evidence.link_dependence or evidence.report.partial_dependence
    ale = evidence.link_ale or evidence.report.ale
    if not (dependences and ale):
        return {}
    pairs, found = list(matches(dependences.effects, ale.effects)), {}
    spreads = [spread(one.first, one.counts) for one in pairs]
    largest = largest_alike(spreads, [one.local.output for one in pairs], ale.scale)
    for one, most in zip(pairs, largest, strict=True):
        if _differ(one, most, same_rows=dependences.n_rows == ale.n_rows):
            name = one.local.features[0]
            tied = [f for n in evidence.associated if name in n.features for f in n.features]
            partners = [other for other in dict.fromkeys(tied) if other != name]
            drifts = ale.scale == "probability" and one.leaves_range
            found[name] = _advice(partners, drifts, bool(np.min(one.local.counts or 0) < _FEW_ROWS))
    return found


EFFECTS_DISAGREE = FindingKind(
    "effects_disagree", "warning", "the curves of {}", rank=240, needs_parameter="top"
)


@RULES.finding(EFFECTS_DISAGREE)
def disagreements(evidence: Evidence) -> Iterator[Finding]:
    advice = advice_by_feature(evidence)
    for one in dict.fromkeys(advice.values()):
        names = [name for name, own in advice.items() if own == one]
        scale = f", on the scale of {evidence.scale_words('raw')}" * evidence.has_link
        message = f"Partial dependence and ALE disagree on {named(names)}{scale}. {one.text}"
        yield EFFECTS_DISAGREE(message, names, as_note=not one.is_misled)


def _differ(one: Match, largest: float, same_rows: bool) -> bool:
    """Say whether the curves differ in shape, by more than their 95% bands explain."""
    first, second, counts = one.first, one.second, one.counts
    noise = np.hypot(one.second_width, 0 if same_rows else one.first_width)
    return spread(first - second, counts) > max(
        _OF_OWN * max(spread(first, counts), spread(second, counts)),
        _OF_LARGEST * largest,
        size(noise, counts),
        rounding(first),
    )


def _advice(partners: list[str], drifts: bool, is_sparse: bool) -> Advice:
    drift = "ALE's steps add up to more than a probability can change"
    if partners:
        unreal = f"partial dependence ignores the association with {named(partners)}"
        if drifts:
            return Advice(None, f"Rely on neither: {unreal}, and {drift}.", True)
        text = f"Believe ALE: {unreal}, and so asks the model about rows that are rare in the data."
        return Advice("ale", text, True)
    if drifts or is_sparse:
        reason = drift if drifts else f"some of ALE's steps rest on fewer than {_FEW_ROWS} rows"
        text = f"Prefer partial dependence: no strong association misleads it, and {reason}."
        return Advice("partial_dependence", text, False)
    text = (
        "Prefer ALE, which stays near the rows that really hold each value: even a moderate "
        "association with other features can mislead partial dependence."
    )
    return Advice("ale", text, False)
