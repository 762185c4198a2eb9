"""What has drifted. Each finding follows from the result's own numbers.

A claim needs both a size that matters and more evidence than chance gives.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.special import ndtri

from interpret_core.display.numbers import digits_for, interval_text, number, percent
from interpret_core.display.text import named
from interpret_core.methods.drift.result import DriftResult
from interpret_core.methods.drift.schemas import MeanDrift, ScoreDrift, Shift
from interpret_core.methods.drift.shifts import LARGE_PSI
from interpret_core.methods.findings import FindingKind, Rules
from interpret_core.methods.shapley.pictures import scale_words
from interpret_core.metrics.words import as_read, interval_as_read, is_loss, metric_words
from interpret_core.planning.intervals import Z_95
from interpret_core.planning.results import Finding


class Evidence(NamedTuple):
    """What the rules read, of the whole dataset or of one period."""

    scores: Sequence[ScoreDrift]
    # One for each output, on the scale that the model serves.
    means: Sequence[MeanDrift]
    features: Sequence[Shift]
    # How many sets of rows are held against the reference. They share the chance of a false alarm.
    n_looks: int
    # It is None for a period, which has no contributions.
    result: DriftResult | None = None

    @property
    def chance(self) -> float:
        return _CHANCE / self.n_looks

    @property
    def subject(self) -> str:
        return "dataset" if self.result else "period"


RULES = Rules[Evidence]("drift")
# How often each test may raise a false alarm, over all its features or metrics together.
_CHANCE = 0.01
_MANY_OUTSIDE = 0.05
# A large move of the mean is this share of the predictions' standard deviation.
_LARGE_MOVE = 0.1
# A large drop is this share of the score's distance from perfect, or from a constant's if less.
_LARGE_DROP = 0.05
_ROUNDING = 1e-6
_MOST_NUMBERS = 3


def drift_findings(result: DriftResult) -> list[Finding]:
    """What is found in any period is a finding of the job too, so that it can fail a run."""
    means = [*result.means[:1], *result.other_means]
    evidence = Evidence(result.scores, means, result.features, len(result.periods) + 1, result)
    found = RULES.run(evidence, result.warnings)
    for kind in RULES.kinds:
        own = [
            (p.period, one) for p in result.periods for one in p.findings if one.code == kind.code
        ]
        if not own:
            continue
        whole = [one for one in found if one.code == kind.code]
        first, last = (named([str(period)]) for period, _ in (own[0], own[-1]))
        where = f"in {len(own):,} of {len(result.periods):,} periods"
        where += f", first in {first} and last in {last}" if len(own) > 1 else f", which is {last}"
        if whole:
            message = f"{whole[0].message} This is also found {where}."
        else:
            message = f"Found {where}. {own[-1][1].message}"
        names = [name for one in (*whole, *(one for _, one in own[::-1])) for name in one.features]
        found = [one for one in found if one not in whole] + [kind(message, dict.fromkeys(names))]
    return found


def _is_clear(ci: tuple[float, float], chance: float) -> bool:
    """Whether a 95% interval that is widened to leave this chance on each side excludes zero."""
    middle, half = (ci[0] + ci[1]) / 2, (ci[1] - ci[0]) / 2
    return bool(abs(middle) > half * -ndtri(chance) / Z_95)


def _has_dropped(score: ScoreDrift, chance: float) -> bool:
    if score.ci is None or score.change is None or score.reference is None:
        return False
    perfect = 0 if is_loss(score.metric) else 1
    room, whole = perfect - score.reference, abs(perfect - (score.constant or 0))
    if score.constant is not None and score.reference > score.constant:
        room = min(room, score.reference - score.constant)
    is_large = -score.change > max(_LARGE_DROP * room, _ROUNDING * whole)
    return is_large and _is_clear(score.ci, 2 * chance)


SCORE_DROPPED = FindingKind(
    "score_dropped",
    "warning",
    "a score below that on the reference",
    rank=50,
    needs_scores=True,
    needs_reference=True,
)


@RULES.finding(SCORE_DROPPED)
def _score_dropped(evidence: Evidence) -> Iterator[Finding]:
    scores, clauses = evidence.scores, []
    for one in (one for one in scores if _has_dropped(one, evidence.chance / len(scores))):
        now, then, change = (
            as_read(one.metric, x or 0) for x in (one.dataset, one.reference, one.change)
        )
        digits, ci = digits_for([now, then]), interval_as_read(one.metric, one.ci)
        clauses.append(
            f"the {metric_words(one.metric)} is {number(now, digits=digits)} against "
            f"{number(then, digits=digits)} (a change of {number(change, '+')}, 95% interval "
            f"{interval_text(ci)})"
        )
    if clauses:
        rows = "like rows of the reference" if any(s.matched for s in scores) else "the reference"
        message = (
            f"The model scores worse on the {evidence.subject} than on {rows}: "
            f"{'; '.join(clauses)}. If it was trained on the reference, it may be overfitted. "
            "If not, the rows have become harder for it."
        )
        yield SCORE_DROPPED(message)


DRIFT = FindingKind("drift", "warning", "drift from the reference", rank=120, needs_reference=True)


@RULES.finding(DRIFT)
def _drift(evidence: Evidence) -> Iterator[Finding]:
    chance = evidence.chance / len(evidence.features)
    shifted = [one for one in evidence.features if one.psi >= LARGE_PSI and one.p_value < chance]
    shifted.sort(key=lambda one: -one.psi)
    names, sentences = [one.feature for one in shifted], []
    if shifted:
        sizes = _first_few([number(one.psi, digits=2) for one in shifted])
        sentences.append(
            f"The values of {named(names)} have shifted from the reference's "
            f"(population stability index {sizes})."
        )
    means = evidence.means
    if moved := [one for one in means if _has_moved(one, evidence.chance / len(means))]:
        first, *others = moved
        sentences.append(_move(evidence.result, first))
        if others:
            labels = named([str(one.output) for one in others])
            sentences.append(f"Of the {len(means)} outputs, the mean has also moved for {labels}.")
    if sentences:
        yield DRIFT(" ".join(sentences), names)


def _has_moved(mean: MeanDrift, chance: float) -> bool:
    size = abs(mean.reference)
    # A constant prediction has no spread to measure by, and single precision alone can move it.
    least = _LARGE_MOVE * mean.std if mean.std > 1e-12 * size else _ROUNDING * size
    is_large = abs(mean.dataset - mean.reference) > least
    return is_large and _is_clear(mean.ci, chance / 2)


def _move(result: DriftResult | None, mean: MeanDrift) -> str:
    digits, change = digits_for([mean.dataset, mean.reference]), (result and result.change) or 0
    now, then = (number(value, digits=digits) for value in (mean.dataset, mean.reference))
    what = scale_words(mean.scale, mean.output)
    sentence = f"The mean {what} is {now}, against {then} on the reference."
    # The contributions are of one output, and on their scale it may move the other way.
    if not result or mean.output != result.output or change * (mean.dataset - mean.reference) <= 0:
        return sentence
    leader = max(result.features, key=lambda one: (one.contribution or 0) * change)
    return f"{sentence} {named([leader.feature])} adds most to that change."


OUTSIDE_TRAINING_RANGE = FindingKind(
    "outside_training_range", "warning", "{} outside the training range", rank=40
)


@RULES.finding(OUTSIDE_TRAINING_RANGE)
def _outside(evidence: Evidence) -> Iterator[Finding]:
    features = evidence.features
    chance = evidence.chance / len(features)
    far = [f for f in features if f.outside_range >= _MANY_OUTSIDE and f.outside_p_value < chance]
    far.sort(key=lambda one: -one.outside_range)
    if names := [one.feature for one in far]:
        shares = _first_few([percent(one.outside_range) for one in far])
        message = (
            f"The {evidence.subject} has values of {named(names)} beyond the range or the levels "
            f"of the reference ({shares} of its rows). If the model was trained on rows like the "
            "reference's, it has never seen such values."
        )
        yield OUTSIDE_TRAINING_RANGE(message, names)


def _first_few(numbers: list[str]) -> str:
    """List a few descending numbers, or give the range of many."""
    if len(numbers) > _MOST_NUMBERS:
        return f"from {numbers[0]} down to {numbers[-1]}"
    return " and ".join(filter(None, [", ".join(numbers[:-1]), numbers[-1]]))
