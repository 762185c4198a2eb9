"""What the findings of `report` and `compare` share: wording, and measures of curves."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from interpret_core.notices import Notice
from interpret_core.planning.results import Effect, Finding, Scale
from interpret_core.rounding import rounding, shared_digits
from interpret_core.types import Floats, Label

# Warnings that put every other number in doubt.
GRAVE = ("no_better_than_constant", "mean_mismatch", "unseen_levels", "no_scores")
_MOST_NAMES, _LONGEST_NAME = 6, 80


def finding(
    code: str, severity: Literal["info", "warning"], message: str, features: Iterable[str] = ()
) -> Finding:
    return Finding(code=code, severity=severity, message=message, features=list(features))


def in_order(findings: Iterable[Finding], notices: Iterable[Notice]) -> list[Finding]:
    grave = [finding(n.code, "warning", n.message, n.features) for n in notices if n.code in GRAVE]
    return sorted([*grave, *findings], key=lambda one: one.severity != "warning")


def named(names: Sequence[str]) -> str:
    """As in a sentence: 'a', 'b' and 'c'."""
    half = _LONGEST_NAME // 2
    most = _MOST_NAMES + (len(names) == _MOST_NAMES + 1)
    shown = [
        repr(name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}")
        for name in names[:most]
    ]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def number(value: float, sign: str = "", digits: int = 3) -> str:
    """With this many significant digits, or all before the point."""
    if 10**digits - 0.5 <= abs(value) < 1e12:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}#,.{digits}g}".rstrip(".") if value else "0"


def digits_for(values: ArrayLike) -> int:
    """How many significant digits show three in which the values differ."""
    return 3 + shared_digits(values)


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def spread(values: Floats, counts: Floats) -> float:
    """A curve's standard deviation over the rows."""
    return size(values - np.average(values, weights=counts), counts)


def size(values: Floats, counts: Floats) -> float:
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


def widest(effects: list[Effect]) -> list[str]:
    """The features whose curves move at all, from the widest down."""
    spreads: dict[str, float] = {}
    for one in effects:
        values = np.array(one.values)
        if (own := spread(values, np.array(one.counts))) > rounding(values):
            spreads[one.features[0]] = max(own, spreads.get(one.features[0], 0))
    return sorted(spreads, key=lambda name: -spreads[name])


def matched(dependences: list[Effect], locals_: list[Effect]) -> Iterator[tuple[Effect, Effect]]:
    """Each partial dependence with the ALE of the same feature and output."""
    by_subject = {(one.features[0], one.output): one for one in locals_}
    for one in dependences:
        if local := by_subject.get((one.features[0], one.output)):
            yield one, local


def order_on(effect: Effect, other: Effect) -> list[int]:
    """Where the other effect holds each of this one's points. ALE orders levels in its own way."""
    position = {point: i for i, point in enumerate(other.grid[0])}
    return [position[point] for point in effect.grid[0]]


def level_shift(dependence: Effect, local: Effect) -> float:
    """What lifts ALE, which is centred, to the mean of partial dependence over the rows."""
    gaps = np.subtract(dependence.values, np.take(local.values, order_on(dependence, local)))
    return float(np.average(gaps, weights=np.array(dependence.counts)))
