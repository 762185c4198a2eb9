"""A model that a child answers for, behind the library's interface."""

from collections.abc import Callable, Collection, Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, model_validator

from interpret_core.errors import InputError
from interpret_core.models.columns import Columns, Origin
from interpret_core.models.info import ModelOptions
from interpret_core.models.link import named_link
from interpret_core.models.predictor import ANOMALY_SCORE, Loss, Predictor
from interpret_core.notices import Notice
from interpret_core.types import Array, Predictions, Response

_Word = Annotated[str, Field(max_length=1000)]
_Count = Annotated[int, Field(ge=1, le=100_000)]
_LossName = Literal["", "anomaly", "gamma", "median", "poisson", "quantile", "rank", "tweedie"]


class Description(BaseModel):
    """What a child says of its model, held to bounds since the model may have written it."""

    name: _Word
    features: list[_Word] | None
    n_features: _Count
    classes: Annotated[list[bool | int | FiniteFloat | _Word], Field(max_length=100_000)] | None
    scales: list[Literal["probability", "raw"]]
    n_outputs: _Count
    loss: tuple[_LossName, list[FiniteFloat]]
    link: _Word | None
    levels: dict[NonNegativeInt, list[bool | int | float | str | None]]
    text: list[NonNegativeInt]
    spelt: list[NonNegativeInt]
    coded: list[NonNegativeInt]
    versions: dict[Literal["catboost", "lightgbm", "scikit-learn", "statsmodels", "xgboost"], _Word]

    @model_validator(mode="after")
    def _names_its_own_columns(self) -> Self:
        positions = [*self.levels, *self.text, *self.spelt, *self.coded]
        is_named = self.features is None or len(self.features) == self.n_features
        if not is_named or max(positions, default=0) >= self.n_features:
            raise ValueError("the columns do not add up")
        return self


class SandboxPredictor(Predictor):
    """`ask` takes rows and the names of responses, and gives an array for each."""

    def __init__(
        self, described: Description, ask: Callable[[Any, list[str]], dict[str, Array]]
    ) -> None:
        super().__init__(None, ModelOptions())
        self._described, self._ask = described, ask
        self.name, self.classes, self.scales = described.name, described.classes, described.scales
        self.features, self.n_features = described.features, described.n_features
        self.n_outputs = described.n_outputs
        self.loss = Loss(described.loss[0], tuple(described.loss[1]))
        self.link = named_link(described.link, len(described.classes or ()))

    def predict(self, inputs: Any, response: Response) -> Any:
        return self.respond(inputs, [response])[response]

    def respond(self, inputs: Any, responses: Collection[Response]) -> Predictions:
        """Ask for all responses in one request, so that a pipeline's steps run once."""
        given = self._ask(inputs, list(responses))
        answers: Predictions = {}
        for response in responses:
            values = given[response]
            if len(values) != len(inputs):
                raise InputError(
                    "prediction_failed",
                    f"The {self.name} gave {response} values of the shape {values.shape} for "
                    f"{len(inputs):,} rows. It must give one answer for each row.",
                )
            answers[response] = values.reshape(len(values), -1)
        n_classes = len(self.classes or ())
        if "label" in answers:
            is_known = np.isin(answers["label"], range(n_classes))
            answers["label"] = np.where(is_known, answers["label"], -1).astype(np.intp)
        if "raw" in answers and n_classes == answers["raw"].shape[1] == 2:
            answers["raw"] = np.diff(answers["raw"])  # only their difference is the log-odds
        return answers

    def find_columns(self, origins: list[Origin], found: Columns) -> None:
        described = self._described
        for position, levels in described.levels.items():
            found.add_levels(origins[position], levels)
        for position in (*described.spelt, *described.coded):
            found.add_levels(origins[position], typed=position in described.coded)
        found.spelt.update(described.spelt)
        found.text.update(described.text)
        found.gapless_text.update(described.text)

    def notices(self) -> Iterator[Notice]:
        if self.loss.name == "anomaly":
            yield ANOMALY_SCORE

    @property
    def versions(self) -> dict[str, str]:
        return dict[Any, str](self._described.versions)
