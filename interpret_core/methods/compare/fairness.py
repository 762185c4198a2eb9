"""The change in fairness between two models, and who is flipped.

The intervals come from a Bayesian bootstrap of each group's pair of rates. Both models are
measured on the same draws, which pairs them by row.
"""

from collections.abc import Iterator

import numpy as np

from interpret_core.methods.compare.schemas import FairnessChange, GapChange, GroupFlips
from interpret_core.methods.performance.groups import Groups, Measure, measures, wanted_outcome
from interpret_core.planning.decider import Decider
from interpret_core.planning.scoring import Scoring
from interpret_core.types import Floats, Mask

_DRAWS = 2000
# Each pair of decisions counts for this much of a row more, so that a tiny group proves nothing.
_PRIOR_ROWS = 0.25
# Fewer rows than this do not show their own spread.
_FEW_ROWS = 30


def fairness_changes(
    groups: Groups, new: Scoring, old: Scoring, decider: Decider | None, seed: int
) -> list[FairnessChange]:
    found: list[FairnessChange] = []
    for ours, theirs in zip(*(measures(groups, s, decider) for s in (new, old)), strict=True):
        new.study.checkpoint()
        change = _change(groups, ours, theirs, np.random.default_rng([seed, 12]))
        if ours.is_opposite:
            found[-1] = found[-1].model_copy(update={"opposite": change})
        else:
            found.append(FairnessChange(**dict(change)))
    return found


def _change(
    groups: Groups, ours: Measure, theirs: Measure, random: np.random.Generator
) -> GapChange:
    # A ratio of mean predictions must make sense for both models.
    measure = ours.name if ours.name == theirs.name else "mean_prediction_difference"
    is_ratio, shares, weights = measure.endswith("ratio"), ours.shares, groups.sums(ours.shares)
    kept, values = weights > 0, np.array([ours.values, theirs.values])
    rates = np.array([groups.sums(shares * own)[kept] / weights[kept] for own in values])
    model, against = (
        float(_gap(own, is_ratio)) if len(own) > 1 and (own.any() or not is_ratio) else None
        for own in rates
    )
    change = ci = p_value = None
    if model is not None and against is not None:
        change, changes = model - against, np.zeros(1)
        if (values[0] != values[1])[shares > 0].any():
            if values.dtype == bool:
                drawn = _drawn_shares(groups, values, shares, kept, random)
            else:
                drawn = rates[:, None] + _drawn_errors(groups, values, shares, kept, random)
            changes = np.subtract(*_gap(drawn, is_ratio))
        low, high = np.quantile(changes, [0.025, 0.975])
        ci = (min(low, change), max(high, change))
        p_value = float(np.mean(changes >= 0 if is_ratio else changes <= 0))
    names = [name for name, is_kept in zip(groups.names, kept, strict=True) if is_kept]
    return GapChange(
        column=groups.column,
        measure=measure,
        outcome=ours.outcome,
        model=model,
        against=against,
        change=change,
        ci=ci,
        p_value=p_value,
        groups=dict(zip(names, rates.T.tolist(), strict=True)),
    )


def _gap(rates: Floats, is_ratio: bool) -> Floats:
    """The groups lie along the last axis."""
    low, high = rates.min(axis=-1), rates.max(axis=-1)
    return np.asarray(low.clip(0) / high.clip(np.finfo(float).tiny) if is_ratio else high - low)


def _drawn_shares(
    groups: Groups, values: Mask, shares: Floats, kept: Mask, random: np.random.Generator
) -> Floats:
    """Draw the weight of each pair of decisions, and give the rates as (models, draws, groups)."""
    usual = groups.sums(shares**2)[kept] / groups.sums(shares)[kept]
    pairs, cells = 2 * values[0] + values[1], []
    for pair in range(4):
        own = shares * (pairs == pair)
        mean = groups.sums(own)[kept] + _PRIOR_ROWS * usual
        variance = groups.sums(own**2)[kept] + _PRIOR_ROWS * usual**2
        cells.append(random.gamma(mean**2 / variance, variance / mean, (_DRAWS, len(mean))))
    _, only_old, only_new, both = cells
    return np.asarray(np.array([both + only_new, both + only_old]) / np.sum(cells, axis=0))


def _drawn_errors(
    groups: Groups, values: Floats, shares: Floats, kept: Mask, random: np.random.Generator
) -> Floats:
    """Draw normal errors of both models' mean predictions, as (models, draws, groups)."""
    weights = groups.sums(shares)
    within = shares / np.where(kept, weights, 1)[groups.codes]
    errors = np.array([own - groups.sums(within * own)[groups.codes] for own in values])
    own = np.array([[groups.sums(within**2 * a * b)[kept] for a in errors] for b in errors]).T
    inverse_rows = groups.sums(within**2)[kept, None, None]
    own += (inverse_rows > 1 / _FEW_ROWS) * inverse_rows * ((errors * shares) @ errors.T)
    sizes, axes = np.linalg.eigh(own)
    normal = random.normal(size=(_DRAWS, *sizes.shape)) * np.sqrt(sizes.clip(0))
    return np.asarray(np.einsum("gmk,dgk->mdg", axes, normal))


def group_flips(
    groups: Groups, new: Scoring, old: Scoring, decider: Decider
) -> Iterator[GroupFlips]:
    ours, theirs = (decider.decide(one.unchanged)[0] for one in (new, old))
    wanted, differ, shares = wanted_outcome(decider), ours != theirs, new.study.data.shares
    masks = (np.ones(len(ours)), differ, differ & (ours == wanted), differ & (theirs == wanted))
    counts = np.array([groups.sums(mask) for mask in masks], int).T.tolist()
    flipped, weights = groups.sums(shares * differ), groups.sums(shares)
    for k, (n_rows, rows, gained, lost) in enumerate(counts):
        yield GroupFlips(
            column=groups.column,
            level=groups.names[k],
            n_rows=n_rows,
            rows=rows,
            share=flipped[k] / (weights[k] or 1),
            gained=gained,
            lost=lost,
        )
