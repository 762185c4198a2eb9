"""Metrics under scikit-learn's scorer names."""

from collections.abc import Sequence

from interpret_core.errors import InputError, listing, suggestion
from interpret_core.estimators.describe import ModelInfo
from interpret_core.metrics.base import Metric, Scores, Truth
from interpret_core.metrics.labels import LABEL_METRICS
from interpret_core.metrics.probabilities import PROBABILITY_METRICS
from interpret_core.metrics.regression import REGRESSION_METRICS
from interpret_core.types import Predictions, Response

__all__ = ["CLASSIFICATION_METRICS", "REGRESSION_METRICS", "Scorer", "Scores", "Truth"]

CLASSIFICATION_METRICS = PROBABILITY_METRICS | LABEL_METRICS


class Scorer:
    """The metrics of a request. Making one refuses those that do not suit the model."""

    def __init__(self, names: Sequence[str] | None, info: ModelInfo, has_positive: bool) -> None:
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


def _find(name: str, info: ModelInfo) -> Metric:
    is_regressor = info.task == "regression"
    suitable = REGRESSION_METRICS if is_regressor else CLASSIFICATION_METRICS
    if name in suitable:
        return suitable[name]
    if name in REGRESSION_METRICS or name in CLASSIFICATION_METRICS:
        raise InputError(
            "invalid_metric",
            f"{name!r} is a metric for {'classification' if is_regressor else 'regression'}, but "
            f"the model is a {'regressor' if is_regressor else 'classifier'}. "
            f"Choose from {listing(suitable)}.",
        )
    raise InputError("invalid_metric", f"There is no metric {name!r}. {suggestion(name, suitable)}")


def _response(name: str, metric: Metric, info: ModelInfo) -> Response:
    for response in metric.responses:
        if response in ("prediction", "label") or response in info.abilities:
            return response
    raise InputError(
        "invalid_metric",
        f"{name!r} needs probabilities, which this {info.estimator} does not give. "
        "Use a metric of predicted classes, such as 'accuracy'.",
    )
