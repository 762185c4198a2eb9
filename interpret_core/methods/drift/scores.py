"""The same metrics on both tables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from interpret_core.data.align import has_target
from interpret_core.methods.drift.schemas import ScoreDrift
from interpret_core.metrics import Scorer
from interpret_core.planning.intervals import critical_value
from interpret_core.planning.scope import about
from interpret_core.planning.study import Study
from interpret_core.types import Floats


class Estimate(NamedTuple):
    value: float
    # Of the value, from the sampling of rows.
    variance: float | None = None
    n_rows: int = 0
    constant: float | None = None


def estimate(value: float, influence: Floats | None, shares: Floats) -> Estimate:
    n_rows = int(np.count_nonzero(shares))
    if influence is None:
        return Estimate(value, None, n_rows)
    terms = shares * (influence - influence @ shares)
    return Estimate(value, float(terms @ terms) * n_rows / max(n_rows - 1, 1), n_rows)


def difference_interval(ours: Estimate, theirs: Estimate) -> tuple[float, float] | None:
    """95%, for two independent samples."""
    if ours.variance is None or theirs.variance is None:
        return None
    half = (
        critical_value(min(ours.n_rows, theirs.n_rows)) * (ours.variance + theirs.variance) ** 0.5
    )
    return ours.value - theirs.value - half, ours.value - theirs.value + half


def score_drifts(study: Study, metrics: Sequence[str]) -> Iterator[ScoreDrift]:
    dataset = _scores(study, metrics)
    with about("reference"):
        reference = _scores(study.others["reference"], metrics)
    for metric in metrics if dataset or reference else ():
        ours, theirs = dataset.get(metric), reference.get(metric)
        yield ScoreDrift(
            metric=metric,
            dataset=ours.value if ours else None,
            reference=theirs.value if theirs else None,
            change=ours.value - theirs.value if ours and theirs else None,
            ci=difference_interval(ours, theirs) if ours and theirs else None,
            constant=theirs.constant if theirs else None,
        )


def _scores(study: Study, metrics: Sequence[str]) -> dict[str, Estimate]:
    """On the rows that have a target. The latest rows often have none yet."""
    y = study.data.y
    if not metrics or y is None or np.count_nonzero(study.data.shares[has_target(y)]) < 2:
        return {}
    rows = np.flatnonzero(has_target(y))
    truth, scorer = study.truth(rows), Scorer(metrics, study.model.info, study.positive is not None)
    engine = study.start_engine(scorer.responses)
    answers = engine.scored(None, scorer.responses)
    if scorer.ranks:
        answers = engine.settle_ties(None, answers)
    found = scorer(truth, {name: values[:, rows] for name, values in answers.items()})
    return {
        metric: estimate(
            float(values[0]), None if influence is None else influence[0], truth.shares
        )._replace(constant=scorer.of_constant(truth, metric))
        for metric, (values, influence) in zip(metrics, found, strict=True)
    }
