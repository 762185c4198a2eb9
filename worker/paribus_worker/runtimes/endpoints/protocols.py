"""What a request and its reply look like, in Open Inference V2 and for MLflow's `/invocations`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, ClassVar, TypeAlias

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from interpret_core.types import Array
from paribus_worker.runtimes.endpoints.columns import DATETIME, FRACTIONAL, WHOLE, Column
from paribus_worker.runtimes.endpoints.connection import Connection
from paribus_worker.runtimes.endpoints.faults import BadAnswer

# By name, each with one row for each row that was sent, if the server is sound.
Outputs: TypeAlias = dict[str, Array]

_CONTENT_TYPES = {"BYTES": "str", DATETIME: "datetime"}


class Tensor(BaseModel):
    name: str
    datatype: str = ""
    shape: list[int] | None = None


class Metadata(BaseModel):
    """What a server says of its model. Many say nothing."""

    inputs: list[Tensor] | None = None


class _Output(Tensor):
    data: list[Any]


class _Response(BaseModel):
    outputs: list[_Output]


class Protocol(ABC):
    # Whether a column of booleans may have gaps.
    has_null_booleans: ClassVar[bool]
    # The outputs that a classifier is asked for. The second is left out if it is refused.
    classifier_outputs: ClassVar[tuple[str, ...]] = ()
    # Whether it may cut a fraction off without an error, and without declaring the type.
    cuts_fractions: ClassVar[bool] = False

    def __init__(self, features: Sequence[str], metadata: Metadata) -> None:
        # The features' types, as far as the server declares them.
        self.datatypes: dict[str, str] = {}

    @classmethod
    def read_metadata(cls, connection: Connection) -> Metadata:
        return Metadata()

    @abstractmethod
    def request(self, columns: list[Column], asked: Sequence[str]) -> bytes: ...

    @abstractmethod
    def outputs(self, reply: bytes) -> Outputs: ...


class Mlflow(Protocol):
    has_null_booleans = True
    cuts_fractions = True

    def request(self, columns: list[Column], asked: Sequence[str]) -> bytes:
        rows = list(zip(*(column.values for column in columns), strict=True))
        return to_json({"dataframe_split": {"columns": [c.name for c in columns], "data": rows}})

    def outputs(self, reply: bytes) -> Outputs:
        try:
            found = from_json(reply)
            found = found["predictions"] if isinstance(found, dict) else found
            if isinstance(found, list) and found and isinstance(found[0], dict):
                found = {name: [row[name] for row in found] for name in found[0]}
        except (ValueError, KeyError, TypeError):
            raise _not_of("MLflow's JSON, with 'predictions'") from None
        named = found if isinstance(found, dict) else {"predictions": found}
        return {name: _array(values, None) for name, values in named.items()}


class OpenInference(Protocol):
    has_null_booleans = False
    classifier_outputs = ("predict_proba", "predict")

    def __init__(self, features: Sequence[str], metadata: Metadata) -> None:
        super().__init__(features, metadata)
        known = {*WHOLE, *FRACTIONAL, "BOOL", "BYTES"}
        inputs = [tensor for tensor in metadata.inputs or () if tensor.datatype in known]
        self._flat = {tensor.name for tensor in inputs if len(tensor.shape or ()) == 1}
        # A model that takes all its features as one input.
        self._matrix = inputs[0] if len(inputs) == 1 and inputs[0].name not in features else None
        if self._matrix:
            self.datatypes = dict.fromkeys(features, self._matrix.datatype)
        else:
            self.datatypes = {tensor.name: tensor.datatype for tensor in inputs}

    @classmethod
    def read_metadata(cls, connection: Connection) -> Metadata:
        path, mark, query = connection.url.raw_path.partition(b"?")
        if path.endswith(b"/infer"):
            url = connection.url.copy_with(raw_path=path.removesuffix(b"/infer") + mark + query)
            with suppress(ValidationError):
                return Metadata.model_validate_json(connection.get(url) or b"{}")
        return Metadata()

    def request(self, columns: list[Column], asked: Sequence[str]) -> bytes:
        request: dict[str, Any] = {"outputs": [{"name": name} for name in asked]} if asked else {}
        if self._matrix is None:
            inputs = [self._input(column) for column in columns]
            return to_json(request | {"parameters": {"content_type": "pd"}, "inputs": inputs})
        matrix = {
            "name": self._matrix.name,
            "datatype": self._matrix.datatype,
            "shape": [len(columns[0].values), len(columns)],
            "data": list(chain.from_iterable(zip(*(c.values for c in columns), strict=True))),
        }
        return to_json(request | {"inputs": [matrix]})

    def _input(self, column: Column) -> dict[str, Any]:
        content_type, n_rows = _CONTENT_TYPES.get(column.datatype), len(column.values)
        return {
            "name": column.name,
            "datatype": "BYTES" if content_type else column.datatype,
            "shape": [n_rows] if column.name in self._flat else [n_rows, 1],
            "data": column.values,
            **({"parameters": {"content_type": content_type}} if content_type else {}),
        }

    def outputs(self, reply: bytes) -> Outputs:
        try:
            response = _Response.model_validate_json(reply)
        except ValidationError:
            raise _not_of("Open Inference's JSON, with 'outputs'") from None
        return {output.name: _array(output.data, output.shape) for output in response.outputs}


PROTOCOLS: dict[str, type[Protocol]] = {"mlflow": Mlflow, "open_inference": OpenInference}


def _array(values: Any, shape: list[int] | None) -> Array:
    try:
        # As objects, since NumPy would give every text the room of the longest.
        array = np.array(values, dtype=object)
        return np.atleast_1d(array if shape is None else array.reshape(shape))
    except ValueError:
        raise BadAnswer(f"gave values that do not fill the shape {str(shape)[:80]}") from None


def _not_of(form: str) -> BadAnswer:
    return BadAnswer(f"answered with something other than {form}. Check its url and protocol")
