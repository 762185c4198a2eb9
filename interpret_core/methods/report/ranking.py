"""Features and pairs in the order of their importance."""

from collections.abc import Sequence

import numpy as np

from interpret_core.methods.effects.interaction_result import Interaction, InteractionResult
from interpret_core.methods.effects.result import EffectResult
from interpret_core.methods.importance.permutation import PermutationResult
from interpret_core.methods.importance.result import ranked
from interpret_core.methods.spreads import largest_alike, spread
from interpret_core.planning.results import Importance
from interpret_core.rounding import rounding

_ROUNDING = 1e-12
_MATTERING_SHARE = 0.005


def single_importances(
    grouped: PermutationResult, ungrouped: PermutationResult | None = None
) -> list[Importance]:
    """Give the importance of each column shuffled alone, from the most important down."""
    both = [*ranked(grouped), *(ranked(ungrouped) if ungrouped else [])]
    singles = {one.feature: one for one in both if one.columns == [one.feature]}
    return sorted(singles.values(), key=lambda one: -one.mean)


def members(group: Importance, singles: Sequence[Importance]) -> list[Importance]:
    """Give the importances of a group's members, from the strongest down."""
    return [one for one in singles if one.feature in group.columns]


def is_named_by_members(subject: Importance) -> bool:
    """Say whether a group's name lists its members, and so was not chosen by the caller."""
    return subject.feature == " + ".join(sorted(subject.columns))


def mattering(grouped: PermutationResult, ungrouped: PermutationResult | None = None) -> list[str]:
    singles = single_importances(grouped, ungrouped)
    both = zip(singles, shares(singles), strict=True)
    return [one.feature for one, share in both if share >= _MATTERING_SHARE]


def unmoved(importances: Sequence[Importance]) -> list[str]:
    """Give the features whose every shuffle leaves the score as it is, but for rounding."""
    sizes = {one.feature: max(map(abs, one.values)) for one in importances}
    noise = _ROUNDING * max(sizes.values(), default=0)
    return [name for name, size in sizes.items() if size <= noise]


def shares(importances: Sequence[Importance]) -> list[float]:
    gains = [max(one.mean, 0) for one in importances]
    total = sum(gains) or 1
    return [gain / total for gain in gains]


def is_clear(importance: Importance) -> bool:
    return (importance.ci[0] if importance.ci else min(importance.values)) > 0


def widest(curves: EffectResult) -> list[str]:
    """Give the features whose curves move at all, from the widest down."""
    moving = [
        e for e in curves.effects if spread(e.values, e.counts) > rounding(np.array(e.values))
    ]
    spreads = [spread(one.values, one.counts) for one in moving]
    largest = largest_alike(spreads, [one.output for one in moving], curves.scale)
    widths: dict[str, float] = {}
    for one, own, most in zip(moving, spreads, largest, strict=True):
        widths[one.features[0]] = max(own / most, widths.get(one.features[0], 0))
    return sorted(widths, key=lambda name: -widths[name])


def strong_pairs(search: InteractionResult, h2: float, share: float) -> list[Interaction]:
    """Give each pair that reaches both bounds, for the output in which it is strongest.

    `share` bounds a pair's strength, as a share of the predictions' standard deviation.
    """
    singles = [one for one in search.interactions if len(one.features) == 1 and one.h2]
    spreads = {one.output: one.strength / one.h2**0.5 for one in singles}
    if search.scale == "probability":  # A rare class hardly moves, and so has no strong pair.
        spreads = dict.fromkeys(spreads, max(spreads.values(), default=0))
    found: dict[tuple[str, ...], list[Interaction]] = {}
    for one in search.interactions:
        is_strong = one.h2 >= h2 and one.strength >= share * spreads.get(one.output, 0)
        if len(one.features) == 2 and is_strong:
            found.setdefault(tuple(one.features), []).append(one)
    return [max(own, key=lambda one: one.strength) for own in found.values()]
