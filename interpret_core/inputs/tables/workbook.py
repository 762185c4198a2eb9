"""Read a sheet of a workbook, by way of a child process that turns it into CSV."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow as pa

from interpret_core.errors import InputError, listing, suggestion
from interpret_core.inputs.limits import Limits
from interpret_core.inputs.tables.delimited import read_delimited
from interpret_core.inputs.tables.refusals import FORMATS, ambiguous, no_rows, quoted, unreadable
from interpret_core.inputs.tables.schema import Reading, ReadOptions, TableFormat

_CONVERTER = Path(__file__).with_name("sheet_to_csv.py")
_TIMEOUT_SECONDS = 600


def read_workbook(path: Path, options: ReadOptions, limits: Limits, reading: Reading) -> pa.Table:
    reading.format = "xlsx"
    reading.format = _format_of(path, limits)
    summary, text = _convert(path, options, limits)
    report = json.loads(summary)
    if "limit exceeded" in report.get("error", ""):
        raise InputError(
            "limit_exceeded",
            "A sheet spans more than 100,000,000 cells. Delete stray cells far from the table, or "
            "send it as CSV or Parquet.",
        )
    if "error" in report:
        raise unreadable(
            f"The workbook cannot be opened ({report['error']}). Save it again as xlsx, without "
            "a password, or as CSV."
        )
    if options.sheet is not None and report["sheet"] is None:
        hint = suggestion(options.sheet, report["sheets"])
        raise unreadable(f"The workbook has no sheet {quoted(options.sheet)}. {hint}")
    limits.check_shape(0, report["columns"])
    limits.check_bytes(len(text))
    if not text:
        raise no_rows()
    if report["unclear"] and not report["decimal"]:
        row, cell = report["unclear"]
        raise ambiguous(
            f"The text {quoted(cell)} in row {row} may have three decimals or a thousands "
            "separator. Pass the decimal mark, as decimal=. or decimal=, (a comma)."
        )
    reading.sheet, reading.decimal = report["sheet"], report["decimal"]
    others = [name for name in report["sheets"] if name != reading.sheet]
    if others and options.sheet is None:
        reading.note(f"The workbook also has {listing(others)}. To read another, pass `sheet`.")
    cells = read_delimited(text, options.model_copy(update={"separator": ","}), limits, reading)
    reading.separator = None
    return cells


def _format_of(path: Path, limits: Limits) -> TableFormat:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return "xls"
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
    if any(name.lower().startswith("xl/") for name in names):
        return "xlsx"
    if "content.xml" in names:
        return "ods"
    if "schema.json" in names:
        raise unreadable("The file is a skops model, not a table. Register it as a model.")
    raise unreadable(
        f"The file is a zip archive of {listing(names, 3)}, not a workbook. Unpack it and send "
        f"the table as {FORMATS}."
    )


def _convert(path: Path, options: ReadOptions, limits: Limits) -> tuple[bytes, bytes]:
    # calamine fills the whole rectangle between a sheet's cells and aborts if memory runs out,
    # so a file of two cells could end this process.
    request = {"path": str(path), "max_bytes": limits.max_unpacked_bytes} | options.model_dump()
    child = subprocess.run(
        [sys.executable, "-P", _CONVERTER],
        input=json.dumps(request).encode(),
        capture_output=True,
        timeout=_TIMEOUT_SECONDS,
        check=False,
    )
    if b"memory allocation" in child.stderr or b"MemoryError" in child.stderr:
        raise limits.exceeded("max_unpacked_bytes", "bytes once its cells are laid out")
    if child.returncode:
        raise unreadable("The workbook is damaged. Save it again as xlsx, or as CSV.")
    summary, _, text = child.stdout.partition(b"\n")
    return summary, text
