"""Rates by the groups of a protected column, and the features that stand in for it."""

from collections.abc import Iterable
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtri

from interpret_core.methods.performance.groups import Groups, Measure
from interpret_core.methods.performance.schemas import Fairness, GroupRates, Proxy
from interpret_core.planning.intervals import Z_95, share_interval
from interpret_core.types import Floats, Indices

_LEAST_STRENGTH, _FALSE_ALARMS = 0.4, 0.01
FOUR_FIFTHS, _SURE_RATIO = 0.8, 0.9


def fairness(groups: Groups, measures: Iterable[Measure]) -> list[Fairness]:
    found: list[Fairness] = []
    for one in measures:
        rates = _compare(groups, one)
        if one.is_opposite:
            found[-1] = found[-1].model_copy(update={"opposite": rates})
        else:
            found.append(Fairness(**dict(rates)))
    return found


def is_unequal(ratio: Any, upper_end: Any = 0) -> Any:
    """Whether a ratio of two rates breaks the four-fifths rule, by more than chance explains."""
    return (ratio < FOUR_FIFTHS) & (upper_end < _SURE_RATIO)


def _compare(groups: Groups, measured: Measure) -> GroupRates:
    names, codes = groups.names, groups.codes
    measure, outcome, values, shares, _ = measured
    weights = np.bincount(codes, shares, len(names))
    counted = np.flatnonzero(weights)

    def sums(terms: Floats) -> Floats:
        return np.bincount(codes, terms, len(names))[counted]

    rates, n_effective = np.zeros(len(names)), weights[counted] ** 2 / sums(shares**2)
    rates[counted] = own = sums(shares * values) / weights[counted]

    def bounds(z: float) -> tuple[Floats, Floats]:
        if values.dtype == bool:
            return share_interval(own, n_effective, z)
        squares = (values - rates[codes]) ** 2
        variance = sums(shares**2 * squares) / weights[counted] ** 2
        # A few rows do not show their own spread.
        variance = np.maximum(variance, (n_effective < 30) * (shares @ squares) / n_effective)
        low = own - z * np.sqrt(variance)
        least = max(values.min(), 1e-9 * own.min()) if measure.endswith("ratio") else values.min()
        return low.clip(least), (2 * own - low).clip(max=values.max())

    kept = [names[i] for i in counted]
    fields: dict[str, Any] = dict.fromkeys(["value", "ci", "surest"])
    if len(kept) > 1 and (own.any() or not measure.endswith("ratio")):
        widest = _least_ratio if measure.endswith("ratio") else _greatest_difference
        value, ci, pair = widest(own, *bounds(-ndtri(0.025 / comb(len(kept), 2))))
        lower, higher = sorted(np.unravel_index(pair, (len(kept),) * 2), key=lambda i: own[i])
        fields = {"value": value, "ci": ci, "surest": (kept[lower], kept[higher])}
    intervals = zip(*bounds(Z_95), strict=True)
    return GroupRates(
        column=groups.column,
        measure=measure,
        outcome=outcome,
        groups=dict.fromkeys(names) | dict(zip(kept, own.tolist(), strict=True)),
        intervals=dict.fromkeys(names) | dict(zip(kept, intervals, strict=True)),
        rows=dict(zip(names, np.bincount(codes[shares > 0], None, len(names)), strict=True)),
        **fields,
    )


def _least_ratio(rates: Floats, low: Floats, high: Floats) -> tuple[float, Any, int]:
    """Give the least ratio, its interval, and the place of the pair whose gap is the surest.

    Each pair's interval follows from those of its two rates, by Zou and Donner's method.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios, down, up = rates[:, None] / rates, np.log(rates / low), np.log(high / rates)
        lows = np.where(ratios > 0, ratios / np.exp(np.hypot(down[:, None], up)), 0)
        highs = ratios * np.exp(np.hypot(up[:, None], down))
        highs = np.where(ratios > 0, highs, high[:, None] / low)
    unusable = np.eye(len(rates), dtype=bool) | (rates == 0)
    lows[unusable] = highs[unusable] = np.inf
    # A sure but small gap between two large groups must not hide one that breaks the rule.
    unequal = is_unequal(ratios, highs)
    pair = np.where(unequal, highs, np.inf).argmin() if unequal.any() else highs.argmin()
    return rates.min() / rates.max(), (lows.min(), min(highs.min(), 1)), int(pair)


def _greatest_difference(rates: Floats, low: Floats, high: Floats) -> tuple[float, Any, int]:
    differences, down, up = rates[:, None] - rates, rates - low, high - rates
    np.fill_diagonal(differences, -np.inf)
    lows = differences - np.hypot(down[:, None], up)
    highs = differences + np.hypot(up[:, None], down)
    return differences.max(), (max(lows.max(), 0), highs.max()), int(lows.argmax())


def proxies(groups: Groups, features: Iterable[tuple[str, Indices]], shares: Floats) -> list[Proxy]:
    """Find the proxies, strongest first. A feature comes as its name and each row's group."""
    rows = np.flatnonzero(shares)
    protected, shares = groups.codes[rows], shares[rows]
    tested = [(name, *_strength(codes[rows], protected, shares)) for name, codes in features]
    return [
        Proxy(column=groups.column, feature=name, strength=strength)
        for name, strength, by_chance in sorted(tested, key=lambda one: -one[1])
        if strength >= _LEAST_STRENGTH and by_chance * len(tested) < _FALSE_ALARMS
    ]


def _strength(codes: Indices, protected: Indices, shares: Floats) -> tuple[float, float]:
    """The root of Goodman and Kruskal's tau less what chance gives, and its p-value."""
    codes, n_groups = pd.factorize(codes)[0], protected.max() + 1
    cells, distinct = pd.factorize(codes * n_groups + protected)
    weights, by_group = np.bincount(codes, shares), np.bincount(protected, shares)
    alike, alone = by_group @ by_group, shares @ shares
    n_left = 1 / alone - len(weights)
    if len(weights) < 2 or n_left < 1 or np.count_nonzero(by_group) < 2:
        return 0, 1
    alike_within = (np.bincount(cells, shares) ** 2 / weights[distinct // n_groups]).sum()
    tau = np.clip((alike_within - alike) / (1 - alike), 0, 1 - 1e-15)
    chance = ((np.bincount(codes, shares**2) / weights).sum() - alone) / (1 - alone)
    by_chance = fdtrc(len(weights) - 1, n_left, tau / chance * (1 - chance) / (1 - tau))
    return float(np.sqrt(max(tau - chance, 0) / (1 - chance))), float(by_chance)
