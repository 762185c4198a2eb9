"""The two ways in which a table is refused."""

from interpret_core.errors import InputError

FORMATS = "CSV, TSV, Parquet, Arrow, JSON, JSON Lines or xlsx"


def unreadable(message: str) -> InputError:
    return InputError("unreadable_table", message)


def ambiguous(message: str) -> InputError:
    return InputError("ambiguous_table", message)


def no_rows() -> InputError:
    return unreadable("The table has no data rows. Send a header and at least one row.")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")
