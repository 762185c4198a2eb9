"""Parse JSON with the standard library, in steps short enough for other threads to run."""

import json
import re
from typing import Any

from interpret_core.inputs.tables.refusals import quoted, unreadable

_ROWS = re.compile(r"\[\s*\[")
_SHORT = 1024**2


def parse(text: bytes, first_line: int = 1) -> Any:
    decoder = _WHOLE if len(text) < _SHORT else _IN_STEPS
    try:
        return decoder.decode(text.decode())
    except json.JSONDecodeError as error:
        raise unreadable(
            f"The JSON is invalid at line {first_line + error.lineno - 1}, column {error.colno}: "
            f"{error.msg}. Mend it there, or export it again."
        ) from error


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise unreadable(f"A JSON object has the key {quoted(key)} twice. Remove one.")
    return record


def _scan_in_steps(text: str, start: int) -> Any:
    """The C scanner holds the GIL for a whole value, so hand it a list of rows row by row."""
    if text.startswith("{", start):
        return _WHOLE.parse_object((text, start + 1), False, _scan_in_steps, None, _object)
    if _ROWS.match(text, start):
        return _WHOLE.parse_array((text, start + 1), _WHOLE.scan_once)
    return _WHOLE.scan_once(text, start)


_WHOLE: Any = json.JSONDecoder(object_pairs_hook=_object, strict=False)
_IN_STEPS: Any = json.JSONDecoder()
_IN_STEPS.scan_once = _scan_in_steps
