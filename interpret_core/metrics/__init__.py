"""Metrics under scikit-learn's scorer names."""

from collections.abc import Sequence

import numpy as np

from interpret_core.errors import InputError, listing, suggestion
from interpret_core.metrics.base import Metric, Scores, Truth, skill
from interpret_core.metrics.labels import LABEL_METRICS
from interpret_core.metrics.own_losses import NAMES, is_own_loss, metric_advice, own_loss
from interpret_core.metrics.probabilities import PROBABILITY_METRICS
from interpret_core.metrics.regression import REGRESSION_METRICS
from interpret_core.models.info import ModelInfo
from interpret_core.types import Predictions, Response

__all__ = ["CLASSIFICATION_METRICS", "REGRESSION_METRICS", "Scorer", "Scores", "Truth", "skill"]

CLASSIFICATION_METRICS = PROBABILITY_METRICS | LABEL_METRICS


class Scorer:
    """The metrics of a request. Making one refuses those that do not suit the model."""

    def __init__(self, names: Sequence[str] | None, info: ModelInfo, has_positive: bool) -> None:
        if not (names or info.default_metrics):
            raise InputError("metric_required", no_default_metric(info))
        self._info = info
        self._metrics = {name: _find(name, info) for name in names or info.default_metrics}
        self._response = {name: _response(name, m, info) for name, m in self._metrics.items()}
        for name, metric in self._metrics.items():
            if metric.needs_positive_class and not has_positive:
                averaged = [
                    other for other in CLASSIFICATION_METRICS if other.startswith(f"{name}_")
                ]
                raise InputError(
                    "invalid_metric",
                    f"{name!r} scores one class, and the model has {len(info.classes or [])}. Set "
                    f"'positive_class', or use an average: {listing(averaged or ['f1_macro'])}.",
                )
        self.names = list(self._metrics)
        self.ranks = any(metric.ranks for metric in self._metrics.values())
        self.responses = frozenset(self._response.values())

    def __call__(self, truth: Truth, predictions: Predictions) -> list[Scores]:
        """Score predictions of shape (sets, rows, outputs) with each metric."""
        return [
            metric.compute(truth, predictions[self._response[name]])
            for name, metric in self._metrics.items()
        ]

    def of_constant(self, truth: Truth, name: str) -> float | None:
        """The score of ignoring every feature, or None if there is no such score."""
        if (scores := self.constant_scores(truth, name)) is None:
            return None
        value = float(scores.values[0])
        # A loss has the target's units. Only the other metrics are zero but for rounding.
        return (value if name.startswith("neg_") else round(value, 12)) + 0.0

    def constant_scores(self, truth: Truth, name: str) -> Scores | None:
        """The best constant's score, with each row's influence on it."""
        metric, info, response = self._metrics[name], self._info, self._response[name]
        answer = truth.shares @ truth.outcomes
        if quantiles := metric.quantiles or (info.statistic == "quantile" and info.quantiles):
            answer = np.array([*map(truth.quantile, truth.y.T, quantiles)])
        elif info.statistic != "mean" and not metric.ranks:
            return None
        elif response == "label":
            answer = np.array([answer.argmax()])
        elif response == "raw" and len(answer) == 2:
            answer = answer[1:]
        try:
            return metric.compute(truth, np.tile(answer, (1, len(truth.y), 1)))
        except InputError:  # some metrics are not defined for a constant
            return None


def no_default_metric(info: ModelInfo) -> str:
    predicts = {"rank": "an order", "expectile": "an expectile", "survival": "survival"}
    reason = f"This {info.estimator} has a loss of its own"
    if info.statistic in predicts:
        reason = f"This {info.estimator} predicts {predicts[info.statistic]}, not a mean"
    return f"{reason}, so no metric scores it by default. {metric_advice(info)}"


def _find(name: str, info: ModelInfo) -> Metric:
    is_regressor = info.task == "regression"
    suitable = REGRESSION_METRICS if is_regressor else CLASSIFICATION_METRICS
    if name in suitable:
        return suitable[name]
    if is_regressor and is_own_loss(name):
        return own_loss(name, info)
    if name in REGRESSION_METRICS or name in CLASSIFICATION_METRICS or is_own_loss(name):
        raise InputError(
            "invalid_metric",
            f"{name!r} is a metric for {'classification' if is_regressor else 'regression'}, but "
            f"the model is a {'regressor' if is_regressor else 'classifier'}. "
            f"Choose from {listing(suitable)}.",
        )
    known = [*suitable, *(NAMES if is_regressor else ())]
    raise InputError("invalid_metric", f"There is no metric {name!r}. {suggestion(name, known)}")


def _response(name: str, metric: Metric, info: ModelInfo) -> Response:
    for response in metric.responses:
        if response in ("prediction", "label") or response in info.abilities:
            return response
    raise InputError(
        "invalid_metric",
        f"{name!r} needs probabilities, which this {info.estimator} does not give. "
        "Use a metric of predicted classes, such as 'accuracy'.",
    )
