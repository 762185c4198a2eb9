"""The rows to explain a model on, as the caller gave them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from interpret_core.errors import InputError
from interpret_core.inputs.names import Header
from interpret_core.inputs.tables import Table


@dataclass(frozen=True)
class Source:
    header: Header
    frame: pd.DataFrame
    targets: pd.DataFrame | None
    weights: "pd.Series[Any] | None"
    # A column as its file spelt it, where reading it lost something.
    original_text: "Callable[[str], pd.Series[Any] | None]" = lambda name: None

    @classmethod
    def of_table(cls, table: Table, target: str | Sequence[str] | None, weight: str | None) -> Self:
        frame = table.frame
        header = Header.of_table(list(frame.columns), len(frame), target, weight)
        targets = frame[list(header.reserved[: header.n_targets])] if header.n_targets else None
        weights = frame[header.reserved[-1]] if header.has_weights else None
        return cls(header, frame, targets, weights, table.original_text)

    @classmethod
    def of_arrays(cls, features: Any, y: Any, sample_weight: Any) -> Self:
        frame = _as_frame(features, "X")
        if np.ndim(features) != 2:
            raise InputError("invalid_data", "X must have two dimensions: rows and columns.")
        named = not isinstance(frame.columns, pd.RangeIndex)
        frame.columns = pd.Index([str(name) if named else f"x{name}" for name in frame.columns])
        targets = None if y is None else _as_frame(y, "y", len(frame))
        weights = None
        if sample_weight is not None:
            if np.ndim(sample_weight) != 1:
                raise InputError("invalid_data", "sample_weight must hold one number per row.")
            weights = _as_frame(sample_weight, "sample_weight", len(frame)).iloc[:, 0]
        n_targets = 0 if targets is None else targets.shape[1]
        header = Header(list(frame.columns), len(frame), n_targets, weights is not None, named)
        return cls(header, frame, targets, weights)


def _as_frame(values: Any, name: str, n_rows: int | None = None) -> pd.DataFrame:
    if sparse.issparse(values) or np.ndim(values) not in (1, 2):
        raise InputError(
            "invalid_data",
            f"{name} must be a pandas object or a dense array, not a {type(values).__name__}.",
        )
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    is_pandas = isinstance(values, pd.DataFrame | pd.Series)
    frame = pd.DataFrame(values, copy=False).reset_index(drop=True)
    if n_rows not in (None, len(frame)):
        raise InputError("invalid_data", f"{name} has {len(frame):,} rows, but X has {n_rows:,}.")
    return frame if is_pandas else frame.infer_objects()
