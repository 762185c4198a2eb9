"""Read and write UBJSON. XGBoost reads past the end of a file that is not whole, and crashes."""

import struct
from typing import Any

import numpy as np

_INTEGERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8"}
_NUMBERS = {
    marker: np.dtype(code)
    for marker, code in (_INTEGERS | {b"d": ">f4", b"D": ">f8", b"C": "u1"}).items()
}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def read_ubjson(data: bytes) -> Any:
    """The document, with its typed arrays as NumPy's. Raises a `ValueError` if it is not whole."""
    try:
        return _Cursor(data).value()
    except (EOFError, KeyError, RecursionError) as error:
        raise ValueError("The UBJSON is not whole.") from error


def write_ubjson(value: Any) -> bytes:
    """Numbers that are not whole are written in single precision, as XGBoost keeps them."""
    if isinstance(value, dict):
        members = (_text(key) + write_ubjson(member) for key, member in value.items())
        return b"{" + b"".join(members) + b"}"
    if isinstance(value, list):
        return b"[#" + _integer(len(value)) + b"".join(map(write_ubjson, value))
    if isinstance(value, np.ndarray):
        marker = next(key for key, kind in _NUMBERS.items() if kind.name == value.dtype.name)
        return (
            b"[$" + marker + b"#" + _integer(len(value)) + value.astype(_NUMBERS[marker]).tobytes()
        )
    if isinstance(value, str):
        return b"S" + _text(value)
    if value is None or isinstance(value, bool):
        return next(marker for marker, constant in _CONSTANTS.items() if constant is value)
    return _integer(value) if isinstance(value, int) else b"d" + struct.pack(">f", value)


def _integer(value: int) -> bytes:
    return b"L" + struct.pack(">q", value)


def _text(text: str) -> bytes:
    data = text.encode(errors="surrogateescape")
    return _integer(len(data)) + data


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def value(self) -> Any:
        marker = self._take(1)
        if marker == b"{":
            members = {}
            while not self._accept(b"}"):
                key = self._text()
                members[key] = self.value()
            return members
        if marker == b"[":
            return self._array()
        if marker == b"S":
            return self._text()
        return _CONSTANTS[marker] if marker in _CONSTANTS else self._numbers(marker, 1).item()

    def _array(self) -> Any:
        if self._accept(b"$"):
            marker = self._take(1)
            self._accept(b"#")
            return self._numbers(marker, self._length())
        if self._accept(b"#"):
            return [self.value() for _ in range(self._length())]
        values = []
        while not self._accept(b"]"):
            values.append(self.value())
        return values

    def _numbers(self, marker: bytes, count: int) -> Any:
        return np.frombuffer(self._take(count * _NUMBERS[marker].itemsize), _NUMBERS[marker])

    def _text(self) -> str:
        return self._take(self._length()).decode(errors="surrogateescape")

    def _length(self) -> int:
        marker = self._take(1)
        if marker not in _INTEGERS:
            raise KeyError(marker)
        return int.from_bytes(self._take(_NUMBERS[marker].itemsize), "big")

    def _accept(self, marker: bytes) -> bool:
        found = self._data.startswith(marker, self._position)
        self._position += found
        return found

    def _take(self, size: int) -> bytes:
        self._position += size
        if self._position > len(self._data):
            raise EOFError
        return self._data[self._position - size : self._position]
