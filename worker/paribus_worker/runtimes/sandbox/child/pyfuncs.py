"""An MLflow model that only its `python_function` flavor can open."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .subject import Subject

_NUMBERS = {"integer": "int32", "long": "int64", "float": "float32", "double": "float64"}


class Pyfunc(Subject):
    def find_columns(self) -> None:
        with suppress(Exception):  # only a custom model has a class of its own
            self.name = type(self.model.unwrap_python_model()).__name__
        metadata = self.model.metadata
        schema, self._tensor_type = metadata.get_input_schema(), None
        self._types = {one["name"]: one["type"] for one in self.told["signature"]}
        self.features = list(self._types) or None
        if schema and schema.is_tensor_spec() and len(schema.inputs) == 1:
            self.n_features, self._tensor_type = schema.inputs[0].shape[-1], schema.inputs[0].type
        with suppress(Exception):  # it may have none, or one that is no table
            example = metadata.load_input_example(self.told["path"])
            self.example = pd.DataFrame(example)[self.features or slice(None)]
            self.n_features = self.example.shape[1]
            self.features = self.features or list(getattr(example, "columns", ())) or None
        # A signature's `long` would refuse a gap, or a grid's point between two whole numbers.
        metadata.get_input_schema = lambda: None

    def inputs(self, frame: pd.DataFrame) -> Any:
        if self._tensor_type is not None:
            return frame.to_numpy(self._tensor_type)
        inputs = super().inputs(frame)
        for name, kind in self._types.items():
            column = inputs[name]
            if kind == "datetime":
                inputs[name] = pd.to_datetime(column)
            elif kind in _NUMBERS and column.dtype.kind in "iuf":
                is_lossless = kind in ("float", "double") or _fits(column, _NUMBERS[kind])
                inputs[name] = column.astype(_NUMBERS[kind]) if is_lossless else column
        return inputs


def _fits(column: Any, dtype: str) -> bool:
    """A cast would cut a fraction off, and wrap a large number round."""
    limits = np.iinfo(dtype)
    return bool(((column % 1 == 0) & (column >= limits.min) & (column < limits.max + 1.0)).all())
