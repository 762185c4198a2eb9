"""Read a sheet of a workbook, by way of a child process that turns it into CSV."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Literal

import pyarrow as pa

from interpret_core.errors import InputError, listing, suggestion
from interpret_core.limits import Limits
from interpret_core.tables.cells import unclear_decimal
from interpret_core.tables.delimited import read_delimited
from interpret_core.tables.schema import Reading, ReadOptions, no_rows, quoted, unreadable

_CONVERTER = Path(__file__).with_name("sheet_to_csv.py")
_TIMEOUT_SECONDS = 600


def read_workbook(path: Path, options: ReadOptions, limits: Limits, reading: Reading) -> pa.Table:
    if reading.format != "xls":
        reading.format = _zipped_format(path, limits)
    summary, _, text = _convert(path, options, limits).partition(b"\n")
    report = json.loads(summary)
    if options.sheet is not None and report["sheet"] is None:
        hint = suggestion(options.sheet, report["sheets"])
        raise unreadable(
            f"The workbook has no sheet {quoted(options.sheet)}. {hint}", option="sheet"
        )
    if not text:
        raise no_rows()
    limits.check_shape(0, report["columns"])
    limits.check_bytes(len(text))
    if report["unclear"] and not report["decimal"]:
        row, cell = report["unclear"]
        raise unclear_decimal(f"The text {quoted(cell)} in row {row}")
    reading.sheet, reading.decimal = report["sheet"], report["decimal"]
    others = [name for name in report["sheets"] if name != reading.sheet]
    if others and options.sheet is None:
        message = f"The workbook also has {listing(others)}. To read another, set 'sheet'."
        reading.note("other_sheets", message, option="sheet")
    cells = read_delimited(text, options.model_copy(update={"separator": ","}), limits, reading)
    reading.separator = None
    return cells


def _zipped_format(path: Path, limits: Limits) -> Literal["xlsx", "ods"]:
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
    if any(name.lower().startswith("xl/") for name in names):
        return "xlsx"
    if "content.xml" in names:
        return "ods"
    raise unreadable(f"The file is a zip archive of {listing(names, 3)}. Send the table itself.")


def _convert(path: Path, options: ReadOptions, limits: Limits) -> bytes:
    # calamine fills the whole rectangle between a sheet's cells and aborts if memory runs out,
    # so a file of two cells could end this process.
    request = {"path": str(path), "max_bytes": limits.max_unpacked_bytes} | options.model_dump()
    child = subprocess.run(
        [sys.executable, "-P", _CONVERTER],
        input=json.dumps(request).encode(),
        capture_output=True,
        timeout=_TIMEOUT_SECONDS,
    )
    if b"memory allocation" in child.stderr or b"MemoryError" in child.stderr:
        raise limits.exceeded("max_unpacked_bytes", "bytes once its cells are laid out")
    if b"limit exceeded" in child.stderr:
        message = "A sheet spans over 100,000,000 cells. Delete stray cells far from the table."
        raise InputError("limit_exceeded", message)
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise unreadable(f"The workbook is damaged or has a password ({cause}). Save it again.")
    return child.stdout
