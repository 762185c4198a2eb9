"""Telling a model's labels from the scores that it returns beside them."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np
import pandas as pd

# Scores may be rounded to single precision after the labels were decided.
_ROUNDING = 1e-6


class Answers(NamedTuple):
    """Either part is None if the model did not return it."""

    labels: Any
    numbers: Any


class UnrankedLabels(ValueError):
    """A score contradicts the labels beside it. The message is ready to be shown."""


def split_answers(answers: Any, classes: Sequence[Any] | None) -> Answers:
    """Split a frame, a dict of columns or a list of records. An array is all `numbers`.

    Columns that are named after the classes are put in the order of the classes.
    """
    answers = _as_table(answers)
    if not isinstance(answers, pd.DataFrame) or answers.shape[1] == 1:
        return Answers(None, np.asarray(answers))
    answers, labels = answers.infer_objects(), None
    named = {str(column): column for column in answers.columns}
    by_class = [named[str(label)] for label in classes or () if str(label) in named]
    by_class = by_class if len(by_class) == len(classes or ()) else []
    if classes and (column := _label_column(answers.drop(columns=by_class), classes)) is not None:
        labels, answers = answers[column].to_numpy(), answers.drop(columns=[column])
    numbers = answers[by_class] if by_class else answers.select_dtypes("number")
    if not numbers.shape[1]:
        return Answers(labels, answers if labels is None else None)
    return Answers(labels, numbers)


def _as_table(answers: Any) -> Any:
    if isinstance(answers, dict) and len(answers) == 1:
        (answers,) = answers.values()
    if type(answers).__module__.startswith("polars.dataframe"):
        answers = answers.to_dict(as_series=False)
    is_records = isinstance(answers, list) and answers and isinstance(answers[0], dict)
    return pd.DataFrame(answers) if is_records or isinstance(answers, dict) else answers


def _label_column(answers: pd.DataFrame, classes: Sequence[Any]) -> Any:
    """Text is the surest sign of labels. Floats of 0 and 1 may as well be probabilities."""
    kinds = {column: answers[column].dtype.kind for column in answers.columns}
    for wanted in ("OU", "b", "iu"):
        for column, kind in kinds.items():
            # Text with one unknown label is still labels, and the caller then names the fault.
            enough = np.any if kind in "OU" else np.all
            if kind in wanted and enough(label_positions(answers[column], classes) >= 0):
                return column
    called = (c for c in kinds if str(c).lower() in ("label", "class", "decision", "prediction"))
    return next((c for c in called if (label_positions(answers[c], classes) >= 0).all()), None)


def has_text(answers: Any) -> bool:
    """Whether any of the answers is text, as a label is."""
    return any(isinstance(cell, str) for cell in np.asarray(_as_table(answers), object).ravel())


def label_positions(labels: Any, classes: Sequence[Any]) -> Any:
    """Each label's position among the classes, or -1."""
    labels, known = np.ravel(labels), pd.Index(classes)
    if labels.dtype.kind in "biuf" and isinstance(known[0], str):  # The labels are codes.
        return np.where(np.isin(labels, range(len(known))), labels, -1).astype(int)
    if "b" in (labels.dtype.kind, known.dtype.kind):  # pandas tells True from 1.
        labels, known = labels.astype(object), known.astype(object)
        places = {label: position for position, label in enumerate(known)}
        return np.array([places.get(label, -1) for label in labels])
    return known.get_indexer(pd.Index(labels))


def require_ranking(positions: Any, probabilities: Any, classes: Sequence[Any]) -> None:
    """With two classes, no row of the first may score above a row of the second."""
    if len(classes) != 2:
        return
    positions, scores = np.ravel(positions), np.asarray(probabilities).reshape(len(positions), -1)
    first, second = scores[positions == 0, -1], scores[positions == 1, -1]
    if len(first) and len(second) and first.max() > second.min() + _ROUNDING:
        raise UnrankedLabels(
            f"The model's score does not rank its labels: a row labelled {classes[0]!r} scores "
            f"{first.max():.4g}, and one labelled {classes[1]!r} only {second.min():.4g}. So the "
            f"score is not the probability of {classes[1]!r}. If it is that of {classes[0]!r}, "
            "give 'classes' in the other order. If it is a confidence in the label, have the model "
            "return the probability of one class, or its labels alone."
        )
