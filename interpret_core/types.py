"""Names for the types that the whole library shares."""

from typing import Any, Literal, TypeAlias

import numpy as np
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
