"""A transformer's output as plain numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from interpret_core.types import Array, Floats


def as_matrix(inputs: Any, dtype: Any, absent: float = 0.0) -> Floats:
    """Return an array of (columns, rows), in which a `category` column is its codes."""
    if sparse.issparse(inputs):
        cells = inputs.tocoo()
        inputs = np.full(cells.shape, absent, order="F")
        inputs[cells.row, cells.col] = cells.data
    elif isinstance(inputs, pd.DataFrame):
        inputs = as_numbers(inputs, dtype)
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.asarray(inputs).T, dtype=dtype)


def as_numbers(frame: pd.DataFrame, dtype: Any) -> Floats:
    """Return an array of (rows, columns), in which a `category` column is its codes."""
    for position, own in enumerate(frame.dtypes.tolist()):
        if isinstance(own, pd.CategoricalDtype):
            frame = frame.copy(deep=False)
            codes = frame.iloc[:, position].cat.codes.to_numpy()
            frame.isetitem(position, np.where(codes < 0, np.nan, codes))
    return frame.to_numpy(dtype=dtype, na_value=np.nan)


def as_text(column: "pd.Series[Any]", gap: str = "") -> Array:
    """Return Python strings. A whole number gets no decimals, whatever type holds it."""
    codes, distinct = pd.factorize(column)
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in distinct.tolist())
    return np.array([*map(str, whole), gap], dtype=object)[codes]


def on_exact_grid(values: Floats, largest_sum: float) -> Floats:
    """Round by about 1e-15 of `largest_sum`, so that sums and differences are exact.

    Rows that tie in the model then tie here too, whatever is added and taken away in between.
    """
    step = 2.0 ** (np.frexp(largest_sum)[1] - 51)
    return np.asarray(np.round(values / step) * step) if step > 0 else values
