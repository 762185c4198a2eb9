"""A result as a table that a spreadsheet opens safely."""

from interpret_core.methods import METHODS
from interpret_core.planning.results import Result

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def result_as_csv(method: str, result_json: str) -> str:
    return as_csv(METHODS[method].result_type.model_validate_json(result_json))


def as_csv(result: Result) -> str:
    frame = result.to_frame()
    for name, column in frame.items():
        if column.dtype.kind == "O":
            frame[name] = column.map(_as_text).astype(object)
    return str(frame.to_csv(index=False, lineterminator="\r\n"))


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell if cell is None or cell != cell else str(cell)
    return f"'{cell}" if cell.startswith(_STARTS_A_FORMULA) else cell
