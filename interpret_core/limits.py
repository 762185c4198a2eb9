"""Bounds on what an uploaded file may unpack to."""

from dataclasses import dataclass

from interpret_core.errors import InputError

_BYTES_PER_CELL = 8
# Names are repeated in records, messages and every row of a result.
MOST_NAME_CHARACTERS = 4096


def check_name(name: str, what: str) -> None:
    if len(name) > MOST_NAME_CHARACTERS:
        raise InputError(
            "limit_exceeded",
            f"{what} that starts with {name[:40]!r} has {len(name):,} characters, and may have "
            f"{MOST_NAME_CHARACTERS:,}. Shorten it.",
        )


@dataclass(frozen=True)
class Limits:
    """The service takes each field from the setting `PARIBUS_<FIELD>`."""

    max_unpacked_bytes: int = 2 * 1024**3
    max_rows: int = 20_000_000
    max_columns: int = 20_000
    max_json_depth: int = 32

    def check_bytes(self, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise self.exceeded("max_unpacked_bytes", "bytes once unpacked")

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.max_columns:
            raise self.exceeded("max_columns", "columns")
        if rows > self.max_rows:
            raise self.exceeded("max_rows", "rows")
        self.check_bytes(rows * columns * _BYTES_PER_CELL)

    def exceeded(self, field: str, unit: str) -> InputError:
        return InputError(
            "limit_exceeded",
            f"The file has more than {getattr(self, field):,} {unit}. Send a smaller one, "
            f"or ask the operator to raise PARIBUS_{field.upper()}.",
        )
