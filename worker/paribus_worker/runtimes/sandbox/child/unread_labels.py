"""Noticing labels that a model returns beside a score, and that its classes do not account for."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

NAME_OF_LABELS = re.compile(
    r"((predicted|pred|output)[_ ])?(label|class|decision|outcome|predict|prediction)s?",
    re.IGNORECASE,
)


def unread_labels(answers: Any, classes: list[Any] | None) -> Any:
    """Give such a column's values, or None. Dropping it would explain a confidence as a target."""
    is_records = isinstance(answers, list) and answers and isinstance(answers[0], dict)
    is_columns = isinstance(answers, dict) and len(answers) > 1
    if not (is_records or is_columns or isinstance(answers, pd.DataFrame)):
        return None
    table: Any = pd.DataFrame(answers).infer_objects()
    scores = table.select_dtypes("floating").to_numpy()
    if not scores.size or scores.min() < 0 or scores.max() > 1:
        return None
    for name, column in table.select_dtypes(exclude="floating").items():
        is_text = column.dtype.kind in "OUb"
        if NAME_OF_LABELS.fullmatch(str(name)) or (
            is_text and not classes and column.nunique() > 1
        ):
            return column.to_numpy()
    return None
