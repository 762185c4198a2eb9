"""Names for the types that the whole library shares."""

from datetime import date, timedelta
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Estimator: TypeAlias = Any
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]

Label: TypeAlias = bool | int | float | str
Task: TypeAlias = Literal["regression", "binary", "multiclass"]

# "label" is the position of the predicted class; "raw" is the link scale or decision function.
Response: TypeAlias = Literal["prediction", "probability", "raw", "label"]
Predictions: TypeAlias = dict[Response, Array]


def as_label(value: Any) -> Label:
    """The value as JSON can hold it."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64):
        value = value.item()
    return value if isinstance(value, bool | int | float | str) else str(value)


def as_point(value: Any) -> Label:
    """A point of a grid as JSON can hold it: dates and durations in ISO 8601."""
    if isinstance(value, timedelta | np.timedelta64):
        duration = pd.Timedelta(value)
        return "-" * (duration < pd.Timedelta(0)) + abs(duration).isoformat()
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    return value.isoformat() if isinstance(value, date) else as_label(value)


def as_points(values: "pd.Series[Any]") -> list[Label]:
    points: list[Any] = values.tolist()
    return points if values.dtype.kind in "iufb" else [as_point(point) for point in points]
