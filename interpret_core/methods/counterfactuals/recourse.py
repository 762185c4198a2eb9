"""How easily the rows that lack the outcome can get it, and whether one group finds it harder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from interpret_core.display.numbers import percent
from interpret_core.errors import counted
from interpret_core.methods.counterfactuals.schemas import Advice, Recourse
from interpret_core.methods.findings import FindingKind, Rules
from interpret_core.methods.performance.groups import Groups
from interpret_core.planning.results import Finding
from interpret_core.types import Floats, Indices, Mask

_MOST_ADVICE = 10
# Only groups with this many rows that lack the outcome are compared, and only the largest ones.
_FEWEST_ROWS, _MOST_GROUPS = 10, 30
_FALSE_ALARMS, _FOUR_FIFTHS = 0.01, 0.8


class Ways(NamedTuple):
    """The cheapest option of each row that lacks the outcome, and has weight."""

    # The rows' positions in the study.
    rows: Indices
    shares: Floats
    # It is infinite where no option was found.
    costs: Floats
    is_impossible: Mask
    # Each change as the `feature`, `change` and `level` of an `Advice`.
    advice: Sequence[Sequence[Sequence[Any]]]

    def where(self, chosen: Mask) -> "Ways":
        advice = [self.advice[row] for row in np.flatnonzero(chosen).tolist()]
        rows, shares, costs = self.rows[chosen], self.shares[chosen], self.costs[chosen]
        return Ways(rows, shares, costs, self.is_impossible[chosen], advice)

    def summary(self, column: str | None = None, level: str | None = None) -> Recourse:
        found, total = self.where(np.isfinite(self.costs)), self.shares.sum()
        return Recourse(
            column=column,
            level=level,
            rows=len(self.rows),
            share_found=found.shares.sum() / total if total else None,
            share_impossible=self.shares[self.is_impossible].sum() / total if total else None,
            median_cost=_median(found.costs, found.shares) if len(found.rows) else None,
            advice=found._commonest(),
        )

    def _commonest(self) -> list[Advice]:
        weights: dict[tuple[Any, ...], float] = defaultdict(float)
        for share, changes in zip(
            (self.shares / self.shares.sum()).tolist(), self.advice, strict=True
        ):
            for change in changes:
                weights[tuple(change)] += share
        leading = sorted(weights.items(), key=lambda item: -round(item[1], 12))[:_MOST_ADVICE]
        return [Advice(feature=f, change=c, level=to, share=min(s, 1)) for (f, c, to), s in leading]


class GroupWays(NamedTuple):
    summary: Recourse
    costs: Floats


def by_group(ways: Ways, groups: Groups) -> list[GroupWays]:
    own = (ways.where(groups.codes[ways.rows] == code) for code in range(len(groups.names)))
    named = zip(own, groups.names, strict=True)
    return [GroupWays(one.summary(groups.column, name), one.costs) for one, name in named]


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    below = np.cumsum(weights[order]) / weights.sum()
    return float(values[order][np.searchsorted(below, [0.5 - 1e-9, 0.5 + 1e-9])].mean())


# The evidence is the groups of each entry of `protected`.
RULES = Rules[Sequence[Sequence[GroupWays]]]("counterfactuals")
UNEQUAL_RECOURSE = FindingKind(
    "unequal_recourse",
    "warning",
    "a harder way to the outcome for one group of {}",
    rank=95,
    needs_parameter="protected",
)


@RULES.finding(UNEQUAL_RECOURSE)
def _unequal_recourse(entries: Sequence[Sequence[GroupWays]]) -> Iterator[Finding]:
    for groups in entries:
        large = [one for one in groups if len(one.costs) >= _FEWEST_ROWS]
        pairs = list(permutations(sorted(large, key=lambda one: -len(one.costs))[:_MOST_GROUPS], 2))
        tested = [(_by_chance(*pair), pair) for pair in pairs if _is_harder(*pair)]
        p_value, pair = min(tested, key=lambda one: one[0], default=(1, ()))
        if pair and p_value * len(pairs) * len(entries) < _FALSE_ALARMS:
            hard, easy = (one.summary for one in pair)
            yield UNEQUAL_RECOURSE(
                f"The way to the outcome is harder where {hard.column!r} is {hard.level!r} than "
                f"where it is {easy.level!r}. Of the first group's {_in_words(hard)}. Of the "
                f"second's {_in_words(easy)}.",
                [str(hard.column)],
            )


def _is_harder(one: GroupWays, other: GroupWays) -> bool:
    hard, easy = one.summary, other.summary
    is_rarer = (hard.share_found or 0) < _FOUR_FIFTHS * (easy.share_found or 0)
    return is_rarer or (easy.median_cost or np.inf) < _FOUR_FIFTHS * (hard.median_cost or 0)


def _by_chance(one: GroupWays, other: GroupWays) -> float:
    """A row without an option counts as dearer than any row with one."""
    costs = (np.nan_to_num(group.costs, posinf=1e9) for group in (one, other))
    return float(mannwhitneyu(*costs, alternative="greater", method="asymptotic").pvalue)


def _in_words(group: Recourse) -> str:
    cost = "" if group.median_cost is None else f", at a median cost of {group.median_cost:.2f}"
    rows = counted(group.rows, "row")
    return f"{rows} without it, {percent(group.share_found or 0)} have an option{cost}"
