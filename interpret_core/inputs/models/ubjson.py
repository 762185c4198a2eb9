"""Check that UBJSON is whole. XGBoost reads past the end of a file that is not, and crashes."""

from interpret_core.inputs.models.detect import unreadable

_INTEGER_SIZES = {b"i": 1, b"U": 1, b"I": 2, b"l": 4, b"L": 8}
_SIZES = _INTEGER_SIZES | {b"d": 4, b"D": 8, b"C": 1, b"Z": 0, b"T": 0, b"F": 0}


def check_ubjson(data: bytes) -> None:
    try:
        _Cursor(data).skip_value()
    except (EOFError, KeyError, RecursionError) as error:
        raise unreadable(
            "The XGBoost file is damaged or cut short. Save it again with save_model."
        ) from error


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self._position = data, 0

    def skip_value(self) -> None:
        marker = self._take(1)
        if marker == b"{":
            while not self._accept(b"}"):
                self._skip(self._length())
                self.skip_value()
        elif marker == b"[":
            self._skip_array()
        else:
            self._skip(self._length() if marker == b"S" else _SIZES[marker])

    def _skip_array(self) -> None:
        if self._accept(b"$"):
            size = _SIZES[self._take(1)]
            self._accept(b"#")
            self._skip(size * self._length())
        elif self._accept(b"#"):
            for _ in range(self._length()):
                self.skip_value()
        else:
            while not self._accept(b"]"):
                self.skip_value()

    def _length(self) -> int:
        return int.from_bytes(self._take(_INTEGER_SIZES[self._take(1)]), "big")

    def _accept(self, marker: bytes) -> bool:
        found = self._data.startswith(marker, self._position)
        self._position += found
        return found

    def _take(self, size: int) -> bytes:
        self._skip(size)
        return self._data[self._position - size : self._position]

    def _skip(self, size: int) -> None:
        self._position += size
        if self._position > len(self._data):
            raise EOFError
