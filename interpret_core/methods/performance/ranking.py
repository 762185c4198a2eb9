"""How well a classifier sorts the rows, and what each cut-off would do."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import floor, isnan, log10

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.methods.performance.groups import Groups, wanted_outcome
from interpret_core.methods.performance.schemas import Interval, Ranking, ThresholdRates
from interpret_core.metrics import Scores, Truth
from interpret_core.metrics.probabilities import PROBABILITY_METRICS
from interpret_core.planning.cutoffs import labels_at
from interpret_core.planning.decider import Decider
from interpret_core.planning.intervals import score_interval
from interpret_core.planning.results import Scale
from interpret_core.planning.study import Study
from interpret_core.types import Array, Floats, Indices, Mask

# Cut-offs lie at these quantiles of all rows' scores, and of the scores of each side's rows.
_OF_ALL, _OF_SIDE = np.linspace(0, 1, 101), np.linspace(0, 1, 21)


def ranking(study: Study) -> Ranking | None:
    """It is None without a positive class, without scores, or without rows on both sides."""
    if (scale := _scale(study)) is None:
        return None
    truth, answers = study.truth(), _answers(study, scale)
    is_positive = truth.y == study.positive
    if not (truth.shares[is_positive].any() and truth.shares[~is_positive].any()):
        return None
    found = {
        name: PROBABILITY_METRICS[name].compute(truth, answers[None])
        for name in ("roc_auc", "average_precision")
    }
    found["ks"] = _ks(_own_scores(answers, study), is_positive, truth)
    values = {name: float(one.values.clip(0, 1)[0]) for name, one in found.items()}
    intervals: dict[str, Interval] = {}
    for name, one in found.items():
        ci = score_interval(one, truth.shares, name)
        assert ci
        intervals[name] = ci
    low, high = intervals["roc_auc"]
    return Ranking(
        scale=scale,
        gini=2 * values["roc_auc"] - 1,
        base_rate=truth.shares @ is_positive,
        intervals=intervals | {"gini": (2 * low - 1, 2 * high - 1)},
        **values,
    )


def _scale(study: Study) -> Scale | None:
    scales: tuple[Scale, ...] = () if study.positive is None else ("probability", "raw")
    return next((scale for scale in scales if scale in study.scope.info.abilities), None)


def _answers(study: Study, scale: Scale) -> Array:
    engine = study.start_engine([scale])
    return np.asarray(engine.settle_ties(None, engine.scored(None, [scale]))[scale][0])


def _own_scores(answers: Array, study: Study) -> Array:
    """Two classes share one raw score, which favours the second."""
    positive = study.positive or 0
    return answers[:, positive] if answers.shape[1] > 1 else answers[:, 0] * (2 * positive - 1)


def _ks(scores: Array, is_positive: Mask, truth: Truth) -> Scores:
    """A row's influence is that on the gap at the cut-off where the gap is largest."""
    ranks = np.unique(scores, return_inverse=True)[1]
    share = truth.shares @ is_positive
    signed = np.where(is_positive, 1 / share, -1 / (truth.shares @ ~is_positive))
    gaps = np.bincount(ranks, truth.shares * signed).cumsum()
    widest = np.abs(gaps).argmax()
    is_below = ranks <= widest
    rates = [np.average(is_below[s], weights=truth.shares[s]) for s in (is_positive, ~is_positive)]
    influence = np.sign(gaps[widest]) * signed * (is_below - np.where(is_positive, *rates))
    return Scores(np.abs(gaps[[widest]]), influence[None])


