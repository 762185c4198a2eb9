"""A model's scores on its rows, with intervals, for every method that states them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from interpret_core.display.numbers import interval_text, number
from interpret_core.display.sections import Table
from interpret_core.errors import InputError
from interpret_core.metrics import skill
from interpret_core.metrics.base import within_range
from interpret_core.metrics.words import as_read, interval_as_read, is_loss, metric_words
from interpret_core.notices import Notice
from interpret_core.planning.intervals import score_interval
from interpret_core.planning.results import Schema
from interpret_core.planning.scoring import Scoring
from interpret_core.types import Floats, Indices

# A row decides a score if it holds most of its variance, and leaving it out moves it this far.
_OF_LOSS, _OF_OTHERS = 0.2, 0.05
# So do a few rows, if they hold nearly all of it: each probability of 0 adds 36 to a log loss.
_FEW_ROWS, _FEW_SHARE, _NEARLY_ALL = 5, 0.02, 0.9
_EXACT_SKILL = 1 - 1e-6


class Score(Schema):
    metric: str
    value: float
    ci: tuple[float, float] | None
    """A 95% interval for `value`, from the sampling of rows."""
    constant: float | None
    """The score of always predicting the target's mean or quantile, or the classes' shares."""


def measure_scores(scoring: Scoring) -> list[Score]:
    return [
        Score(
            metric=metric,
            value=within_range(metric, scores.values[0]),
            ci=score_interval(scores, scoring.truth.shares, metric),
            constant=scoring.scorer.of_constant(scoring.truth, metric),
        )
        for metric, scores in zip(scoring.metrics, scoring.baseline, strict=True)
    ]


def one_row_notices(scoring: Scoring) -> Iterator[Notice]:
    """Warn of the first metric whose score hangs on a single row, or on a few."""
    for place, (metric, scores) in enumerate(zip(scoring.metrics, scoring.baseline, strict=True)):
        if scores.influence is None:
            continue
        truth, value = scoring.truth, float(scores.values[0])
        variances = (truth.shares * (scores.influence[0] - truth.mean(scores.influence[0]))) ** 2
        if not len(rows := _deciding(variances)):
            continue
        without = _score_without(scoring, rows, place)
        far = _OF_LOSS * abs(value) if is_loss(metric) else _OF_OTHERS
        constant = scoring.scorer.of_constant(truth, metric)
        if len(rows) > 1 and is_loss(metric):  # a very good model's loss is always in a few rows
            far = max(far, _OF_LOSS * abs(constant or 0))
        is_exact = skill(metric, value, constant) > _EXACT_SKILL
        if without is not None and abs(without - value) > far and not is_exact:
            *others, last = sorted(scoring.study.data.rows[rows].tolist())
            subject, which, them = "One row decides", f"row {last}", "that row"
            if others:
                subject, them = f"{len(rows)} rows decide", "those rows"
                which = f"rows {', '.join(map(str, others))} and {last}"
            message = (
                f"{subject} the score: the {metric_words(metric)} is "
                f"{number(as_read(metric, value))}, and {number(as_read(metric, without))} without "
                f"{which} (counted from 0). Check {them}, and do not rely on the interval."
            )
            yield Notice(code="one_row_decides", message=message, features=[])
            return


def _deciding(variances: Floats) -> Indices:
    """The one row that holds most of the variance, or the few that hold nearly all, or none."""
    most = max(min(_FEW_ROWS, int(_FEW_SHARE * len(variances))), 1)
    rows = np.argpartition(variances, -most)[-most:]
    rows = rows[np.argsort(-variances[rows])]
    needed = np.where(np.arange(most), _NEARLY_ALL, 0.5) * variances.sum()
    suffice = variances[rows].cumsum() > needed
    return rows[: suffice.argmax() + 1 if suffice.any() else 0]


def _score_without(scoring: Scoring, rows: Indices, metric: int) -> float | None:
    truth, scorer = scoring.truth, scoring.scorer
    shares = truth.shares.copy()
    shares[rows] = 0
    if not shares.any():
        return None
    answers = scoring.answers(None)
    try:
        return float(
            scorer(replace(truth, shares=shares / shares.sum()), answers)[metric].values[0]
        )
    except InputError:  # it may be the only row of its class
        return None


def score_table(scores: Sequence[Score]) -> Table:
    rows = [
        [
            metric_words(one.metric, capital=True) + " (less is better)" * is_loss(one.metric),
            number(as_read(one.metric, one.value), digits=4),
            interval_text(interval_as_read(one.metric, one.ci), 4),
            "" if one.constant is None else number(as_read(one.metric, one.constant), digits=4),
        ]
        for one in scores
    ]
    return Table(["Metric", "Model", "95% interval", "Constant"], rows)
