"""A fitted model of statsmodels, which is read as the library reads it."""

from __future__ import annotations

from typing import Any

import numpy as np

from interpret_core.models.portable.regressions import Regression

from .subject import Subject


class Statsmodels(Subject):
    def find_columns(self) -> None:
        self._regression = own = Regression(self.model)
        self.name, self.levels = own.name, own.levels
        self.features, self.n_features = own.features, own.n_features

    def find_answers(self) -> None:
        own = self._regression
        self.classes, self.link, self.loss = own.classes, own.link, own.loss
        if own.classes:
            self.scales = ["probability", "raw"] if own.link else ["probability"]

    def respond(self, inputs: Any, responses: list[str]) -> dict[str, Any]:
        answers = {"raw": self._regression.predict(inputs, raw=True)} if "raw" in responses else {}
        if set(responses) == {"raw"}:
            return answers
        values = self._regression.predict(inputs)
        if not self.classes:
            return {**answers, "prediction": values}
        values = np.column_stack([1 - values, values]) if values.ndim == 1 else values
        return {**answers, "probability": values, "label": values.argmax(axis=1)}
