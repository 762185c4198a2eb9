"""A transformer's output as plain numbers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from interpret_core.types import Floats


def as_matrix(inputs: Any, dtype: Any, absent: float = 0.0) -> Floats:
    """As (columns, rows), with a `category` column as its codes."""
    if sparse.issparse(inputs):
        cells = inputs.tocoo()
        inputs = np.full(cells.shape, absent, order="F")
        inputs[cells.row, cells.col] = cells.data
    elif isinstance(inputs, pd.DataFrame):
        inputs = _with_codes(inputs).to_numpy(dtype=dtype, na_value=np.nan)
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(np.asarray(inputs).T, dtype=dtype)


def _with_codes(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            codes = frame.iloc[:, position].cat.codes.to_numpy()
            frame.isetitem(position, np.where(codes < 0, np.nan, codes))
    return frame


def on_exact_grid(values: Floats, largest_sum: float) -> Floats:
    """Round by about 1e-15 of `largest_sum`, so that sums and differences are exact.

    Rows that tie in the model then tie here too, whatever is added and taken away in between.
    """
    step = 2.0 ** (np.frexp(largest_sum)[1] - 51)
    return np.asarray(np.round(values / step) * step) if step > 0 else values
