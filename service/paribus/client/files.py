"""Models and tables in the forms that the service takes."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from interpret_core.errors import InputError
from interpret_core.models.files import save_model
from interpret_core.types import Label, as_point
from paribus.schemas.mlflow.folders import as_file


@contextmanager
def model_file(model: Any) -> Iterator[BinaryIO]:
    if not isinstance(model, str | os.PathLike):
        yield BytesIO(save_model(model))
        return
    with as_file(Path(model)) as path, path.open("rb") as file:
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


def json_rows(rows: Any) -> list[dict[str, Label | None]]:
    if isinstance(rows, Mapping | pd.Series):
        rows = [rows]
    elif not (isinstance(rows, Sequence) and all(isinstance(row, Mapping) for row in rows)):
        rows = as_frame(rows).to_dict("records")
    return [{str(name): _json_cell(name, cell) for name, cell in row.items()} for row in rows]


def rows_format(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in (".parquet", ".csv"):
        raise InputError("invalid_params", "End the name of the rows' file in .parquet or .csv.")
    return suffix[1:]


def _json_cell(name: object, cell: Any) -> Label | None:
    if pd.isna(cell) is True:
        return None
    if not pd.api.types.is_scalar(cell) or cell in (math.inf, -math.inf):
        raise InputError(
            "invalid_data",
            f"The column {name!r} holds {repr(cell)[:80]}, which cannot be sent as a row. "
            "Give it one finite number or text, or send the rows as the dataset of a job.",
        )
    return as_point(cell)


def _table_bytes(table: Any) -> bytes:
    frame = as_frame(table)
    try:
        return frame.rename(columns=str).to_parquet(index=False)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(
            "invalid_data",
            f"The table cannot be sent: {error}. Give each column its own name and one type.",
        ) from error
