"""Features that should perhaps not be in the model: leaks, identifiers, and those out of range."""

import re
from collections.abc import Iterator

import numpy as np

from interpret_core.data.rows import Feature
from interpret_core.display.numbers import number, percent, point_text
from interpret_core.display.text import named
from interpret_core.methods.drift.findings import OUTSIDE_TRAINING_RANGE
from interpret_core.methods.findings import FindingKind
from interpret_core.methods.importance.result import ranked
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.methods.report.ranking import is_clear, shares
from interpret_core.metrics import skill
from interpret_core.metrics.words import as_read, metric_words
from interpret_core.planning.results import Finding
from interpret_core.planning.study import Study
from interpret_core.types import Array, Indices, Mask, as_points

_DOMINANT_SHARE, _TELLING_SHARE = 0.9, 0.03
_GOOD_SKILL, _SUSPECT_SKILL = 0.5, 0.95
# Rows give an outcome away if chance would put so many others among them, and hardly one is there.
_SURPRISING_ROWS, _SURPRISING_RARE_ROWS, _STRAY_SHARE = 15, 50, 0.02
_USUAL_SHARE, _USUAL_LEVEL_SHARE, _MOST_LEVELS, _MOST_CHECKED = 0.3, 0.5, 50, 20
_MOST_GIVEAWAYS = 3
_ID_ROWS, _ID_REPEATS = 30, 5
# Values are even if the Kolmogorov-Smirnov distance is small, or within chance at the 1% level.
_EVEN_GAP, _EVEN_ERRORS = 0.1, 1.63
_ID_NAME = re.compile(
    r"(^|[\W_])(?i:u?u?id|key|row|index)($|[\W_\d])|[a-z](Id|ID)$|^ID[a-z]|^Unnamed: 0"
)


POSSIBLE_LEAK = FindingKind(
    "possible_leak", "warning", "a possible leak in {}", rank=20, needs_scores=True
)


@RULES.finding(POSSIBLE_LEAK)
def leaks(evidence: Evidence) -> Iterator[Finding]:
    """Give one finding that lists all the signs."""
    if not evidence.report.scores:
        return
    giveaways = [sign for own in _outcomes(evidence.study) for sign in _giveaways(evidence, *own)]
    signs = [*_dominance(evidence), *giveaways[:_MOST_GIVEAWAYS]]
    if suspects := list(dict.fromkeys(name for names, _ in signs for name in names)):
        it = "it is" if len(suspects) == 1 else "they are"
        message = (
            f"Possible leak: {'; '.join(text for _, text in signs)}. Check that {it} known when a "
            "prediction is made, and not derived from the target."
        )
        yield POSSIBLE_LEAK(message, suspects)


def _dominance(evidence: Evidence) -> Iterator[tuple[list[str], str]]:
    report = evidence.report
    score, subjects = report.scores[0], ranked(report.permutation_importance)
    gain, singles = skill(score.metric, score.value, score.constant), report.single_importances()
    share = dict(zip([one.feature for one in singles], shares(singles), strict=True))
    two = list(share)[:2]
    if gain >= _SUSPECT_SKILL and sum(share[name] for name in two) >= _DOMINANT_SHARE:
        dominant = two
    elif gain >= _GOOD_SKILL and shares(subjects)[0] >= _DOMINANT_SHARE:
        dominant = subjects[0].columns
    else:
        return
    suspects = [name for name in share if name in dominant and share[name] >= _TELLING_SHARE]
    # Among few features, or when most of them take part, dominance means nothing.
    if suspects and len(share) >= max(3, 2 * len(suspects)):
        text = (
            f"{named(suspects)} {'holds' if len(suspects) == 1 else 'hold'} "
            f"{percent(min(sum(share[name] for name in suspects), 1))} of the importance of single "
            f"features, and the model's {metric_words(score.metric)} is "
            f"{number(as_read(score.metric, score.value), digits=4)}"
        )
        yield suspects, text


def _giveaways(
    evidence: Evidence, outcomes: Indices, words: list[str]
) -> Iterator[tuple[list[str], str]]:
    """Find the columns that settle the outcome wherever they are filled, empty or at one level."""
    study = evidence.study
    usual = np.bincount(outcomes, minlength=len(words)) / len(outcomes)
    heeded = [one.feature for one in evidence.report.single_importances() if is_clear(one)]
    for name in heeded[:_MOST_CHECKED]:
        for rows, where, is_level in _telling_rows(study.data.feature(study.scope.position(name))):
            counts = np.bincount(outcomes[rows], minlength=len(words))
            n_rows, own = int(counts.sum()), int(counts.argmax())
            expected, is_common = n_rows * (1 - usual[own]), usual[own] > 0.5
            # An honest grade can have only good rows, and an honest level only one of many classes.
            if is_level and (is_common or len(words) > 2):
                continue
            needed = _SURPRISING_RARE_ROWS if is_common else _SURPRISING_ROWS
            strays = 0 if is_common else _STRAY_SHARE * expected
            if expected >= needed and n_rows - counts[own] <= strays:
                some = "all" if counts[own] == n_rows else f"{counts[own]:,} of the"
                text = (
                    f"{some} {n_rows:,} rows where {named([name])} {where} have {words[own]}, "
                    f"against {percent(usual[own])} of all rows"
                )
                yield [name], text
                break


