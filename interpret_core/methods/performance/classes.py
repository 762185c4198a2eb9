"""How often each class is predicted, and how often rightly."""

import numpy as np

from interpret_core.methods.performance.schemas import ClassScore
from interpret_core.planning.scoring import Scoring


def class_scores(decisions: Scoring, everyone: Scoring) -> list[ClassScore]:
    """`decisions` has the rows with a target, and `everyone` has all rows."""
    classes, y = decisions.study.model.info.classes, decisions.truth.y
    if not classes:
        return []
    n, labels = len(classes), decisions.unchanged["label"][0, :, 0]
    confusion = np.bincount(y * n + labels, decisions.study.data.weights, n * n).reshape(n, n)
    actual, predicted, rows = confusion.sum(axis=1), confusion.sum(axis=0), np.bincount(y, None, n)
    given = everyone.unchanged["label"][0, everyone.study.data.shares > 0, 0]
    n_predicted = np.bincount(given, None, n)
    return [
        ClassScore(
            label=label,
            rows=rows[i],
            predicted_rows=n_predicted[i],
            precision=confusion[i, i] / predicted[i] if predicted[i] else None,
            recall=confusion[i, i] / actual[i] if actual[i] else None,
            confusion=confusion[i].tolist(),
        )
        for i, label in enumerate(classes)
    ]
