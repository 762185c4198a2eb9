"""The rows to explain a model on, as the caller gave them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from interpret_core.data.names import Header
from interpret_core.errors import InputError, counted
from interpret_core.tables import Reading, Table
from interpret_core.types import Array

# 2 GB of float64.
_MAX_SPARSE_CELLS = 250_000_000


@dataclass(frozen=True)
class Source:
    header: Header
    frame: pd.DataFrame
    targets: pd.DataFrame | None
    weights: "pd.Series[Any] | None"
    # A column as its file spelt it, where reading it lost something.
    original_text: "Callable[[str], pd.Series[Any] | None]" = lambda name: None
    # Added on the link scale: one column, or one for each class or target.
    offset: pd.DataFrame | None = None
    # What the model's owner says that it predicts.
    predictions: pd.DataFrame | None = None
    # Whether `frame` stands for a sparse matrix, with NaN in the cells that it leaves out.
    sparse: bool = False
    # Whether the types of its columns are a reader's, and not the caller's own.
    from_file: bool = False
    # A column's cells as text, where a reader has guessed their type.
    written_text: "Callable[[str], pd.Series[Any] | None]" = lambda name: None
    # How its file was read, if it had one.
    reading: Reading | None = None
    # Whether a level that is spelt otherwise than in training is given the model's spelling.
    mends_levels: bool = False

    @property
    def guessed_encoding(self) -> str | None:
        return self.reading.guessed_encoding if self.reading else None

    @classmethod
    def of_table(
        cls,
        table: Table,
        target: str | Sequence[str] | None,
        weight: str | None,
        offset: str | None = None,
        predictions: str | Sequence[str] | None = None,
    ) -> Self:
        frame = table.frame
        columns = list(frame.columns)
        header = Header.of_table(columns, len(frame), target, weight, offset, predictions)

        def part(names: str | Sequence[str] | None, role: str) -> pd.DataFrame | None:
            found = header.columns_for(names, role)
            return frame[found] if found else None

        return cls(
            header,
            frame,
            targets=part(target, "target"),
            weights=None if weight is None else frame[header.column(weight, "weight")],
            original_text=table.original_text,
            offset=part(offset, "offset"),
            predictions=part(predictions, "predictions"),
            from_file=True,
            written_text=table.written_text,
            reading=table.reading,
            mends_levels=not table.reading.exact_levels,
        )

    @classmethod
    def of_arrays(cls, features: Any, y: Any, sample_weight: Any, offset: Any = None) -> Self:
        is_sparse = issparse(features) and features.ndim == 2
        frame = _as_frame(_with_gaps(features) if is_sparse else features, "X")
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
        offsets = None if offset is None else _as_frame(offset, "offset", len(frame))
        header = Header(
            list(frame.columns),
            len(frame),
            n_targets=0 if targets is None else targets.shape[1],
            has_weights=weights is not None,
            named=named,
            has_offset=offsets is not None,
        )
        return cls(header, frame, targets, weights, offset=offsets, sparse=is_sparse)


def _with_gaps(matrix: Any) -> Array:
    """Make a sparse matrix dense. XGBoost tells a cell that is left out from a stored zero."""
    n_rows, n_columns = matrix.shape
    if n_rows * n_columns > _MAX_SPARSE_CELLS:
        raise InputError(
            "limit_exceeded",
            f"A sparse X is made dense, and {n_rows:,} rows of {n_columns:,} columns are more "
            f"than {_MAX_SPARSE_CELLS:,} cells. "
            f"Pass at most {_MAX_SPARSE_CELLS // n_columns:,} of its rows.",
        )
    cells = matrix.tocoo(copy=True)
    cells.sum_duplicates()
    if np.isnan(cells.data).any():
        raise InputError(
            "invalid_data",
            "The sparse X stores NaN, which cannot be told from the cells that it leaves out. "
            "Pass a dense array, with NaN in those cells for XGBoost and 0 for other models.",
        )
    dense = np.full(matrix.shape, np.nan, np.float32 if matrix.dtype == np.float32 else float)
    dense[cells.row, cells.col] = cells.data
    return dense


def _as_frame(values: Any, name: str, n_rows: int | None = None) -> pd.DataFrame:
    if issparse(values) or np.ndim(values) not in (1, 2):
        raise InputError(
            "invalid_data",
            f"{name} must be a pandas object or a dense array, not a {type(values).__name__}.",
        )
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    is_pandas = isinstance(values, pd.DataFrame | pd.Series)
    frame = pd.DataFrame(values, copy=False).reset_index(drop=True)
    if n_rows not in (None, len(frame)):
        raise InputError(
            "invalid_data", f"{name} has {counted(len(frame), 'row')}, but X has {n_rows:,}."
        )
    return frame if is_pandas else frame.infer_objects()
