"""What a caller may say about a table, and what the reader says back: a reading or a refusal."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from interpret_core.errors import InputError
from interpret_core.notices import Notice

ColumnType = Literal["integer", "number", "boolean", "text", "datetime"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["day_first", "month_first"]
TableFormat = Literal["csv", "parquet", "arrow", "json", "jsonl", "xlsx", "xls", "ods"]

_MOST_NOTES = 50


class ReadOptions(BaseModel):
    """Each option overrides one guess. Those that do not apply to the format are ignored."""

    model_config = ConfigDict(extra="forbid")

    separator: str | None = Field(
        default=None, description="The character between the cells of a CSV file, or `tab`."
    )
    decimal: DecimalMark | None = Field(
        default=None, description="The decimal mark. The other mark may then group thousands."
    )
    encoding: str | None = Field(
        default=None, description="The encoding of a text file, such as `cp1251` or `shift_jis`."
    )
    sheet: str | None = Field(default=None, description="The name of a workbook's sheet.")
    header_row: int | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="The line or sheet row that holds the column names, counted from 1. "
        "With 0 there is none, and the columns are named `x0`, `x1` and so on.",
    )
    date_order: DateOrder | None = Field(
        default=None, description="Whether 01/02/2024 starts with the day or the month."
    )
    types: dict[str, ColumnType] | None = Field(
        default=None, description="The types of some columns, by name."
    )
    exact_levels: bool = Field(
        default=False,
        description="Whether levels reach a model as they are written. Otherwise, in a job without "
        "a reference, a level such as `NO` is mended to the model's `no`.",
    )

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator in ("tab", "\\t", "\t"):
            return "\t"
        if separator is not None and not re.fullmatch("[ !#-~]", separator):
            raise ValueError("must be `tab` or one ASCII character other than a double quote")
        return separator


class Column(BaseModel):
    name: str
    type: ColumnType
    missing: int = Field(description="How many rows have no value.")


class Reading(BaseModel):
    """How a file was read. What does not apply is null."""

    format: TableFormat
    compression: Literal["gzip"] | None = None
    encoding: str | None = None
    encoding_given: bool = Field(default=False, description="Whether the upload named it.")
    separator: str | None = None
    spaced: bool = Field(
        default=False, description="Whether a space follows each separator, as in `a, b, c`."
    )
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    header_row: int | None = Field(
        default=None, description="The line of the header, from 1, or 0 if there is none."
    )
    skipped_rows: int = Field(
        default=0,
        description="Lines above the header, units, totals, remarks and rows of empty cells.",
    )
    skipped_columns: list[str] = Field(default_factory=list)
    exact_levels: bool = Field(default=False, description="Whether levels are never mended.")
    notes: list[str] = Field(default_factory=list, description="Guesses that deserve a look.")
    notices: list[Notice] = Field(
        default_factory=list,
        description="The notes, each with a code, its columns and the option that settles it.",
    )

    @property
    def guessed_encoding(self) -> str | None:
        """Unicode shows itself in the bytes, but any code page can pass for another."""
        is_sure = self.encoding_given or (self.encoding or "utf").startswith("utf")
        return None if is_sure else self.encoding

    @property
    def has_types(self) -> bool:
        return self.format in ("parquet", "arrow")

    def note(
        self,
        code: str,
        message: str,
        *,
        columns: Iterable[str] = (),
        count: int | None = None,
        option: str | None = None,
    ) -> None:
        if len(self.notes) < _MOST_NOTES and message not in self.notes:
            self.notes.append(message)
            self.notices.append(
                Notice(code=code, message=message, features=[*columns], count=count, option=option)
            )


def unreadable(
    message: str, *, columns: Iterable[str] = (), option: str | None = None
) -> InputError:
    return InputError("unreadable_table", message, columns=columns, option=option)


def ambiguous(
    message: str, *, columns: Iterable[str] = (), option: str | None = None
) -> InputError:
    return InputError("ambiguous_table", message, columns=columns, option=option)


def no_rows() -> InputError:
    return unreadable("The table has no data rows. Send a header and at least one row.")


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")
