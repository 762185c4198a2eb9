"""A model server behind the library's interface to a model."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.models.info import ModelOptions
from interpret_core.models.model import Model
from interpret_core.models.predictor import Predictor, both_classes
from interpret_core.types import Floats, Predictions, Response
from paribus_worker.runtimes.endpoints.answers import Form

Ask = Callable[[pd.DataFrame], Floats]


class ServerPredictor(Predictor):
    def __init__(self, options: ModelOptions, form: Form, ask: Ask | None) -> None:
        super().__init__(None, options)
        self.name, self._form, self._ask = "model server", form, ask
        self.features, self.classes = options.features, options.classes
        self.n_outputs = form.width if form.kind == "numbers" else 1
        self.scales = ["probability"] if form.kind == "probabilities" else []

    def predict(self, inputs: Any, response: Response) -> Any:
        return self.respond(inputs, [response])[response]

    def respond(self, inputs: Any, responses: Collection[Response]) -> Predictions:
        """One request gives both labels and probabilities."""
        assert self._ask, "only a job connects to a server"
        numbers = labels = self._ask(inputs)
        if self.scales:
            numbers = both_classes(numbers[:, : self._form.width])
            labels = labels[:, -1:] if self._form.labels else numbers.argmax(axis=1)[:, None]
        return {one: labels.astype(np.intp) if one == "label" else numbers for one in responses}


def connected(options: ModelOptions, form: Form, ask: Ask) -> Model:
    return Model(ServerPredictor(options, form, ask), options)


def described(options: ModelOptions) -> Model:
    """Describe a server from its record. Only rows show what it gives, so the usual is assumed."""
    form = Form("probabilities" if options.classes else "numbers", 1)
    return Model(ServerPredictor(options, form, None), options)
