"""What a model decides at a threshold, and how often each class is decided rightly."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from interpret_core.engines.base import Change
from interpret_core.methods.performance.schemas import ClassScore
from interpret_core.planning.scoring import Scoring
from interpret_core.types import Predictions, Response


@dataclass
class Decisions(Scoring):
    """Scores whose labels follow the threshold, if there is one."""

    threshold: float | None = None

    @cached_property
    def unchanged(self) -> Predictions:
        """Every response that describes the rows as they are, as (1, rows, outputs)."""
        info = self.study.model.info
        wanted: set[Response] = {"label" if info.classes else "prediction", *self.scorer.responses}
        if "probability" in info.abilities:
            wanted.add("probability")
        answers = self.study.start_engine(wanted).scored(None, wanted)
        if self.scorer.ranks:
            ranked = {name: answers[name] for name in self.scorer.responses}
            answers |= self.engine.settle_ties(None, ranked)
        if info.classes and self.threshold is not None:
            others, positive = answers["probability"].astype(float), self.truth.positive or 0
            selected = answers["probability"][..., positive] >= self.threshold
            others[..., positive] = -1
            answers["label"] = np.where(selected, positive, others.argmax(axis=-1))[..., None]
        return answers

    def answers(self, change: Change | None) -> Predictions:
        assert change is None
        return self.unchanged


def class_scores(decisions: Decisions) -> list[ClassScore]:
    classes, y = decisions.study.model.info.classes, decisions.truth.y
    if not classes:
        return []
    n, labels = len(classes), decisions.unchanged["label"][0, :, 0]
    confusion = np.bincount(y * n + labels, decisions.study.data.weights, n * n).reshape(n, n)
    actual, predicted, rows = confusion.sum(axis=1), confusion.sum(axis=0), np.bincount(y, None, n)
    return [
        ClassScore(
            label=label,
            rows=rows[i],
            precision=confusion[i, i] / predicted[i] if predicted[i] else None,
            recall=confusion[i, i] / actual[i] if actual[i] else None,
            confusion=confusion[i].tolist(),
        )
        for i, label in enumerate(classes)
    ]
