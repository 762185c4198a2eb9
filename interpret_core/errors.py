"""The library's errors, and the wording that their messages share."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, SupportsInt, cast


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and the rest is for programs.

    `code` is stable. `columns` are the columns at fault, and `count` the number of rows at fault.
    `option` is the upload option, request field or parameter that settles it.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        columns: Iterable[object] = (),
        count: SupportsInt | None = None,
        option: str | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.columns = [str(name) for name in columns]
        self.count = None if count is None else int(count)
        self.option = option

    def __str__(self) -> str:
        return self.message

    def reworded(
        self, message: str, *, columns: Iterable[object] = (), option: str | None = None
    ) -> "InputError":
        """Return this error with another message. Facts that are not given stay as they are."""
        return InputError(
            self.code,
            message,
            columns=list(columns) or self.columns,
            count=self.count,
            option=option or self.option,
        )


class Unsupported(Exception):
    """A fast way does not suit this model, so a general one is taken. The message says why."""


def listing(items: Iterable[object], most: int = 10) -> str:
    """Quote a few items for a message, and count the rest."""
    shown = [repr(item)[:80] for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: SupportsInt, noun: str, verb: str = "") -> str:
    """Write a count, as in "1 row has" and "2 rows have". `verb` is given in the plural."""
    if count == 1:
        verb = {"have": "has", "are": "is", "were": "was", "": ""}.get(verb, f"{verb}s")
    return f"{int(count):,} {noun}{'' if count == 1 else 's'} {verb}".strip()


def all_of(count: int, noun: str) -> str:
    return f"the one {noun}" if count == 1 else f"all {counted(count, noun)}"


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """Write a sentence that offers the closest known name, or else lists them."""
    names = list(known)
    close = difflib.get_close_matches(wrong, names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(names)}."


def violations(errors: Iterable[Mapping[str, Any]], given: object) -> dict[str, str]:
    """Turn pydantic's errors into one message per JSON pointer into `given`."""
    found: dict[str, list[str]] = {}
    for error in errors:
        path, inside = "", cast(Any, given)
        for step in error["loc"]:
            # A location also names the branches of unions, which are no places in the input.
            is_key = isinstance(inside, Mapping) and step in inside
            if is_key or (isinstance(inside, list) and step in range(len(inside))):
                inside = inside[step]
            elif error["type"] != "missing" or step != error["loc"][-1]:
                continue
            path += "/" + str(step).replace("~", "~0").replace("/", "~1")
        unknown = error["type"] == "extra_forbidden"
        message = "There is no such field; remove it or mend its name" if unknown else error["msg"]
        found.setdefault(path, []).append(message.removeprefix("Value error, "))
    return {path: "; or ".join(dict.fromkeys(messages)) for path, messages in found.items()}


def describe_violations(errors: Iterable[Mapping[str, Any]], given: object) -> str:
    found = list(violations(errors, given).items())[:10]
    return " ".join(f"{path[1:]}: {message}." if path else f"{message}." for path, message in found)
