"""Where a model loses more than it should. Half of the rows find a spot; the others confirm it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from interpret_core.methods.cuts import Condition, Cut
from interpret_core.methods.performance.losses import Losses
from interpret_core.types import Floats, Indices, Mask

_MOST_SPOTS, _STARTS = 3, 3
_MOST_SEARCHED_ROWS, _FEWEST_ROWS = 5_000, 10
# A spot's loss is this many times the usual one, and at least `_SURE_RATIO` times beyond doubt.
_RATIO, _SURE_RATIO, _SURE_Z = 1.5, 1.2, 2
# Its excess is at least this share of all the loss.
_LEAST_EXCESS = 0.02
# A second condition must improve on one by this factor.
_WORTH_A_CONDITION = 1.1
_TAMED_QUANTILE = 0.995


class Rule(NamedTuple):
    column: int
    groups: list[int]


def has_room(n_rows: int, min_rows: int) -> bool:
    """Say whether the rows suffice for a spot, and for as many rows outside it."""
    n_searched = min(n_rows // 2, _MOST_SEARCHED_ROWS)
    return n_searched >= 2 * _fewest_searched(n_searched, n_rows, min_rows)


def _fewest_searched(n_searched: int, n_rows: int, min_rows: int) -> int:
    return max(min_rows * n_searched // max(n_rows, 1), _FEWEST_ROWS)


def weak_spots(
    cuts: Sequence[Cut], losses: Losses, shares: Floats, shuffled: Indices, min_rows: int
) -> Iterator[tuple[list[Condition], Mask]]:
    """Yield the conditions of each weak spot, and which of all the rows meet them."""
    shuffled = shuffled[shares[shuffled] > 0]
    searched, others = np.split(shuffled, [min(len(shuffled) // 2, _MOST_SEARCHED_ROWS)])
    fewest = _fewest_searched(len(searched), len(shuffled), min_rows)
    for _ in range(_MOST_SPOTS):
        if not cuts or len(searched) < 2 * fewest or not losses.actual[searched].any():
            return
        rules = _Search(cuts, losses, shares, searched, fewest).best_rules()
        masks = [np.isin(cuts[column].codes, groups) for column, groups in rules]
        # A second condition often fits only noise, so each is also tried by itself.
        options = [([rule], mask) for rule, mask in zip(rules, masks, strict=True)]
        options += [(rules, masks[0] & masks[1])] if len(rules) == 2 else []
        gains = [_confirmed_gain(losses, shares, others[mask[others]]) for _, mask in options]
        if not any(gains):
            return
        rules, inside = options[int(np.argmax(gains))]
        if np.count_nonzero(inside) >= min_rows:
            yield [cuts[column].condition(groups) for column, groups in sorted(rules)], inside
        searched, others = searched[~inside[searched]], others[~inside[others]]


def _confirmed_gain(losses: Losses, shares: Floats, rows: Indices) -> float:
    """Give the excess loss, or 0 unless it exceeds that of all rows and of such predictions."""
    if len(rows) < _FEWEST_ROWS:
        return 0
    own, actual = shares[rows] / shares[rows].sum(), losses.actual[rows]
    overall, loss = shares @ losses.actual, own @ actual
    usual = max(overall, own @ losses.expected[rows])
    error = np.sqrt(own**2 @ (actual - loss) ** 2)
    # The confirming rows are at least half of all.
    matters = shares[rows].sum() * (loss - usual) >= _LEAST_EXCESS / 2 * overall
    is_sure = loss >= _RATIO * usual and loss - _SURE_Z * error > _SURE_RATIO * usual
    return float((loss - usual) / np.sqrt(own @ own)) if matters and is_sure else 0


class _Search:
    """Finds the best few single conditions, and the best second condition for each."""

    def __init__(
        self, cuts: Sequence[Cut], losses: Losses, shares: Floats, rows: Indices, fewest: int
    ) -> None:
        self._fewest, self._width = fewest, max(len(one.groups) for one in cuts) + 1
        self._codes = np.array([one.codes[rows] for one in cuts])
        own, actual = shares[rows] / shares[rows].sum(), losses.actual[rows]
        # Without this cap, the best condition would be whichever holds one wild row.
        actual = actual.clip(max=np.quantile(actual, _TAMED_QUANTILE) or np.inf)
        overall, expected = own @ actual, losses.expected[rows]
        expected = expected * overall / (own @ expected or 1)
        # With each row's own square in the variance, a few high losses do not beat a broad rise.
        squares = (actual - overall) ** 2
        variances = own**2 * (squares + own @ squares)
        self._terms = np.array(
            [variances, own * (actual - overall), own * (actual - expected), own]
        )
        # A condition is a run of groups: of intervals as they lie, or of levels sorted by loss.
        self._first, self._last = np.triu_indices(self._width)
        self._has_levels = np.array([one.edges is None for one in cuts])
        n_groups = np.array([[len(one.groups)] for one in cuts])
        n_joinable = np.array([[len(o.groups if o.edges is None else [0, *o.edges])] for o in cuts])
        self._is_group = np.arange(self._width) < n_groups
        is_single = (self._first == self._last) & (self._last < n_groups)
        self._allowed = is_single | (self._last < n_joinable)

    def best_rules(self) -> list[Rule]:
        singles = self._best_of_columns(slice(None), None)
        if not singles:
            return []
        best, rules = _WORTH_A_CONDITION * singles[0][0], [singles[0][1]]
        for _, start in singles:
            if seconds := self._best_beside(start):
                # The first was chosen alone, and may do better now that it has a partner.
                for gain, first in self._best_beside(seconds[0][1])[:1]:
                    if gain > best:
                        best, rules = gain, [first, seconds[0][1]]
        return rules

    def _best_beside(self, rule: Rule) -> list[tuple[float, Rule]]:
        rows = np.flatnonzero(np.isin(self._codes[rule.column], rule.groups))
        return self._best_of_columns(rows, rule.column)

    def _best_of_columns(
        self, rows: Indices | slice, barred: int | None
    ) -> list[tuple[float, Rule]]:
        """Each of the best columns' best condition, by its excess loss in standard errors."""
        n_columns, width = len(self._codes), self._width
        cells = (self._codes[:, rows] + width * np.arange(n_columns)[:, None]).ravel()
        terms = [None, *(np.tile(term[rows], n_columns) for term in self._terms)]
        sums = np.array([np.bincount(cells, term, n_columns * width) for term in terms])
        sums = sums.reshape(len(terms), n_columns, width)
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = np.where(self._is_group, np.minimum(sums[2], sums[3]) / sums[4], np.nan)
            places = np.where(self._has_levels[:, None], -rates, np.arange(width))
            order = np.argsort(places, kind="stable")
            sums = np.take_along_axis(sums[:4], order[None], axis=2)
            totals = sums.cumsum(axis=2)
            counts, squares, *excess = totals[..., self._last] - (totals - sums)[..., self._first]
            gains = np.minimum(*excess) / np.sqrt(squares)
        gains[~(self._allowed & (counts >= self._fewest) & (squares > 0))] = 0
        if barred is not None:
            gains[barred] = 0
        found = []
        for column in np.argsort(-gains.max(axis=1), kind="stable")[:_STARTS].tolist():
            run = gains[column].argmax()
            groups = order[column, self._first[run] : self._last[run] + 1].tolist()
            found.append((float(gains[column, run]), Rule(column, groups)))
        return [one for one in found if one[0] > 0]
