"""Which pairs of features interact."""

from collections.abc import Iterator

from interpret_core.display.numbers import number
from interpret_core.display.text import named
from interpret_core.methods.findings import FindingKind
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.methods.report.ranking import strong_pairs
from interpret_core.planning.results import Finding

_STRONG_H2 = 0.05
# Two weak features can have a large H², so a pair must also reach this share of the predictions'
# standard deviation.
_STRONG_SHARE = 0.1


INTERACTION = FindingKind("interaction", "info", rank=250, needs_parameter="pairs")


@RULES.finding(INTERACTION)
def interactions(evidence: Evidence) -> Iterator[Finding]:
    if not (search := evidence.report.interaction_strength):
        return
    scale = evidence.scale_words(search.scale)
    for one in strong_pairs(search, _STRONG_H2, _STRONG_SHARE):
        has_several = len({own.output for own in search.interactions}) > 1
        output = f" for {evidence.output_words(one.output)}" * has_several
        message = (
            f"{named(one.features)} interact on the scale of {scale} "
            f"(H² = {number(one.h2, digits=2)}{output})."
        )
        yield INTERACTION(message, one.features)
