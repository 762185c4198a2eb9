"""Turn a text file, gzipped or not and in any encoding, into UTF-8."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

import pyarrow as pa

from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables.refusals import FORMATS, ambiguous, unreadable
from interpret_core.inputs.tables.schema import Reading

_CHUNK = 1024**2
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OTHER_FORMATS = {
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format 3": "an SQLite database",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed by something other than gzip",
    rb"PAR1[\0-\x08\x15]|ARROW1\0|PK\x03\x04|\x1f\x8b": "a gzip of something other than text",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "HTML or XML",
    rb"version https://git-lfs": "a Git LFS pointer, not the data itself",
}
_FENCE = re.compile(rb"\s*```\w*[ \t]*[\r\n]")


def read_text(path: Path, encoding: str | None, limits: Limits, reading: Reading) -> bytes:
    data = _unpack(path, limits, reading)
    _refuse_other_formats(data)
    reading.encoding = encoding or _guess_encoding(data, reading)
    text = _to_utf8(data, reading.encoding).removeprefix(codecs.BOM_UTF8)
    text = _without_fence(text.removesuffix(b"\x1a"))
    if not text or text.isspace():
        raise unreadable(f"The file is empty. Send a table as {FORMATS}.")
    if (position := text.find(b"\0")) >= 0:
        raise unreadable(
            f"The file is not text: line {line_at(text, position)} holds a zero byte. "
            f"Send {FORMATS}, or pass `encoding`."
        )
    return text


def line_at(text: bytes, position: int) -> int:
    feeds, returns, both = (text.count(end, 0, position) for end in (b"\n", b"\r", b"\r\n"))
    return feeds + returns - both + 1


def as_one_value(data: bytes, start: int = 0) -> pa.Array:
    """The bytes as an Arrow array, without a copy, to scan them while the GIL is released."""
    offsets = pa.array([start, len(data)], pa.int64()).buffers()[1]
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])


def _unpack(path: Path, limits: Limits, reading: Reading) -> bytes:
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return path.read_bytes()
    reading.compression = "gzip"
    try:
        with gzip.open(path) as file:
            # Measure before keeping anything, so that a bomb costs no memory.
            size = 0
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                limits.check_bytes(size)
            file.seek(0)
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable(f"The gzip file is damaged ({error}). Compress it again.") from error


def _refuse_other_formats(data: bytes) -> None:
    for signature, description in _OTHER_FORMATS.items():
        if re.match(signature, data[:100]):
            raise unreadable(f"The file is {description}. Send the table as {FORMATS}.")


def _guess_encoding(data: bytes, reading: Reading) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    if _is_utf8(data) or b"\0" in head:
        return "utf-8"
    sample = data[: 4 * _CHUNK]
    # Western text has accents here and there; other scripts come as runs of high bytes.
    if run := re.search(rb"[\xa1-\xff\x80-\x90]{4}|[\x81\x8d\x8f\x90\x9d]", sample):
        raise ambiguous(
            f"Line {line_at(data, run.start())} is neither UTF-8 nor Windows-1252. Pass "
            "`encoding` (such as cp1251, shift_jis or gbk), or save the file as UTF-8."
        )
    if re.search(rb"[\xc2\xc3][\x80-\xbf]", sample):
        return "utf-8"  # Partly UTF-8: decoding will name the line that is not.
    reading.note("The file is not UTF-8 and was read as Windows-1252. If wrong, pass `encoding`.")
    return "cp1252"


def _is_utf8(data: bytes) -> bool:
    try:
        as_one_value(data).cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def _to_utf8(data: bytes, encoding: str) -> bytes:
    try:
        codec = codecs.lookup(encoding).name
        if codec in ("punycode", "idna"):  # Not for files, and quadratic in time.
            raise LookupError(encoding)
        return data if codec == "utf-8" and _is_utf8(data) else data.decode(codec).encode()
    except UnicodeDecodeError as error:
        if b"\0" in data[:4096] and encoding == "utf-8":
            raise unreadable(f"The file is in no known format. Send {FORMATS}.") from error
        raise unreadable(
            f"Line {line_at(data, error.start)} is not valid {encoding}. Pass the right "
            "`encoding`, or save the whole file as UTF-8."
        ) from error
    except (LookupError, ValueError) as error:
        raise unreadable(
            f"The encoding {encoding!r} is unknown. Pass one such as utf-8, utf-16 or cp1252."
        ) from error


def _without_fence(text: bytes) -> bytes:
    """Blank a Markdown code fence, keeping the numbers of the lines."""
    if fence := _FENCE.match(text):
        return re.sub(rb"[^\r\n]", b"", fence[0]) + text[fence.end() :].rstrip().removesuffix(
            b"```"
        )
    return text
