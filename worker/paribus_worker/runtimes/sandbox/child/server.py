"""The child's loop: one request, one reply."""

from __future__ import annotations

import json
import tempfile
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .loading import open_subject
from .messages import SIZES, Fault, cause_of, read_rows

_CHUNK_BYTES = 2**20
_FAULT_OF = {"open": "unopened", "predict": "failed", "save": "unsaved"}


class Server:
    """Each kind of request has a method, which gives a header and the arrays that follow it."""

    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies

    def serve(self) -> None:
        self._send({"ready": True}, [])
        while sizes := self._requests.read(SIZES.size):
            header_size, body_size = SIZES.unpack(sizes)
            header = json.loads(self._requests.read(header_size))
            try:
                self._send(*getattr(self, header["ask"])(header, body_size))
            except Fault as fault:
                self._send(fault.facts, [])
            except MemoryError:
                self._send({"fault": "memory"}, [])
            except Exception as error:
                self._send({"fault": _FAULT_OF[header["ask"]], "cause": cause_of(error)}, [])

    def open(self, told: dict[str, Any], size: int) -> tuple[dict[str, Any], list[Any]]:
        path = Path(tempfile.mkdtemp(), "model")
        with path.open("wb") as file:
            for start in range(0, size, _CHUNK_BYTES):
                file.write(self._requests.read(min(_CHUNK_BYTES, size - start)))
        if told.get("root") is not None:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(path.with_name("folder"))
            path.unlink()
            path = path.with_name("folder") / told["root"]
        self._subject = open_subject(path, told)
        return self._subject.describe(), []

    def predict(self, header: dict[str, Any], size: int) -> tuple[dict[str, Any], list[Any]]:
        body = bytearray(size)
        self._requests.readinto(body)  # type: ignore[attr-defined]
        answers = self._subject.numbers(read_rows(header, body), header["responses"])
        arrays = [answers[response] for response in header["responses"]]
        return {"arrays": [[array.dtype.name, array.shape] for array in arrays]}, arrays

    def save(self, header: dict[str, Any], size: int) -> tuple[dict[str, Any], list[Any]]:
        with tempfile.TemporaryDirectory() as folder:
            samplers = self._subject.save(Path(folder, "saved"))
            return {"samplers": samplers}, [np.fromfile(Path(folder, "saved"), np.uint8)]

    def _send(self, header: dict[str, Any], arrays: list[Any]) -> None:
        text = json.dumps(header, default=str).encode()
        self._replies.write(SIZES.pack(len(text), sum(array.nbytes for array in arrays)) + text)
        for array in arrays:
            self._replies.write(array.tobytes())
        self._replies.flush()
