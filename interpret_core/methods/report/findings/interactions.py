"""Which pairs of features interact, and which of them get a heat map."""

from collections.abc import Iterator

from interpret_core.display.numbers import number
from interpret_core.display.text import named
from interpret_core.methods.effects.interaction import Interaction, InteractionResult
from interpret_core.methods.findings import FindingKind
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.methods.report.result import ReportParams
from interpret_core.planning.results import Finding

_DRAWN_H2, _STRONG_H2 = 0.01, 0.05
# Of the standard deviation of the predictions. Two weak features can have a large H².
_STRONG_SHARE = 0.1


def drawn_pairs(search: InteractionResult, params: ReportParams) -> list[Interaction]:
    return _strongest_outputs(search, _DRAWN_H2, 0)[: params.pairs]


INTERACTION = FindingKind("interaction", "info", rank=250)


@RULES.finding(INTERACTION)
def interactions(evidence: Evidence) -> Iterator[Finding]:
    if not (search := evidence.report.interaction_strength):
        return
    scale = evidence.scale_words(search.scale)
    for one in _strongest_outputs(search, _STRONG_H2, _STRONG_SHARE):
        has_several = len({own.output for own in search.interactions}) > 1
        output = f" for {evidence.output_words(one.output)}" * has_several
        message = (
            f"{named(one.features)} interact on the scale of {scale} "
            f"(H² = {number(one.h2, digits=2)}{output})."
        )
        yield INTERACTION(message, one.features)


def _strongest_outputs(search: InteractionResult, h2: float, share: float) -> list[Interaction]:
    """Each pair that reaches both bounds, with the output in which it is strongest."""
    singles = [one for one in search.interactions if len(one.features) == 1 and one.h2]
    spreads = {one.output: one.strength / one.h2**0.5 for one in singles}
    if search.scale == "probability":  # a rare class's hardly moves, and so has no strong pair
        spreads = dict.fromkeys(spreads, max(spreads.values(), default=0))
    found: dict[tuple[str, ...], list[Interaction]] = {}
    for one in search.interactions:
        is_strong = one.h2 >= h2 and one.strength >= share * spreads.get(one.output, 0)
        if len(one.features) == 2 and is_strong:
            found.setdefault(tuple(one.features), []).append(one)
    return [max(own, key=lambda one: one.strength) for own in found.values()]
