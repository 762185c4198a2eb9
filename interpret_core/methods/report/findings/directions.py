"""Which way the leading features move the model, and how far."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from interpret_core.display.numbers import digits_for, number, percent, point_text
from interpret_core.display.text import named
from interpret_core.methods.findings import FindingKind
from interpret_core.methods.report.findings.disagreements import advice_by_feature
from interpret_core.methods.report.findings.evidence import RULES, Evidence
from interpret_core.methods.report.findings.reliance import main_features
from interpret_core.methods.report.matching import Match, matches
from interpret_core.methods.report.outputs import left_out
from interpret_core.methods.spreads import largest_alike, spread
from interpret_core.planning.results import Finding
from interpret_core.rounding import rounding
from interpret_core.types import Floats, Label

_MOST_FEATURES = 3
# The rows at either end, and the rarest levels, would give extremes that few rows meet.
_TAIL_SHARE, _RARE_SHARE = 0.025, 0.01
# A step back by less than this share of the curve's range is only a wobble.
_WOBBLE = 0.15
# A curve under this share of the largest effect counts as flat.
_OF_LARGEST = 0.1
# A curve whose ends lie this much of its range apart has a direction, whatever it does between.
_MOSTLY = 0.7


class _Curve(NamedTuple):
    points: list[Label]
    values: Floats


DIRECTION = FindingKind("direction", "info", rank=220, line="Which way", needs_parameter="top")


@RULES.finding(DIRECTION)
def directions(evidence: Evidence) -> Iterator[Finding]:
    """Describe the main features, or the leading ones if none stands out."""
    dependences, ale = evidence.report.partial_dependence, evidence.report.ale
    if not (dependences and ale):
        return
    advice = advice_by_feature(evidence)
    main = [name for one in main_features(evidence) for name in one.features]
    pairs = list(matches(dependences.effects, ale.effects))
    spreads = [spread(one.first, one.counts) for one in pairs]
    outputs = [one.local.output for one in pairs]
    # Each feature is described by the output that it moves most, beside the largest in like units.
    livelier: dict[str, tuple[float, Match]] = {}
    for one, own, most in zip(
        pairs, spreads, largest_alike(spreads, outputs, ale.scale), strict=True
    ):
        if own and own / most > livelier.get(one.local.features[0], (0,))[0]:
            livelier[one.local.features[0]] = own / most, one
    others, n_outputs = left_out(ale, evidence.report), len(set(outputs))
    for name in ([name for name in livelier if name in main] or list(livelier))[:_MOST_FEATURES]:
        own, one = livelier[name]
        trusted = advice[name].trusted if name in advice else "partial_dependence"
        # A sum of steps that leaves the range of a probability has no numbers to quote.
        is_lost = trusted == "ale" and ale.scale == "probability" and one.leaves_range
        if trusted is None or is_lost:
            continue
        if own < _OF_LARGEST:
            if name in main:
                message = f"On average, {named([name])} moves the model little either way"
                message += f", but its curves leave out {others}." if others else "."
                yield DIRECTION(message, [name])
            continue
        curve = _bulk(one, by_ale=trusted == "ale")
        if np.ptp(curve.values) > rounding(curve.values):
            message = _sentence(evidence, one, curve) + " (by ALE)" * (trusted == "ale")
            if n_outputs > 1:
                kind = "classes" if evidence.report.classes else "targets"
                message += f" (the largest effect among {n_outputs} {kind})"
            yield DIRECTION(f"{message}.", [name])


def _bulk(one: Match, by_ale: bool) -> _Curve:
    effect = one.dependence
    counts, points, values = np.array(effect.counts), effect.grid[0], np.array(effect.values)
    if by_ale:
        counts, points, values = one.counts, one.points, one.second + one.shift
    shares = counts / counts.sum()
    if effect.categorical[0]:
        kept = shares >= _RARE_SHARE
    else:
        kept = (shares.cumsum() > _TAIL_SHARE) & (shares[::-1].cumsum()[::-1] > _TAIL_SHARE)
    kept = kept if kept.sum() > 1 else np.ones(len(kept), bool)
    return _Curve([points[i] for i in np.flatnonzero(kept)], values[kept])


def _sentence(evidence: Evidence, one: Match, curve: _Curve) -> str:
    effect, values = one.dependence, curve.values
    assert evidence.report.ale
    scale, name = evidence.report.ale.scale, named(effect.features)
    subject = {"probability": "probability", "raw": "raw score"}.get(scale, "prediction")
    if evidence.study.scope.info.statistic == "anomaly":
        subject = "score"
    if effect.output is not None:
        subject += f" of {evidence.output_words(effect.output)}"

    def at(place: int) -> str:
        value, point = float(values[place]), curve.points[place]
        text = number(value, digits=digits_for(values))
        if scale == "probability":
            text = percent(min(max(value, 0), 1))
        if effect.categorical[0]:
            return f"{text} for {named([point_text(point)])}"
        return f"{text} at {point_text(point, _point_digits(curve.points))}"

    low, high = int(values.argmin()), int(values.argmax())
    ratio = ""
    if evidence.link == "log" and scale == "prediction" and values[low] > 0:
        ratio = f", a ratio of {number(values[high] / values[low])}"
    if effect.categorical[0]:
        return f"By {name}, the {subject} runs from {at(low)} to {at(high)}{ratio}"
    wobble, last = _WOBBLE * np.ptp(values), len(values) - 1
    verbs = {1: "rises", -1: "falls"}

    def keeps(sign: int, part: Floats) -> bool:
        return bool((np.maximum.accumulate(sign * part) - sign * part).max() <= wobble)

    for sign, verb in verbs.items():
        if keeps(sign, values):
            ratio = ratio and f", a ratio of {number(values[last] / values[0])}"
            return f"The {subject} {verb} with {name}, from {at(0)} to {at(last)}{ratio}"
    for sign, turn in ((1, high), (-1, low)):
        if keeps(sign, values[: turn + 1]) and keeps(-sign, values[turn:]):
            return (
                f"The {subject} {verbs[sign]} with {name}, from {at(0)} to {at(turn)}, and then "
                f"{verbs[-sign]} to {at(last)}"
            )
    if abs(values[last] - values[0]) >= _MOSTLY * np.ptp(values):
        verb = verbs[1 if values[last] > values[0] else -1]
        return f"The {subject} {verb} with {name}, but not steadily, from {at(0)} to {at(last)}"
    return f"The {subject} goes both ways with {name}, between {at(low)} and {at(high)}{ratio}"


def _point_digits(points: list[Label]) -> int:
    return 3 if isinstance(points[0], str) else digits_for(np.array(points, dtype=float))
