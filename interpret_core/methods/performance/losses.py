"""Each row's loss, beside the loss that is usual for a row with such a prediction."""

from typing import NamedTuple

import numpy as np

from interpret_core.errors import InputError
from interpret_core.methods.performance.calibration import equal_bins
from interpret_core.metrics import Scorer
from interpret_core.planning.scoring import Scoring
from interpret_core.types import Floats

_PREDICTION_BINS, _WEIGHT_BINS = 10, 4


class Losses(NamedTuple):
    metric: str
    actual: Floats
    # It has the same mean as `actual`.
    expected: Floats


def row_losses(decisions: Scoring) -> Losses | None:
    """Give each row's loss, or None if the model's loss is not a mean over rows, as a ranker's."""
    info, truth, answers = decisions.study.model.info, decisions.truth, decisions.unchanged
    metric = (info.default_metrics or decisions.metrics)[0]
    # Brier's score is bounded, where the log loss of one probability of 0 outweighs all others.
    metric = {"r2": "neg_mean_squared_error", "neg_log_loss": "neg_brier_score"}.get(metric, metric)
    if not metric.startswith(("neg_mean_", "neg_brier", "accuracy")):
        return None
    try:
        (scores,) = Scorer([metric], info, has_positive=True)(truth, answers)
    except InputError:
        return None
    assert scores.influence is not None
    actual = (metric == "accuracy") - scores.influence[0]
    expected = np.ones(len(actual))
    if metric == "neg_brier_score":  # even the true probabilities lose more near one half
        probabilities = answers["probability"][0].astype(float)
        expected = (1 - np.vecdot(probabilities, probabilities)).clip(1e-9)
    elif metric.endswith(("poisson_deviance", "tweedie_deviance")):
        expected = _among_alike(actual, answers["prediction"][0].sum(axis=1), truth.shares)
    scale = truth.mean(actual) / (truth.mean(expected) or 1)
    return Losses(metric, actual, expected * scale)


def _among_alike(losses: Floats, predictions: Floats, shares: Floats) -> Floats:
    """The deviance of a count depends on its mean and its exposure, however good the model."""
    cells = equal_bins(predictions, shares, _PREDICTION_BINS) * _WEIGHT_BINS
    cells += equal_bins(shares, np.ones(len(shares)), _WEIGHT_BINS)
    weights = np.bincount(cells, shares).clip(np.finfo(float).tiny)
    return np.asarray((np.bincount(cells, shares * losses) / weights)[cells])
