"""One model's child, which is started when it is needed and stays for the next job."""

import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import date
from math import prod
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, TypeAdapter

from interpret_core.errors import InputError
from interpret_core.types import Array
from paribus.config.settings import Settings
from paribus_worker.runtimes.sandbox import faults
from paribus_worker.runtimes.sandbox.child.messages import NONE
from paribus_worker.runtimes.sandbox.predictor import Description
from paribus_worker.runtimes.sandbox.process import Header, Process
from paribus_worker.runtimes.sandbox.pythons import Runtime

_ARRAYS = TypeAdapter(list[tuple[Literal["float32", "float64"], list[NonNegativeInt]]])
_SAMPLERS = TypeAdapter(list[str])
_CHUNK_BYTES = 1024**2
# Room for a reply of the wrong shape, so that the shape can be named.
_SPARE_BYTES = 16 * 1024**2


class HostedModel:
    """A model in a child process. `find_runtime` holds its runtime until the stack is closed."""

    def __init__(
        self,
        file: Path,
        told: Header,
        find_runtime: Callable[[ExitStack], Runtime],
        remedy: Callable[[Runtime], str],
        settings: Settings,
    ) -> None:
        self._told, self._settings = told, settings
        self._find_runtime, self._remedy = find_runtime, remedy
        # It stays readable for a restart, even once a copy from a bucket is deleted.
        self._file = os.open(file, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        self.description = self._start()

    def numbers(self, inputs: pd.DataFrame | Array, responses: list[str]) -> dict[str, Array]:
        header, parts = _write_rows(pd.DataFrame(inputs, copy=False))
        body = [np.ascontiguousarray(part).reshape(-1).view(np.uint8).data for part in parts]
        width = len(self.description.classes or ()) or self.description.n_outputs
        most = 8 * len(inputs) * width * len(responses) + _SPARE_BYTES
        request = {"ask": "predict", "responses": responses, **header}
        reply, data = self._ask(request, body, sum(part.nbytes for part in body), most)
        try:
            return _read_arrays(reply, data, responses)
        except (ValueError, KeyError, OverflowError):
            raise self._process.garbled() from None

    def save(self, file: Path) -> list[str]:
        """Write the child's copy in a safe format. Gives the steps of training that it lacks."""
        reply, data = self._ask({"ask": "save"}, [], 0, self._settings.max_unpacked_bytes)
        file.write_bytes(data)
        try:
            return list(map(faults.printable, _SAMPLERS.validate_python(reply.get("samplers"))[:9]))
        except ValueError:
            raise self._process.garbled() from None

    def memory(self) -> int:
        return self._process.measure()

    def _ask(
        self, request: Header, body: Iterable[Any], size: int, most: int
    ) -> tuple[Header, bytearray]:
        if not self._process.is_usable:
            self.close()
            self._start()
        reply, data = self._process.ask(request, body, size, most)
        if "fault" in reply:
            raise faults.worded(reply, self._runtime.title, self._remedy(self._runtime))
        return reply, data

    def _start(self) -> Description:
        with ExitStack() as held:
            self._runtime = self._find_runtime(held)
            self._process = Process(self._runtime, self._settings, kept := ExitStack())
            kept.push(held.pop_all())
        self.close = weakref.finalize(self, self._process.close)
        size = os.fstat(self._file).st_size
        reply, _ = self._process.ask({"ask": "open", **self._told}, self._chunks(size), size, 0)
        if "fault" in reply:
            self.close()
            raise faults.worded(reply, self._runtime.title, self._remedy(self._runtime))
        try:
            return Description.model_validate(reply)
        except ValueError:
            raise self._process.garbled() from None

    def _chunks(self, size: int) -> Iterator[bytes]:
        for start in range(0, size, _CHUNK_BYTES):
            yield os.pread(self._file, _CHUNK_BYTES, start)


def _write_rows(frame: pd.DataFrame) -> tuple[Header, list[Array]]:
    """Encode rows so that any release of pandas reads them. The child knows their names."""
    first, *others = set(frame.dtypes)
    if not others and isinstance(first, np.dtype) and first.kind in "biuf":
        return {"n_rows": len(frame), "matrix": first.str}, [frame.to_numpy()]
    written = [_write_column(column) for _, column in frame.items()]
    columns = [facts | {"dtype": values.dtype.str} for facts, values in written]
    return {"n_rows": len(frame), "columns": columns}, [values for _, values in written]


def _write_column(column: "pd.Series[Any]") -> tuple[Header, Array]:
    dtype = column.dtype
    if isinstance(dtype, pd.DatetimeTZDtype):
        return {"zone": str(dtype.tz)}, column.dt.tz_convert(None).to_numpy()
    if isinstance(dtype, pd.CategoricalDtype):
        facts = _write_levels(dtype.categories.tolist()) | {"ordered": bool(dtype.ordered)}
        return facts, column.cat.codes.to_numpy()
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return {}, column.to_numpy()
    values = np.asarray(column.array, dtype=object)
    codes, levels = pd.factorize(values)
    gaps = np.flatnonzero(codes < 0)
    codes[gaps[np.array([value is None for value in values[gaps]], dtype=bool)]] = NONE
    return _write_levels(levels.tolist()) | {"type": str(dtype)}, codes.astype(np.int32)


def _write_levels(levels: list[Any]) -> Header:
    if levels and all(type(level) is date for level in levels):
        return {"levels": [level.isoformat() for level in levels], "dates": True}
    plain = [level.item() if isinstance(level, np.generic) else level for level in levels]
    for level in plain:
        if not isinstance(level, str | int | float):
            raise InputError(
                "invalid_data",
                f"A model in a sandbox cannot be sent values of the type {type(level).__name__}. "
                "Store that column as text, numbers or dates.",
            )
    return {"levels": plain}


def _read_arrays(header: Header, body: bytearray, names: list[str]) -> dict[str, Array]:
    """Raises a `ValueError` unless the body holds what the header says."""
    arrays, start = {}, 0
    for name, (dtype, shape) in zip(names, _ARRAYS.validate_python(header["arrays"]), strict=True):
        arrays[name] = np.frombuffer(body, dtype, prod(shape), start).reshape(shape or [1])
        start += arrays[name].nbytes
    return arrays
