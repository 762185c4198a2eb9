"""A detector of outliers, which is explained on its score."""

from collections.abc import Iterator
from typing import Any

from interpret_core.errors import InputError
from interpret_core.models.info import ModelOptions
from interpret_core.models.predictor import ANOMALY_SCORE, Loss, OwnAnswer, Predictor
from interpret_core.notices import Notice
from interpret_core.types import Estimator, Floats, Response


class OutlierPredictor(Predictor):
    library = "sklearn"
    loss = Loss("anomaly")

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        if not hasattr(estimator, "decision_function"):
            raise InputError(
                "unsupported_model",
                f"The {self.name} scores only the rows that it was fitted on. "
                "Fit it with novelty=True.",
            )
        self.features = [str(name) for name in getattr(estimator, "feature_names_in_", ())] or None
        self.n_features = getattr(estimator, "n_features_in_", None)

    def predict(self, inputs: Any, response: Response) -> Any:
        return self.estimator.decision_function(inputs)

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        return OwnAnswer("prediction", whole.decision_function(inputs)[:, None])

    def notices(self) -> Iterator[Notice]:
        yield ANOMALY_SCORE
