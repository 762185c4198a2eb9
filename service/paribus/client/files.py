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
from interpret_core.models.files import save_model


@contextmanager
def model_file(model: Any) -> Iterator[BinaryIO]:
    is_path = isinstance(model, str | os.PathLike)
    with Path(model).open("rb") if is_path else BytesIO(save_model(model)) as file:
        yield file


@contextmanager
def table_file(table: Any) -> Iterator[BinaryIO]:
    is_path = isinstance(table, str | os.PathLike)
    with Path(table).open("rb") if is_path else BytesIO(_table_bytes(table)) as file:
        yield file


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
