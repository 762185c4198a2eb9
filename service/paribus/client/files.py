"""Models and tables as the files that the service takes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from interpret_core.errors import InputError


@contextmanager
def model_file(model: Any) -> Iterator[BinaryIO]:
    is_path = isinstance(model, str | os.PathLike)
    with Path(model).open("rb") if is_path else BytesIO(_model_bytes(model)) as file:
        yield file


@contextmanager
def table_file(table: Any) -> Iterator[BinaryIO]:
    is_path = isinstance(table, str | os.PathLike)
    with Path(table).open("rb") if is_path else BytesIO(_table_bytes(table)) as file:
        yield file


def _model_bytes(model: Any) -> bytes:
    if type(model).__name__ == "Booster":
        is_lightgbm = type(model).__module__.startswith("lightgbm")
        return bytes(model.model_to_string().encode() if is_lightgbm else model.save_raw("json"))
    if not hasattr(model, "predict"):
        raise InputError(
            "unsupported_model",
            f"A {type(model).__name__} cannot predict. Pass a fitted estimator, or a file's Path.",
        )
    import skops.io  # slow to import, and a client that only polls never needs it

    return bytes(skops.io.dumps(model))


def as_frame(table: Any) -> pd.DataFrame:
    frame = table.to_pandas() if hasattr(table, "to_pandas") else table
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            "invalid_data",
            f"The table is a {type(table).__name__}. Pass a DataFrame that holds the features and "
            "the target, or a file's Path.",
        )
    return frame


def _table_bytes(table: Any) -> bytes:
    frame = as_frame(table)
    try:
        return frame.rename(columns=str).to_parquet(index=False)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(
            "invalid_data",
            f"The table cannot be sent: {error}. Give each column its own name and one type.",
        ) from error
