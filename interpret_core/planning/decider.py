"""Turning predictions into decisions, in the same way for every method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from interpret_core.data.levels import Levels
from interpret_core.models.info import ModelInfo
from interpret_core.planning.cutoffs import labels_at
from interpret_core.planning.rule import DecisionRule
from interpret_core.types import Array, Indices, Label, Predictions, Response


@dataclass(frozen=True)
class Decider:
    """A decision is a position in `outcomes`: a classifier's classes, or `low` and `high`."""

    outcomes: list[Label]
    # The outcome that a row gets from `threshold` up. It is None for several classes and no name.
    positive: int | None
    threshold: float | None
    # The outcome that a person wants. It is None if nobody has said.
    favourable: int | None
    is_classifier: bool

    @classmethod
    def of(cls, params: BaseModel, info: ModelInfo) -> Self | None:
        """`params` have passed `Plan.check`. A regressor without a threshold decides nothing."""
        rule = DecisionRule.of(params)
        if info.classes is None and rule.threshold is None:
            return None
        outcomes: list[Label] = info.classes or ["low", "high"]
        positive, favourable = (
            None if label is None else Levels(outcomes).find(label)
            for label in (rule.positive_class, rule.favourable)
        )
        if positive is None and len(outcomes) == 2:
            positive = 1
        return cls(outcomes, positive, rule.threshold, favourable, info.classes is not None)

    @property
    def response(self) -> Response:
        """What `decide` needs. Without a threshold the model's own labels count, tuned or not."""
        if not self.is_classifier:
            return "prediction"
        return "label" if self.threshold is None else "probability"

    @property
    def unfavourable(self) -> int | None:
        """The outcome that a person does not want, if there is just one."""
        return 1 - self.favourable if self.favourable is not None and self.is_binary else None

    @property
    def is_binary(self) -> bool:
        return len(self.outcomes) == 2

    def decide(self, answers: Predictions) -> Indices:
        """Give each row's decision. Answers of the shape (…, rows, outputs) give (…, rows)."""
        values = answers[self.response]
        if self.threshold is None:
            return values[..., 0]
        if self.is_classifier:
            return labels_at(self.threshold, values, self.positive or 0)[..., 0]
        return (values[..., 0] >= self.threshold).astype(np.intp)

    def actual(self, y: Array) -> Indices:
        """Give the outcome that each row's target stands for. Mask the rows that have none."""
        return y if self.is_classifier else self.decide({"prediction": y})

    def labels(self, decisions: Indices) -> list[Label]:
        return [self.outcomes[position] for position in decisions.tolist()]
