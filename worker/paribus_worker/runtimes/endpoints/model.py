"""A model server behind the library's interface to a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.models.predictor import Predictor, both_classes
from interpret_core.types import Array, Floats, Response
from paribus_worker.runtimes.endpoints.answers import Form

Ask = Callable[[pd.DataFrame], Floats]


class ServerPredictor(Predictor):
    def __init__(self, options: ModelOptions, form: Form, ask: Ask | None) -> None:
        super().__init__(None, options)
        self.name, self._ask = "model server", ask
        self.features, self.classes = options.features, options.classes
        self.n_outputs = form.width if form.kind == "numbers" else 1
        self.scales = ["probability"] if form.kind == "probabilities" else []

    def predict(self, inputs: Any, response: Response) -> Any:
        assert self._ask, "only a job connects to a server"
        values = self._ask(inputs)
        if not self.scales:
            return values
        probabilities = both_classes(values)
        return self.labels_from(probabilities) if response == "label" else probabilities

    def labels_from(self, probabilities: Array) -> Array:
        return np.asarray(probabilities.argmax(axis=1))


def connected(options: ModelOptions, form: Form, ask: Ask) -> Model:
    return Model(ServerPredictor(options, form, ask), options)


def described(options: ModelOptions) -> Model:
    """As it was registered. Only rows can show what it gives, so the usual is assumed."""
    form = Form("probabilities" if options.classes else "numbers", 1)
    return Model(ServerPredictor(options, form, None), options)
