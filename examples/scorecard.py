"""The family of models that docs/architecture.md adds as an example."""

from typing import Any

import numpy as np

from interpret_core.models.info import ModelOptions
from interpret_core.models.link import Link
from interpret_core.models.predictor import Layer, Network, Predictor
from interpret_core.types import Estimator, Response


class ScorecardPredictor(Predictor):
    library = "scorecards"
    link = Link("identity")
    is_linear = True

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        self.features = list(estimator.points)
        self.n_features = len(self.features)

    def predict(self, inputs: Any, response: Response) -> Any:
        return self.estimator.total(inputs)

    def network(self) -> Network:
        points = np.array(list(self.estimator.points.values()))
        return Network([Layer(points[:, None], np.zeros(1))])
