"""The same metrics on both tables, for rows that are alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.data.rows import Data
from interpret_core.errors import InputError
from interpret_core.methods.drift.schemas import ScoreDrift
from interpret_core.planning.intervals import critical_value
from interpret_core.planning.labelled import Labelling
from interpret_core.planning.scope import about
from interpret_core.planning.scoring import Scoring
from interpret_core.planning.study import Study
from interpret_core.types import Floats

# A table that keeps fewer rows than this, once the unlike ones are set aside, has no match.
_FEWEST_ALIKE = 20
# Fewer rows than this can miss a skewed tail, and then show too little spread.
_FEW_ROWS = 200


class Estimate(NamedTuple):
    value: float
    # The variance that the sampling of rows gives the value.
    variance: float | None = None
    n_rows: int = 0
    constant: float | None = None


def estimate(value: float, influence: Floats | None, shares: Floats) -> Estimate:
    n_rows = int(np.count_nonzero(shares))
    if influence is None:
        return Estimate(value, None, n_rows)
    terms = shares * (influence - influence @ shares)
    return Estimate(value, float(terms @ terms) * n_rows / max(n_rows - 1, 1), n_rows)


def weightings(dataset: Data, reference: Data) -> list[tuple[Floats, Floats]]:
    """Give the rows' shares in both tables, and then equal shares if only one has weights.

    Weights on one side may correct its sampling, or may have been forgotten on the other.
    A claim must hold either way.
    """
    given = dataset.shares, reference.shares
    if (dataset.weights is None) == (reference.weights is None):
        return [given]
    ours, theirs = (np.sign(shares) / np.count_nonzero(shares) for shares in given)
    return [given, (ours, theirs)]


def difference_interval(pairs: Sequence[Sequence[Estimate]]) -> tuple[float, float] | None:
    """A 95% interval for two independent samples, which covers each of the `weightings`."""
    ends = []
    for ours, theirs in pairs:
        if ours.variance is None or theirs.variance is None:
            return None
        both = sorted([(ours.n_rows, ours.variance), (theirs.n_rows, theirs.variance)])
        (n, of_smaller), (m, of_larger) = both
        if n < min(m, _FEW_ROWS):
            of_smaller = max(of_smaller, of_larger * m / n)
        half = critical_value(n) * (of_smaller + of_larger) ** 0.5
        ends += [ours.value - theirs.value - half, ours.value - theirs.value + half]
    return min(ends), max(ends)


def score_drifts(
    study: Study, metrics: Sequence[str], threshold: float | None
) -> Iterator[ScoreDrift]:
    other = study.others["reference"]
    dataset, reference = (Scoring(one, metrics, threshold=threshold) for one in (study, other))
    ours = _scores(dataset, study.data.shares)
    with about("reference"):
        theirs = _scores(reference, other.data.shares)
    factors = _like_for_like(study, other) if ours and theirs else None
    is_plain = not factors and len(weightings(study.data, other.data)) == 1
    for metric in metrics if ours or theirs else ():
        pairs = [[ours[metric], theirs[metric]]] if ours and theirs else []
        if pairs and not is_plain:
            pairs = _pairs(dataset, reference, metric, factors)
        now, then = pairs[0] if pairs else (ours.get(metric), theirs.get(metric))
        yield ScoreDrift(
            metric=metric,
            dataset=now.value if now else None,
            reference=then.value if then else None,
            change=now.value - then.value if now and then and pairs else None,
            ci=difference_interval(pairs) if pairs else None,
            constant=then.constant if then else None,
            matched=bool(pairs and factors),
        )


def period_scores(
    study: Study, metrics: Sequence[str], threshold: float | None
) -> Iterator[ScoreDrift]:
    """A metric may be undefined in one period, as AUC is where all rows have one class."""
    for metric in metrics:
        try:
            yield from score_drifts(study, [metric], threshold)
        except InputError as error:
            if error.code != "undefined_metric":
                raise
            yield ScoreDrift(
                metric=metric, dataset=None, reference=None, change=None, ci=None, constant=None
            )


def _like_for_like(*studies: Study) -> list[Floats] | None:
    """Factors for the weights of each table's rows, if targets depend on predictions in either.

    They thin out each table wherever the other is less likely to have a target.
    """
    tables = [Labelling(study) for study in studies]
    if not any(one.is_selective for one in tables):
        return None
    factors = []
    for one, other in (tables, tables[::-1]):
        own, theirs = one.chances(one.predictions), other.chances(one.predictions)
        factors.append(np.minimum(own, theirs) / np.where(own > 0, own, 1))
    return factors


def _pairs(
    dataset: Scoring, reference: Scoring, metric: str, factors: list[Floats] | None
) -> list[list[Estimate]]:
    """Both tables' scores for each weighting. It is empty if the tables have no rows alike."""
    pairs = []
    for both in weightings(dataset.study.data, reference.study.data):
        pair = []
        for scoring, shares, factor in zip(
            (dataset, reference), both, factors or (1, 1), strict=True
        ):
            assert scoring.study.data.y is not None
            scored = shares * has_target(scoring.study.data.y)
            fewest = min(_FEWEST_ALIKE, int(np.count_nonzero(scored)))
            if np.count_nonzero(scored * factor) < fewest:
                return []
            try:
                pair.append(_scores(replace(scoring, metrics=[metric]), shares * factor)[metric])
            except InputError:  # the rows that are left may all have one class
                return []
        pairs.append(pair)
    return pairs


def _scores(scoring: Scoring, shares: Floats) -> dict[str, Estimate]:
    """Score the rows that have a target. The latest rows often have none yet."""
    y = scoring.study.data.y
    if not scoring.metrics or y is None or np.count_nonzero(shares[has_target(y)]) < 2:
        return {}
    rows, scorer = np.flatnonzero(has_target(y) & (shares > 0)), scoring.scorer
    truth = replace(scoring.study.truth(rows), shares=shares[rows] / shares[rows].sum())
    found = scorer(truth, {name: values[:, rows] for name, values in scoring.answers(None).items()})
    return {
        metric: estimate(
            float(values[0]), None if influence is None else influence[0], truth.shares
        )._replace(constant=scorer.of_constant(truth, metric))
        for metric, (values, influence) in zip(scoring.metrics, found, strict=True)
    }
