"""A program that prints one line of JSON about a workbook, then one of its sheets as CSV.

It runs under a cap on memory and imports nothing of the package, so that it starts at once.
"""

import csv
import json
import re
import sys
from contextlib import suppress

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_INTERPRETER_BYTES = 256 * 1024**2
_MARKED = re.compile(r"\s*[-+]?\d[\d.,\s']*([.,])\d+\s*")
_EITHER_WAY = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


def main() -> None:
    request = json.load(sys.stdin)
    _cap_memory(2 * request["max_bytes"] + _INTERPRETER_BYTES)
    with open(request["path"], "rb") as file:  # noqa: PTH123
        workbook = CalamineWorkbook.from_filelike(file)
    sheet = _choose(workbook, request["sheet"])
    report: dict[str, object] = {"sheets": workbook.sheet_names, "sheet": sheet and sheet.name}
    if sheet is None or sheet.start is None:
        print(json.dumps(report))
        return
    proven, unclear = _decimal_evidence(sheet)
    decimal = request["decimal"] or (proven[0] if len(proven) == 1 else None)
    report |= {"columns": sheet.width, "decimal": decimal, "unclear": unclear}
    print(json.dumps(report), flush=True)
    _print_rows(sheet, decimal or ".", request["max_bytes"])


def _cap_memory(size: int) -> None:
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):  # A lower cap is in force, or the system has none.
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_AS, (size, size))


def _choose(workbook: CalamineWorkbook, name: str | None) -> CalamineSheet | None:
    """Choose the named sheet, or else the first visible one that is more than a cover page."""
    if name is not None:
        return workbook.get_sheet_by_name(name) if name in workbook.sheet_names else None
    sheets = [
        workbook.get_sheet_by_name(about.name)
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    largest = max((sheet.height * sheet.width for sheet in sheets), default=0)
    tables = [sheet for sheet in sheets if sheet.height * sheet.width * 10 >= largest]
    return max(tables, key=lambda sheet: min(sheet.height, sheet.width, 2), default=None)


def _decimal_evidence(sheet: CalamineSheet) -> tuple[list[str], tuple[int, str] | None]:
    """Find the marks that numbers typed as text prove, and the first one that proves none."""
    proven, unclear = set(), None
    for number, row in enumerate(sheet.iter_rows(), start=1):
        for cell in row:
            if not isinstance(cell, str) or not (marked := _MARKED.fullmatch(cell)):
                continue
            if _EITHER_WAY.fullmatch(cell):
                unclear = unclear or (number, cell)
            elif cell.count(marked[1]) == 1:
                proven.add(marked[1])
    return sorted(proven), unclear


def _print_rows(sheet: CalamineSheet, decimal: str, max_bytes: int) -> None:
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        writer, written = csv.writer(output), 0
        for row in sheet.iter_rows():
            written += writer.writerow([_spell(cell, decimal) for cell in row])
            if written > max_bytes:
                return  # Enough for the caller to see that it is too much.


def _spell(cell: object, decimal: str) -> object:
    if not isinstance(cell, float):
        return cell
    # A sheet has no integers, only floats that happen to be whole.
    return int(cell) if cell.is_integer() and abs(cell) < 2**53 else str(cell).replace(".", decimal)


if __name__ == "__main__":
    main()
