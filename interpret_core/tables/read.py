"""Tell a file's format from its content, and unpack and decode it for that format's parser."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

import chardet
import pyarrow as pa

from interpret_core.errors import InputError
from interpret_core.limits import Limits, check_name
from interpret_core.tables.columnar import read_arrow, read_parquet
from interpret_core.tables.columns import build_table
from interpret_core.tables.delimited import line_at, read_delimited
from interpret_core.tables.json_tables import is_json, read_json
from interpret_core.tables.schema import Reading, ReadOptions, unreadable
from interpret_core.tables.table import Table
from interpret_core.tables.workbook import read_workbook

_FORMATS = "CSV, TSV, Parquet, Arrow, JSON, JSON Lines, xlsx, xls or ods"
# Offered more code pages, detectors take a few Western accents among numbers for one of those.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_DOS_END = b"\x1a"
# These could pass for a table of one column.
_NOT_TABLES = {
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded",
    rb"(?i)\s*<(!doctype|html|\?xml|table)": "HTML or XML",
    rb"%PDF-": "a PDF document",
    rb"version https://git-lfs": "a Git LFS pointer, not the data itself",
}


def read_table(
    path: Path, options: ReadOptions | None = None, limits: Limits | None = None
) -> Table:
    """Read a table, or raise an `InputError` that says why not."""
    options, limits = options or ReadOptions(), limits or Limits()
    with path.open("rb") as file:
        head = file.read(8)
    reading = Reading(format="csv", exact_levels=options.exact_levels)
    try:
        limits.check_bytes(path.stat().st_size)
        return build_table(_read_cells(path, head, options, limits, reading), options, reading)
    except InputError:
        raise
    except MemoryError as error:
        message = "The table does not fit in memory. Send fewer rows or columns."
        raise InputError("limit_exceeded", message) from error
    except Exception as error:  # Parsers raise many types for damaged bytes.
        raise unreadable(
            f"The file cannot be read as {reading.format}: {ascii(str(error))[1:-1][:200]}. "
            f"It may be damaged or cut short; export it again as {_FORMATS}."
        ) from error
    finally:
        pa.default_memory_pool().release_unused()


def _read_cells(
    path: Path, head: bytes, options: ReadOptions, limits: Limits, reading: Reading
) -> list[tuple[str, pa.ChunkedArray]]:
    if head.startswith(b"PAR1") and not head.decode("latin-1").isprintable():
        cells = read_parquet(path, limits, reading)
    elif head.startswith((b"ARROW1\0\0", b"\xff\xff\xff\xff")):
        cells = read_arrow(path, limits, reading)
    elif head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        reading.format = "xlsx" if head.startswith(b"PK") else "xls"
        cells = read_workbook(path, options, limits, reading)
    else:
        text = _gunzip(path, limits, reading) if head.startswith(b"\x1f\x8b") else path.read_bytes()
        text = _bare_text(_decode(text, options.encoding, reading))
        if options.separator is None and is_json(text):
            cells = read_json(text, limits, reading)
        else:
            cells = read_delimited(text, options, limits, reading)
    limits.check_shape(cells.num_rows, cells.num_columns)
    for name in cells.column_names:
        check_name(name, "The column name")
    return list(zip(cells.column_names, cells.columns, strict=True))


def _gunzip(path: Path, limits: Limits, reading: Reading) -> bytes:
    reading.compression = "gzip"
    try:
        with gzip.open(path) as file:
            # Seeking measures without keeping anything, so a bomb costs no memory.
            size = file.seek(limits.max_unpacked_bytes + 1)
            limits.check_bytes(size)
            file.rewind()
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable(f"The gzip file is damaged ({error}). Compress it again.") from error


def _decode(data: bytes, given: str | None, reading: Reading) -> bytes:
    """Return the text in UTF-8, which is what Arrow parses."""
    for signature, description in _NOT_TABLES.items():
        if re.match(signature, data[:100]):
            raise unreadable(f"The file is {description}. Send the table as {_FORMATS}.")
    reading.encoding = encoding = given or _detected(data.removesuffix(_DOS_END))
    reading.encoding_given = bool(given)
    if reading.guessed_encoding:
        message = "The file was read as Windows-1252, not UTF-8. If wrong, set 'encoding'."
        reading.note("encoding_guessed", message, option="encoding")
    try:
        if codecs.lookup(encoding).name in ("punycode", "idna"):  # These take quadratic time.
            raise LookupError(encoding)
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        raise _not_text(data, error.start, f"is not valid {encoding}") from error
    except (LookupError, ValueError) as error:
        message = f"The encoding {given!r} is unknown. Pass one such as cp1250."
        raise unreadable(message, option="encoding") from error


def _detected(data: bytes) -> str:
    # All the bytes are examined, since the first accent may come in the last row.
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if found is None:
        raise unreadable(
            "The file is not text in Unicode or Windows-1252. Set 'encoding' (such as cp1251, "
            f"shift_jis or gbk), or send {_FORMATS}.",
            option="encoding",
        )
    return "utf-8" if found in ("ascii", "utf-8-sig") else found


def _not_text(data: bytes, position: int, fault: str) -> InputError:
    message = f"Line {line_at(data, position)} {fault}. Set 'encoding', or send {_FORMATS}."
    return unreadable(message, option="encoding")


def _bare_text(text: bytes) -> bytes:
    """Remove a byte-order mark, DOS's end mark and a Markdown fence. Lines keep their numbers."""
    text = text.removeprefix(codecs.BOM_UTF8).removesuffix(_DOS_END)
    if fence := re.match(rb"\s*```\w*[ \t]*[\r\n]", text):
        inside = text[fence.end() :].rstrip().removesuffix(b"```")
        text = re.sub(rb"[^\r\n]", b"", fence[0]) + inside
    if not text or text.isspace():
        raise unreadable(f"The file is empty. Send a table as {_FORMATS}.")
    if (position := text.find(b"\0")) >= 0:
        raise _not_text(text, position, "holds a zero byte, so the file is not text")
    return text
