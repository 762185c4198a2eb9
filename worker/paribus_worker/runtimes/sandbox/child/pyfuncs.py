"""An MLflow model that only its `python_function` flavor can open."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Iterator, get_args, get_origin

import numpy as np
import pandas as pd

from .subject import Subject

_NUMBERS = {"integer": "int32", "long": "int64", "float": "float32", "double": "float64"}


class Pyfunc(Subject):
    def find_columns(self) -> None:
        metadata, hint = self.model.metadata, None
        with suppress(Exception):  # Only a custom model has a class of its own, and type hints.
            own = self.model.unwrap_python_model()
            self.name = type(own).__name__
            hint = own.predict_type_hints.input
        # The type of each row, if `predict` is declared to take a list of them.
        self._row_type: Any = get_args(hint)[0] if get_origin(hint) is list else None
        schema = metadata.get_input_schema()
        self._tensors = schema.inputs if schema and schema.is_tensor_spec() else []
        self._types = {one["name"]: one["type"] for one in self.told["signature"]}
        if self._tensors:
            self._find_tensor_columns()
        elif hasattr(self._row_type, "model_fields"):
            self._find_fields(schema.inputs[0].type.properties)
        self.features = list(self._types) or None
        if not any(one.name for one in self._tensors):
            with suppress(Exception):  # It may have no example, or one that is no table.
                example = pd.DataFrame(metadata.load_input_example(self.told["path"]))
                self.example = example[self.features or slice(None)]
                self.n_features = self.example.shape[1]
                is_named = not isinstance(example.columns, pd.RangeIndex)
                self.features = self.features or (list(example.columns) if is_named else None)
        # A signature's `long` would refuse a gap, or a grid's point between two whole numbers.
        metadata.get_input_schema = lambda: None

    def _find_tensor_columns(self) -> None:
        widths = [_width(one) for one in self._tensors]
        self.n_features = sum(widths)
        if self._tensors[0].name and set(widths) == {1}:
            self._types = {one.name: "tensor" for one in self._tensors}
            self.text = [one.name for one in self._tensors if one.type.kind in "OU"]

    def _find_fields(self, properties: list[Any]) -> None:
        types = {one.name: getattr(one.dtype, "name", "") for one in properties}
        self._types = {name: types[name] for name in self._row_type.model_fields}
        self.text = [name for name, kind in self._types.items() if kind == "string"]

    def inputs(self, frame: pd.DataFrame) -> Any:
        if self._tensors:
            return self._as_tensors(frame)
        inputs = super().inputs(frame)
        for name, kind in self._types.items():
            column = inputs[name]
            if kind == "datetime":
                inputs[name] = pd.to_datetime(column)
            elif kind in _NUMBERS and column.dtype.kind in "iuf":
                is_lossless = kind in ("float", "double") or _fits(column, _NUMBERS[kind])
                inputs[name] = column.astype(_NUMBERS[kind]) if is_lossless else column
        return inputs if self._row_type is None else self._as_list(pd.DataFrame(inputs))

    def _as_tensors(self, frame: pd.DataFrame) -> Any:
        """Each tensor takes the next columns, as many as it is wide."""
        tensors, start = {}, 0
        for one in self._tensors:
            values = frame.iloc[:, start : (start := start + _width(one))].to_numpy()
            tensors[one.name] = values.astype(one.type).reshape(len(frame), *one.shape[1:])
        return tensors.get(None, tensors)

    def _as_list(self, frame: pd.DataFrame) -> list[Any]:
        """MLflow holds each value against the hint, and takes no whole number for a float."""
        kind = get_origin(self._row_type) or self._row_type
        if (of_values := (self._row_type, *get_args(self._row_type))[-1]) in (float, str):
            frame = frame.astype(of_values)
        elif self.features:
            fields = getattr(kind, "model_fields", {})
            strict = [name for name, field in fields.items() if field.annotation is float]
            frame = frame.astype(object).where(frame.notna() | frame.columns.isin(strict), None)
        if kind is dict or hasattr(kind, "model_fields"):
            return frame.to_dict("records")
        return list((frame.to_numpy() if kind is list else frame.iloc[:, 0]).tolist())

    def predict(self, inputs: Any) -> Any:
        answers = super().predict(inputs)
        if isinstance(answers, list) and answers and hasattr(answers[0], "model_dump"):
            return [one.model_dump() for one in answers]
        if isinstance(answers, dict) and len(answers) > 1:
            return dict(_tensor_columns(answers))
        return answers


def _width(tensor: Any) -> int:
    return int(np.prod(tensor.shape[1:]))


def _tensor_columns(tensors: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, values in tensors.items():
        columns = np.asarray(values).reshape(len(values), -1).T
        for position, column in enumerate(columns):
            yield (name if len(columns) == 1 else f"{name}_{position}"), column


def _fits(column: Any, dtype: str) -> bool:
    """A cast would cut a fraction off, and wrap a large number round."""
    limits = np.iinfo(dtype)
    return bool(((column % 1 == 0) & (column >= limits.min) & (column < limits.max + 1.0)).all())
