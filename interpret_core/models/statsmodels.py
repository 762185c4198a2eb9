"""A fitted model of statsmodels."""

import sys
from typing import Any

import numpy as np

from interpret_core.errors import InputError
from interpret_core.models.columns import Columns, Origin
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import named_link
from interpret_core.models.portable.regressions import Regression
from interpret_core.models.predictor import Loss, OwnAnswer, Predictor, both_classes
from interpret_core.types import Array, Estimator, Floats, Response


class StatsmodelsPredictor(Predictor):
    library = "statsmodels"

    def __init__(self, estimator: Estimator, options: ModelOptions) -> None:
        super().__init__(estimator, options)
        if not hasattr(estimator, "model"):
            raise InputError(
                "unfitted_model",
                f"The {self.name} is not fitted. Pass the results that its fit method returns.",
            )
        self._regression = own = Regression(estimator)
        self.name, self.classes = own.name, own.classes
        # Without names, the caller's rows decide, since they may hold the column of ones or not.
        if own.features:
            self.features = [str(name) for name in own.features]
            self.n_features = own.n_features
        self.link = named_link(own.link, len(own.classes or ()))
        self.loss = Loss(own.loss[0], tuple(own.loss[1]))
        if own.classes:
            self.scales = ["probability", "raw"] if self.link else ["probability"]

    def predict(self, inputs: Any, response: Response) -> Any:
        values = self._regression.predict(inputs, raw=response == "raw")
        if response in ("prediction", "raw"):
            return values
        probabilities = both_classes(values)
        return probabilities if response == "probability" else self.labels_from(probabilities)

    def labels_from(self, probabilities: Array) -> Array:
        return np.asarray(probabilities.argmax(axis=1))

    def ask_as_owner(self, whole: Estimator, inputs: Any, offset: Floats | None) -> OwnAnswer:
        response: Response = "probability" if self.classes else "prediction"
        return OwnAnswer(response, self.respond(inputs, [response])[response])

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        for name, origin in zip(self._regression.features or (), origins, strict=False):
            if name in self._regression.levels:
                found.add_levels(origin, self._regression.levels[name])

    @property
    def versions(self) -> dict[str, str]:
        return {self.library: sys.modules[self.library].__version__}