def threshold_table(
    study: Study, decider: Decider, stated: float | None, protected: Sequence[Groups]
) -> list[ThresholdRates]:
    """Give the rates at each cut-off, from the lowest up. The study has all rows."""
    scale, y, shares = _scale(study), study.data.y, study.data.shares
    assert scale
    assert y is not None
    answers = _answers(study, scale)
    scores, is_positive = _own_scores(answers, study), y == study.positive
    sides = [shares * is_positive, shares * (has_target(y) & ~is_positive)]
    if not all(side.any() for side in sides):
        return []
    thresholds = _round_thresholds(scores, shares, sides, scale == "probability")
    if stated is not None and scale == "probability":
        thresholds = np.union1d(thresholds, [stated])
    # A model in single precision is held against a threshold in single precision.
    passed = np.searchsorted(thresholds.astype(scores.dtype), scores, side="right")
    one_group, size = np.zeros(len(scores), np.intp), len(thresholds) + 1
    selected, hits, misses = (
        _split(one_group, passed, own, size)[1][0] for own in (shares, *sides)
    )
    with np.errstate(invalid="ignore"):
        precision = hits / (hits + misses)
    columns = {
        "threshold": thresholds,
        "selected": selected.clip(max=1),
        "precision": precision,
        "recall": hits / hits[0],
        "false_positive_rate": misses / misses[0],
        "lift": precision / precision[0],
    }
    ratios = np.full((2, len(thresholds)), np.nan)
    for groups in protected:
        for least, rates in zip(
            ratios, _rates(groups, passed, shares, size, answers, decider), strict=False
        ):
            if len(rates) > 1:
                with np.errstate(invalid="ignore"):
                    np.fmin(least, rates.min(axis=0) / rates.max(axis=0), out=least)
    columns |= {"selection_ratio": ratios[0], "opposite_selection_ratio": ratios[1]}
    return [
        ThresholdRates.model_validate(
            {k: None if isnan(x) else x for k, x in zip(columns, row, strict=True)}
        )
        for row in np.column_stack(list(columns.values())).tolist()
    ]


def _split(codes: Indices, passed: Indices, shares: Floats, size: int) -> tuple[Floats, Floats]:
    """Each group's weight below each threshold and from it up, as (groups, thresholds)."""
    n_cells = (int(codes.max()) + 1) * size
    cells = np.bincount(codes * size + passed, shares, n_cells).reshape(-1, size)
    return cells.cumsum(axis=1)[:, :-1], cells[:, ::-1].cumsum(axis=1)[:, -2::-1]


def _rates(
    groups: Groups, passed: Indices, shares: Floats, size: int, answers: Array, decider: Decider
) -> Iterator[Floats]:
    """Yield each group's rate of the wanted outcome, and without `favourable` of the others."""
    weights, wanted = groups.sums(shares), wanted_outcome(decider)
    if wanted != decider.positive and not decider.is_binary:
        shares = shares * (labels_at(np.inf, answers, decider.positive or 0)[:, 0] == wanted)
    below, above = _split(groups.codes, passed, shares, size)
    own = [above, below] if wanted == decider.positive else [below]
    for sums in own[: 1 + (decider.favourable is None)]:
        yield sums[weights > 0] / weights[weights > 0, None]


def _round_thresholds(
    scores: Array, shares: Floats, sides: Sequence[Floats], is_probability: bool
) -> Floats:
    """Choose a round number between every two quantiles, or between every two of few scores."""
    marks = np.unique(scores[shares > 0])
    if len(marks) > len(_OF_ALL):
        order = np.argsort(scores)
        wanted = [(shares, _OF_ALL), *((side, _OF_SIDE) for side in sides)]
        places = [
            np.searchsorted(ends := own[order].cumsum(), ends[-1] * at[1:]) for own, at in wanted
        ]
        marks = np.union1d(marks[:1], scores[order[np.concatenate(places)]])
    between = [_roundest(low, high) for low, high in pairwise(marks.tolist())]
    return np.array([0 if is_probability else floor(marks[0]), *between], float)


def _roundest(low: float, high: float) -> float:
    first = -floor(log10(high - low)) - 2
    tried = (round(low / 2 + high / 2, decimals) for decimals in range(first, first + 4))
    return next((one for one in tried if low < one < high), high)
