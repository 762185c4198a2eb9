"""Running an ONNX graph on the columns of a table."""

import os
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from interpret_core.errors import InputError
from interpret_core.models.columns import as_identifier
from interpret_core.models.loading.checks import describe, unreadable
from interpret_core.models.loading.extras import require_extra
from interpret_core.models.matrix import as_text
from interpret_core.models.onnx.graph import known_texts
from interpret_core.types import Array

_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "object"}
_TENSOR = re.compile(r"tensor\((float|float16|double|string|bool|u?int(?:8|16|32|64))\)")
_TOO_NEW = re.compile("Unsupported model IR version|official (released onnx opset|support)")
_ONLY_FATAL_ERRORS = 4


class Input(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    # The table's columns that it takes.
    columns: range
    is_vector: bool


def element_type(value: Any) -> np.dtype[Any] | None:
    """Return the NumPy type of an input or output, or None if it is not a plain tensor."""
    found = _TENSOR.fullmatch(value.type)
    return np.dtype(_NUMPY_NAMES.get(found[1], found[1])) if found else None


class Session:
    """Feeds a table to onnxruntime. `n_columns` is the width of a lone input that states none."""

    def __init__(self, model: Any, n_columns: int | None) -> None:
        self._session = _start(model)
        self.outputs = self._session.get_outputs()
        self.inputs: list[Input] = []
        self.n_columns = 0
        # An export may have fixed the number of rows.
        self._batch_rows: int | None = None
        for value in (values := self._session.get_inputs()):
            self._add_input(value, n_columns if len(values) == 1 else None)
        # onnxruntime makes "nan" of a gap among text, but an exported imputer looks for "".
        self._gap_text = "" if known_texts(model) & {b"", b"nan"} == {b""} else "nan"

    def _add_input(self, value: Any, n_columns: int | None) -> None:
        dtype, shape = element_type(value), value.shape or [None, None]
        if dtype is None or len(shape) > 2:
            raise InputError(
                "unsupported_model",
                f"The ONNX input {value.name!r} is a {value.type} of the shape {shape}. A table "
                "fills only tensors of the shape (rows) or (rows, columns).",
            )
        width = 1 if len(shape) == 1 else shape[1] if isinstance(shape[1], int) else n_columns
        if not width:
            raise InputError(
                "unsupported_model",
                f"The ONNX input {value.name!r} does not say how many columns it takes. Export "
                "the model with that number fixed, or, if it has no other input, give 'features'.",
            )
        if isinstance(shape[0], int) and shape[0] > 0:
            self._batch_rows = shape[0]
        columns = range(self.n_columns, self.n_columns + width)
        self.inputs.append(Input(value.name, dtype, columns, is_vector=len(shape) == 1))
        self.n_columns += width

    def arrange(self, features: list[str]) -> None:
        """Give each input the column of its name, and the other inputs the rest, in order."""
        if len(self.inputs) != len(features):
            return
        exact = {name: position for position, name in enumerate(features)}
        places = [exact.get(one.name) for one in self.inputs]
        for spell in (as_identifier, lambda name: as_identifier(name.strip()).casefold()):
            for number, one in enumerate(self.inputs):
                alike = (p for name, p in exact.items() if spell(name) == spell(one.name))
                if places[number] is None:
                    places[number] = next((p for p in alike if p not in places), None)
        rest = (position for position in range(len(features)) if position not in places)
        for number, place in enumerate(places):
            first = next(rest) if place is None else place
            self.inputs[number] = self.inputs[number]._replace(columns=range(first, first + 1))

    def run(self, table: Any, outputs: list[str]) -> list[Array]:
        """Each of the outputs as (rows, columns)."""
        frame = pd.DataFrame(table, copy=False)
        feed = {one.name: self._tensor(frame, one) for one in self.inputs}
        size = self._batch_rows or len(frame)
        answers = []
        for start in range(0, len(frame), size):
            rows = np.minimum(np.arange(start, start + size), len(frame) - 1)
            batch = {name: values[rows] for name, values in feed.items()}
            answers.append([one.reshape(size, -1) for one in self._session.run(outputs, batch)])
        return [np.concatenate(parts)[: len(frame)] for parts in zip(*answers, strict=True)]

    def _tensor(self, frame: pd.DataFrame, wanted: Input) -> Array:
        part = frame.iloc[:, wanted.columns.start : wanted.columns.stop]
        if wanted.dtype.kind == "O":
            values = np.column_stack([as_text(c, self._gap_text) for _, c in part.items()])
        elif wanted.dtype.kind == "f":
            values = part.to_numpy(dtype=wanted.dtype, na_value=np.nan)
        else:
            values = np.column_stack([_whole(column, wanted) for _, column in part.items()])
        return values[:, 0] if wanted.is_vector else values


def _whole(column: "pd.Series[Any]", wanted: Input) -> Array:
    """Convert to whole numbers or refuse, as a cast would cut fractions and fill gaps."""
    if not column.hasnans:
        numbers = pd.to_numeric(column.to_numpy())
        if ((values := numbers.astype(wanted.dtype)) == numbers).all():
            return np.asarray(values)
    raise InputError(
        "invalid_data",
        f"The ONNX input {wanted.name!r} takes {wanted.dtype}, which cannot hold the gaps, "
        f"fractions or large numbers asked of the column {column.name!r}. Give it whole numbers, "
        "or export the model with a float input.",
    )


def _start(model: Any) -> Any:
    # It reports its use to its maker, unless it is told otherwise before it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = require_extra("onnxruntime", extra="onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_ERRORS
    # The arena would keep the memory of the largest batch for as long as the model is cached.
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.load_model_format", "ONNX")
    try:
        return runtime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
    except MemoryError:
        raise
    except Exception as error:  # Its errors have no common base.
        if _TOO_NEW.search(str(error)):
            opsets = {opset.domain or "ai.onnx": opset.version for opset in model.opset_import}
            raise InputError(
                "incompatible_version",
                f"The model has IR version {model.ir_version} and the opsets {opsets}, which is "
                f"too new for onnxruntime {runtime.__version__}. Export it again with an earlier "
                "opset and ir_version.",
            ) from error
        raise unreadable(
            f"onnxruntime cannot run the model ({describe(error)}). It may be damaged; export it "
            "again."
        ) from error
