"""Finding the columns in which a server turns 1.9 into 1, as MLflow's does without an error."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from interpret_core.types import Floats

_TRIAL_ROWS = 8
# From a whole number to just short of the next one, and to the next one.
_STEPS = (0, 0.999, 1)


def fractional_columns(rows: pd.DataFrame, names: list[Any]) -> list[Any]:
    return [name for name in names if rows[name].dtype.kind == "f" and (rows[name] % 1 > 0).any()]


def cut_columns(
    rows: pd.DataFrame, sent: pd.DataFrame, ask: Callable[[pd.DataFrame], Floats]
) -> list[str]:
    """Try some `rows` with the whole numbers around the fractions in each column of `sent`.

    A column is cut if the answers hold up to the next whole number, and change there.
    """
    rows, trials, names = rows.iloc[:: max(len(rows) // _TRIAL_ROWS, 1)], [], list(sent)
    for name in names:
        values = sent[name].dropna().to_numpy(float)
        whole = np.resize(np.trunc(values[values % 1 > 0]), len(rows))
        for step in _STEPS:
            trials.append(trial := rows.copy())
            trial[name] = whole + np.copysign(step, whole)
    answers = ask(pd.concat(trials, ignore_index=True)).reshape(len(names), len(_STEPS), -1)
    return [
        str(name)
        for name, (low, inside, high) in zip(names, answers, strict=True)
        if np.array_equal(low, inside) and not np.array_equal(inside, high)
    ]