def _outcomes(study: Study) -> Iterator[tuple[Indices, list[str]]]:
    """Give each row's outcome, and the words for each outcome.

    A numeric target has two outcomes if many rows have its least value: that value, and any other.
    """
    y, classes = study.data.y, study.scope.info.classes
    assert y is not None
    if classes:
        yield y, [f"the class {label!r}" for label in classes]
        return
    for position, target in enumerate(y.T):
        is_above, text = target > target.min(), point_text(float(target.min()))
        name = "a target" if y.shape[1] == 1 else f"target {position} at a value"
        if is_above.any() and np.mean(~is_above) >= _USUAL_SHARE:
            yield is_above.astype(int), [f"{name} of {text}", f"{name} above {text}"]


def _telling_rows(feature: Feature) -> Iterator[tuple[Mask, str, bool]]:
    """Give sets of rows, each with its description and whether it is one level of several."""
    codes = feature.codes
    if (codes < 0).any():
        yield codes >= 0, "is filled", False
        yield codes < 0, "is missing", False
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    usual = int(sizes.argmax())
    is_plain = not feature.categorical and sizes[usual] >= _USUAL_SHARE * len(codes)
    has_default = is_plain or sizes[usual] >= _USUAL_LEVEL_SHARE * len(codes)
    has_levels = feature.categorical and len(sizes) <= _MOST_LEVELS
    if not sizes.any() or not (has_default or has_levels):
        return
    texts = [point_text(level) for level in as_points(feature.levels)]
    texts = [named([text]) for text in texts] if feature.categorical else texts
    if has_default:
        yield (codes >= 0) & (codes != usual), f"is not {texts[usual]}", False
        yield codes == usual, f"is {texts[usual]}", False
    if has_levels:
        yield from ((codes == code, f"is {text}", True) for code, text in enumerate(texts))


IDENTIFIER = FindingKind("identifier", "warning", "the use of {} as a feature", rank=30)


@RULES.finding(IDENTIFIER)
def identifiers(evidence: Evidence) -> Iterator[Finding]:
    """Find the identifiers that the model uses, or would use if it knew these rows' values."""
    study = evidence.study
    heeded = {
        *evidence.used,
        *evidence.out_of_range,
        *(evidence.report.warned_of("unseen_levels") or ()),
    }
    columns = study.scope.positions(n for n in evidence.report.params.features or () if n in heeded)
    if names := [f.name for f in map(study.data.feature, columns) if _identifies(f)]:
        looks, it = ("looks like an identifier", "it")
        if len(names) > 1:
            looks, it = ("look like identifiers", "them")
        message = (
            f"{named(names)} {looks}, with a different value in most rows, and the model takes "
            f"{it} for a feature. What it learnt from {it} is unlikely to hold for new rows."
        )
        yield IDENTIFIER(message, names)


def _identifies(feature: Feature) -> bool:
    if feature.timeline or np.count_nonzero(feature.present) < _ID_ROWS:
        return False
    values = feature.values[feature.present] if feature.categorical else feature.ordered
    if not feature.categorical and (values != np.round(values)).any():
        return False
    n_rows, n_distinct = len(values), len(feature.levels)
    if _ID_NAME.search(feature.name):
        return n_distinct >= 0.5 * n_rows
    if feature.categorical:
        return n_distinct >= 0.95 * n_rows
    # Amounts too can all differ, but not where chance would have made some of them meet.
    width = float(values[-1]) - float(values[0]) + 1
    is_sorted = abs(np.sign(np.diff(feature.numbers[feature.present].astype(float))).mean()) > 0.99
    is_dense = n_rows**2 / (2 * width) >= _ID_REPEATS
    return n_distinct == n_rows and (is_dense or (is_sorted and _is_even(feature.ordered)))


def _is_even(ordered: Array) -> bool:
    """Serial numbers fill their range evenly. An amount that a table is sorted by does not."""
    places = (ordered.astype(float) - ordered[0]) / np.ptp(ordered.astype(float))
    gap = np.abs(places - np.linspace(0, 1, len(places))).max()
    return bool(gap < max(_EVEN_GAP, _EVEN_ERRORS / np.sqrt(len(places))))


@RULES.finding(OUTSIDE_TRAINING_RANGE)
def outside_range(evidence: Evidence) -> Iterator[Finding]:
    """Find the features that move nothing on these rows, and do on just one side of them."""
    if found := evidence.out_of_range:
        sides = " or ".join(sorted(set(found.values())))
        message = (
            f"Outside the training range: all these rows lie {sides} every value of "
            f"{named(list(found))} at which the model's answer changes. The model does use "
            f"{'it' if len(found) == 1 else 'them'}, but treats every row as if it lay at the edge "
            "of the training data."
        )
        yield OUTSIDE_TRAINING_RANGE(message, found)
