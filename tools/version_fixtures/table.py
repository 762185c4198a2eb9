"""The table that every fixture is fitted on. Its formulas give the same cells in any release."""

from typing import Any

import numpy as np
import pandas as pd

GRID = [0.35, 1.65]  # Where the partial dependence on `a` is recorded.
N_ASKED = 12  # Predictions are recorded for so many of the first rows.

_row = np.arange(60)
_a, _b, _c = (np.round(1.1 + np.sin(_row * step + step), 3) for step in (1.3, 2.9, 0.7))
_level = (_row * 7 // 3) % 3
_score = np.round(1 + 2 * _a + _b**2 + (_level == 1) + 0.8 * np.sin(_row * 5.1), 3)

TARGETS = {
    "number": _score,
    "numbers": np.column_stack([_score, _a - _c]),
    "binary": (_score > 5).astype(int),
    "classes": np.digitize(_score, [4, 6.2]),
    "labels": np.column_stack([_score > 5, _a > _c]).astype(int),
}


def features(kind: str) -> Any:
    rows = pd.DataFrame({"a": _a, "b": _b, "c": _c})
    words = np.array(["north", "south", "west"], dtype=object)[_level]
    return {
        "numbers": rows,
        "gaps": rows.assign(b=rows.b.mask(_row % 5 == 0)),
        "codes": rows.assign(c=_level * 2 + 1),
        "counts": rows.round(),
        "words": rows.assign(c=words),
        "categories": rows.assign(c=pd.Categorical(words)),
    }[kind]
