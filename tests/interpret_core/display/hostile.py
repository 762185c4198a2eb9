"""A table whose names and values would break a careless page."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from support.samples import encoded

SCRIPT = "</script><img src=x onerror=alert(1)>"
NAMES = [
    SCRIPT,
    "a.b[0]['c'] \"d\" \\ {{e}} datum.value",
    "an_extremely_long_name_" * 12 + "end",
    "年齢と所得の比率を示す非常に長い列の名前です、さらに続きます",
    "\x1b[2J\u202eخطر\n=1+1",
]
LEVELS = ["__proto__", "constructor", "=cmd|'/C calc'!A0", "<b>&amp;", "url(#x)", "\x07"]


def hostile(n_rows=600, n_levels=200, n_classes=20):
    """The model, its features and its labels."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(n_rows, 4))
    levels = np.array([*LEVELS, *(f"level {i} " * 4 for i in range(n_levels - len(LEVELS)))])
    codes = np.where(
        np.arange(n_rows) % 3, np.arange(n_rows) % n_levels, random.integers(0, 6, n_rows)
    )
    X = pd.DataFrame(numbers, columns=NAMES[:4]).assign(**{NAMES[4]: levels[codes]})
    signal = numbers.sum(axis=1) + (codes < 3) * 2
    y = pd.qcut(signal, n_classes, labels=[f"<i>{i}" for i in range(n_classes)]).astype(str)
    y = pd.Series(y, name=SCRIPT + "!")
    return encoded(X, LogisticRegression(max_iter=30)).fit(X, y), X, y
