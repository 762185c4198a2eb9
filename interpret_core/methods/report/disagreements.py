"""Where partial dependence and ALE differ, and which of them to believe.

Partial dependence is misled by associated features. ALE is not, but it adds up steps, so one step
that rests on a few unusual rows moves all of the curve beyond it.
"""

from collections.abc import Iterator

import numpy as np

from interpret_core.display.text import named
from interpret_core.methods.effects.effect import Effect
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.findings import finding, largest_alike, size, spread
from interpret_core.notices import Notice
from interpret_core.planning.results import Finding
from interpret_core.rounding import rounding

# Of the feature's own effect, and of the largest effect in the report.
_OF_OWN, _OF_LARGEST = 0.25, 0.05
_FEW_ROWS = 20
_PROBABILITY_MARGIN = 0.05


def disagreements(
    dependences: EffectResult, ale: EffectResult, associated: list[Notice]
) -> Iterator[Finding]:
    pairs = list(matched(dependences.effects, ale.effects))
    spreads = [spread(d.values, d.counts) for d, _ in pairs]
    largest = largest_alike(spreads, [d.output for d, _ in pairs], ale.scale)
    differing = {
        d.features[0]: (d, local)
        for (d, local), most in zip(pairs, largest, strict=True)
        if _differ(d, local, most)
    }
    verdicts: dict[tuple[str, bool], list[str]] = {}
    for name, (dependence, local) in differing.items():
        partners = [f for n in associated if name in n.features for f in n.features if f != name]
        drifts = ale.scale == "probability" and leaves_range(dependence, local)
        verdict = _verdict(partners, drifts, bool(np.min(local.counts or 0) < _FEW_ROWS))
        verdicts.setdefault((verdict, bool(partners)), []).append(name)
    for (verdict, is_misled), names in verdicts.items():
        message = f"Partial dependence and ALE disagree on {named(names)}. {verdict}"
        yield finding("effects_disagree", "warning" if is_misled else "info", message, names)


def _differ(dependence: Effect, local: Effect, largest: float) -> bool:
    """In shape, by more than ALE's own 95% band."""
    assert local.band
    order, counts = _order_on(dependence, local), np.array(dependence.counts)
    first, second = np.array(dependence.values), np.array(local.values)[order]
    return spread(first - second, counts) > max(
        _OF_OWN * max(spread(first, counts), spread(second, counts)),
        _OF_LARGEST * largest,
        size(np.subtract(local.band.high, local.band.low)[order] / 2, counts),
        rounding(first),
    )


def leaves_range(dependence: Effect, local: Effect) -> bool:
    probabilities = np.array(local.values) + level_shift(dependence, local)
    return bool(np.abs(probabilities - 0.5).max() > 0.5 + _PROBABILITY_MARGIN)


def _verdict(partners: list[str], drifts: bool, is_sparse: bool) -> str:
    drift = "ALE's steps add up to more than a probability can change"
    if partners:
        unreal = f"partial dependence ignores the tie to {named(partners)}"
        if drifts:
            return f"Rely on neither: {unreal}, and {drift}. Try response='raw'."
        return f"Believe ALE: {unreal}, and so asks about rows that are rare or absent in the data."
    if drifts or is_sparse:
        reason = drift if drifts else f"some of ALE's steps rest on fewer than {_FEW_ROWS} rows"
        return f"Prefer partial dependence: no strong association misleads it, and {reason}."
    return (
        "Prefer ALE, which stays near the rows that really hold each value: even a moderate tie to "
        "other features can mislead partial dependence."
    )


def matched(dependences: list[Effect], locals_: list[Effect]) -> Iterator[tuple[Effect, Effect]]:
    """Each partial dependence with the ALE of the same feature and output."""
    by_subject = {(one.features[0], one.output): one for one in locals_}
    for one in dependences:
        if local := by_subject.get((one.features[0], one.output)):
            yield one, local


def _order_on(effect: Effect, other: Effect) -> list[int]:
    """Where the other effect holds each of this one's points. ALE orders levels in its own way."""
    position = {point: i for i, point in enumerate(other.grid[0])}
    return [position[point] for point in effect.grid[0]]


def level_shift(dependence: Effect, local: Effect) -> float:
    """What lifts ALE, which is centred, to the mean of partial dependence over the rows."""
    gaps = np.subtract(dependence.values, np.take(local.values, _order_on(dependence, local)))
    return float(np.average(gaps, weights=np.array(dependence.counts)))
